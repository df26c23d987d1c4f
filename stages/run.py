"""Put the dev cases to one variant of the system, and record a trace for each and a manifest."""

from ragaudit.calls.sharing import sharing
from ragaudit.config.params import Config, load_config
from ragaudit.core.files import Json, read_json
from ragaudit.core.stored import save_lines
from ragaudit.pipeline.stages import last_output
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


def pin(project: Project, config: Config, variant: str) -> Json:
    settings = config.system(variant)
    return {"config": settings.result_settings(), "components": make_system(project, settings).identify()}


def ask_again(project: Project, config: Config, variant: str) -> bool:
    settings = config.system(variant)
    failed = settings.kind != "recorded" and last_output(project, manifest_file(variant)).get("errors")
    return settings.asks_always or bool(failed)


def main(project: Project, variant: str) -> None:
    from ragaudit.core.records import Case
    from ragaudit.corpus.documents import load_corpus
    from ragaudit.dataset.heldout import heldout_questions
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
            pinned=read_json(project.root / pin_file("run", variant))["components"],
            overridden=originals(project, config, variant),
            heldout=heldout_questions(project),
        )
    save_lines(project.root / traces_file(variant), run.traces)
    run.manifest.save(project.root / manifest_file(variant))
    print(f"{variant}: {run}")
