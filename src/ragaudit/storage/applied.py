"""Each `dvc exp apply` in this working tree, and what it replaced.

DVC runs no git hook, so an apply can only be learnt of afterwards. It puts the uncommitted changes from
before each one in a commit, and keeps a ref to the last of those. Only git's log of HEAD records the earlier
applies, and one that found nothing uncommitted.
"""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from ragaudit.core.files import write_bytes
from ragaudit.storage.git import ask_git, ask_history, git, known_repository

_APPLY_REFS = "refs/exps/apply"
_STASH = re.compile(r"^(\w+) (\d+) .*dvc-exp-apply:(\w+):(\w+)", re.MULTILINE)
_LOG_ENTRY = re.compile(r"^(\w+) HEAD@\{(\d+)\} (.*)$", re.MULTILINE)
# `dvc exp run` puts HEAD back too, but signs that "dvc:".
_APPLIED = "scm: Restore HEAD"
_CHECKOUT = re.compile(r"checkout: moving from (\S+) to ")


@dataclass(frozen=True, kw_only=True)
class Apply:
    time: int
    # When the apply before it was made.
    since: int = 0
    branch: str
    # The commit that was checked out, and the one that was applied over it.
    head: str
    experiment: str
    # The commit that holds the uncommitted changes, if there were any.
    stash: str | None = None

    @property
    def id(self) -> str:
        return f"{self.time}-{self.experiment}"

    @property
    def before(self) -> str:
        return self.stash or self.head


def records_folder(home: Path) -> Path | None:
    """This working tree's own, and out of reach of `git clean`. None outside a repository."""
    repo = known_repository(home)
    return repo.own / "ragaudit" / repo.prefix / "applied" if repo else None


def current_branch(home: Path) -> str | None:
    return ask_git(home, "symbolic-ref", "--quiet", "--short", "HEAD")


def has_applies(home: Path) -> bool:
    return ask_history(home, "for-each-ref", _APPLY_REFS) is not None


def _applies(home: Path) -> list[Apply]:
    """Oldest first. An apply checks the experiment out, and at once puts HEAD back."""
    if not has_applies(home):
        return []
    log = ask_history(home, "log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", "HEAD", "--") or ""
    found = [
        Apply(time=int(time), branch=checkout[1], head=head, experiment=experiment)
        for (experiment, time, step), (head, _, then) in pairwise(reversed(_LOG_ENTRY.findall(log)))
        if (checkout := _CHECKOUT.match(step)) and then.startswith(_APPLIED)
    ]
    return found[:1] + [replace(each, since=before.time) for before, each in pairwise(found)]


def _with_stashes(home: Path, applies: list[Apply], among_all_commits: bool) -> list[Apply]:
    """DVC keeps a ref to the last stash only. The others stay in git until it collects garbage."""
    if among_all_commits:
        objects = git(home, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)")
        commits = [line.split()[1] for line in objects.splitlines() if line.startswith(b"commit ")]
    else:
        commits = git(home, "for-each-ref", "--format=%(objectname)", _APPLY_REFS).split()
    selection = ["--no-walk", "--grep=dvc-exp-apply:", "--format=%H %ct %s", "--stdin"]
    stashes = _STASH.findall(git(home, "log", *selection, stdin=b"\n".join(commits)).decode(errors="replace"))
    found = []
    for apply in applies:
        own = (each for each in reversed(stashes) if each[2:] == (apply.head, apply.experiment))
        if stash := next((each for each in own if apply.since <= int(each[1]) <= apply.time), None):
            stashes.remove(stash)
        found.append(replace(apply, stash=stash[0] if stash else None))
    return found


class Applies:
    """The applies that the keeper of one file, called `name`, has not dealt with."""

    def __init__(self, home: Path, name: str) -> None:
        self._home = home
        folder = records_folder(home)
        self._record = folder / f"{name}.seen" if folder else None
        self._seen = self._record.read_text().split() if self._record and self._record.exists() else []
        every = _applies(home)
        self._unseen = [each for each in every if each.id not in self._seen and self._is_here(each)]
        self.new = _with_stashes(home, self._unseen, self._unseen != every[-1:]) if self._unseen else []

    def _is_here(self, apply: Apply) -> bool:
        """One on another branch waits until that branch is checked out again."""
        if apply.branch == current_branch(self._home):
            return True
        return ask_git(self._home, "merge-base", apply.head, "HEAD") == apply.head

    def done(self) -> None:
        if self._record and self._unseen:
            write_bytes(self._record, "\n".join([*self._seen, *(each.id for each in self._unseen)]).encode())
