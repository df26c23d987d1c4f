"""Putting back the cases, traces and documents that `dvc exp apply` took out of the workspace."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.files import write_bytes
from ragaudit.core.stored import Record
from ragaudit.storage.applied import Applies, Apply, has_applies, records_folder
from ragaudit.storage.git import ask_git, read_objects
from ragaudit.storage.project import Project

CASES = "data/cases.jsonl"
_ADDED_TO = ("data/traces", "corpus")
# In an experiment's copy of the project: the commit of the workspace as it was when it was queued.
_QUEUED = "refs/exps/exec/EXEC_MERGE"

log = logging.getLogger(__name__)


class PutBack(Record):
    """Files that were wrong in the workspace between two times, and so in any copy made of it then."""

    since: int
    until: int
    files: list[str]
    message: str


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _cases_in(home: Path, commit: str) -> bytes:
    return read_objects(home, [(commit, CASES)])[0] or b""


def _start_of(home: Path, apply: Apply) -> str:
    """The last commit that the workspace and the experiment share."""
    return ask_git(home, "merge-base", apply.head, apply.experiment) or apply.experiment


def _merged(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    from ragaudit.dataset.merging import merge_cases

    return merge_cases(base, ours, theirs)[0]


def _cases_before(home: Path, applies: Sequence[Apply]) -> bytes:
    """As they would be with none of these applies, and with every edit that was made in between."""
    cases = _cases_in(home, applies[0].before)
    for earlier, apply in pairwise(applies):
        cases = _merged(_cases_in(home, earlier.experiment), _cases_in(home, apply.before), cases)
    return cases


def _put_back(applies: Sequence[Apply], files: list[str], message: str) -> PutBack:
    return PutBack(since=applies[0].time, until=int(time.time()), files=files, message=message)


def _restore_cases(home: Path, applies: Sequence[Apply]) -> Iterator[PutBack]:
    last = applies[-1]
    # With no changes of one's own to lose, an experiment that changed the cases applies as DVC means it to.
    if len(applies) == 1 and last.before == _start_of(home, last):
        return
    before, now = _cases_before(home, applies), _content(home / CASES)
    if (cases := _merged(_cases_in(home, last.experiment), now, before)) != now:
        write_bytes(home / CASES, cases)
        yield _put_back(
            applies,
            [CASES],
            f"`dvc exp apply` had replaced your cases with the experiment's, so yours are back in {CASES}. "
            f"To use the experiment's after all, run `git restore --source {last.experiment[:10]} {CASES}`.",
        )


def _restore_files(home: Path, applies: Sequence[Apply]) -> Iterator[PutBack]:
    """Where nothing is uncommitted, DVC deletes the files that were committed after the experiment."""
    apply = applies[-1]
    if apply.stash and len(applies) == 1:
        return
    options = ["--name-only", "--relative", "--no-renames", "--diff-filter=A", "-z"]
    added = ask_git(home, "diff", *options, _start_of(home, apply), apply.head, "--", *_ADDED_TO) or ""
    missing = [name for name in added.split("\0") if name and not (home / name).exists()]
    for name, content in zip(
        missing, read_objects(home, [(apply.head, name) for name in missing]), strict=True
    ):
        write_bytes(home / name, content or b"")
    if missing:
        message = f"`dvc exp apply` had deleted these files, so they are back: {some_of(missing)}."
        yield _put_back(applies, missing, message)


def _restore(home: Path) -> Iterator[PutBack]:
    applies = Applies(home, "cases")
    if applies.new:
        yield from _restore_files(home, applies.new)
        try:
            yield from _restore_cases(home, applies.new)
        except RagauditError as error:
            applies.done()
            raise RagauditError(
                f"`dvc exp apply` replaced your cases, and they cannot be merged back. {error} "
                f"To see them, run `git show {applies.new[-1].before[:10]}:./{CASES}`."
            ) from None
    applies.done()


def _restore_copy(project: Project, folder: Path) -> None:
    """A temporary or queued experiment may have been copied from the workspace before that was put right."""
    queued = int(ask_git(project.root, "log", "-1", "--format=%ct", _QUEUED, "--") or 0)
    for record in map(PutBack.load, folder.glob("*.json")):
        names = [name for name in record.files if (project.home / name).is_file()]
        if names and record.since <= queued <= record.until:
            for name in names:
                write_bytes(project.root / name, (project.home / name).read_bytes())
            log.warning(
                "This experiment was started straight after `dvc exp apply`, so it uses your own %s.",
                some_of(names),
            )


def keep_cases(project: Project) -> list[str]:
    """Undo what any new `dvc exp apply` did to the cases. Returns what the user should be told."""
    folder = records_folder(project.home)
    if folder is None or (project.root == project.home and not has_applies(project.home)):
        return []
    from uuid import uuid4

    from filelock import FileLock

    if not os.access(next(each for each in folder.parents if each.exists()), os.W_OK):
        return []  # a read-only checkout, as CI may have
    folder.mkdir(parents=True, exist_ok=True)
    messages = []
    with FileLock(folder / "lock"):
        for record in _restore(project.home):
            record.save(folder / "put_back" / f"{uuid4().hex}.json")
            log.warning(record.message)
            messages.append(record.message)
        if project.root != project.home:
            _restore_copy(project, folder / "put_back")
    return messages
