"""The local store of work that is costly to repeat: answers, verdicts, embeddings, extracted text."""

import sqlite3
import time
import zlib
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Self

from ragaudit.errors import RagauditError

_BUSY_SECONDS = 60


class Store:
    """Bytes by key in one SQLite file per kind of work, safe for several processes at once.

    A key is a digest of everything that could change the value. A value that fails its checksum is a miss.
    """

    def __init__(self, folder: Path, kind: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{kind}.sqlite"
        self._db = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, check_same_thread=False)
        try:
            self._prepare()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _prepare(self) -> None:
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode=WAL")
                break
            except sqlite3.OperationalError as error:
                # SQLite does not wait for the lock when two processes switch a new file to WAL.
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        self._db.execute("PRAGMA synchronous=NORMAL")
        self._db.execute("CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value BLOB, crc INTEGER)")

    def _explain(self, error: sqlite3.Error) -> RagauditError:
        return RagauditError(
            f"{self.path}: {error}. If the disk is full, free some room. If the file is damaged, "
            "move it aside; the work that it held will be done again."
        )

    def get(self, key: str) -> bytes | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        remaining = iter(keys)
        try:
            while batch := list(islice(remaining, 500)):
                query = f"SELECT key, value, crc FROM items WHERE key IN ({','.join('?' * len(batch))})"
                rows = self._db.execute(query, batch)
                found.update((key, value) for key, value, crc in rows if zlib.crc32(value) == crc)
        except sqlite3.Error as error:
            raise self._explain(error) from error
        return found

    def put(self, key: str, value: bytes) -> None:
        self.put_many({key: value})

    def put_many(self, items: Mapping[str, bytes]) -> None:
        rows = ((key, value, zlib.crc32(value)) for key, value in items.items())
        try:
            with self._db:
                self._db.executemany("INSERT OR REPLACE INTO items VALUES (?, ?, ?)", rows)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
