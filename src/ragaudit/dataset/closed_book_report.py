"""What the closed-book stage found."""

from typing import Self

from pydantic import Field

from ragaudit.core.errors import counted
from ragaudit.core.records import Case, Verdict
from ragaudit.core.stored import Record
from ragaudit.evaluators.metrics import Metric
from ragaudit.evaluators.protocol import JudgePin
from ragaudit.stats import rate
from ragaudit.storage.project import CLOSED_BOOK


class ClosedBookAnswer(Verdict):
    question: str
    answer: str


class ClosedBookReport(Record):
    """`model` is None when there was none to ask. `answers` and `from_memory` go by the case's id."""

    model: str | None = None
    recorded: bool = False
    judge: JudgePin | None = None
    asked: int = 0
    not_recorded: int = 0
    # The passes and fails.
    judged: int = 0
    from_memory: list[str] = Field(default_factory=list)
    answers: dict[str, ClosedBookAnswer] = Field(default_factory=dict)

    @classmethod
    def read(cls, content: bytes | None) -> Self:
        """From the stage's output, if there is one."""
        return cls() if content is None else cls.parse(content, CLOSED_BOOK)

    def cases_with(self, result: str) -> list[str]:
        return [case_id for case_id, each in self.answers.items() if each.result == result]

    def remembers(self, case: Case) -> bool:
        """Whether the model answered this case rightly, as it is worded now."""
        answer = self.answers.get(case.id)
        return answer is not None and answer.result == "pass" and answer.question == case.question

    @property
    def metric(self) -> Metric:
        """The share that is right from memory."""
        undecided = len(self.cases_with("undecided"))
        passes = rate(len(self.from_memory), self.judged + undecided)
        return Metric(passes, len(self.cases_with("error")), undecided)

    @property
    def summary(self) -> str:
        if not self.model:
            return "No closed-book baseline was run, so right answers may come from a model's memory."
        metric = self.metric
        undecided = f"; the judge could not decide on {metric.undecided:,} more" if metric.undecided else ""
        errors = f" Errors left out {metric.errors:,} more." if metric.errors else ""
        return (
            f"With no documents, {self.model} passed the correctness judge on {len(self.from_memory):,} of "
            f"{counted(metric.n, 'question')}{undecided}. Those prove nothing about retrieval.{errors}"
        )
