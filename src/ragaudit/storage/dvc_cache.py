"""Outputs that DVC keeps in its cache, or on its remote."""

from functools import cache
from pathlib import Path
from typing import Any

from ragaudit.storage.project import Project


@cache
def _dvc_settings(project: Project) -> Any:
    from dvc.config import Config

    return Config(str(project.home / ".dvc"), validate=False)


def in_cache(project: Project, md5: str) -> Path:
    """DVC's settings take a while to read, so the usual place is tried first."""
    name = Path("files/md5", md5[:2], md5[2:])
    if (usual := project.home / ".dvc/cache" / name).exists():
        return usual
    moved = _dvc_settings(project)["cache"].get("dir")
    return Path(moved, name) if moved else usual


def has_remote(project: Project) -> bool:
    return bool(_dvc_settings(project)["core"].get("remote"))


def from_remote(project: Project, path: str, commit: str) -> bytes | None:
    """None if there is no remote, or it cannot be reached or lacks the file."""
    import dvc.api

    try:
        return bytes(dvc.api.read(path, str(project.home), commit, mode="rb"))
    except Exception:  # Each kind of remote lets its own library's errors through.
        return None
