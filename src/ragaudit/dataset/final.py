"""The final measurement: the only way that held-out cases are run, and always on record."""

from collections.abc import Iterator, Sequence

from ragaudit.config import Config
from ragaudit.corpus.extract import project_corpus
from ragaudit.dataset.assembly import load_dataset
from ragaudit.dataset.event_kinds import MEASUREMENT_EVENTS
from ragaudit.dataset.locating import Locator
from ragaudit.dataset.split import store_assignments
from ragaudit.errors import RagauditError
from ragaudit.evaluators.failures import count_failures
from ragaudit.evaluators.metrics import Metric, measure
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.scoring import score_traces
from ragaudit.events import EventLog, current_person
from ragaudit.experiments.results import Run, workspace
from ragaudit.files import Json, write_jsonl
from ragaudit.project import Project
from ragaudit.systems.run import run_cases


def measure_heldout(project: Project, config: Config, variants: Sequence[str]) -> Iterator[Json]:
    """Run and judge each variant on the held-out cases. A result is on record before anyone can see it."""
    systems = {variant: config.system(variant) for variant in variants}
    corpus = project_corpus(project)
    dataset = load_dataset(project, Locator(corpus), config.dataset)
    cases = dataset.cases("heldout")
    if not cases:
        raise RagauditError("No case is held out yet. Add cases, and keep dataset.split.dev_share below 1.")
    store_assignments(project, dataset.assignments, config.dataset.split)
    log = EventLog(project, MEASUREMENT_EVENTS)
    for variant, system in systems.items():
        # `limit` is for a first try on dev. A final measurement takes every case.
        run = run_cases(project, system.model_copy(update={"limit": None}), cases, corpus, variant)
        if not run.traces:
            raise RagauditError(f"{variant} has no answer to any held-out case, so nothing was measured.")
        panel = Panel.for_project(project, config, variant)
        verdicts = panel.judge(run.traces)
        panel.check_errors(verdicts)
        scores = score_traces(run.traces, verdicts, panel.refusal)
        result = {
            "variant": variant,
            "cases": len({score.case_id for score in scores}),
            "heldout": len(cases),
            "traces": len(scores),
            "metrics": {name: metric.to_json() for name, metric in measure(scores).items()},
            "failures": count_failures(scores),
            "judges": panel.pins(),
            "spend": panel.spend.to_json(),
            "manifest": run.manifest,
        }
        event = log.append(result, current_person(project))
        # Outside results/ and data/, where error analysis and labelling look for traces.
        write_jsonl(project.local / "heldout" / f"{event['id']}.jsonl", (t.to_json() for t in run.traces))
        yield event | {"use": len(log.read())}


def as_run(project: Project, measurement: Json) -> Run:
    """The measurement's figures, with what is known today of the judges that gave them."""
    metrics = {name: Metric.from_json(stored) for name, stored in measurement["metrics"].items()}
    return Run(workspace(project), measurement["variant"], metrics, measurement)
