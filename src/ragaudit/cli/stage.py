"""`ragaudit stage NAME [VARIANT]`: run one of the scripts under stages/."""

from ragaudit.pipeline.last_error import keeping_error
from ragaudit.pipeline.stages import load_stage, stage_scripts
from ragaudit.storage.project import Project


def app(arguments: list[str], prog_name: str) -> None:
    if not arguments or arguments[0].startswith("-"):
        print(f"Usage: {prog_name} NAME [VARIANT]\n\n  Run one stage: {', '.join(stage_scripts())}.")
        return
    name, *variant = arguments
    project = Project.find()
    with keeping_error(project, "@".join(arguments)):
        load_stage(name).main(project, *variant)
