"""The judges together. Each verdict comes from an exact check, or else from the judge's own evaluator."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Self

from ragaudit.config.judge import JudgeSettings
from ragaudit.config.params import Config
from ragaudit.core.files import digest
from ragaudit.core.records import Score, Trace, Verdict
from ragaudit.evaluators.certain import CertainRules
from ragaudit.evaluators.exact import DEFAULT_REFUSAL, ExactChecks
from ragaudit.evaluators.failures import with_lost_thread
from ragaudit.evaluators.judges import Judge, load_judges
from ragaudit.evaluators.model_judge import ModelJudge, NoModel
from ragaudit.evaluators.offline import OfflineRules
from ragaudit.evaluators.protocol import Evaluator, Job, Judged, JudgePin
from ragaudit.evaluators.user_rules import UserRule
from ragaudit.models.budget import Budget, project_budget
from ragaudit.models.estimate import CostEstimate
from ragaudit.models.families import family
from ragaudit.models.request import Request
from ragaudit.models.spend import Spend
from ragaudit.storage.project import Project

Verdicts = dict[str, Verdict]

# The rubrics that CertainRules was measured against. A user's edit may mean something else by a pass.
_SHIPPED_RUBRICS = {"correctness": "83fa42ad166d5601", "unnecessary_refusal": "e9b847870633265c"}


def _still_open(traces: Sequence[Trace], settled: Sequence[Judged], names: list[str]) -> list[Job]:
    return [
        Job(trace, [name for name in names if name not in done.verdicts])
        for trace, done in zip(traces, settled, strict=True)
    ]


def _joined(parts: Sequence[Judged]) -> Judged:
    declines = next((part.declines for part in parts if part.declines is not None), None)
    return Judged({name: verdict for part in parts for name, verdict in part.verdicts.items()}, declines)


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
        self.local = local
        self._budget = budget or Budget(settings)
        self._system_models = {system_model}
        self._checks = ExactChecks(judges, refusal)
        self._rules = OfflineRules(refusal)
        self._certain = CertainRules()
        self._models: dict[str, ModelJudge] = {}
        self._evaluators = {name: self._evaluator_for(judge) for name, judge in judges.items()}
        self._ruled_first = [
            name
            for name, judge in judges.items()
            if judge.skip_certain and self.model_of(name) and judge.rubric == _SHIPPED_RUBRICS.get(name)
        ]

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

    def _evaluator_for(self, judge: Judge) -> Evaluator:
        if judge.rule or judge.function:
            return UserRule(judge, judge.function)
        settings = judge.model_settings(self.settings)
        if not settings.model:
            return self._rules if judge.has_offline_rule else NoModel()
        asking = ModelJudge(self.judges, settings, self.local, self._budget)
        return self._models.setdefault(settings.model_dump_json(), asking)

    def model_of(self, judge: str) -> ModelJudge | None:
        return evaluator if isinstance(evaluator := self._evaluators[judge], ModelJudge) else None

    @property
    def asks_model(self) -> bool:
        return bool(self._models)

    @property
    def spend(self) -> Spend:
        return Spend.total(model.spend for model in self._models.values())

    @property
    def model_versions(self) -> dict[str, str]:
        """By judge, the version of its model that answered."""
        models = {name: self.model_of(name) for name in self.judges}
        return {name: model.spend.version for name, model in models.items() if model and model.spend.version}

    def pins(self) -> dict[str, JudgePin]:
        return {name: self.pin(name) for name in self.judges}

    def pin(self, name: str) -> JudgePin:
        evaluator, asked = self._evaluators[name], self.model_of(name)
        model = asked.settings.model if asked else None
        identity = [self._checks.identity(name), evaluator.identity(name)]
        if name in self._ruled_first:
            identity.append(self._certain.identity(name))
        return JudgePin(
            fingerprint=digest(identity)[:16],
            by="model" if isinstance(evaluator, ModelJudge | NoModel) else "rule",
            model=model,
            failure_mode=self.judges[name].failure_mode,
            same_family=model is not None and family(model) in map(family, filter(None, self._system_models)),
            files=evaluator.files_read() if isinstance(evaluator, UserRule) else None,
        )

    def _share_out(self, traces: Sequence[Trace]) -> tuple[list[Judged], dict[Evaluator, list[Job]]]:
        """What exact checks and certain rules settle, and what they leave to each evaluator."""
        names = list(self.judges)
        settled = list(self._checks.evaluate([Job(trace, names) for trace in traces]))
        if self._ruled_first:
            open_jobs = _still_open(traces, settled, self._ruled_first)
            settled = list(map(_joined, zip(settled, self._certain.evaluate(open_jobs), strict=True)))
        served: dict[Evaluator, list[str]] = {}
        for name, evaluator in self._evaluators.items():
            served.setdefault(evaluator, []).append(name)
        return settled, {evaluator: _still_open(traces, settled, own) for evaluator, own in served.items()}

    def requests(self, traces: Sequence[Trace]) -> Iterator[Request[Verdict]]:
        """What the models would be asked."""
        left = self._share_out(traces)[1]
        return (request for model in self._models.values() for request in model.requests(left[model]))

    def estimate(
        self, batches: Iterable[Sequence[Trace]], counted: set[str] | None = None
    ) -> list[CostEstimate]:
        """What judging would ask of each model. `counted` holds the calls that other estimates cover."""
        return [self._estimate(model, batches, counted) for model in self._models.values()]

    def _estimate(
        self, model: ModelJudge, batches: Iterable[Sequence[Trace]], counted: set[str] | None
    ) -> CostEstimate:
        own, certain = [name for name in self._ruled_first if self.model_of(name) is model], 0

        def requests(traces: Sequence[Trace]) -> Iterator[Request[Verdict]]:
            nonlocal certain
            settled, left = self._share_out(traces)
            certain += sum(
                each.verdicts[name].by == "rule" for each in settled for name in own if name in each.verdicts
            )
            return model.requests(left[model])

        estimate = model.client.estimate(map(requests, batches), counted)
        estimate.certain = certain
        return estimate

    def announce(self, estimates: Sequence[CostEstimate]) -> None:
        """Say at once what several calls to `judge` will spend."""
        for model, estimate in zip(self._models.values(), estimates, strict=True):
            model.client.announce(estimate)

    def calls_needed(self, traces: Iterable[Trace]) -> int:
        """How many calls `judge` would make, without retries."""
        return sum(estimate.calls for estimate in self.estimate([list(traces)]))

    def _judged(self, traces: Sequence[Trace], stored_only: bool) -> Iterator[Judged]:
        self._system_models.update(trace.model for trace in traces)
        settled, left = self._share_out(traces)
        with self._reading_answers(traces, settled):
            started = [
                evaluator.evaluate(jobs, stored_only=stored_only)
                if isinstance(evaluator, ModelJudge)
                else evaluator.evaluate(jobs)
                for evaluator, jobs in left.items()
            ]
        return map(self._together, zip(settled, *started, strict=True))

    def _reading_answers(
        self, traces: Sequence[Trace], settled: list[Judged]
    ) -> AbstractContextManager[None]:
        """Find out which answers decline while the models' replies are awaited, and not afterwards."""
        if not self.asks_model:
            return nullcontext()
        from ragaudit.calls.engine import while_waiting

        def steps() -> Iterator[None]:
            from ragaudit.evaluators.rules.declining import declines

            for place, trace in enumerate(traces):
                settled[place] = settled[place]._replace(declines=declines(trace.answer))
                yield

        return while_waiting(steps())

    def _together(self, parts: Sequence[Judged]) -> Judged:
        found, declines = _joined(parts)
        return Judged({name: found[name] for name in self.judges}, declines)

    def judge(self, traces: Sequence[Trace], *, stored_only: bool = False) -> list[Verdicts]:
        """Every judge's verdict on each trace. With `stored_only`, one that needs a call is an error."""
        return [judged.verdicts for judged in self._judged(traces, stored_only)]

    def each_score(self, traces: Sequence[Trace], *, stored_only: bool = False) -> Iterator[Score]:
        """Models are asked before this returns. The offline rules go on working while the scores are read."""
        from ragaudit.evaluators.scoring import each_score

        scores = each_score(traces, self._judged(traces, stored_only), self.refusal, self.judges)
        if not any(trace.alone for trace in traces):
            return scores
        # An answer given alone is judged only where it can explain a failure.
        found = list(scores)
        alone = {
            place: trace.alone
            for place, trace in enumerate(traces)
            if trace.alone and found[place].failure and not trace.error
        }
        for place, score in zip(
            alone, self.each_score([*alone.values()], stored_only=stored_only), strict=True
        ):
            found[place] = with_lost_thread(found[place], score)
        return iter(found)

    def score(self, traces: Sequence[Trace]) -> list[Score]:
        """Judge and score, refusing more errors of the judges than the user tolerates."""
        scores = list(self.each_score(traces))
        self.check_errors([verdict for score in scores for verdict in score.verdicts.values()])
        return scores

    def check_errors(self, verdicts: Sequence[Verdict]) -> None:
        """The system's own errors are the run's affair."""
        judged = [each for each in verdicts if each.by != "exact" and each.result != "skip"]
        errors = [each.reason for each in judged if each.result == "error"]
        self.settings.check_errors(len(errors), len(judged), errors)
