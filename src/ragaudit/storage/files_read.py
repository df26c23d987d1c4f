"""The record of the files that the user's code read, and whether they are still the same."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from ragaudit.core.files import digest
from ragaudit.core.secrets import looks_generated
from ragaudit.core.stored import Record
from ragaudit.core.watch import Watch, parts_of, stamp_of
from ragaudit.storage.contents import (
    content_digest,
    ignored_by_git,
    is_clutter,
    is_outside,
    on_disk,
    portable,
    repository,
)
from ragaudit.storage.git import ask_git
from ragaudit.storage.private_files import PrivateFile
from ragaudit.storage.project import Project
from ragaudit.storage.store import Store

MISSING = "missing"
_CHANGED = "changed during the run"
_APP = "(app)"
# The corpus has a digest of its own, and the rest changes with every run.
_OURS = re.compile(
    r"(corpus|results|\.dvc|\.git|\.ragaudit|dvc\.lock|report\.html|data/(drafts|groupings|heldout_measurements"
    r"|judge_renames|judge_tests|labels|notes|pools|reviews|seen|sheets|splits))(/|$)"
)
_DEVICES = ("/dev", "/proc", "/sys")
_SYSTEM = (
    "/etc",
    "/run",
    "/var/run",
    "/lib",
    "/usr/lib",
    "/usr/share",
    "/usr/local/share",
    "/System",
    "/Library",
)
_HOLDS_KEYS = re.compile(
    r"^\.env|\.(env|pem|key|p12|pfx|netrc)$|(^|[\W_])(secrets?|credentials?|passwords?|token|(api)?keys?)([\W_]|$)",
    re.IGNORECASE,
)
_KEY_LINE = re.compile(rb"\s*(export\s+)?\w*(KEY|TOKEN|SECRET|PASSWORD)\s*=", re.IGNORECASE)


class FilesRead(Record):
    """By name, the start of each file's digest. A name that ends in / stands for the names in that folder."""

    in_git: dict[str, str] = {}
    # Git ignores these, or they lie outside the repository.
    elsewhere: dict[str, str] = {}
    # Marks in place of digests: see `private_files`.
    private: dict[str, str] = {}

    @property
    def digests(self) -> dict[str, str]:
        return self.in_git | self.elsewhere

    def then(self, later: "FilesRead") -> Self:
        """The files of both. Where they differ, `later` holds."""
        moved = later.digests.keys() | later.private.keys()
        parts = {
            kind: {name: value for name, value in files.items() if name not in moved} | getattr(later, kind)
            for kind, files in self
        }
        return type(self)(**{kind: dict(sorted(files.items())) for kind, files in parts.items()})


class ChangedFile(NamedTuple):
    name: str
    then: str
    now: str


def _belongs_to_the_machine(path: Path) -> bool:
    """Such as certificates, and the caches and logins that libraries keep in the home folder."""
    if path.is_relative_to(home := Path.home()):
        first = path.relative_to(home).parts[:1]
        if first and (first[0].startswith(".") or first[0] in ("Library", "AppData")):
            return True
    prefixes = {sys.prefix, sys.base_prefix} - {"/usr", "/usr/local"}
    return any(
        map(path.is_relative_to, (*_DEVICES, *_SYSTEM, *prefixes, os.environ.get("SYSTEMROOT", "/dev")))
    )


def _may_hold_keys(path: Path) -> bool:
    return path.suffix != ".py" and bool(_HOLDS_KEYS.search(path.name)) and path.is_file()


def keys_in(watch: Watch) -> list[str]:
    """What looks like a key in the files of keys that were read, to keep it out of messages."""
    paths = [path for path in watch.read.copy() if _may_hold_keys(path) and path.stat().st_size < 100_000]
    words = (re.findall(r"[\w+/.-]{12,}", path.read_text(errors="replace")) for path in paths)
    return [word for each in words for word in each if looks_generated(word)]


def plain_files(watch: Watch) -> list[Path]:
    """The user's files that were read, but for those with keys and those that were written."""
    paths = [path for path in watch.read.copy().keys() - watch.written if path.is_file()]
    return [path for path in paths if not _may_hold_keys(path) and not _belongs_to_the_machine(path)]


