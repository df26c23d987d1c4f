"""Runs every time: check the settings and the pins, and write down what could change each stage."""

from ragaudit.config import load_config
from ragaudit.events import restore_events
from ragaudit.experiments.inputs import require_whole_copy
from ragaudit.experiments.pins import prune_removed_variants, write_pins
from ragaudit.experiments.shared import take_in_shared
from ragaudit.models.budget import start_budget
from ragaudit.project import INPUTS, Project
from ragaudit.scaffold import define_merge_driver, require_current_pipeline


def main(project: Project) -> None:
    require_current_pipeline(project)
    require_whole_copy(project)
    define_merge_driver(project)
    restore_events(project)
    take_in_shared(project)
    # The last stage writes this again, so its absence marks a run that did not finish.
    (project.root / INPUTS).unlink(missing_ok=True)
    config = load_config(project)
    write_pins(project, config)
    prune_removed_variants(project, config)
    start_budget(project)
