"""Which process is making which call, so that experiments run side by side pay for it once."""

import asyncio
import hashlib
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO

if sys.platform == "win32":
    import msvcrt

    def _lock(file: IO[bytes], place: int, take: bool) -> None:
        file.seek(place)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK if take else msvcrt.LK_UNLCK, 1)
else:
    import fcntl

    def _lock(file: IO[bytes], place: int, take: bool) -> None:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB if take else fcntl.LOCK_UN, 1, place)


@asynccontextmanager
async def claim(file: IO[bytes], key: str) -> AsyncIterator[None]:
    """Lock one byte of `file` for `key`. The system frees it if this process is killed."""
    place = int.from_bytes(hashlib.sha256(key.encode()).digest()[:4]) >> 1
    while True:
        try:
            _lock(file, place, True)
            break
        except (BlockingIOError, PermissionError):
            await asyncio.sleep(0.1)
    try:
        yield
    finally:
        _lock(file, place, False)
