"""Loading the scripts under stages/, and fingerprinting the code that each one runs."""

import hashlib
import re
import runpy
from functools import cache
from pathlib import Path
from typing import Any

from ragaudit.bundle import BUNDLE, PACKAGE
from ragaudit.errors import RagauditError, suggest
from ragaudit.files import Json, digest, read_json
from ragaudit.project import Project

_IMPORT = re.compile(rb"^[ \t]*from ragaudit((?:\.\w+)*) import (\([^)]*|.*)", re.MULTILINE)


def stage_scripts() -> dict[str, Path]:
    return {path.stem: path for path in sorted((BUNDLE / "stages").glob("[a-z]*.py"))}


def load_stage(name: str) -> dict[str, Any]:
    """The script's `main`, `pin` and `ask_again` functions, by name."""
    scripts = stage_scripts()
    if name not in scripts:
        raise RagauditError(
            f"There is no stage '{name}'. {suggest(name, scripts)} "
            "If dvc.yaml came from another version of ragaudit, run `ragaudit upgrade`."
        )
    return runpy.run_path(str(scripts[name]))


def last_output(project: Project, path: str) -> Json:
    """What a stage wrote last. Empty if that is gone or damaged, as by a merge: DVC then makes it anew."""
    try:
        return read_json(project.root / path)
    except (FileNotFoundError, RagauditError):
        return {}


@cache
def _module(name: str) -> Path | None:
    path = PACKAGE.joinpath(*name.split("."))
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


@cache
def _scan(path: Path) -> tuple[str, list[Path]]:
    source = path.read_bytes()
    names = [
        module.decode() + suffix
        for module, imported in _IMPORT.findall(source)
        for suffix in ("", *(f".{name.decode()}" for name in re.findall(rb"\b[a-z]\w*", imported)))
    ]
    return hashlib.sha256(source).hexdigest(), [file for name in names if (file := _module(name))]


def code_digest(*sources: Path) -> str:
    """Changes with these files and every ragaudit module that they import, and with nothing else."""
    seen: dict[Path, str] = {}
    waiting = list(sources)
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen[path], imported = _scan(path)
            waiting += imported
    return digest(sorted(seen.values()))[:16]
