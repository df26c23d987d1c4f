"""Taking into the store the replies behind results from elsewhere: a teammate, a merge or a branch."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ragaudit.calls.sharing import store_entries
from ragaudit.storage.dvc_cache import from_remote, has_remote, in_cache
from ragaudit.storage.git import ask_git, read_objects
from ragaudit.storage.project import ANSWERS_FOLDER, REPLIES_FOLDER, Project
from ragaudit.storage.store import Store

_NEWEST_REFS = 100
_MERGED_WITHIN = 20
# Every run reads up to 100 locks, too many to parse as YAML. A file with no entry has one byte.
_OUTPUT = re.compile(
    rf"path:\s+((?:{ANSWERS_FOLDER}|{REPLIES_FOLDER})/\S+)\s+hash: md5\s+md5: '?(\w+)'?\s+size: \d\d"
)


class _Output(NamedTuple):
    commit: str
    path: str
    md5: str


def _own_line(project: Project) -> list[str]:
    """HEAD, and both sides of a merge that was made of late or is being made."""
    log = ask_git(project.home, "log", f"-{_MERGED_WITHIN}", "--first-parent", "--format=%H %P") or ""
    lines = [line.split() for line in log.splitlines()]
    merged = next((commits[1:] for commits in lines if len(commits) > 2), [])
    merging = ask_git(project.home, "rev-parse", "--verify", "--quiet", "MERGE_HEAD")
    return [*lines[0][:1], *merged, *filter(None, [merging])] if lines else []


def _other_lines(project: Project) -> list[str]:
    """Local branches and experiments. Nobody here has chosen to trust what is only on a remote's branch."""
    newest = ("--sort=-committerdate", f"--count={_NEWEST_REFS}", "--format=%(objectname)")
    return (ask_git(project.home, "for-each-ref", *newest, "refs/heads", "refs/exps") or "").split()


def _outputs(project: Project, commits: list[str]) -> Iterator[_Output]:
    locks = read_objects(project.home, [(commit, "dvc.lock") for commit in commits]) if commits else []
    for commit, lock in zip(commits, locks, strict=True):
        for path, md5 in _OUTPUT.findall((lock or b"").decode(errors="replace")):
            yield _Output(commit, path, md5)


def _content(project: Project, output: _Output, may_fetch: bool) -> bytes | None:
    if output.path.startswith(REPLIES_FOLDER):
        return read_objects(project.home, [(output.commit, output.path)])[0]
    with suppress(FileNotFoundError):
        return in_cache(project, output.md5).read_bytes()
    if not (may_fetch and has_remote(project)):
        return None
    print(f"Reading {output.path} of {output.commit[:7]} from the DVC remote.", file=sys.stderr, flush=True)
    if (content := from_remote(project, output.path, output.commit)) is None:
        print(
            "It was not pushed, or the remote is out of reach. Its calls may be made again.", file=sys.stderr
        )
    return content


def _import_history(project: Project, taken: Store) -> None:
    own = _own_line(project)
    for output in _outputs(project, list(dict.fromkeys([*own, *_other_lines(project)]))):
        if not taken.get(output.md5) and (content := _content(project, output, output.commit in own)):
            store_entries(project, content, replace=False)
            taken.put(output.md5, b"yes")


def _import_workspace(project: Project, taken: Store) -> None:
    folders = (project.home / folder for folder in (ANSWERS_FOLDER, REPLIES_FOLDER))
    for path in sorted(path for folder in folders for path in folder.rglob("*.jsonl")):
        name = path.relative_to(project.home).as_posix()
        # Another run may be writing it anew.
        with suppress(FileNotFoundError):
            stat = path.stat()
            if (stamp := b"%d %d" % (stat.st_size, stat.st_mtime_ns)) != taken.get(name):
                store_entries(project, path.read_bytes(), replace=True)
                taken.put(name, stamp)


def import_shared_replies(project: Project) -> None:
    """The workspace's replies replace any others to the same requests. Those in git only fill gaps.

    The next run then differs from the workspace's results only by what was changed.
    """
    with Store(project.local, "taken_in") as taken:
        _import_workspace(project, taken)
        _import_history(project, taken)
