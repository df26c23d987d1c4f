"""Importing into the store the replies behind results from elsewhere: a teammate, a merge or a branch."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import orjson

from ragaudit.calls.sharing import store_entries
from ragaudit.storage.dvc_cache import from_remote, has_remote, in_cache
from ragaudit.storage.git import ask_git, read_objects
from ragaudit.storage.project import ANSWERS_FOLDER, REPLIES_FOLDER, Project
from ragaudit.storage.store import Store

_NEWEST_REFS = 100
_MERGED_WITHIN = 20

logger = logging.getLogger(__name__)


class _Output(NamedTuple):
    commit: str
    path: str
    md5: str


def _own_commits(project: Project) -> list[str]:
    """HEAD, and both sides of a merge that was made recently or is being made."""
    log = ask_git(project.home, "log", f"-{_MERGED_WITHIN}", "--first-parent", "--format=%H %P") or ""
    lines = [line.split() for line in log.splitlines()]
    merged = next((commits[1:] for commits in lines if len(commits) > 2), [])
    merging = ask_git(project.home, "rev-parse", "--verify", "--quiet", "MERGE_HEAD")
    return [*lines[0][:1], *merged, *filter(None, [merging])] if lines else []


def _other_commits(project: Project) -> list[str]:
    """Local branches and experiments. Nobody here has chosen to trust what is only on a remote's branch."""
    newest = ("--sort=-committerdate", f"--count={_NEWEST_REFS}", "--format=%(objectname)")
    return (ask_git(project.home, "for-each-ref", *newest, "refs/heads", "refs/exps") or "").split()


def _outputs(commit: str, lock: bytes) -> list[_Output]:
    import yaml

    try:
        stages = yaml.load(lock, getattr(yaml, "CBaseLoader", yaml.BaseLoader))["stages"].values()
        return [
            _Output(commit, out["path"], out["md5"])
            for stage in stages
            for out in stage.get("outs", ())
            # A file with no reply in it has one byte.
            if out["path"].startswith((ANSWERS_FOLDER, REPLIES_FOLDER)) and out.get("size") != "1"
        ]
    except (yaml.YAMLError, KeyError, TypeError):  # as when it was committed with a merge conflict in it
        return []


def _outputs_in(project: Project, commits: list[str], imported: Store) -> Iterator[_Output]:
    """Every run looks at up to 100 commits, so each one's dvc.lock is parsed only once."""
    keys = {commit: f"outputs of {commit}" for commit in commits}
    known = imported.get_many(keys.values())
    new = [commit for commit in commits if keys[commit] not in known]
    locks = read_objects(project.home, [(commit, "dvc.lock") for commit in new])
    parsed = {
        keys[commit]: orjson.dumps([list(each) for each in _outputs(commit, lock or b"")])
        for commit, lock in zip(new, locks, strict=True)
    }
    imported.put_many(parsed)
    known |= parsed
    return (_Output(*each) for key in keys.values() for each in orjson.loads(known[key]))


def _content(project: Project, output: _Output, may_fetch: bool) -> bytes | None:
    if output.path.startswith(REPLIES_FOLDER):
        return read_objects(project.home, [(output.commit, output.path)])[0]
    with suppress(FileNotFoundError):
        return in_cache(project, output.md5).read_bytes()
    if not (may_fetch and has_remote(project)):
        return None
    logger.info("Reading %s of %s from the DVC remote.", output.path, output.commit[:7])
    if (content := from_remote(project, output.path, output.commit)) is None:
        logger.warning("It was not pushed, or the remote is out of reach. Its calls may be made again.")
    return content


def _import_history(project: Project, imported: Store) -> None:
    own = _own_commits(project)
    for output in _outputs_in(project, list(dict.fromkeys([*own, *_other_commits(project)])), imported):
        if not imported.get(output.md5) and (content := _content(project, output, output.commit in own)):
            store_entries(project, content, replace=False)
            imported.put(output.md5, b"yes")


def _import_workspace(project: Project, imported: Store) -> None:
    folders = (project.home / folder for folder in (ANSWERS_FOLDER, REPLIES_FOLDER))
    for path in sorted(path for folder in folders for path in folder.rglob("*.jsonl")):
        name = path.relative_to(project.home).as_posix()
        # Another run may be writing it anew.
        with suppress(FileNotFoundError):
            stat = path.stat()
            # Worktrees share the store, and each has a file of this name.
            if (stamp := b"%d %d %d" % (stat.st_ino, stat.st_size, stat.st_mtime_ns)) != imported.get(name):
                store_entries(project, path.read_bytes(), replace=True)
                imported.put(name, stamp)


def import_shared_replies(project: Project) -> None:
    """The workspace's replies replace any others to the same requests. Those in git only fill gaps.

    The next run then differs from the workspace's results only by what was changed.
    """
    with Store(project.local, "taken_in") as imported:
        _import_workspace(project, imported)
        _import_history(project, imported)
