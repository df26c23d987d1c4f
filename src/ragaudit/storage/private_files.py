"""Following, on this machine only, files that hold keys or that the user's code itself changes.

Results name such a file with a random mark that tells nothing of it. The mark stays while the file is
unchanged, or is changed only by the user's code.
"""

import os
from pathlib import Path

from ragaudit.core.files import digest
from ragaudit.core.stored import Record
from ragaudit.storage.store import Store


class _State(Record):
    mark: str
    # None from when the user's code starts to write until we next look.
    content: str | None
    written: bool = False


class PrivateFile:
    def __init__(self, store: Store, path: Path) -> None:
        self._store = store
        self._key = digest(str(path))

    def _state(self) -> _State | None:
        stored = self._store.get(self._key)
        return _State.parse(stored, self._store.path) if stored else None

    def _first(self, key: object, mark: str) -> str:
        """The mark that was first given for `key`."""
        if not (known := self._store.get(slot := digest([self._key, key]))):
            self._store.put(slot, known := mark.encode())
        return known.decode()

    def being_written(self) -> None:
        state = self._state()
        mark = state.mark if state else os.urandom(8).hex()
        self._store.put(self._key, _State(mark=mark, content=None, written=True).to_line())

    def was_written(self) -> bool:
        state = self._state()
        return bool(state and state.written)

    def mark(self, content: str | None = None) -> str:
        """`content` is a digest of the file now. None while the user's code may still write to it."""
        state = self._state()
        if not state or content not in (None, state.content):
            if state and state.content is None:
                state = state.model_copy(update={"content": content})
                self._store.put(digest([self._key, content]), state.mark.encode())
            else:
                state = _State(mark=self._first(content, os.urandom(8).hex()), content=content)
            self._store.put(self._key, state.to_line())
        return self._first(state.mark, state.mark)

    def still_has(self, mark: str, content: str) -> bool:
        """A mark from another machine is taken to stand for the file as we first find it here."""
        now = self.mark(content)
        return self._first(mark, now) == now
