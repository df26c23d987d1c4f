"""The gate's decision on two runs, wherever they are stored."""

from dataclasses import asdict, dataclass, field

from ragaudit.config.gate import GateSettings
from ragaudit.core.files import Json
from ragaudit.experiments.pairing import ScoredRun, incomparable_judges, scores_of
from ragaudit.experiments.regression import Check, Status, check_scores, overall

EXIT_STATUS: dict[Status, int] = {"pass": 0, "fail": 1, "undecided": 2}


@dataclass(frozen=True, kw_only=True)
class Decision:
    reference: str
    candidate: str
    checks: list[Check]
    # Each judge that is not validated, with the reason.
    unvalidated: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def status(self) -> Status:
        return overall(self.checks)

    def to_json(self) -> Json:
        return {"status": self.status, **asdict(self)}


def decide(before: ScoredRun, after: ScoredRun, settings: GateSettings | None = None) -> Decision:
    unlike = incomparable_judges(before, after)
    checks = check_scores(
        scores_of(before),
        scores_of(after),
        settings or GateSettings(),
        {name: reason for name, reason in unlike.items() if name in before.judges},
        after.cases_without_trace,
    )
    new = ", ".join(name for name in unlike if name not in before.judges)
    notes = [f"New judges, with nothing to compare against: {new}."] if new else []
    return Decision(reference=before.name, candidate=after.name, checks=checks, notes=notes)
