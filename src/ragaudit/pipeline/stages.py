"""Loading the scripts under stages/."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ragaudit.core.bundle import BUNDLE
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json, Upgrades, parse_record
from ragaudit.storage.project import Project

# With this variable set, scoring asks no model. A verdict that needs one is an error until the next run.
STORED_VERDICTS_ONLY = "RAGAUDIT_STORED_VERDICTS_ONLY"


class Stage(NamedTuple):
    """A script's functions. Each takes the project, then the config (but for `main`), then any variant."""

    main: Callable[..., None]
    pin: Callable[..., Json] | None
    ask_again: Callable[..., bool] | None


def stage_scripts() -> dict[str, Path]:
    return {path.stem: path for path in sorted((BUNDLE / "stages").glob("[a-z]*.py"))}


def load_stage(name: str) -> Stage:
    scripts = stage_scripts()
    if name not in scripts:
        raise RagauditError(
            f"There is no stage '{name}'. {suggest(name, scripts)} "
            "If dvc.yaml came from another version of ragaudit, run `ragaudit upgrade`."
        )
    script = runpy.run_path(str(scripts[name]))
    return Stage(script["main"], script.get("pin"), script.get("ask_again"))


def last_output(project: Project, path: str, upgrades: Upgrades = ()) -> Json:
    """What a stage wrote last. Empty if that is gone or damaged, as by a merge: DVC then makes it anew."""
    try:
        return parse_record((project.root / path).read_bytes(), path, upgrades)
    except (FileNotFoundError, RagauditError):
        return {}