class UserFiles:
    """Names the user's files from the project, or from `app`, the folder of code outside the repository."""

    def __init__(
        self, project: Project, app: Path | None = None, ignore: Sequence[str] = (), local: Path | None = None
    ) -> None:
        self._local = local or project.local
        self._name = cache(self._name_of)
        self._project = project
        self._app = app if app and not app.is_relative_to(repository(project.home)) else None
        self._ignore = ignore
        self._first_seen: dict[Path, tuple[str, str]] = {}
        self._writing: set[Path] = set()

    def _name_of(self, path: Path) -> str | None:
        root, home = self._project.root, self._project.home
        if path.is_relative_to(repository(home)):
            name = portable(os.path.relpath(path, root if path.is_relative_to(repository(root)) else home))
        elif any(map(path.is_relative_to, _DEVICES)) or path.anchor != home.anchor:
            return None
        elif self._app:
            name = f"{_APP}/{portable(os.path.relpath(path, self._app))}"
        else:
            name = portable(os.path.relpath(path, home))
        ours = _OURS.match(name) or "__pycache__" in path.parts
        ignored = any(fnmatch(each, pattern) for pattern in self._ignore for each in (name, path.name))
        return None if ours or ignored else name

    def names(self, paths: Iterable[Path]) -> set[str]:
        return set(filter(None, map(self._name, paths)))

    def _is_near(self, path: Path) -> bool:
        return any(path.is_relative_to(each) for each in (repository(self._project.home), self._app) if each)

    def _named(self, watch: Watch, paths: Iterable[Path]) -> dict[Path, str]:
        return {
            path: name
            for path in paths
            if (name := self._name(path))
            if path in watch.opened_directly or self._is_near(path) or not _belongs_to_the_machine(path)
        }

    def _path(self, name: str, copied: bool = False) -> Path:
        """`copied` says that an experiment's copy of the project has the file."""
        if self._app and name.startswith(f"{_APP}/"):
            return on_disk(Path(os.path.normpath(self._app / name.removeprefix(f"{_APP}/"))))
        bases = (self._project.root, self._project.home)
        in_copy, at_home = (on_disk(Path(os.path.normpath(base / name))) for base in bases)
        return in_copy if copied or in_copy.exists() else at_home

    def _is_outside(self, name: str) -> bool:
        return name.startswith(_APP) or is_outside(self._project, name)

    def _content(self, path: Path) -> str:
        with suppress(OSError):
            if parts := [content_digest(self._project, each) for each in parts_of(path)]:
                return (parts[0] if len(parts) == 1 else digest(parts))[:16]
        return MISSING

    def _listing(self, name: str, path: Path, only_in_git: bool) -> str:
        try:
            entries = {each.name for each in path.iterdir() if self._name(each)}
        except OSError:
            return MISSING
        names = {f"{name}{each}" for each in entries if not is_clutter(Path(each))}
        if only_in_git:
            names -= ignored_by_git(self._project, names)
        return digest(sorted(map(portable, names)))[:16]

    def now(self, name: str, in_git: bool = True) -> str:
        path = self._path(name, copied=in_git and not self._is_outside(name))
        return self._listing(name, path, in_git) if name.endswith("/") else self._content(path)

    def _private_content(self, name: str, path: Path) -> str:
        if path.is_file() and (path.name.startswith(".env") or path.suffix == ".env"):
            # A new key gives the same answers. Another model or address may not.
            return digest(
                [line.hex() for line in path.read_bytes().splitlines() if not _KEY_LINE.match(line)]
            )
        return self._listing(name, path, False) if name.endswith("/") else self._content(path)

    def record(self, watch: Watch) -> FilesRead:
        """What `watch` has seen so far."""
        written = set(self._named(watch, watch.written.copy()))
        # A folder that the code writes into lists other names each time.
        written |= {up for path in written for up in path.parents} & watch.listed
        opened = self._named(watch, watch.read.copy())
        listed = {path: f"{name}/" for path, name in self._named(watch, watch.listed.copy()).items()}
        found: dict[str, dict[str, str]] = {"in_git": {}, "elsewhere": {}, "private": {}}
        with Store(self._local, "files") as store:
            for path in written - self._writing:
                PrivateFile(store, path).being_written()
            self._writing |= written
            new = {path: name for path, name in (opened | listed).items() if path not in self._first_seen}
            ignored = ignored_by_git(self._project, new.values())
            for path, name in new.items():
                self._first_seen[path] = self._look(store, watch, path, name, name in ignored)
            for path, name in (opened | listed).items():
                kind, value = self._first_seen[path]
                if path in written:
                    kind, value = "private", PrivateFile(store, path).mark() if path.exists() else MISSING
                elif path in opened and kind != "private" and stamp_of(path) != watch.read[path]:
                    # One that is gone was a temporary file.
                    now = self._content(path)
                    value = value if now == value else _CHANGED if now != MISSING else MISSING
                    kind = kind if now != MISSING else "private"
                if value != MISSING or (kind != "private" and not self._is_outside(name)):
                    found[kind][name] = value
                if path in listed and kind == "in_git":
                    # The names that git ignores differ between machines, but may be documents.
                    content = self._private_content(name, path)
                    found["private"][name] = PrivateFile(store, path).mark(content)
        return FilesRead().then(FilesRead(**found))

    def _look(self, store: Store, watch: Watch, path: Path, name: str, ignored: bool) -> tuple[str, str]:
        """A file's part of the record, and its digest or mark."""
        in_git = not ignored and not self._is_outside(name)
        private = PrivateFile(store, path)
        if path in self._writing or (path.is_dir() and not name.endswith("/")):
            return "private", MISSING
        # What a library reads far from the project, such as a model, differs from machine to machine.
        far = not self._is_near(path) and path not in watch.opened_directly
        keys = _may_hold_keys(path) and not ask_git(self._project.home, "ls-files", "--", name)
        if far or keys or private.was_written():
            mark = private.mark(self._private_content(name, path)) if path.exists() else MISSING
            # Taking the mark finds out whether someone else has changed it since the code wrote it.
            if far or keys or private.was_written():
                return "private", mark
        if name.endswith("/"):
            value = self._listing(name, path, in_git)
        else:
            value = self._content(path) if stamp_of(path) == watch.read[path] else _CHANGED
        return "in_git" if in_git else "elsewhere", value

    def changes(self, files: FilesRead) -> Iterator[ChangedFile]:
        for name, then in files.digests.items():
            if (now := self.now(name, name in files.in_git)) != then:
                yield ChangedFile(name, then, now)
        with Store(self._local, "files") as store:
            for name, mark in files.private.items():
                path = self._path(name)
                # What this process is writing is left until it has ended.
                if path.exists() and path not in self._writing:
                    content = self._private_content(name, path)
                    if not PrivateFile(store, path).still_has(mark, content):
                        yield ChangedFile(name, "(private)", "changed")

    def are_unchanged(self, files: FilesRead) -> bool:
        return next(self.changes(files), None) is None
