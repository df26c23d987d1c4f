"""What Undo and Redo do: on a log of events, or on something that is replaced whole, such as a file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import write_bytes
from ragaudit.storage.events import Event, Events, History

E = TypeVar("E", bound=Event)
T = TypeVar("T")

QUOTED_CHARACTERS = 70


@dataclass(frozen=True)
class Step:
    """`words` complete "You ...", with the full stop."""

    id: str
    words: str
    undo: Callable[[], None]
    redo: Callable[[], None]


class Steps(NamedTuple):
    last: Step | None
    undone: Step | None


def quoted(text: str) -> str:
    text = " ".join(text.split())
    return f"“{text[:QUOTED_CHARACTERS]}{'…' * (len(text) > QUOTED_CHARACTERS)}”"


def event_steps(
    log: Events[E],
    history: History[E],
    words: Callable[[E], str],
    undone: Callable[[E], None] = lambda event: None,
    redone: Callable[[E], None] = lambda event: None,
) -> Steps:
    """They are read from the log, and so outlast the server. The last two put the right item on screen."""

    def step(event: E) -> Step:
        def undo() -> None:
            log.undo(event.id, event.author)
            undone(event)

        return Step(event.id, words(event), undo, lambda: redone(log.redo(event)))

    return Steps(*(step(each[-1]) if each else None for each in (history.done, history.undone)))


class Changes:
    """Replacements that one person made while the dashboard ran."""

    def __init__(self) -> None:
        self._done: list[Step] = []
        self._undone: list[Step] = []

    def make(self, words: str, replace: Callable[[T, T], None], old: T, new: T) -> None:
        """`replace` must refuse when it does not find the first of its arguments."""
        replace(old, new)
        self.record(words, replace, old, new)

    def record(self, words: str, replace: Callable[[T, T], None], old: T, new: T) -> None:
        def move(source: list[Step], target: list[Step], before: T, after: T) -> None:
            # One that is refused is dropped, or it would block all those behind it.
            step = source.pop()
            replace(before, after)
            target.append(step)

        undo = partial(move, self._done, self._undone, new, old)
        redo = partial(move, self._undone, self._done, old, new)
        self._done.append(Step(os.urandom(4).hex(), words, undo, redo))
        self._undone.clear()

    def steps(self) -> Steps:
        return Steps(*(each[-1] if each else None for each in (self._done, self._undone)))


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def replace_file(path: Path, old: bytes | None, new: bytes | None) -> None:
    """None stands for no file."""
    if content_of(path) != old:
        raise RagauditError(f"{path.name} has changed on disk in the meantime, so it was left as it is.")
    if new is None:
        path.unlink(missing_ok=True)
    else:
        write_bytes(path, new)


class InHand(Generic[T]):
    """The items that a person was shown and has not answered. Undo puts one on top of the others.

    So neither a reload, a new run nor a colleague's work changes the item that they are writing about.
    """

    def __init__(self) -> None:
        self._items: dict[str, T] = {}

    def hold(self, content: str, item: T) -> None:
        self.drop(content)
        self._items[content] = item

    def drop(self, content: str) -> None:
        self._items.pop(content, None)

    def top(self, usable: Callable[[T], bool]) -> T | None:
        return next(filter(usable, reversed(list(self._items.values()))), None)
