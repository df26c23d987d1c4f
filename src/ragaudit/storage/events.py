"""People's work, kept as one immutable file per event so that DVC and git cannot roll it back."""

import getpass
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, ClassVar, Generic, Literal, TypeVar

import orjson
from pydantic import Field

from ragaudit.core.files import json_bytes
from ragaudit.core.stored import Record
from ragaudit.storage.git import ask_git
from ragaudit.storage.journal import EventFiles, others
from ragaudit.storage.project import Project


@dataclass(frozen=True, kw_only=True)
class Author:
    name: str
    kind: Literal["person", "model", "program"]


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


@dataclass(frozen=True)
class History(Generic[E]):
    """What one author can undo, and can redo. The next of each is last."""

    done: list[E]
    undone: list[E]


def _parse(kind: type[E], content: bytes, where: object) -> E | Undo:
    with suppress(orjson.JSONDecodeError, TypeError):
        if "undo" in orjson.loads(content):
            return Undo.parse(content, where)
    return kind.parse(content, where)


# A page opens the same events several times.
_parse_once: Callable[..., Any] = lru_cache(maxsize=4096)(_parse)


class Events(Generic[E]):
    """The events of one kind. Each file is parsed once, so reading again is cheap."""

    def __init__(self, project: Project, kind: type[E]) -> None:
        self._project, self._kind, self._files = project, kind, EventFiles(project, kind.folder)
        self.folder = self._files.folder
        # By file name. For an undo, the name of the file that it takes back.
        self._events: dict[str, E] = {}
        self._undos: dict[str, str] = {}

    def append(self, event: E) -> E:
        self._save(event)
        return event

    def undo(self, event_id: str, author: Author) -> None:
        self._save(Undo(undo=event_id, author=author))

    def redo(self, event: E) -> E:
        """A copy, made now. Its id ends as the first one's did, and so a note stays in its failure mode."""
        now = Event(author=event.author)
        return self.append(event.model_copy(update={"id": now.id[:-8] + event.id[-8:], "at": now.at}))

    def _save(self, event: Event) -> None:
        stored = {"format_version": len(event.upgrades) + 1, **event.to_json()}
        self._files.write(f"{event.id}.json", json_bytes(stored, orjson.OPT_INDENT_2) + b"\n")

    def _load(self, names: set[str]) -> None:
        for name in sorted(names.difference(self._events, self._undos)):
            event = _parse_once(self._kind, *self._files.read(name))
            if isinstance(event, Undo):
                self._undos[name] = f"{event.undo}.json"
            else:
                self._events[name] = event

    def ids(self) -> list[str]:
        """Of every event and undo that counts here, without reading them: for telling what has changed."""
        return [name.removesuffix(".json") for name in sorted(self._files.counted())]

    def read(self) -> list[E]:
        """The events that count here and have not been undone, oldest first."""
        names = self._files.counted()
        self._load(names)
        live = names.difference(self._undos, (self._undos[name] for name in names.intersection(self._undos)))
        # The dict is nearly in order already, and so quicker to sort than the set.
        return [self._events[name] for name in sorted(self._events) if name in live]

    def history(self, author: Author, item: Callable[[E], str | None], *, shared: bool = False) -> History[E]:
        """`item` names what an event is about, or is None to leave it out.

        An event can be redone until its item is acted on again. `shared` says that people's events on an
        item build on each other: then neither is possible once somebody else has acted on it.
        """
        names = self._files.counted()
        self._load(names)
        taken_back = {self._undos.get(name) for name in names}
        done: dict[str, str] = {}
        undone: dict[str, str] = {}
        for name in sorted(names):
            if name in self._undos:
                if about := done.pop(self._undos[name], None):
                    undone[self._undos[name]] = about
            elif (event := self._events[name]).author == author:
                if about := item(event):
                    redone = [each for each in undone if each[-13:] == name[-13:]]
                    for each in redone or [each for each in undone if undone[each] == about]:
                        del undone[each]
                    done[name] = about
            elif shared and name not in taken_back and (about := item(event)):
                done, undone = ({n: a for n, a in each.items() if a != about} for each in (done, undone))
        return History(
            [self._events[name] for name in done if name not in taken_back],
            [self._events[name] for name in undone],
        )

    def everywhere(self) -> list[E]:
        """The events of every branch and worktree, also deleted ones, and even if undone. Oldest first."""
        names = self._files.counted()
        self._load(names)
        events: list[E | Undo] = [self._events[name] for name in names.intersection(self._events)]
        folder = self._kind.folder
        for name, content in others(self._project, [folder], fetched=True)[folder].items():
            events.append(_parse(self._kind, content, f"data/{folder}/{name}, of another branch,"))
        return sorted((event for event in events if not isinstance(event, Undo)), key=lambda each: each.id)
