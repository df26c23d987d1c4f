"""Judging with a model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ragaudit.config.judge import JudgeSettings
from ragaudit.core.records import Verdict
from ragaudit.evaluators import prompt
from ragaudit.evaluators.judges import Judge
from ragaudit.evaluators.protocol import Job, Judged
from ragaudit.models.budget import Budget
from ragaudit.models.request import Request
from ragaudit.models.spend import Spend

if TYPE_CHECKING:
    from ragaudit.models.client import ModelClient


def _total(*figures: float | None) -> float | None:
    return None if None in figures else sum(filter(None, figures))


class ModelJudge:
    """All the judges that ask one model, so that their calls are paced together."""

    def __init__(
        self, judges: Mapping[str, Judge], settings: JudgeSettings, local: Path, budget: Budget
    ) -> None:
        self.settings = settings
        self.spend = Spend()
        # Of the replies behind its verdicts, whenever they were paid for. None once one is unknown.
        self.tokens: float | None = 0
        self.cost_usd: float | None = 0
        self._judges = judges
        self._local = local
        self._budget = budget

    @cached_property
    def client(self) -> "ModelClient":
        from ragaudit.models.client import ModelClient

        return ModelClient(self.settings, self._local, self._budget, "judge", self.spend)

    @cached_property
    def _instructions(self) -> dict[str, str]:
        return {name: prompt.instructions(judge) for name, judge in self._judges.items()}

    @cached_property
    def _for_follow_ups(self) -> dict[str, str]:
        return {name: prompt.instructions(judge, follow_up=True) for name, judge in self._judges.items()}

    def identity(self, judge: str) -> object:
        return [self.client.cache_identity, self._instructions[judge], prompt.SCHEMA]

    def requests(self, jobs: Iterable[Job]) -> Iterator[Request[Verdict]]:
        for trace, names in jobs:
            for name in names:
                view = self._judges[name].view(trace)
                material = prompt.as_data(view)
                yield Request(
                    system=(self._for_follow_ups if "history" in view else self._instructions)[name],
                    user=material,
                    parse=partial(prompt.read_verdict, material),
                    schema=prompt.SCHEMA,
                    reply_tokens=prompt.REPLY_TOKENS,
                    question=trace.question,
                )

    def evaluate(self, jobs: Sequence[Job], *, stored_only: bool = False) -> list[Judged]:
        """With `stored_only`, a verdict that needs a call is an error."""
        requests = list(self.requests(jobs))
        replies = self.client.ask(requests, stored_only=stored_only) if requests else []
        self.tokens = _total(self.tokens, *(reply.tokens for reply in replies if reply.value))
        self.cost_usd = _total(self.cost_usd, *(reply.cost_usd for reply in replies if reply.value))
        verdicts = (
            each.value or Verdict(result="error", reason=each.error or "", by="model") for each in replies
        )
        return [Judged({name: next(verdicts) for name in job.judges}) for job in jobs]


class NoModel:
    """For a judge that has a prompt, but neither a model nor a rule."""

    def identity(self, judge: str) -> object:
        return None

    def evaluate(self, jobs: Sequence[Job]) -> list[Judged]:
        reason = "This judge needs a model: set judge.model, or give it a rule."
        skipped = Verdict(result="skip", reason=reason, by="exact")
        return [Judged(dict.fromkeys(job.judges, skipped)) for job in jobs]
