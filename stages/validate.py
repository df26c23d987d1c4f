"""Measure each judge on its judge-dev labels, and say how far it can be trusted."""

from ragaudit.calls.sharing import sharing
from ragaudit.config.params import Config, load_config
from ragaudit.core.errors import counted
from ragaudit.core.files import Json, digest
from ragaudit.evaluators.panel import Panel
from ragaudit.labels.standing import Validation
from ragaudit.pipeline.stages import last_output
from ragaudit.storage.events import Events
from ragaudit.storage.project import VALIDATION, Project, replies_file


def pin(project: Project, config: Config) -> Json:
    from ragaudit.labels import taxonomy
    from ragaudit.labels.book import LabelEvent
    from ragaudit.labels.notes import read_notes
    from ragaudit.labels.renames import JudgeRename
    from ragaudit.labels.validation import JudgeTestEvent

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
        "events": {
            "notes": len(read_notes(project)),
            "labels": digest(Events(project, LabelEvent).ids()),
            "judge_tests": digest(Events(project, JudgeTestEvent).ids()),
            "renames": digest(Events(project, JudgeRename).ids()),
        },
    }


def ask_again(project: Project, config: Config) -> bool:
    judges = Validation(**last_output(project, VALIDATION, Validation.upgrades)).judges.values()
    errors = any(judge.dev and judge.dev.errors for judge in judges)
    return errors and Panel.for_project(project, config).asks_model


def main(project: Project) -> None:
    from ragaudit.labels.validation import validate_judges

    with sharing(project, replies_file("validate")):
        validation = validate_judges(project, load_config(project))
    validation.save(project.root / VALIDATION)
    judges = validation.judges.values()
    print(
        f"{counted(validation.labels, 'label')}; "
        f"{sum(judge.validated for judge in judges)} of {counted(len(judges), 'judge')} validated."
    )
