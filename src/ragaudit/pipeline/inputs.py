"""Whether the workspace's results still belong to its files."""

from functools import lru_cache
from pathlib import Path

from ragaudit.config.parsing import read_yaml
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest, file_digest, read_json
from ragaudit.storage.git import ask_git
from ragaudit.storage.project import INPUTS, Project

_FILES = ("corpus", "data/cases.jsonl", "data/judges", "data/recorded", "data/traces")
_INPUTS = (*_FILES, "data/reviews", "data/judge_tests")


@lru_cache(maxsize=100_000)
def _content(path: Path, _size: int, _modified: int) -> str:
    return file_digest(path)


def _fingerprint(path: Path) -> str:
    files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    return digest(
        [
            (file.relative_to(path).as_posix(), _content(file, file.stat().st_size, file.stat().st_mtime_ns))
            for file in files
            if file.exists() and not file.name.startswith(".") and file.suffix != ".pyc"
        ]
    )[:16]


def _settings(path: Path) -> str:
    try:
        content = read_yaml(path)
    except RagauditError:
        return "unreadable"
    # Neither a comment nor the gate's limits can change a result.
    return digest(repr({key: value for key, value in content.items() if key != "gate"}))[:16]


def fingerprint_inputs(project: Project) -> dict[str, str]:
    return {
        "params.yaml": _settings(project.root / "params.yaml"),
        **{name: _fingerprint(project.root / name) for name in _INPUTS},
    }


def changed_inputs(project: Project) -> list[str] | None:
    """The inputs edited since the last `dvc repro`, or None if that did not reach its end."""
    try:
        evaluated = read_json(project.root / INPUTS)
    except FileNotFoundError:
        return None
    return [name for name, now in fingerprint_inputs(project).items() if evaluated.get(name) != now]


def require_whole_copy(project: Project) -> None:
    """DVC leaves untracked files out of a temporary or queued experiment without a word."""
    if project.root == project.home:
        return
    untracked = ask_git(project.home, "ls-files", "-z", "--others", "--exclude-standard", "--", *_FILES)
    if missing := [name for name in (untracked or "").split("\0") if not (project.root / name).exists()]:
        raise RagauditError(
            f"This experiment runs in a copy that lacks {len(missing)} file(s) which git does not track, "
            f"such as {missing[0]}. Run `git add corpus data`, then start the experiment again."
        )
