"""Seeing which files the user's code opens, through Python's audit hook."""

import inspect
import os
import re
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
# Parts of the standard library that only ever open the file that they are given.
_GO_BETWEENS = re.compile(
    r"<frozen |.*[/\\](pathlib|glob|os|codecs|configparser|gzip|zipfile|subprocess)([/\\]\w+)?\.py$"
)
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

    def __init__(self, package: Path | None = None) -> None:
        """`package` is the user's own, even if it is installed among the libraries."""
        self._package = package
        # Each file as it was when first opened.
        self.read: dict[Path, Stamp] = {}
        self.listed: set[Path] = set()
        self.written: set[Path] = set()
        self.databases: set[Path] = set()
        # Those that the user's code opened itself, and not a library for it.
        self.opened_directly: set[Path] = set()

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

    def _is_theirs(self, path: Path) -> bool:
        return not is_library(path) or bool(self._package and path.is_relative_to(self._package))

    def note(self, event: str, arguments: tuple[Any, ...], callers: list[str]) -> None:
        importing = callers[0].startswith(_IMPORTING)
        caller = next((each for each in callers if not _GO_BETWEENS.match(each)), __file__)
        for path in filter(self._is_theirs, _paths(event, arguments)):
            if event == "open":
                path = self._note_open(path, arguments[2], importing)
            elif event == "os.rename":
                self.written.add(path)
            elif event in ("os.listdir", "os.scandir"):
                self.listed.update([path] * (not importing))
            else:
                self.note_read(path)
                self.databases.update([path] * (event == "sqlite3.connect"))
            if importing or self._is_theirs(Path(caller)):
                self.opened_directly.add(path)

    def _note_open(self, path: Path, flags: int, importing: bool) -> Path:
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.written.add(path)
        if importing and path.suffix in (".py", ".pyc"):
            path = Path(source_from_cache(str(path))) if path.parent.name == "__pycache__" else path
            _sources.add(path)
        if not flags & (os.O_WRONLY | os.O_TRUNC):
            self.note_read(path)
        return path


def absolute(name: str | bytes | os.PathLike[str], folder: str | None = None) -> Path:
    """Links are not followed, so that a link that is pointed elsewhere shows as a change."""
    return Path(os.path.normpath(Path.cwd() / (folder or "") / os.fsdecode(name)))


def _paths(event: str, arguments: tuple[Any, ...]) -> list[Path]:
    name = arguments[0]
    if event == "subprocess.Popen":
        return [path for word in arguments[1][1:] if stamp_of(path := absolute(word, arguments[2]))]
    if event == "sqlite3.connect":
        name = unquote(urlsplit(name).path) if str(name).startswith("file:") else name
        return [] if name in ("", ":memory:") else [absolute(name)]
    names = arguments[:2] if event == "os.rename" else ["." if name is None else name]
    return [absolute(each) for each in names if not isinstance(each, int)]


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if not _running or event not in _EVENTS:
        return
    callers = [frame.f_code.co_filename for frame, _ in walk_stack(inspect.currentframe())][1:] or [""]
    if watch := _current.get():
        watches = {watch}
    else:
        ours = any(each.startswith(f"{PACKAGE}{os.sep}") for each in callers)
        watches = set() if ours else set(_running)
    # An exception here would be raised in the user's code.
    with suppress(OSError, ValueError, TypeError):
        for watch in watches:
            watch.note(event, arguments, callers)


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
        if file.rpartition(os.sep)[2] in wanted and (path := absolute(file)) in files:
            found[name] = path
    return found


def forget_modules() -> None:
    """Drop the user's modules that were loaded under a watch: importing one again would open no file."""
    for name in modules_from(_sources).keys() - {"__main__"} if _sources else ():
        del sys.modules[name]
    _sources.clear()
    invalidate_caches()
