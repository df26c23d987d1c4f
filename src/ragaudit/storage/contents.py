"""What a user's file holds, told in a way that is the same on every machine."""

import hashlib
import os
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest, file_digest
from ragaudit.storage.git import ask_git, git
from ragaudit.storage.project import Project
from ragaudit.storage.store import Store

# What operating systems, editors and Python leave in folders.
_CLUTTER = (".*", "~$*", "*~", "*.pyc", "*.egg-info", "__pycache__", "__macosx", "thumbs.db", "desktop.ini")
_LARGE = 32 << 20


def is_clutter(name: Path) -> bool:
    parts = (part.lower() for part in name.parts if part != "..")
    return any(fnmatchcase(part, pattern) for part in parts for pattern in _CLUTTER)


def portable(name: str | Path) -> str:
    """With forward slashes, and accents stored one way: macOS has another."""
    return unicodedata.normalize("NFC", Path(name).as_posix())


def on_disk(path: Path) -> Path:
    """The path as this machine spells it."""
    if str(path).isascii() or os.path.lexists(path):
        return path
    folder = on_disk(path.parent)
    others = folder.iterdir() if folder.is_dir() else ()
    return next((each for each in others if portable(each.name) == portable(path.name)), path)


@lru_cache(maxsize=100_000)
def _digest(path: Path, local: Path, size: int, *stamp: int) -> str:
    if size < _LARGE:
        content = path.read_bytes()
        is_text = b"\0" not in content[:8000]  # as git decides it
        return hashlib.sha256(content.replace(b"\r\n", b"\n") if is_text else content).hexdigest()
    with Store(local, "files") as store:
        key = digest([str(path), size, stamp])
        if not (known := store.get(key)):
            store.put(key, known := file_digest(path).encode())
        return known.decode()


def content_digest(project: Project, path: Path) -> str:
    """SHA-256, whatever the line ends. A large file is read again only once it has been touched."""
    stat = path.stat()
    return _digest(path, project.local, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)


@lru_cache(maxsize=100)
def repository(folder: Path) -> Path:
    """The top of the git repository that holds `folder`, or else the folder itself."""
    return Path(ask_git(folder, "rev-parse", "--show-toplevel") or folder)


def is_outside(project: Project, name: str) -> bool:
    return not Path(os.path.normpath(project.home / Path(name).expanduser())).is_relative_to(
        repository(project.home)
    )


def ignored_by_git(project: Project, names: Iterable[str]) -> set[str]:
    """Those of `names`, which start in the project, that git neither tracks nor would add."""
    inside = [name for name in names if not is_outside(project, name)]
    # Git refuses a path through a link, and with it all the others.
    linked = {name for name in inside if any((project.home / up).is_symlink() for up in Path(name).parents)}
    asked = b"\0".join(os.fsencode(name) for name in inside if name not in linked)
    found = b""
    with suppress(RagauditError):  # Git also fails when none is ignored.
        found = git(project.home, "check-ignore", "-z", "--stdin", stdin=asked) if asked else b""
    return set(map(os.fsdecode, filter(None, found.split(b"\0"))))


def not_in_git(project: Project, names: Collection[str]) -> set[str]:
    return ignored_by_git(project, names) | {name for name in names if is_outside(project, name)}
