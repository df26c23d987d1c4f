"""Outputs that DVC keeps in its cache, or on its remote."""

from configparser import ConfigParser
from pathlib import Path

from platformdirs import site_config_path, user_config_path

from ragaudit.storage.project import Project


def _dvc_setting(project: Project, section: str, name: str) -> tuple[Path, str] | None:
    """The value and the folder of the file that sets it, from the four files that DVC documents."""
    own = project.home / ".dvc"
    shared = (folder("dvc", "iterative") / "config" for folder in (user_config_path, site_config_path))
    for path in (own / "config.local", own / "config", *shared):
        settings = ConfigParser(interpolation=None, strict=False)
        settings.read(path, "utf-8")
        if value := settings.get(section, name, fallback=""):
            return path.parent, value.strip("'\"")
    return None


def in_cache(project: Project, md5: str) -> Path:
    name = Path("files/md5", md5[:2], md5[2:])
    if (usual := project.home / ".dvc/cache" / name).exists():
        return usual
    moved = _dvc_setting(project, "cache", "dir")
    return moved[0] / Path(moved[1]).expanduser() / name if moved else usual


def has_remote(project: Project) -> bool:
    return _dvc_setting(project, "core", "remote") is not None


def from_remote(project: Project, path: str, commit: str) -> bytes | None:
    """None if there is no remote, or it cannot be reached or lacks the file."""
    import dvc.api

    try:
        return bytes(dvc.api.read(path, str(project.home), commit, mode="rb"))
    except Exception:  # Each kind of remote lets its own library's errors through.
        return None
