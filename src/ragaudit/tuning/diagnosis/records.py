"""results/diagnosis/VARIANT.json: each remedy with what it gained, and what could not be tried."""

from typing import Literal

from ragaudit.core.files import Json, digest
from ragaudit.core.stored import Record
from ragaudit.evaluators.metrics import Metric
from ragaudit.experiments.results import Run, workspace
from ragaudit.models.spend import Spend
from ragaudit.stats import Difference, Rate
from ragaudit.storage.project import Project

FOLDER = "results/diagnosis"

Topic = Literal["depth", "index", "chunks", "retriever", "model", "threshold"]
QUESTIONS: dict[Topic, str] = {
    "depth": "Is the evidence just too far down?",
    "index": "Did the index lose it?",
    "chunks": "Do chunks cut it, or lose what it is about?",
    "retriever": "Would another retriever find it?",
    "model": "Does the model fail even with the right passages?",
    "threshold": "Is the refusal threshold wrong?",
}
# system: it was asked. traces: worked out from what it answered before. reference: our retriever on corpus/.
MeasuredOn = Literal["system", "traces", "reference"]
Finding = Literal["helps", "too small", "cannot tell", "worse"]


class Effect(Record):
    """The change of a metric, and the cases behind it. `undecided` ones may have gone either way."""

    metric: str
    change: Difference
    recovered: list[str]
    lost: list[str]
    undecided: list[str]


class Remedy(Record):
    name: str
    topic: Topic
    change: str
    finding: Finding
    measured_on: MeasuredOn
    effect: Effect
    # The effect is that of a perfect remedy, which a real one will fall short of.
    at_most: bool
    # What `settings` did to the system's failures, where it was run with them.
    answers: Effect | None
    # An estimate for the ranking. An undecided verdict counts as half.
    failures_removed: float
    # For each question. Where a system reports no tokens, those of its passages and answer are estimated.
    added_tokens: int | None
    added_latency_s: float | None
    # By their dotted names under `system`.
    settings: Json
    command: str
    note: str


class NotTried(Record):
    topic: Topic
    reason: str
    # It was tried, and ended in an error.
    failed: bool = False


class Remark(Record):
    topic: Topic
    text: str


class Depth(Record):
    k: int
    recall: Rate
    tokens: int


class Cutoff(Record):
    """If every question whose best score is below `threshold` were refused."""

    threshold: float
    abstention: Rate | None
    needless_refusals: Rate | None


class Together(Record):
    settings: Json
    command: str
    # By metric, before and after. Empty where that run would have cost something.
    metrics: dict[str, tuple[Metric, Metric]]


class ModelEstimate(Record):
    model: str
    calls: int
    tokens: int
    cost_usd: float | None


class DiagnosisCost(Record):
    """The most that the experiments need beyond what is stored, without retries."""

    system_calls: int = 0
    models: list[ModelEstimate] = []

    @property
    def is_free(self) -> bool:
        return not (self.system_calls or self.models)


class Diagnosis(Record):
    measured_at: str
    variant: str
    # A digest of the system, dataset and judges, to tell when this is out of date.
    basis: str
    cases: int
    failures: int
    undecided: int
    # Best first. `others` were measured too, and not shown to help.
    remedies: list[Remedy]
    others: list[Remedy]
    together: Together | None
    sweep: str | None
    not_tried: list[NotTried]
    notes: list[Remark]
    recall_by_k: list[Depth]
    recall_measured_on: MeasuredOn | None
    thresholds: list[Cutoff]
    # The share with no failure, by which passages the model had.
    by_passages: dict[str, Metric]
    judges: str
    estimate: DiagnosisCost
    # Whether --spend allowed that. `spend` is the judges' part of it.
    spent: bool
    spend: Spend

    def is_current(self, project: Project) -> bool:
        run = workspace(project).runs.get(self.variant)
        return run is not None and basis(run) == self.basis


def basis(run: Run) -> str:
    return digest(run.conditions)[:16]


def diagnosis_file(variant: str) -> str:
    return f"{FOLDER}/{variant}.json"


def diagnosed_variants(project: Project) -> list[str]:
    names = (path.stem for path in (project.root / FOLDER).glob("*.json"))
    return sorted(names, key=lambda name: (name != "baseline", name))
