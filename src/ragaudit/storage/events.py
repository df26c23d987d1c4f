"""People's work, kept as one immutable file per event so that DVC and git cannot roll it back."""

import getpass
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

import orjson
from pydantic import Field

from ragaudit.core.files import Json, read_json, write_bytes, write_json
from ragaudit.core.stored import Record
from ragaudit.storage.git import ask_git
from ragaudit.storage.journal import committed_elsewhere, current_branch, journal
from ragaudit.storage.project import Project


@dataclass(frozen=True, kw_only=True)
class Author:
    name: str
    kind: Literal["person", "model", "program"]

    def __getitem__(self, key: str) -> Any:
        """Only for the users of EventLog."""
        return getattr(self, key)


PROGRAM = Author(name="ragaudit", kind="program")


def current_person(project: Project) -> Author:
    return Author(name=ask_git(project.home, "config", "user.name") or getpass.getuser(), kind="person")


class Event(Record):
    """Each kind of event is a subclass, which names its folder under data/. Ids sort by time."""

    folder: ClassVar[str]

    id: str = Field(default_factory=lambda: f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{os.urandom(4).hex()}")
    at: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    author: Author


class Undo(Event):
    """Takes back the event with this id, in the same folder."""

    undo: str


E = TypeVar("E", bound=Event)


def _parse(kind: type[E], path: Path) -> E | Undo:
    content = path.read_bytes()
    with suppress(orjson.JSONDecodeError, TypeError):
        if "undo" in orjson.loads(content):
            return Undo.parse(content, path)
    return kind.parse(content, path)


class Events(Generic[E]):
    """The events of one kind. Each file is parsed once, so reading again is cheap."""

    def __init__(self, project: Project, kind: type[E]) -> None:
        self._kind, self._files = kind, EventLog(project, kind.folder)
        self.folder = self._files.folder
        self._parsed: dict[str, E | Undo] = {}

    def append(self, event: E) -> E:
        self._save(event)
        return event

    def undo(self, event_id: str, author: Author) -> None:
        self._save(Undo(undo=event_id, author=author))

    def _save(self, event: Event) -> None:
        for folder in filter(None, (self._files._journal, self.folder)):
            event.save(folder / f"{event.id}.json")

    def _history(self) -> list[E | Undo]:
        present = _event_files(self.folder)
        lost, _ = self._files._missing(present)
        for name in (present | lost) - self._parsed.keys():
            folder = self._files._journal if self._files._journal and name in lost else self.folder
            self._parsed[name] = _parse(self._kind, folder / name)
        return [self._parsed[name] for name in sorted(present | lost)]

    def ids(self) -> list[str]:
        """Of every event and undo that counts here, without reading them: for telling what has changed."""
        present = _event_files(self.folder)
        return [name.removesuffix(".json") for name in sorted(present | self._files._missing(present)[0])]

    def read(self) -> list[E]:
        """The events that count here and have not been undone, oldest first."""
        history = self._history()
        undone = {event.undo for event in history if isinstance(event, Undo)}
        return [event for event in history if not isinstance(event, Undo) and event.id not in undone]

    def everywhere(self) -> list[E]:
        """Every event that was ever made in this repository, on any branch, even if undone. Oldest first."""
        paths = {
            name: folder / name
            for folder in (self._files._journal, self.folder)
            if folder
            for name in _event_files(folder)
        }
        events = (_parse(self._kind, paths[name]) for name in sorted(paths))
        return [event for event in events if not isinstance(event, Undo)]


def _event_files(folder: Path | None) -> set[str]:
    if folder is None or not folder.is_dir():
        return set()
    return {name for name in os.listdir(folder) if name.endswith(".json") and name[0] != "."}  # noqa: PTH208


def _move(names: set[str], source: Path, target: Path) -> None:
    for name in names:
        target.mkdir(exist_ok=True)
        (source / name).replace(target / name)


class EventLog:
    """The events of one kind, under data/KIND/. An edit or an undo is a new event."""

    def __init__(self, project: Project, kind: str) -> None:
        self.folder = project.home / "data" / kind
        self._home = project.home
        copies = journal(project.home)
        self._journal = copies / kind if copies else None
        self._read: dict[str, Json] = {}
        # Git is asked again only when other files are missing.
        self._asked_about: set[str] = set()
        self._elsewhere: set[str] = set()

    def _missing(self, present: set[str]) -> tuple[set[str], set[str]]:
        """The events that only the journal has: those that are lost, and those of other branches."""
        missing = _event_files(self._journal) - present
        if missing and missing != self._asked_about:
            self._elsewhere = committed_elsewhere(self._home, f"data/{self.folder.name}")
            self._asked_about = missing
        return missing - self._elsewhere, missing & self._elsewhere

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
        present = _event_files(self.folder)
        lost, _ = self._missing(present)
        events = []
        for name in sorted(present | lost):
            if name not in self._read:
                folder = self._journal if self._journal and name not in present else self.folder
                event = read_json(folder / name)
                self._read[name] = event | {"author": Author(**event["author"])}
            events.append(self._read[name])
        return events

    def live(self) -> list[Json]:
        """The events that have not been undone. An undo names its event under `undo`."""
        events = self.read()
        undone = {event["undo"] for event in events if "undo" in event}
        return [event for event in events if "undo" not in event and event["id"] not in undone]

    def restore(self) -> None:
        """Put back the files that only the journal still has, so that they can be committed."""
        if self._journal is None:
            return
        present, aside = _event_files(self.folder), self._journal / "elsewhere"
        lost, foreign = self._missing(present)
        for name in lost:
            write_bytes(self.folder / name, (self._journal / name).read_bytes())
        # Git forgets a deleted branch in time, and its events would then pass for lost.
        if foreign and current_branch(self._home):
            _move(foreign, self._journal, aside)
        _move(_event_files(aside) & present, aside, self._journal)


def restore_events(project: Project) -> None:
    """Put back events of every kind. An experiment that runs in a copy leaves the workspace alone."""
    copies = journal(project.home)
    if copies and project.root == project.home:
        for folder in copies.glob("*/"):
            EventLog(project, folder.name).restore()
