"""Outputs that DVC keeps in its cache, or on its remote."""

from pathlib import Path

from ragaudit.project import Project


def in_cache(project: Project, md5: str) -> Path:
    return project.home / ".dvc/cache/files/md5" / md5[:2] / md5[2:]


def from_remote(project: Project, path: str, commit: str) -> bytes | None:
    """None if there is no remote, or it cannot be reached or lacks the file."""
    import dvc.api

    try:
        return bytes(dvc.api.read(path, str(project.home), commit, mode="rb"))
    except Exception:  # Each kind of remote lets its own library's errors through.
        return None
