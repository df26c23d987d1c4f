"""People's work, kept as one immutable file per event so that DVC and git cannot roll it back.

Each event is copied to a journal inside the git directory, which `git clean` and `git stash` leave alone.
"""

import getpass
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypedDict

from ragaudit.files import Json, read_json, write_bytes, write_json
from ragaudit.git import ask_git
from ragaudit.project import Project


class Author(TypedDict):
    name: str
    kind: Literal["person", "model", "program"]


PROGRAM = Author(name="ragaudit", kind="program")


def current_person(project: Project) -> Author:
    return Author(name=ask_git(project.home, "config", "user.name") or getpass.getuser(), kind="person")


@cache
def _journal(home: Path) -> Path | None:
    git_dir = ask_git(home, "rev-parse", "--git-common-dir")
    if git_dir is None:
        return None
    # One repository may hold several projects.
    return home / git_dir / "ragaudit" / (ask_git(home, "rev-parse", "--show-prefix") or "") / "journal"


def _event_files(folder: Path | None) -> set[str]:
    if folder is None or not folder.is_dir():
        return set()
    return {name for name in os.listdir(folder) if name.endswith(".json") and name[0] != "."}  # noqa: PTH208


class EventLog:
    """The events of one kind, under data/KIND/. An edit or an undo is a new event."""

    def __init__(self, project: Project, kind: str) -> None:
        self.folder = project.home / "data" / kind
        journal = _journal(project.home)
        self._journal = journal / kind if journal else None
        self._read: dict[str, Json] = {}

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
        names = _event_files(self.folder)
        journalled = _event_files(self._journal) - names
        events = []
        for name in sorted(names | journalled):
            if name not in self._read:
                folder = self._journal if self._journal and name in journalled else self.folder
                self._read[name] = read_json(folder / name)
            events.append(self._read[name])
        return events

    def live(self) -> list[Json]:
        """The events that have not been undone. An undo names its event under `undo`."""
        events = self.read()
        undone = {event["undo"] for event in events if "undo" in event}
        return [event for event in events if "undo" not in event and event["id"] not in undone]

    def restore(self) -> int:
        """Put back the files that only the journal still has, so that they can be committed."""
        if self._journal is None:
            return 0
        missing = _event_files(self._journal) - _event_files(self.folder)
        for name in missing:
            write_bytes(self.folder / name, (self._journal / name).read_bytes())
        return len(missing)


def restore_events(project: Project) -> None:
    """Put back events of every kind. An experiment that runs in a copy leaves the workspace alone."""
    journal = _journal(project.home)
    if journal and project.root == project.home:
        for folder in journal.glob("*/"):
            EventLog(project, folder.name).restore()
