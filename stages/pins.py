"""Runs every time: check the settings and the pins, and write down what could change each stage."""

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.config.params import load_config
from ragaudit.dataset.recovery import keep_cases
from ragaudit.dataset.seen import update_seen
from ragaudit.experiments.kept import keep_workspace
from ragaudit.models.budget import start_budget
from ragaudit.pipeline.inputs import require_whole_copy
from ragaudit.pipeline.pins import prune_removed_variants, write_pins
from ragaudit.pipeline.scaffold import define_merge_driver, require_current_pipeline
from ragaudit.storage.journal import restore_events
from ragaudit.storage.project import INPUTS, Project


def main(project: Project) -> None:
    require_current_pipeline(project)
    require_whole_copy(project)
    define_merge_driver(project)
    keep_cases(project)
    restore_events(project)
    import_shared_replies(project)
    keep_workspace(project)
    # The last stage writes this again, so its absence marks a run that did not finish.
    (project.root / INPUTS).unlink(missing_ok=True)
    config = load_config(project)
    update_seen(project)
    write_pins(project, config)
    prune_removed_variants(project, config)
    start_budget(project)
