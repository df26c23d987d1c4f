"""The final measurement: the only way that held-out cases are run, and always on record."""

from collections.abc import Iterator, Sequence

from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.core.stored import save_lines
from ragaudit.evaluators.metrics import Metric, measure
from ragaudit.experiments.results import Run, workspace
from ragaudit.experiments.scoring import Scoring
from ragaudit.storage.events import Event, Events, current_person
from ragaudit.storage.project import Project


class Measurement(Scoring, Event):
    """One variant's totals on the held-out cases, of which `cases` out of `heldout` had an answer."""

    folder = "heldout_measurements"

    variant: str
    cases: int
    heldout: int
    metrics: dict[str, dict[str, int | float | None]]
    # 1 for the first time that the held-out cases were run. Stored, for clones that lack the other branches.
    use: int = 0

    def as_run(self, project: Project) -> Run:
        """These figures, with what is known today of the judges that gave them."""
        metrics = {name: Metric.from_json(stored) for name, stored in self.metrics.items()}
        return Run(workspace(project), self.variant, metrics, self)


def _uses(project: Project) -> dict[str, int]:
    """The number of each measurement by its id, counted over all branches and worktrees."""
    uses, use = {}, 0
    for each in Events(project, Measurement).everywhere():
        uses[each.id] = use = max(use + 1, each.use)
    return uses


def heldout_uses(project: Project) -> int:
    return max(_uses(project).values(), default=0)


def measurements_here(project: Project) -> list[Measurement]:
    """Those of this branch, oldest first."""
    uses = _uses(project)
    return [each.model_copy(update={"use": uses[each.id]}) for each in Events(project, Measurement).read()]


def take_measurements(project: Project, config: Config, variants: Sequence[str]) -> Iterator[Measurement]:
    """Run and judge each variant on the held-out cases. A result is on record before anyone can see it."""
    from ragaudit.corpus.extract import project_corpus
    from ragaudit.dataset.assembly import load_dataset
    from ragaudit.dataset.locating import Locator
    from ragaudit.dataset.seen import update_seen
    from ragaudit.dataset.split import store_assignments
    from ragaudit.evaluators.panel import Panel
    from ragaudit.systems.run import run_cases

    systems = {variant: config.system(variant) for variant in variants}
    corpus = project_corpus(project)
    update_seen(project)
    dataset = load_dataset(project, Locator(corpus), config.dataset)
    cases = dataset.cases("heldout")
    if not cases:
        raise RagauditError(
            "No case is held out yet. Add cases that nobody has seen answered, and keep "
            "dataset.split.dev_share below 1."
        )
    store_assignments(project, dataset.assignments, config.dataset.split)
    for variant, system in systems.items():
        # `limit` is for a first try on dev. A final measurement takes every case.
        run = run_cases(project, system.model_copy(update={"limit": None}), cases, corpus, variant)
        if not run.traces:
            raise RagauditError(f"{variant} has no answer to any held-out case, so nothing was measured.")
        panel = Panel.for_project(project, config, variant)
        scores = panel.score(run.traces)
        scoring = Scoring.of(run.manifest, scores, panel)
        unnamed = [each.model_copy(update={"cases": []}) for each in scoring.left_out]
        measurement = Measurement(
            **dict(scoring) | {"left_out": unnamed},
            author=current_person(project),
            variant=variant,
            cases=len({score.case_id for score in scores}),
            heldout=len(cases),
            metrics={name: metric.to_json() for name, metric in measure(scores).items()},
            use=heldout_uses(project) + 1,
        )
        Events(project, Measurement).append(measurement)
        # Outside results/ and data/, where error analysis and labelling look for traces.
        save_lines(project.local / "heldout" / f"{measurement.id}.jsonl", run.traces)
        yield measurement
