"""results/sabotage.json: what was broken, who noticed, and what it was measured on."""

from typing import Literal

from pydantic import Field

from ragaudit.core.files import digest
from ragaudit.core.stored import Record
from ragaudit.experiments.results import workspace
from ragaudit.experiments.scoring import Scoring
from ragaudit.models.spend import Spend
from ragaudit.storage.project import Project

MATRIX = "results/sabotage.json"
LEGEND = (
    "Noticed: the changed cases on which some evaluator got worse. An evaluator's own count is out of those "
    "that it could get worse on. Gate fails from: the share of all cases that had to be changed."
)

TrialOutcome = Literal[
    "caught", "slipped through", "quiet", "false alarm", "no answer changed", "not run", "error"
]


class Cell(Record):
    """Of the changed cases on which the metric could get worse, it did on `worsened`."""

    worsened: int
    of: int
    fails_gate: bool

    def __str__(self) -> str:
        return f"{self.worsened:,}/{self.of:,}"


class ChangedCase(Record):
    case_id: str
    question: str
    before: str
    after: str


class Trial(Record):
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
    # The smallest share of all cases that had to be changed for the gate to fail.
    caught_from: float | None = None
    cells: dict[str, Cell] = Field(default_factory=dict)
    # Damaged cases that no evaluator noticed, or harmless changes that one took for damage.
    examples: list[ChangedCase] = Field(default_factory=list)

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


class Matrix(Record):
    measured_at: str
    variant: str
    cases: int
    # A digest of the system, dataset and judges, to tell when the matrix is out of date.
    measured_on: str
    run_id: str
    judges: list[str]
    # How far the judges can be trusted.
    footing: str
    spend: Spend
    rows: list[Trial]

    @property
    def metrics(self) -> list[str]:
        """Those that got worse anywhere, and every judge."""
        moved = (name for row in self.rows for name, cell in row.cells.items() if cell.worsened)
        return list(dict.fromkeys([*self.judges, *moved]))

    def named(self, *outcomes: TrialOutcome) -> list[str]:
        return [row.title.lower() for row in self.rows if row.outcome in outcomes]

    @property
    def summary(self) -> str:
        slipped, alarms = self.named("slipped through"), self.named("false alarm")
        caught, quiet = self.named("caught"), self.named("quiet")
        return (
            f"Caught {len(caught)} of {len(caught + slipped)} breakages that harm answers. "
            + (f"Slipped through: {', '.join(slipped)}. " if slipped else "")
            + f"Tripped on {len(alarms)} of {len(alarms + quiet)} harmless changes"
            + (f": {', '.join(alarms)}." if alarms else ".")
        )

    def is_current(self, project: Project) -> bool:
        """Whether the workspace's results are still from that system, dataset and judges."""
        run = workspace(project).runs.get(self.variant)
        return run is not None and basis(run.scoring) == self.measured_on


def basis(scoring: Scoring) -> str:
    keys = ("config_hash", "components", "dataset_sha256", "corpus_sha256")
    judges = {name: pin.fingerprint for name, pin in scoring.judges.items()}
    return digest([[getattr(scoring.manifest, key) for key in keys], judges])[:16]


def save_matrix(project: Project, matrix: Matrix) -> None:
    matrix.save(project.root / MATRIX)


def load_matrix(project: Project) -> Matrix | None:
    path = project.root / MATRIX
    return Matrix.load(path) if path.exists() else None
