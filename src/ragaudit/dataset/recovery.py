"""Putting back the cases, traces and documents that `dvc exp apply` took out of the workspace."""

import logging
import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from filelock import FileLock

from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.files import write_bytes
from ragaudit.storage.applied import Applies, Apply, records_folder
from ragaudit.storage.git import ask_git, read_objects
from ragaudit.storage.project import Project

CASES = "data/cases.jsonl"
_ADDED_TO = ("data/traces", "corpus")

log = logging.getLogger(__name__)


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


def _restore_cases(project: Project, applies: Sequence[Apply]) -> None:
    home, last = project.home, applies[-1]
    # With no changes of one's own to lose, an experiment that changed the cases applies as DVC means it to.
    if len(applies) == 1 and last.before == _start_of(home, last):
        return
    before, now = _cases_before(home, applies), _content(project.cases)
    if (cases := _merged(_cases_in(home, last.experiment), now, before)) != now:
        write_bytes(project.cases, cases)
        log.warning(
            "`dvc exp apply` had replaced your cases with the experiment's, so yours are back in %s. To use "
            "the experiment's after all, run `git restore --source %s %s`.",
            CASES,
            last.experiment[:10],
            CASES,
        )


def _restore_files(home: Path, apply: Apply) -> None:
    """Where nothing is uncommitted, DVC deletes the files that were committed after the experiment."""
    options = ["--name-only", "--relative", "--no-renames", "--diff-filter=A", "-z"]
    added = ask_git(home, "diff", *options, _start_of(home, apply), apply.head, "--", *_ADDED_TO) or ""
    missing = [name for name in added.split("\0") if name and not (home / name).exists()]
    for name, content in zip(
        missing, read_objects(home, [(apply.head, name) for name in missing]), strict=True
    ):
        write_bytes(home / name, content or b"")
    if missing:
        log.warning("`dvc exp apply` had deleted these files, so they are back: %s.", some_of(missing))


def keep_cases(project: Project) -> None:
    """Undo what any new `dvc exp apply` did to the cases.

    An experiment that runs in a copy of the project leaves the workspace alone.
    """
    folder = records_folder(project.home)
    if folder is None or project.root != project.home:
        return
    if not os.access(next(each for each in folder.parents if each.exists()), os.W_OK):
        return  # a read-only checkout, as CI may have
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        applies = Applies(project.home, "cases")
        if applies.new:
            if not applies.new[-1].stash or len(applies.new) > 1:
                _restore_files(project.home, applies.new[-1])
            try:
                _restore_cases(project, applies.new)
            except RagauditError as error:
                applies.done()
                raise RagauditError(
                    f"`dvc exp apply` replaced your cases, and they cannot be merged back. {error} "
                    f"To see them, run `git show {applies.new[-1].before[:10]}:./{CASES}`."
                ) from None
        applies.done()
