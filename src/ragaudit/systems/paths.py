"""Files that params.yaml names, as seen from the workspace or from an experiment's copy of it."""

from pathlib import Path

from ragaudit.core.errors import RagauditError
from ragaudit.storage.git import ask_git
from ragaudit.storage.project import Project


def find_path(project: Project, name: str | Path) -> Path | None:
    """A file that git ignores, or that lies outside the repository, is read where it is."""
    name = Path(name).expanduser()
    if (project.root / name).exists():
        return project.root / name
    if not (project.home / name).exists():
        return None
    if ask_git(project.home, "ls-files", "--others", "--exclude-standard", "--", str(name)):
        raise RagauditError(
            f"This experiment runs in a copy that lacks {name}, because git does not track it. "
            f"Run `git add {name}`, then start the experiment again."
        )
    return project.home / name


def named_file(project: Project, name: str, key: str) -> Path:
    path = find_path(project, name)
    if path is None or not path.is_file():
        raise RagauditError(
            f"params.yaml: {key} names {name}, which is not a file. Paths start in {project.home}."
        )
    return path
