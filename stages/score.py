"""Judge one variant's traces and measure them."""

from ragaudit.calls.sharing import sharing
from ragaudit.config import Config, load_config
from ragaudit.evaluators.panel import Panel
from ragaudit.files import Json, read_jsonl
from ragaudit.project import CORPUS_TEXT, Project, replies_file, scoring_file, traces_file
from ragaudit.records import Trace
from ragaudit.stages import last_output


def pin(project: Project, config: Config, variant: str) -> Json:
    panel = Panel.for_project(project, config, variant)
    # These three decide which verdicts are errors, and whether the stage gets past them.
    errors = config.judge.model_dump(include={"max_tokens", "context_window", "max_error_rate"})
    return {"judges": panel.pins(), "refusal": panel.refusal, **errors}


def ask_again(project: Project, config: Config, variant: str) -> bool:
    return bool(last_output(project, scoring_file(variant)).get("model_errors"))


def main(project: Project, variant: str) -> None:
    from ragaudit.corpus.documents import load_corpus
    from ragaudit.dataset.plan import with_boundaries
    from ragaudit.evaluators.metrics import write_results
    from ragaudit.evaluators.scoring import score_traces

    config = load_config(project)
    panel = Panel.for_project(project, config, variant)
    traces = [Trace.model_validate(record) for record in read_jsonl(project.root / traces_file(variant))]
    with sharing(project, replies_file("score", variant)):
        verdicts = panel.judge(traces)
    if panel.asks_model:
        print(f"{variant}: {panel.spend}")
    panel.check_errors(verdicts)
    scores = score_traces(traces, verdicts, panel.refusal)
    if (system := config.system(variant)).chunking:
        scores = with_boundaries(scores, traces, load_corpus(project.root / CORPUS_TEXT), system)
    write_results(project, variant, scores, panel.pins(), panel.spend.to_json())
