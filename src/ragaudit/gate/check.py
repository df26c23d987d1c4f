"""One line of the gate's decision."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Literal

from ragaudit.core.files import Json
from ragaudit.core.records import Score
from ragaudit.evaluators.metrics import NO_FAILURE, Metric
from ragaudit.stats import Difference

Status = Literal["pass", "fail", "undecided"]


@dataclass(frozen=True, kw_only=True)
class AnswerToLabel:
    """An answer with an undecided verdict on which the decision depends."""

    run: Literal["reference", "candidate"]
    case_id: str
    repeat: int
    judge: str
    content: str


@dataclass(frozen=True, kw_only=True)
class Check:
    """`name` is a metric for the kinds "drop" and "floor", and otherwise a few words."""

    name: str
    kind: Literal["drop", "floor", "run"] = "run"
    status: Status
    sentence: str
    before: Metric | None = None
    after: Metric | None = None
    difference: Difference | None = None
    adjusted_p: float | None = None
    # The smallest drop that would have failed this check 80% of the time. None if there is none.
    detectable: float | None = None
    # False if it would pass even with all of its cases lost.
    can_fail: bool = True
    worsened: list[str] = field(default_factory=list)
    to_label: list[AnswerToLabel] = field(default_factory=list)

    def to_json(self) -> Json:
        return {name: value for name, value in vars(self).items() if name != "to_label"} | {
            "before": self.before and self.before.to_json(),
            "after": self.after and self.after.to_json(),
            "difference": self.difference and asdict(self.difference),
        }


def overall(checks: Iterable[Check]) -> Status:
    found = {check.status for check in checks}
    return "fail" if "fail" in found else "undecided" if "undecided" in found else "pass"


def undecided_answers(
    score: Score, run: Literal["reference", "candidate"], metric: str = NO_FAILURE
) -> list[AnswerToLabel]:
    return [
        AnswerToLabel(
            run=run,
            case_id=score.case_id,
            repeat=score.repeat,
            judge=judge,
            content=score.contents.get(judge, ""),
        )
        for judge, verdict in score.verdicts.items()
        if verdict.result == "undecided" and metric in (judge, NO_FAILURE)
    ]


def chance_of_passing(score: Score, metric: str = NO_FAILURE) -> float:
    """As the rules lean on its undecided verdicts."""
    verdicts = (score.verdicts[answer.judge] for answer in undecided_answers(score, "candidate", metric))
    return min((0.5 if each.leaning is None else each.leaning for each in verdicts), default=1)
