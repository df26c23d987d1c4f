"""results/sabotage.json: what was broken, who noticed, and what it was measured on."""

from typing import Literal

from pydantic import Field

from ragaudit.config.gate import GateSettings
from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import digest
from ragaudit.core.stored import Record
from ragaudit.evaluators.metrics import NO_FAILURE
from ragaudit.experiments.changes import FIXED_REFUSALS
from ragaudit.experiments.pairing import labels_for
from ragaudit.experiments.results import Run, workspace
from ragaudit.models.spend import Spend
from ragaudit.storage.project import Project

MATRIX = "results/sabotage.json"
LEGEND = (
    "Noticed: the changed cases on which some evaluator got worse. An evaluator's own count is out of those "
    "that it could get worse on. Gate fails from: the share of all cases that had to be changed."
)

# Raise this with any change to the gate's test or to the edits, which makes every stored matrix out of date.
_METHOD = 2
# These mostly repeat other columns, and get their own only where nothing else fails the gate.
_COVERED = {NO_FAILURE, *FIXED_REFUSALS, "document_recall", "document_mrr"}

TrialOutcome = Literal[
    "caught",
    "slipped through",
    "quiet",
    "false alarm",
    "cannot decide",
    "no answer changed",
    "not run",
    "error",
]


class MetricResponse(Record):
    """Of the changed cases on which the metric could get worse, it did on `worsened`."""

    worsened: int
    # Those on which it may have.
    undecided: int = 0
    of: int
    fails_gate: bool

    def __str__(self) -> str:
        return f"{self.worsened:,}/{self.of:,}" + f", {self.undecided:,} undecided" * bool(self.undecided)


class ChangedCase(Record):
    case_id: str
    question: str
    before: str
    after: str


class BreakageResult(Record):
    name: str
    description: str
    target: Literal["system", "traces"]
    harmful: bool = True
    outcome: TrialOutcome
    # Why it was not run.
    reason: str | None = None
    # Cases whose answer or passages changed, and those of them on which some metric got worse.
    changed: int = 0
    noticed: int = 0
    # Those of the rest on which an undecided verdict could hide that.
    undecided: int = 0
    # The smallest share of all cases that had to be changed for the gate to fail.
    caught_from: float | None = None
    cells: dict[str, MetricResponse] = Field(default_factory=dict)
    # Damaged cases that no evaluator noticed, or harmless changes that one took for damage.
    examples: list[ChangedCase] = Field(default_factory=list)

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


class Matrix(Record):
    # Version 2 only adds what is undecided.
    upgrades = (dict,)

    measured_at: str
    variant: str
    cases: int
    # A digest of the system, dataset, judges and gate, to tell when the matrix is out of date.
    measured_on: str
    run_id: str
    judges: list[str]
    # How far the judges can be trusted.
    footing: str
    spend: Spend
    rows: list[BreakageResult]

    @property
    def metrics(self) -> list[str]:
        """Those that got worse anywhere, and every judge."""
        shown = dict.fromkeys(self.judges)
        for row in self.rows:
            failing = {name for name, cell in row.cells.items() if cell.fails_gate}
            hidden = _COVERED - failing if failing <= _COVERED else _COVERED
            shown |= {name: None for name, cell in row.cells.items() if cell.worsened and name not in hidden}
        return list(shown)

    def named(self, *outcomes: TrialOutcome, harmful: bool | None = None) -> list[str]:
        rows = (row for row in self.rows if row.outcome in outcomes and harmful in (None, row.harmful))
        return [row.title.lower() for row in rows]

    def tried(self, *, harmful: bool) -> int:
        outcomes = ("caught", "slipped through", "quiet", "false alarm", "cannot decide")
        return sum(row.outcome in outcomes and row.harmful == harmful for row in self.rows)

    @property
    def summary(self) -> str:
        def listed(words: str, names: list[str]) -> str:
            return f" {words}: {', '.join(names)}." if names else ""

        alarms, tried = self.named("false alarm"), self.tried(harmful=True)
        return (
            f"Caught {len(self.named('caught'))} of "
            f"{counted(tried, 'breakage that harms', 'breakages that harm')} answers."
            + listed("Slipped through", self.named("slipped through"))
            + listed(
                "The gate cannot decide, and so does not pass", self.named("cannot decide", harmful=True)
            )
            + f" Tripped on {len(alarms)} of {counted(self.tried(harmful=False), 'harmless change')}"
            + (f": {', '.join(alarms)}." if alarms else ".")
            + listed("Harmless, but the gate cannot decide", self.named("cannot decide", harmful=False))
        )

    def is_current(self, project: Project) -> bool:
        """Whether the workspace still has that system, dataset, judges and gate."""
        run = workspace(project).runs.get(self.variant)
        try:
            return run is not None and basis(run, load_config(project).gate) == self.measured_on
        except RagauditError:
            return False


def basis(run: Run, gate: GateSettings) -> str:
    test = [_METHOD, gate.model_dump(mode="json", exclude_defaults=True)]
    labels = labels_for(run)
    settled = [
        (score.case_id, name, labels[name][content])
        for score in (run.scores if labels else ())
        for name, content in score.contents.items()
        if score.verdicts[name].result == "undecided" and content in labels.get(name, ())
    ]
    return digest([*run.conditions, test, settled])[:16]


def save_matrix(project: Project, matrix: Matrix) -> None:
    matrix.save(project.root / MATRIX)


def load_matrix(project: Project) -> Matrix | None:
    path = project.root / MATRIX
    return Matrix.load(path) if path.exists() else None
