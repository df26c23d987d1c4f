"""The judges together. Each verdict comes from an exact check, or else from a rule or a model."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ragaudit.bundle import PACKAGE
from ragaudit.config import Config
from ragaudit.evaluators import prompt
from ragaudit.evaluators.exact import DEFAULT_REFUSAL, RetrievalOf, exact_verdict, is_refusal
from ragaudit.evaluators.judges import BUILT_IN, Judge, load_judges
from ragaudit.evaluators.settings import JudgeSettings
from ragaudit.evaluators.user_rules import Rule, load_rule, rule_source
from ragaudit.files import Json, digest
from ragaudit.models.budget import Budget, project_budget
from ragaudit.models.families import family
from ragaudit.models.request import Request
from ragaudit.models.spend import Spend
from ragaudit.project import Project
from ragaudit.records import Trace, Verdict
from ragaudit.stages import code_digest

if TYPE_CHECKING:
    from ragaudit.evaluators.rules import Judged
    from ragaudit.models.client import ModelClient

Verdicts = dict[str, Verdict]

_NO_MODEL = Verdict(result="skip", reason="This judge needs a model: set judge.model, or give it a rule.")
_ASK = Verdict(result="error", reason="Not judged yet.", by="model")
_APPLY = Verdict(result="error", reason="Not judged yet.", by="rule")


def _retrieval_among(traces: Sequence[Trace]) -> RetrievalOf:
    """As the scores measure it: with the documents that the whole run names."""
    from ragaudit.evaluators.retrieval import evidence_documents, score_retrieval

    documents = cache(partial(evidence_documents, traces))
    return lambda trace: score_retrieval(trace, documents())


class Panel:
    def __init__(
        self,
        judges: dict[str, Judge],
        settings: JudgeSettings,
        local: Path,
        refusal: str = DEFAULT_REFUSAL,
        *,
        budget: Budget | None = None,
        system_model: str | None = None,
    ) -> None:
        self.judges = judges
        self.settings = settings
        self.refusal = refusal
        self.spend = Spend()
        self._local = local
        self._budget = budget or Budget(settings)
        self._system_models = {system_model}
        self._instructions = {
            name: prompt.instructions(judge)
            for name, judge in judges.items()
            if settings.model and not judge.rule
        }

    @classmethod
    def for_project(
        cls,
        project: Project,
        config: Config,
        variant: str | None = None,
        judges: dict[str, Judge] | None = None,
    ) -> Self:
        system = config.system(variant or config.baseline)
        return cls(
            judges or load_judges(project),
            config.judge,
            project.local,
            system.generation.refusal_response,
            budget=project_budget(project, config.judge),
            system_model=system.llm.model,
        )

    @property
    def asks_model(self) -> bool:
        return bool(self._instructions)

    @cached_property
    def client(self) -> "ModelClient":
        from ragaudit.models.client import ModelClient

        return ModelClient(self.settings, self._local, self._budget, "judge", self.spend)

    @cached_property
    def _own_rules(self) -> dict[str, Rule]:
        return {name: load_rule(judge) for name, judge in self.judges.items() if judge.rule}

    def _settled(self, judge: Judge, trace: Trace, retrieval_of: RetrievalOf) -> Verdict | None:
        if reason := judge.why_not(trace):
            return Verdict(result="skip", reason=reason)
        if trace.error is not None:
            return Verdict(result="error", reason=f"The system gave no answer: {trace.error}")
        return exact_verdict(judge.name, trace, self.refusal, retrieval_of)

    def _without_model(self, judge: Judge, trace: Trace, retrieval_of: RetrievalOf) -> Verdict:
        if verdict := self._settled(judge, trace, retrieval_of):
            return verdict
        if judge.name in self._instructions:
            return _ASK
        if judge.name in self._own_rules:
            return self._own_rules[judge.name](trace)
        return _APPLY if judge.name in BUILT_IN else _NO_MODEL

    def _for_rules(self, trace: Trace) -> Trace:
        """The offline rules know a refusal by its words, and a system's own fixed one may have any."""
        own = self.refusal != DEFAULT_REFUSAL and is_refusal(trace.answer, self.refusal)
        return trace.model_copy(update={"answer": DEFAULT_REFUSAL}) if own else trace

    def _request(self, judge: Judge, trace: Trace) -> Request[Verdict]:
        material = prompt.as_data(judge.view(trace))
        return Request(
            system=self._instructions[judge.name],
            user=material,
            parse=partial(prompt.read_verdict, material),
            schema=prompt.SCHEMA,
            reply_tokens=prompt.REPLY_TOKENS,
        )

    def requests(self, traces: Sequence[Trace]) -> Iterator[Request[Verdict]]:
        """What the model would be asked about `traces`."""
        retrieval_of = _retrieval_among(traces)
        for trace in traces:
            for name in self._instructions:
                if self._settled(self.judges[name], trace, retrieval_of) is None:
                    yield self._request(self.judges[name], trace)

    def calls_needed(self, traces: Iterable[Trace]) -> int:
        """How many calls `judge` would make, without retries."""
        return self.client.estimate([self.requests(list(traces))]).calls if self.asks_model else 0

    def judge_offline(self, traces: Sequence[Trace]) -> Iterator["Judged"]:
        """Each trace's verdicts as they become ready. One that needs the model is an error."""
        from ragaudit.evaluators.offline import apply_rules

        self._system_models.update(trace.model for trace in traces)
        retrieval_of = _retrieval_among(traces)
        rows = [
            {name: self._without_model(judge, trace, retrieval_of) for name, judge in self.judges.items()}
            for trace in traces
        ]
        waiting = ([name for name in row if row[name] is _APPLY] for row in rows)
        jobs = list(zip(map(self._for_rules, traces), waiting, strict=True))
        applied = zip(rows, apply_rules(jobs), strict=True)
        return (each._replace(verdicts=row | each.verdicts) for row, each in applied)

    def judge(self, traces: Sequence[Trace], *, stored_only: bool = False) -> list[Verdicts]:
        """Every judge's verdict on each trace. With `stored_only`, one that needs a call is an error."""
        rows = [judged.verdicts for judged in self.judge_offline(traces)]
        places = [
            (row, name, trace)
            for row, trace in zip(rows, traces, strict=True)
            for name in row
            if row[name] is _ASK
        ]
        if places:
            requests = [self._request(self.judges[name], trace) for _, name, trace in places]
            for (row, name, _), reply in zip(
                places, self.client.ask(requests, stored_only=stored_only), strict=True
            ):
                row[name] = reply.value or Verdict(result="error", reason=reply.error or "", by="model")
        return rows

    def pins(self) -> dict[str, Json]:
        """What each judge is. Its fingerprint changes with anything that could change its verdicts."""
        return {name: self._pin(judge) for name, judge in self.judges.items()}

    def _pin(self, judge: Judge) -> Json:
        model = self.settings.model if judge.name in self._instructions else None
        decider: object = None
        if model:
            decider = [self.client.character, self._instructions[judge.name], prompt.SCHEMA]
        elif judge.rule:
            decider = [judge.rule, rule_source(judge)]
        elif judge.name in BUILT_IN:
            decider = code_digest(PACKAGE / "evaluators" / "rules" / "__init__.py")
        scope = judge.model_dump(include={"name", "inputs", "applies_to", "dimensions"})
        kin = {family(each) for each in self._system_models if each}
        return {
            "fingerprint": digest([scope, decider])[:16],
            "by": "rule" if decider and not model else "model",
            "model": model,
            "failure_mode": judge.failure_mode,
            "same_family": model is not None and family(model) in kin,
        }

    def check_errors(self, rows: Sequence[Verdicts]) -> None:
        """Refuse more errors than the user tolerates. The system's own errors are the run's affair."""
        judged = [
            each for row in rows for each in row.values() if each.by != "exact" and each.result != "skip"
        ]
        errors = [each.reason for each in judged if each.result == "error"]
        self.settings.check_errors(len(errors), len(judged), errors)
