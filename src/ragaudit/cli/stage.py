"""`ragaudit stage NAME [VARIANT]`: run one of the scripts under stages/."""

import runpy

from ragaudit.bundle import BUNDLE
from ragaudit.errors import RagauditError, suggest
from ragaudit.project import Project


def app(arguments: list[str], prog_name: str) -> None:
    stages = {path.stem: path for path in (BUNDLE / "stages").glob("[a-z]*.py")}
    if not arguments or arguments[0].startswith("-"):
        print(f"Usage: {prog_name} NAME [VARIANT]\n\n  Run one stage: {', '.join(sorted(stages))}.")
        return
    name, *variant = arguments
    if name not in stages:
        raise RagauditError(
            f"There is no stage '{name}'. {suggest(name, stages)} "
            "If dvc.yaml came from another version of ragaudit, run `ragaudit upgrade`."
        )
    runpy.run_path(str(stages[name]))["main"](Project.find(), *variant)
