"""Measure each judge on its judge-dev labels, and say how far it can be trusted."""

from ragaudit.calls.sharing import sharing
from ragaudit.config.params import Config, load_config
from ragaudit.core.files import Json, digest, write_json
from ragaudit.evaluators.panel import Panel
from ragaudit.pipeline.stages import last_output
from ragaudit.storage.events import EventLog
from ragaudit.storage.project import VALIDATION, Project, replies_file


def pin(project: Project, config: Config) -> Json:
    from ragaudit.labels import taxonomy

    logs = {kind: EventLog(project, kind) for kind in ("notes", "labels", "judge_tests")}
    if project.root == project.home:
        # Records edits made by hand before `dvc exp apply` can undo them.
        taxonomy.TaxonomyFile(project).load()
    panel = Panel.for_project(project, config)
    return {
        "settings": config.validation.model_dump(),
        "refusal": panel.refusal,
        "judges": {
            name: [pin.fingerprint, [example.question for example in panel.judges[name].examples]]
            for name, pin in panel.pins().items()
        },
        "events": {kind: digest([event["id"] for event in log.read()]) for kind, log in logs.items()},
    }


def ask_again(project: Project, config: Config) -> bool:
    judges = last_output(project, VALIDATION).get("judges", {}).values()
    return Panel.for_project(project, config).asks_model and any(judge["dev"]["errors"] for judge in judges)


def main(project: Project) -> None:
    from ragaudit.labels.validation import validate_judges

    with sharing(project, replies_file("validate")):
        validation = validate_judges(project, load_config(project))
    write_json(project.root / VALIDATION, validation)
    judges = validation["judges"].values()
    print(
        f"{validation['labels']:,} labels; "
        f"{sum(judge['validated'] for judge in judges)} of {len(judges)} judges validated."
    )
