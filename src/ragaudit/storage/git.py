"""The few things that we ask of git."""

import hashlib
import io
import os
import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from ragaudit.core.errors import RagauditError

# Where a git directory keeps its refs and their logs.
_HISTORY_FOLDERS = ("refs", "logs", "reftable")
# A file system may give two changes that are this close the same time.
_SETTLED_NS = 2_000_000_000


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True, check=False)
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip()
        raise RagauditError(f"`git {' '.join(arguments)}` failed in {folder}: {message}")
    return done.stdout


def ask_git(folder: Path, *arguments: str, stdin: bytes = b"") -> str | None:
    """Git's answer, or None where it has none: no repository, no commit, no such setting."""
    try:
        return git(folder, *arguments, stdin=stdin).decode(errors="replace").strip() or None
    except RagauditError:
        return None


@dataclass(frozen=True)
class Repository:
    """`own` is this worktree's git directory, and `common` the one that all worktrees share."""

    own: Path
    common: Path
    # From the top of the worktree down to the folder that was asked about.
    prefix: Path

    def main_worktree(self) -> Path:
        """A bare repository has none, and stands in for it."""
        if self.common.name == ".git":
            return self.common.parent
        # A submodule's git directory names its worktree.
        named = ask_git(self.common, "config", "--file", "config", "core.worktree")
        return (self.common / (named or "")).resolve()


def repository(folder: Path) -> Repository | None:
    answer = ask_git(folder, "rev-parse", "--git-dir", "--git-common-dir", "--show-prefix")
    if answer is None:
        return None
    own, common, *prefix = answer.splitlines()
    return Repository((folder / own).resolve(), (folder / common).resolve(), Path(*prefix))


known_repository = cache(repository)


def _changed_at(folder: str | Path, within: Collection[str] | None = None) -> Iterator[tuple[int, str]]:
    """Of a folder and all that is in it. Of its own folders, only those `within`."""
    yield Path(folder).stat().st_ctime_ns, str(folder)
    with os.scandir(folder) as entries:
        for each in entries:
            if not each.is_dir():
                yield each.stat().st_ctime_ns, each.path
            elif within is None or each.name in within:
                yield from _changed_at(each.path)


def _history_times(folder: Path) -> list[tuple[int, str]]:
    """Oldest first. None of them outside a repository, or while git removes a file there."""
    with suppress(OSError):
        if repo := known_repository(folder):
            git_dirs = (repo.common, *repo.common.glob("worktrees/*"))
            return sorted(each for git_dir in git_dirs for each in _changed_at(git_dir, _HISTORY_FOLDERS))
    return []


@lru_cache(maxsize=64)
def _remembered(folder: Path, arguments: tuple[str, ...], stdin: bytes, state: int) -> str | None:
    return git(folder, *arguments, stdin=stdin).decode(errors="replace").strip() or None


def ask_history(folder: Path, *arguments: str, stdin: bytes = b"") -> str | None:
    """`ask_git` about refs and commits alone. Pages ask at every click, so git runs only after a change."""
    times = _history_times(folder)
    if not times or time.time_ns() - times[-1][0] < _SETTLED_NS:
        return ask_git(folder, *arguments, stdin=stdin)
    try:
        return _remembered(folder, arguments, stdin, hash(tuple(times)))
    except RagauditError:
        return None


def worktrees(folder: Path) -> list[Path]:
    """The main one first."""
    lines = (ask_history(folder, "worktree", "list", "--porcelain") or "").splitlines()
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def read_objects(root: Path, wanted: list[tuple[str, str]]) -> list[bytes | None]:
    """Many (commit, path) pairs with one git process."""
    return read_blobs(root, [f"{sha}:./{path}" for sha, path in wanted])


def read_blobs(root: Path, wanted: list[str]) -> list[bytes | None]:
    if not wanted:
        return []
    request = "".join(f"{name}\n" for name in wanted).encode()
    reply = io.BytesIO(git(root, "cat-file", "--batch", "--buffer", stdin=request))
    contents: list[bytes | None] = []
    for _ in wanted:
        size = reply.readline().split()[-1]
        contents.append(None if size == b"missing" else reply.read(int(size) + 1)[:-1])
    return contents


def blob_id(content: bytes) -> str:
    """Git's SHA-1 of a file."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def list_files(root: Path, commits: list[str], folder: str) -> dict[str, list[str]]:
    """The files under `folder` in each commit, with one git process. Empty files are left out."""
    found: dict[str, list[str]] = {commit: [] for commit in commits}
    # Of git's listing commands, only grep takes many commits. Every line matches an empty pattern.
    options = ["--no-color", "--no-full-name", "--files-with-matches", "--null", "-e", ""]
    for entry in filter(None, (ask_git(root, "grep", *options, *found, "--", folder) or "").split("\0")):
        commit, _, path = entry.partition(":")
        found[commit].append(path.removeprefix(f"{folder}/"))
    return found
