"""Put the dev cases to one variant of the system, and record a trace for each and a manifest."""

from ragaudit.calls.sharing import sharing
from ragaudit.config.params import Config, load_config
from ragaudit.config.systems import PythonSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.stored import save_lines
from ragaudit.pipeline.pins import RunPin
from ragaudit.storage.project import (
    CORPUS_TEXT,
    DEV,
    Project,
    answers_file,
    manifest_file,
    pin_file,
    traces_file,
)
from ragaudit.systems.kinds import make_system
from ragaudit.systems.manifest import Manifest
from ragaudit.systems.version import named_files, version_of


def pin(project: Project, config: Config, variant: str) -> Json:
    settings = config.system(variant)
    patterns = version_of(settings).files
    return RunPin(
        config=settings.result_settings(),
        components=make_system(project, settings).identify(),
        version_files=named_files(project, patterns) if patterns else None,
    ).to_json()


def ask_again(project: Project, config: Config, variant: str) -> bool:
    settings = config.system(variant)
    try:
        last = Manifest.load(project.root / manifest_file(variant))
    except (FileNotFoundError, RagauditError):
        return settings.asks_always or settings.kind == "python"
    if isinstance(settings, PythonSettings):
        from ragaudit.systems.python import files_of, libraries_are_installed

        same_files = last.files and files_of(project, settings).are_unchanged(last.files)
        if not (same_files and libraries_are_installed(last.components["libraries"])):
            return True
    return settings.asks_always or (settings.kind != "recorded" and last.errors > 0)


def main(project: Project, variant: str) -> None:
    from ragaudit.core.records import Case
    from ragaudit.corpus.documents import load_corpus
    from ragaudit.dataset.heldout import heldout_questions
    from ragaudit.dataset.seen import record_seen
    from ragaudit.systems.reach import originals
    from ragaudit.systems.run import run_cases

    config = load_config(project)
    with sharing(project, answers_file(variant)):
        run = run_cases(
            project,
            config.system(variant),
            Case.load_lines(project.root / DEV),
            load_corpus(project.root / CORPUS_TEXT),
            variant,
            pinned=RunPin.load(project.root / pin_file("run", variant)).components,
            overridden=originals(project, config, variant),
            heldout=heldout_questions(project),
        )
    record_seen(project, run.traces)
    save_lines(project.root / traces_file(variant), run.traces)
    run.manifest.save(project.root / manifest_file(variant))
    print(f"{variant}: {run}")
