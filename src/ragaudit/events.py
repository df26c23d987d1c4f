"""People's work, kept as one immutable file per event so that DVC and git cannot roll it back."""

import getpass
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypedDict

from ragaudit.files import Json, read_json, write_bytes, write_json
from ragaudit.git import ask_git
from ragaudit.journal import committed_elsewhere, journal
from ragaudit.project import Project


class Author(TypedDict):
    name: str
    kind: Literal["person", "model", "program"]


PROGRAM = Author(name="ragaudit", kind="program")


def current_person(project: Project) -> Author:
    return Author(name=ask_git(project.home, "config", "user.name") or getpass.getuser(), kind="person")


def _event_files(folder: Path | None) -> set[str]:
    if folder is None or not folder.is_dir():
        return set()
    return {name for name in os.listdir(folder) if name.endswith(".json") and name[0] != "."}  # noqa: PTH208


class EventLog:
    """The events of one kind, under data/KIND/. An edit or an undo is a new event."""

    def __init__(self, project: Project, kind: str) -> None:
        self.folder = project.home / "data" / kind
        self._home = project.home
        self._read: dict[str, Json] = {}
        self._missing: tuple[set[str], set[str]] = set(), set()

    @property
    def _journal(self) -> Path | None:
        folder = journal(self._home)
        return folder / self.folder.name if folder else None

    def _files(self) -> dict[str, Path]:
        """Each event's folder: ours, or the journal if the file is gone and no other branch has it."""
        present, copies = _event_files(self.folder), self._journal
        missing = _event_files(copies) - present
        if missing != self._missing[0]:
            self._missing = missing, missing - committed_elsewhere(self._home, f"data/{self.folder.name}")
        lost = dict.fromkeys(self._missing[1], copies) if copies else {}
        return dict.fromkeys(present, self.folder) | lost

    def append(self, body: Mapping[str, Any], author: Author) -> Json:
        """Store `body` with an `id`, a time (`at`) and its `author`. Ids sort by time."""
        now = datetime.now(UTC)
        event = {
            "id": f"{now:%Y%m%dT%H%M%S%f}-{os.urandom(4).hex()}",
            "at": now.isoformat(timespec="seconds"),
            "author": author,
        }
        if clash := event.keys() & body.keys():
            raise ValueError(f"an event's body cannot set {sorted(clash)}")
        event.update(body)
        for folder in filter(None, (self._journal, self.folder)):
            write_json(folder / f"{event['id']}.json", event)
        return event

    def read(self) -> list[Json]:
        """Every event, oldest first. Each file is parsed once, so reading again is cheap."""
        events = []
        for name, folder in sorted(self._files().items()):
            if name not in self._read:
                self._read[name] = read_json(folder / name)
            events.append(self._read[name])
        return events

    def live(self) -> list[Json]:
        """The events that have not been undone. An undo names its event under `undo`."""
        events = self.read()
        undone = {event["undo"] for event in events if "undo" in event}
        return [event for event in events if "undo" not in event and event["id"] not in undone]

    def restore(self) -> None:
        """Put back the files that only the journal still has, so that they can be committed."""
        for name, folder in self._files().items():
            if folder != self.folder:
                write_bytes(self.folder / name, (folder / name).read_bytes())


def restore_events(project: Project) -> None:
    """Put back events of every kind. An experiment that runs in a copy leaves the workspace alone."""
    copies = journal(project.home)
    if copies is None or project.root != project.home:
        return
    for folder in copies.glob("*/"):
        EventLog(project, folder.name).restore()
    # Uncommitted events come along to another branch, whose journal must then have them too.
    untracked = ask_git(project.home, "ls-files", "--others", "--", "data/*/[0-9]*T*-*.json") or ""
    for path in map(project.home.joinpath, untracked.splitlines()):
        kind = path.parent.name
        if not (copies / kind / path.name).exists() and any(copies.parent.glob(f"*/{kind}/{path.name}")):
            write_bytes(copies / kind / path.name, path.read_bytes())
