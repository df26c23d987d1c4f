"""A copy of each event inside the git directory, which `git clean` and `git stash` leave alone.

Each branch has a journal of its own, so that work on one does not turn up on another.
"""

import re
from functools import cache, lru_cache
from pathlib import Path
from urllib.parse import quote

from ragaudit.git import ask_git, git


@cache
def _git_paths(home: Path) -> tuple[Path, Path] | None:
    """The file that names the branch, and the journals' folder. A repository may hold several projects."""
    answer = ask_git(home, "rev-parse", "--git-path", "HEAD", "--git-common-dir", "--show-prefix")
    if answer is None:
        return None
    head, shared, *prefix = answer.splitlines()
    return home / head, home.joinpath(shared, "ragaudit", *prefix, "journals")


@lru_cache(maxsize=16)
def _branch(home: Path, head: bytes) -> str:
    # `dvc exp run` detaches HEAD for a while, at the tip of its branch.
    at_head = ("for-each-ref", "--points-at=HEAD", "--count=1", "--format=%(refname:lstrip=2)", "refs/heads")
    return ask_git(home, "branch", "--show-current") or ask_git(home, *at_head) or head.decode().strip()


def journal(home: Path) -> Path | None:
    """That of the branch which is checked out now. None outside a repository."""
    if (paths := _git_paths(home)) is None:
        return None
    head, journals = paths
    return journals / quote(_branch(home, head.read_bytes()), safe="")


def committed_elsewhere(home: Path, folder: str) -> set[str]:
    """The event files in `folder` that another branch holds and this commit does not."""

    def held(commits: list[str]) -> set[str]:
        request = "".join(f"{commit}:./{folder}\n" for commit in commits)
        trees = git(home, "cat-file", "--batch", stdin=request.encode())
        return {name.decode() for name in re.findall(rb" ([\w-]+\.json)\0", trees)}

    return held((ask_git(home, "rev-parse", "--branches") or "").split()) - held(["HEAD"])
