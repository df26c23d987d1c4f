"""The project's files as the last `dvc repro` found and left them."""

import os
from collections.abc import Iterable
from pathlib import Path

from ragaudit.config.parsing import read_yaml
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import digest
from ragaudit.core.stored import Record
from ragaudit.corpus.listing import list_documents
from ragaudit.storage.contents import content_digest, ignored_by_git, is_clutter, portable
from ragaudit.storage.git import ask_git
from ragaudit.storage.project import INPUTS, Project

_FILES = ("corpus", "data/cases.jsonl", "data/judges", "data/recorded", "data/traces")
_INPUTS = (*_FILES, "data/reviews", "data/judge_tests")


class Inputs(Record):
    upgrades = (lambda fingerprints: {"inputs": fingerprints},)

    inputs: dict[str, str]
    # The folders of results. dvc.lock has a digest of these that only DVC can check.
    outputs: dict[str, str] = {}
    # One of the documents that git ignores, if there are any.
    ignored_document: str | None = None


def fingerprints(project: Project, names: Iterable[str]) -> dict[str, str]:
    """Of files and folders. The same on any system, and in a clone that lacks what git ignores."""
    found: dict[str, dict[str, Path]] = {}
    for name in names:
        path = project.root / name
        found[name] = {".": path} if path.is_file() else dict(list_documents(path))
    # A document or a judge takes part even if git ignores it. Other files only if something names them.
    spare = {
        f"{name}/{part}"
        for name in found.keys() - {"corpus"}
        for part in found[name]
        if name.startswith("data/") and part != "." and not part.endswith((".yaml", ".yml"))
    }
    left_out = ignored_by_git(project, spare) | {each for each in spare if is_clutter(Path(each))}
    return {
        name: digest(
            [
                (part, content_digest(project, files[part]) if os.access(files[part], os.R_OK) else None)
                for part in sorted(files, key=lambda part: part.split("/"))
                if f"{name}/{part}" not in left_out and not files[part].is_dir()
            ]
        )[:16]
        for name, files in found.items()
    }


def _settings(path: Path) -> str:
    try:
        content = read_yaml(path)
    except RagauditError:
        return "unreadable"
    # Neither a comment nor the gate's limits can change a result.
    return digest(repr({key: value for key, value in content.items() if key != "gate"}))[:16]


def _inputs(project: Project) -> dict[str, str]:
    return {"params.yaml": _settings(project.root / "params.yaml"), **fingerprints(project, _INPUTS)}


def read_inputs(project: Project) -> Inputs:
    ignored = ask_git(project.root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "corpus")
    documents = {f"corpus/{name}" for name, _ in list_documents(project.corpus)} if ignored else set()
    first = min(documents.intersection(map(portable, (ignored or "").split("\0"))), default=None)
    return Inputs(inputs=_inputs(project), ignored_document=first)


def last_inputs(project: Project) -> Inputs | None:
    """None if the last `dvc repro` did not reach its end."""
    try:
        return Inputs.load(project.root / INPUTS)
    except FileNotFoundError:
        return None


def changed_inputs(project: Project) -> list[str] | None:
    if (last := last_inputs(project)) is None:
        return None
    return [name for name, now in _inputs(project).items() if last.inputs.get(name) != now]


def require_whole_copy(project: Project) -> None:
    """DVC leaves untracked files out of a temporary or queued experiment without a word."""
    if project.root == project.home:
        return
    untracked = ask_git(project.home, "ls-files", "-z", "--others", "--exclude-standard", "--", *_FILES)
    names = [name for name in (untracked or "").split("\0") if not is_clutter(Path(name))]
    if missing := [name for name in names if not (project.root / name).exists()]:
        raise RagauditError(
            "This experiment runs in a copy that lacks "
            f"{counted(len(missing), 'file')} which git does not track, "
            f"such as {missing[0]}. Run `git add corpus data`, then start the experiment again."
        )
