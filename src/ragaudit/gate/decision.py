"""The gate's decision on two runs, wherever they are stored."""

from dataclasses import asdict, dataclass, field

from ragaudit.config.gate import GateSettings
from ragaudit.core.files import Json
from ragaudit.evaluators.totals import LeftOut
from ragaudit.experiments.changes import FIXED_REFUSALS
from ragaudit.experiments.pairing import ScoredRun, incomparable_judges, scores_of
from ragaudit.gate.check import AnswerToLabel, Check, Status, overall
from ragaudit.gate.drops import allowed_drops
from ragaudit.gate.regression import check_scores
from ragaudit.labels.settling import PeopleLabels

EXIT_STATUS: dict[Status, int] = {"pass": 0, "fail": 1, "undecided": 2}


@dataclass(frozen=True, kw_only=True)
class Decision:
    reference: str
    candidate: str
    checks: list[Check]
    # Gated metrics that would pass even with all of their cases lost.
    too_few_cases: list[str] = field(default_factory=list)
    # Each judge that is not validated, with the reason.
    unvalidated: dict[str, str] = field(default_factory=dict)
    # Traces of the candidate that are in no rate of some metrics, where the run has recorded them.
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def status(self) -> Status:
        return overall(self.checks)

    @property
    def to_label(self) -> list[AnswerToLabel]:
        """No label can undo a failure, so then there are none."""
        answers = (answer for check in self.checks for answer in check.to_label)
        return [] if self.status == "fail" else list(dict.fromkeys(answers))

    def to_json(self) -> Json:
        return {"status": self.status, **vars(self)} | {
            "checks": [check.to_json() for check in self.checks],
            "left_out": [each.to_json() for each in self.left_out],
            "to_label": list(map(asdict, self.to_label)),
        }


def decide(
    before: ScoredRun,
    after: ScoredRun,
    settings: GateSettings | None = None,
    labels: PeopleLabels | None = None,
) -> Decision:
    settings, unlike = settings or GateSettings(), incomparable_judges(before, after)
    checks = check_scores(
        scores_of(before, labels),
        scores_of(after, labels),
        settings,
        {name: reason for name, reason in unlike.items() if name in before.judges},
        after.cases_without_trace,
    )
    drops = {check.name: check for check in checks if check.kind == "drop"}
    # A system that declines in its own words has no fixed refusal to lose, and other metrics cover these.
    too_few = [name for name, check in drops.items() if not check.can_fail and name not in FIXED_REFUSALS]
    gated = allowed_drops(settings, after.judges)
    no_case = [name for name in after.judges if name in gated and name not in drops and name not in unlike]
    new = ", ".join(name for name in unlike if name not in before.judges)
    return Decision(
        reference=before.name,
        candidate=after.name,
        checks=checks,
        too_few_cases=too_few + no_case,
        unvalidated={name: after.measured_by(name) for name in after.judges if not after.is_validated(name)},
        notes=[f"New judges, with nothing to compare against: {new}."] if new else [],
    )
