"""The local store of work that is costly to repeat: answers, verdicts, embeddings, extracted text."""

import logging
import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Self, TypeVar

from ragaudit.core.errors import RagauditError

_BUSY_SECONDS = 60
_KEYS_AT_ONCE = 500
_PUT = "INSERT OR REPLACE INTO items VALUES (?, ?, ?)"
# Salvage gives up after this many unreadable rows in a row.
_LONGEST_GAP = 20_000

T = TypeVar("T")
logger = logging.getLogger(__name__)


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            database.execute("PRAGMA journal_mode=WAL")
            database.execute("PRAGMA synchronous=NORMAL")
            database.execute(
                "CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value BLOB, crc INTEGER)"
            )
            return database
        except sqlite3.Error as error:
            # SQLite does not wait for the lock when two processes switch a new file to WAL.
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                database.close()
                raise
            time.sleep(0.02)


def _is_whole(value: object, crc: object) -> bool:
    return isinstance(value, bytes) and zlib.crc32(value) == crc


def _readable_rows(path: Path) -> Iterator[tuple[str, bytes, int]]:
    with closing(sqlite3.connect(path)) as damaged:
        # This makes SQLite read a file that is shorter than its header says.
        with suppress(sqlite3.Error):
            damaged.execute("PRAGMA writable_schema=ON")
        position = gap = 0
        while gap < _LONGEST_GAP:
            try:
                row = damaged.execute(
                    "SELECT rowid, * FROM items WHERE rowid > ? LIMIT 1", [position]
                ).fetchone()
            except sqlite3.Error:
                position, gap = position + 1, gap + 1
                continue
            if row is None:
                return
            position, gap = max(row[0], position + 1), 0
            if _is_whole(*row[2:]):
                yield row[1:]


class Store:
    """Bytes by key in one SQLite file per kind of work, safe for several processes at once.

    A key is a digest of everything that could change the value. A value that fails its checksum is a miss.
    """

    def __init__(self, folder: Path, kind: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.kind = kind
        self.path = folder / f"{kind}.sqlite"
        self._database: sqlite3.Connection | None = None

    def _use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            try:
                self._database = self._database or _connect(self.path)
                return work(self._database)
            except sqlite3.DatabaseError as error:
                if not getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                    raise
                return work(self._salvage())
        except sqlite3.Error as error:
            raise RagauditError(
                f"{self.path}: {error}. Check that its disk has room and can be written to, and run it again."
            ) from error

    def _salvage(self) -> sqlite3.Connection:
        """Set the damaged file aside, and start a new one from the rows that can still be read."""
        self.close()
        aside = self.path.with_suffix(f".damaged-{os.urandom(3).hex()}")
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{aside}{suffix}")
        self._database = _connect(self.path)
        with self._database:
            kept = self._database.executemany(_PUT, _readable_rows(aside)).rowcount
        logger.warning("%s was damaged, and is now %s. Saved %d entries.", self.path, aside.name, kept)
        return self._database

    def get(self, key: str) -> bytes | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]:
        wanted = list(keys)

        def read(database: sqlite3.Connection) -> dict[str, bytes]:
            found: dict[str, bytes] = {}
            for start in range(0, len(wanted), _KEYS_AT_ONCE):
                batch = wanted[start : start + _KEYS_AT_ONCE]
                rows = database.execute(
                    f"SELECT * FROM items WHERE key IN ({','.join('?' * len(batch))})", batch
                )
                found.update((key, value) for key, value, crc in rows if _is_whole(value, crc))
            return found

        return self._use(read)

    def put(self, key: str, value: bytes) -> None:
        self.put_many({key: value})

    def put_many(self, items: Mapping[str, bytes]) -> None:
        def write(database: sqlite3.Connection) -> None:
            with database:
                database.executemany(_PUT, ((key, value, zlib.crc32(value)) for key, value in items.items()))

        self._use(write)

    def keys_holding(self, part: bytes) -> list[str]:
        query = "SELECT key FROM items WHERE instr(value, ?)"
        return self._use(lambda database: [key for (key,) in database.execute(query, [part])])

    def erase(self, keys: Iterable[str]) -> None:
        """So that they cannot be read from the file either."""

        def delete(database: sqlite3.Connection) -> None:
            with database:
                database.executemany("DELETE FROM items WHERE key = ?", ((key,) for key in keys))
            database.execute("VACUUM")
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

        self._use(delete)

    def fill_gaps_from(self, other: Path) -> None:
        def copy(database: sqlite3.Connection) -> None:
            with database:
                database.executemany(_PUT.replace("REPLACE", "IGNORE"), _readable_rows(other))

        self._use(copy)

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def merge_stores(source: Path, target: Path) -> None:
    """Take over, once, what version 0.1.0 stored in a worktree's own folder."""
    done = source / "merged"
    if done.exists():
        return
    for path in source.iterdir():
        if path.suffix == ".sqlite":
            with Store(target, path.stem) as store:
                store.fill_gaps_from(path)
        elif path.is_dir():
            shutil.copytree(path, target / path.name, dirs_exist_ok=True)
    done.write_text(f"This worktree now uses {target}\n")
