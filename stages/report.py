"""Runs every time: mark the results as complete, and say what was found and what to do next."""

from pathlib import PurePosixPath

from ragaudit.config.params import load_config
from ragaudit.pipeline.inputs import Inputs, fingerprints
from ragaudit.storage.project import DEV, INPUTS, Project, pin_file, scores_file


def main(project: Project) -> None:
    from ragaudit.views.summary import summary_text

    variants = load_config(project).variants
    folders = [str(PurePosixPath(path).parent) for path in (DEV, *map(scores_file, variants))]
    found = Inputs.load(project.root / pin_file("inputs"))
    found.model_copy(update={"outputs": fingerprints(project, folders)}).save(project.root / INPUTS)
    # A function's files may have been edited while it ran. The check also notes how it left its own.
    print(summary_text(project, up_to_date=all(system.kind != "python" for system in variants.values())))
