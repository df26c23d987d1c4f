"""Seeing which files the user's code opens, through Python's audit hook."""

import os
import sys
import sysconfig
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib import invalidate_caches
from importlib.util import source_from_cache
from pathlib import Path
from traceback import walk_stack
from types import ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

from ragaudit.core.bundle import PACKAGE

Stamp = tuple[tuple[int, int], ...]

_EVENTS = {"open", "os.listdir", "os.scandir", "os.rename", "sqlite3.connect", "subprocess.Popen"}
_IMPORTING = ("<frozen importlib", "<frozen zipimport", str(Path(sysconfig.get_path("stdlib"), "importlib")))
_current: ContextVar["Watch | None"] = ContextVar("watch", default=None)
_running: list["Watch"] = []
_sources: set[Path] = set()


def is_library(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or any(
        map(path.is_relative_to, (PACKAGE, *_standard_library()))
    )


@cache
def _standard_library() -> tuple[Path, Path]:
    folder = Path(sysconfig.get_path("stdlib"))
    return folder, folder.resolve()


def parts_of(path: Path) -> list[Path]:
    """The file, and the one in which SQLite keeps its newest changes. Empty if there is no such file."""
    log = Path(f"{path}-wal")
    try:
        return [path, *[log] * (log.is_file() and log.stat().st_size > 0)] if path.is_file() else []
    except OSError:
        return []


def stamp_of(path: Path) -> Stamp:
    with suppress(OSError):
        return tuple((each.st_size, each.st_mtime_ns) for each in map(os.stat, parts_of(path)))
    return ()


class Watch:
    """What was opened inside `with watch.on():`, and by threads that the user's code started."""

    def __init__(self) -> None:
        # Each file as it was when first opened.
        self.read: dict[Path, Stamp] = {}
        self.listed: set[Path] = set()
        self.written: set[Path] = set()
        self.databases: set[Path] = set()

    @property
    def size(self) -> int:
        """Grows whenever there is something new to record."""
        for path in self.databases - self.written:
            # SQLite writes without telling Python.
            if stamp_of(path) != self.read[path]:
                self.written.add(path)
        return len(self.read) + len(self.listed) + len(self.written)

    @contextmanager
    def on(self) -> Iterator[None]:
        _install()
        token = _current.set(self)
        _running.append(self)
        try:
            yield
        finally:
            _running.remove(self)
            _current.reset(token)

    def note_read(self, path: Path) -> None:
        if path not in self.read:
            self.read[path] = stamp_of(path)

    def note(self, event: str, arguments: tuple[Any, ...], caller: str) -> None:
        name = arguments[0]
        if event == "subprocess.Popen":
            for word in arguments[1][1:]:
                if (path := _path(word, arguments[2])) and stamp_of(path):
                    self.note_read(path)
        elif event == "os.rename":
            self.written.update(filter(None, map(_path, arguments[:2])))
        elif event == "sqlite3.connect":
            is_address = isinstance(name, str) and name.startswith("file:")
            name = unquote(urlsplit(name).path) if is_address else name
            if name not in ("", ":memory:") and (path := _path(name)):
                self.note_read(path)
                self.databases.add(path)
        elif event != "open":
            if not caller.startswith(_IMPORTING) and (path := _path("." if name is None else name)):
                self.listed.add(path)
        elif path := _path(name):
            self._note_open(path, arguments[2], caller.startswith(_IMPORTING))

    def _note_open(self, path: Path, flags: int, importing: bool) -> None:
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.written.add(path)
        if importing and path.suffix in (".py", ".pyc"):
            source = Path(source_from_cache(str(path))) if path.parent.name == "__pycache__" else path
            self.note_read(source)
            _sources.add(source)
        elif not flags & (os.O_WRONLY | os.O_TRUNC):
            self.note_read(path)


def _path(name: object, folder: str | None = None) -> Path | None:
    if not isinstance(name, str | bytes | os.PathLike):
        return None
    # Links are not followed, so that a link that is pointed elsewhere shows as a change.
    path = Path(os.path.normpath(Path.cwd() / (folder or "") / os.fsdecode(name)))
    return None if is_library(path) else path


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if not _running or event not in _EVENTS:
        return
    callers = (frame.f_code.co_filename for frame, _ in walk_stack(sys._getframe(1)))
    caller = next(callers, "")
    if watch := _current.get():
        watches = {watch}
    else:
        ours = any(each.startswith(f"{PACKAGE}{os.sep}") for each in (caller, *callers))
        watches = set() if ours else set(_running)
    # An exception here would be raised in the user's code.
    with suppress(OSError, ValueError, TypeError):
        for watch in watches:
            watch.note(event, arguments, caller)


@cache
def _install() -> None:
    _standard_library()
    sys.addaudithook(_hook)


def modules_from(files: Collection[Path]) -> dict[str, Path]:
    """The loaded modules that come from these files."""
    wanted, found = {path.name for path in files}, {}
    for name, module in sys.modules.copy().items():
        # Asking a lazy module for an attribute would load it.
        own = object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
        file = str(own.get("__file__"))
        if file.rpartition(os.sep)[2] in wanted and (path := _path(file)) and path in files:
            found[name] = path
    return found


def forget_modules() -> None:
    """Drop the user's modules that were loaded under a watch: importing one again would open no file."""
    for name in modules_from(_sources).keys() - {"__main__"} if _sources else ():
        del sys.modules[name]
    _sources.clear()
    invalidate_caches()
