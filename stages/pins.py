"""Runs every time: check the settings and the pins, and write down what could change each stage."""

from ragaudit.config import load_config
from ragaudit.events import restore_events
from ragaudit.experiments.inputs import fingerprint_inputs, require_whole_copy
from ragaudit.experiments.pins import prune_removed_variants, resolve_pins
from ragaudit.files import write_json
from ragaudit.models.budget import start_budget
from ragaudit.project import INPUTS, Project, pin_file
from ragaudit.scaffold import require_current_pipeline


def main(project: Project) -> None:
    require_current_pipeline(project)
    require_whole_copy(project)
    restore_events(project)
    # The last stage writes this again, so its absence marks a run that did not finish.
    (project.root / INPUTS).unlink(missing_ok=True)
    write_json(project.root / pin_file("inputs"), fingerprint_inputs(project))
    config = load_config(project)
    for path, pin in resolve_pins(project, config).items():
        write_json(project.root / path, pin)
    prune_removed_variants(project, config)
    start_budget(project)
