"""A copy of each event inside the git directory, which `git clean` and `git stash` leave alone."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ragaudit.storage.git import ask_git, read_objects

_REFLOG_ENTRIES = 50


@cache
def journal(home: Path) -> Path | None:
    """None outside a repository. One repository may hold several projects."""
    answer = ask_git(home, "rev-parse", "--git-dir", "--show-prefix")
    if answer is None:
        return None
    git_dir, *prefix = answer.splitlines()
    return home.joinpath(git_dir, "ragaudit", *prefix, "journal")


def current_branch(home: Path) -> str | None:
    return ask_git(home, "symbolic-ref", "--quiet", "HEAD")


def _commits_made(home: Path, ref: str) -> list[str]:
    """Of late, and by a person: an experiment's commit is no place of safety."""
    log = ask_git(home, "log", "--walk-reflogs", f"-{_REFLOG_ENTRIES}", "--format=%H %gs", ref, "--") or ""
    return re.findall(r"^(\w+) commit(?!: dvc: )", log, re.MULTILINE)


def _held(home: Path, commits: Iterable[str], folder: str) -> set[str]:
    trees = read_objects(home, [(commit, folder) for commit in set(commits)])
    return {name.decode() for tree in trees for name in re.findall(rb" ([\w-]+\.json)\0", tree or b"")}


def committed_elsewhere(home: Path, folder: str) -> set[str]:
    """The event files in `folder` that were committed on another branch, even a deleted one, and not here."""
    branches = (ask_git(home, "rev-parse", "--branches") or "").split()
    ours = _commits_made(home, branch) if (branch := current_branch(home)) else []
    anywhere = _held(home, [*branches, *_commits_made(home, "HEAD")], folder)
    return anywhere - _held(home, ["HEAD", *ours], folder)
