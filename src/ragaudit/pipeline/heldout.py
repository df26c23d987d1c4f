"""The final measurement: the only way that held-out cases are run, and always on record."""

from collections.abc import Iterator, Sequence

from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.stored import save_lines
from ragaudit.corpus.extract import project_corpus
from ragaudit.dataset.assembly import load_dataset
from ragaudit.dataset.event_kinds import MEASUREMENT_EVENTS
from ragaudit.dataset.locating import Locator
from ragaudit.dataset.split import store_assignments
from ragaudit.evaluators.failures import count_failures
from ragaudit.evaluators.metrics import Metric, measure
from ragaudit.evaluators.panel import Panel
from ragaudit.experiments.results import Run, workspace
from ragaudit.experiments.scoring import Scoring
from ragaudit.storage.events import EventLog, current_person
from ragaudit.storage.project import Project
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
        scores = panel.score(run.traces)
        result = {
            "variant": variant,
            "cases": len({score.case_id for score in scores}),
            "heldout": len(cases),
            "traces": len(scores),
            "metrics": {name: metric.to_json() for name, metric in measure(scores).items()},
            "failures": count_failures(scores),
            "judges": {name: pin.to_json() for name, pin in panel.pins().items()},
            "spend": panel.spend.to_json(),
            "manifest": run.manifest.to_json(),
        }
        event = log.append(result, current_person(project))
        # Outside results/ and data/, where error analysis and labelling look for traces.
        save_lines(project.local / "heldout" / f"{event['id']}.jsonl", run.traces)
        yield event | {"use": len(log.read())}


def as_run(project: Project, measurement: Json) -> Run:
    """The measurement's figures, with what is known today of the judges that gave them."""
    metrics = {name: Metric.from_json(stored) for name, stored in measurement["metrics"].items()}
    scoring = Scoring.model_validate(
        {key: measurement[key] for key in Scoring.model_fields if key in measurement}
    )
    return Run(workspace(project), measurement["variant"], metrics, scoring)
