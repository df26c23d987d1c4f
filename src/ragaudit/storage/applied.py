"""Each `dvc exp apply` in this working tree, and what it replaced.

DVC runs no git hook, so an apply can only be learnt of afterwards: git's log of HEAD lists them all, and
DVC keeps the uncommitted changes from before the last one.
"""

import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

from ragaudit.core.files import write_bytes
from ragaudit.storage.git import ask_git

_APPLY_REFS = "refs/exps/apply"
_STASH = re.compile(r"(\w+) (\d+) .*dvc-exp-apply:(\w+):(\w+)")
_LOG_ENTRY = re.compile(r"^(\w+) HEAD@\{(\d+)\} (.*)$", re.MULTILINE)
_CHECKOUT = re.compile(r"checkout: moving from (\S+) to ")


@dataclass(frozen=True, kw_only=True)
class Apply:
    time: int
    branch: str
    # The commit that was checked out, and the one that was applied over it.
    head: str
    experiment: str
    # The commit that holds the uncommitted changes, if there were any and this is the last apply.
    stash: str | None = None

    @property
    def id(self) -> str:
        return f"{self.time}-{self.experiment}"

    @property
    def before(self) -> str:
        return self.stash or self.head


@cache
def records_folder(home: Path) -> Path | None:
    """This working tree's own, and out of reach of `git clean`. None outside a repository."""
    answer = ask_git(home, "rev-parse", "--absolute-git-dir", "--show-prefix")
    if answer is None:
        return None
    git_dir, *prefix = answer.splitlines()
    return Path(git_dir, "ragaudit", *prefix, "applied")


def current_branch(home: Path) -> str | None:
    return ask_git(home, "symbolic-ref", "--quiet", "--short", "HEAD")


def _applies(home: Path) -> list[Apply]:
    """Oldest first. An apply checks the experiment out, and at once puts HEAD back."""
    refs = ask_git(
        home, "for-each-ref", "--format=%(objectname) %(committerdate:unix) %(subject)", _APPLY_REFS
    )
    if refs is None:
        return []
    stash = _STASH.search(refs)
    log = ask_git(home, "log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", "HEAD", "--") or ""
    applies = []
    for (experiment, time, step), (head, _, next_step) in pairwise(reversed(_LOG_ENTRY.findall(log))):
        if (checkout := _CHECKOUT.match(step)) and "Restore HEAD" in next_step:
            apply = Apply(time=int(time), branch=checkout[1], head=head, experiment=experiment)
            if stash and (head, experiment) == stash.group(3, 4) and apply.time >= int(stash[2]):
                applies.append(replace(apply, stash=stash[1]))
                stash = None
            elif experiment != head:  # `dvc exp run` checks out HEAD itself in the same way
                applies.append(apply)
    return applies


class Applies:
    """The applies that the keeper of one file, called `name`, has not dealt with."""

    def __init__(self, home: Path, name: str) -> None:
        self._home = home
        folder = records_folder(home)
        self._record = folder / f"{name}.seen" if folder else None
        self._seen = self._record.read_text().split() if self._record and self._record.exists() else []
        self.new = [each for each in _applies(home) if each.id not in self._seen and self._is_here(each)]

    def _is_here(self, apply: Apply) -> bool:
        """One on another branch waits until that branch is checked out again."""
        if apply.branch == current_branch(self._home):
            return True
        return ask_git(self._home, "merge-base", apply.head, "HEAD") == apply.head

    def done(self) -> None:
        if self._record and self.new:
            write_bytes(self._record, "\n".join([*self._seen, *(each.id for each in self.new)]).encode())
