"""Judge one variant's traces and measure them."""

import os

from ragaudit.calls.sharing import sharing
from ragaudit.config.params import Config, load_config
from ragaudit.core.files import Json
from ragaudit.core.records import Trace
from ragaudit.evaluators.panel import Panel
from ragaudit.experiments.kept import keep_new_run
from ragaudit.experiments.scoring import Scoring, write_results
from ragaudit.pipeline.stages import STORED_VERDICTS_ONLY, last_output
from ragaudit.storage.project import (
    CORPUS_TEXT,
    Project,
    manifest_file,
    replies_file,
    scoring_file,
    traces_file,
)
from ragaudit.systems.manifest import Manifest


def pin(project: Project, config: Config, variant: str) -> Json:
    panel = Panel.for_project(project, config, variant)
    # These three decide which verdicts are errors, and whether the stage gets past them.
    errors = config.judge.model_dump(include={"max_tokens", "context_window", "max_error_rate"})
    return {
        "judges": {name: pin.to_json() for name, pin in panel.pins().items()},
        "refusal": panel.refusal,
        **errors,
    }


def ask_again(project: Project, config: Config, variant: str) -> bool:
    return bool(last_output(project, scoring_file(variant), Scoring.upgrades).get("model_errors"))


def main(project: Project, variant: str) -> None:
    from ragaudit.corpus.documents import load_corpus
    from ragaudit.dataset.plan import with_boundaries

    config = load_config(project)
    panel = Panel.for_project(project, config, variant)
    traces = Trace.load_lines(project.root / traces_file(variant))
    with sharing(project, replies_file("score", variant)):
        stored_only = STORED_VERDICTS_ONLY in os.environ
        scores = list(panel.each_score(traces, stored_only=True)) if stored_only else panel.score(traces)
    if panel.asks_model:
        print(f"{variant}: {panel.spend}")
    if (system := config.system(variant)).chunking:
        scores = with_boundaries(scores, traces, load_corpus(project.root / CORPUS_TEXT), system)
    manifest = Manifest.load(project.root / manifest_file(variant))
    write_results(project, variant, scores, Scoring.of(manifest, scores, panel))
    keep_new_run(project, variant)
