"""Why the last `dvc repro` stopped, kept for those who did not see its terminal."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest, write_bytes
from ragaudit.core.secrets import redact, secrets
from ragaudit.core.terminal import plain
from ragaudit.storage.project import Project

_LONGEST = 4_000


def _file(project: Project) -> Path:
    # Worktrees share the folder.
    return project.local / f"last-error-{digest(str(project.root))[:12]}.txt"


def _in_words(error: Exception) -> str:
    if isinstance(error, RagauditError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    # Other people's messages may quote a key that we cannot recognise.
    return f"An unexpected {type(error).__name__}. Run `dvc repro` again to see the details."


@contextmanager
def keeping_error(project: Project, stage: str) -> Iterator[None]:
    """Around a stage. The error is kept until the next stage starts."""
    _file(project).unlink(missing_ok=True)
    try:
        yield
    except Exception as error:
        # A temporary experiment leaves the workspace's results as they were.
        if project.root == project.home:
            words = plain(redact(_in_words(error), secrets()))[:_LONGEST]
            message = f"The last `dvc repro` failed in the stage {stage}.\n{words}"
            with suppress(OSError, RagauditError):
                write_bytes(_file(project), message.encode(errors="replace"))
        raise


def last_error(project: Project) -> str | None:
    try:
        load_config(project)
    except RagauditError as error:
        # DVC itself refuses some settings, before any stage of ours can say so.
        return f"`dvc repro` cannot run.\n{redact(str(error), secrets())}"
    try:
        return _file(project).read_text(encoding="utf-8")
    except FileNotFoundError:
        return None
