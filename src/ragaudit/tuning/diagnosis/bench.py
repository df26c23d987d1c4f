"""A variant's run, and asking its system again with something changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ragaudit.config.params import Config
from ragaudit.config.systems import LiveSettings, SystemSettings
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import Json, digest, flatten
from ragaudit.core.records import Case, Passage, Score, Trace
from ragaudit.core.retrieval import Retrieval
from ragaudit.corpus.documents import Corpus
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.retrieval import RunNames, score_retrieval
from ragaudit.labels.settling import PeopleLabels, settle
from ragaudit.models.budget import project_budget
from ragaudit.models.client import ModelClient
from ragaudit.models.estimate import CostEstimate
from ragaudit.models.request import Request
from ragaudit.pipeline.estimate import stand_in
from ragaudit.storage.project import Project
from ragaudit.systems.builtin import BuiltinSystem
from ragaudit.systems.kinds import make_system, with_changes
from ragaudit.systems.live import LiveSystem, NotStored
from ragaudit.systems.system import AskedSystem, Question
from ragaudit.tuning.diagnosis.records import DiagnosisCost, ModelEstimate

# By case.
Traces = dict[str, Trace]
Scores = dict[str, Score]
Given = Mapping[str, list[Passage]]

TOP_N, THRESHOLD, SIZE = "retrieval.top_n", "retrieval.similarity_threshold", "chunking.size"
# What applications call these among their own options.
_OPTIONS = {
    TOP_N: ("top_n", "top_k", "k"),
    THRESHOLD: ("similarity_threshold", "score_threshold", "threshold", "min_score"),
    SIZE: ("chunk_size",),
}
_MOST_ERRORS = 0.2


class CannotTry(Exception):
    """An experiment cannot be made. The message says how to allow it."""


class Unpaid(CannotTry):
    def __init__(self) -> None:
        super().__init__("It needs calls to the system or to a model. Add --spend.")


class SystemFailed(CannotTry):
    pass


def retrievals(traces: Traces) -> dict[str, Retrieval]:
    names = RunNames(list(traces.values()))
    found = {case: score_retrieval(each, names) for case, each in traces.items() if not each.context_cut}
    return {case: each for case, each in found.items() if each}


class Bill:
    """What the experiments that were not paid for would need."""

    def __init__(self) -> None:
        self.system_calls = 0
        self.models: list[CostEstimate] = []
        self.counted: set[str] = set()

    def estimate(self) -> DiagnosisCost:
        models = []
        for name in dict.fromkeys(each.model for each in self.models if each.calls):
            own = [each for each in self.models if each.model == name]
            costs = [each.cost_usd for each in own]
            models.append(
                ModelEstimate(
                    model=name,
                    calls=sum(each.calls for each in own),
                    tokens=sum(each.input_tokens + each.output_tokens for each in own),
                    cost_usd=None if None in costs else round(sum(filter(None, costs)), 6),
                )
            )
        return DiagnosisCost(system_calls=self.system_calls, models=models)


@dataclass
class DiagnosedRun:
    """`traces` and `scores` are the run's first answer to each of `cases`."""

    project: Project
    config: Config
    variant: str
    corpus: Corpus
    cases: dict[str, Case]
    traces: Traces
    scores: Scores
    labels: PeopleLabels

    def __post_init__(self) -> None:
        self.settings = self.config.system(self.variant)
        self.panel = Panel.for_project(self.project, self.config, self.variant)
        self.may_spend = False
        self.bill = Bill()
        self._asked: dict[str, Traces] = {}
        self._judged: dict[str, Scores] = {}

    @cached_property
    def recall(self) -> dict[str, float]:
        return {case: each.retrieval.recall for case, each in self.scores.items() if each.retrieval}

    def passages(self, case: str) -> list[Passage]:
        return self.traces[case].retrieved or []

    @cached_property
    def top_n(self) -> int:
        """As it is set, or else as many passages as the system ever gave."""
        given = self.value(TOP_N)
        return int(given) if given else max(len(self.passages(case)) for case in self.cases) or 4

    def _key(self, name: str) -> str:
        options = getattr(self.settings, "options", {})
        own = (each for each in _OPTIONS.get(name, ()) if type(options.get(each)) in (int, float))
        return next((f"options.{each}" for each in own), name)

    def value(self, name: str) -> float | None:
        """Not a default of ours that the user's application is never sent."""
        key, settings = self._key(name), self.settings
        is_known = settings.searches_our_corpus or key in settings.given()
        return flatten(settings.result_settings()).get(key) if is_known else None

    def _changed(self, changes: Json) -> SystemSettings:
        return with_changes(
            self.settings, self.variant, changes | {"repeats": 1, "max_error_rate": _MOST_ERRORS}
        )

    def takes(self, changes: Json) -> Json:
        """The changes under the system's own names, or nothing unless each would reach it."""
        own = {self._key(name): value for name, value in changes.items()}
        if SIZE in own and not getattr(self.settings, "borrow_chunking", True):
            return {}
        try:
            unreached = make_system(self.project, self._changed(own)).unreached()
        except RagauditError:
            return {}
        return {} if unreached.keys() & own.keys() else own

    def how_to_pass(self, name: str) -> str:
        short = name.partition(".")[2]
        match self.settings.kind:
            case "python":
                return f"Give the function a parameter `{short}`."
            case "http":
                return f'Set system.{name}, and send it in the request as "{{{{ {name} }}}}".'
            case "anythingllm":
                return "Allow it with system.borrow_chunking."
        return "Connect the system as kind http or python."

    def system(self, changes: Json) -> AskedSystem[SystemSettings]:
        system = make_system(self.project, self._changed(changes))
        if not isinstance(system, AskedSystem):
            raise CannotTry("A recording cannot be asked again. Connect the system as kind http or python.")
        return system

    def expect(
        self, cases: Iterable[Case], label: object, *, asks: bool = True, given: Given | None = None
    ) -> None:
        """Add to the bill a run that cannot be made yet, with its answers taken to be of usual size."""
        cases = list(cases)
        traces = [
            stand_in(case, label, given[case.question] if given else self.traces[case.id].retrieved)
            for case in cases
        ]
        if asks and isinstance(self.settings, LiveSettings):
            self.bill.system_calls += sum(1 + len(Question.of(case, 0).asked_before) for case in cases)
        elif asks and self.settings.llm.model:
            requests = [
                Request(system="", user=f"{each.answer}{each.retrieved}", parse=str) for each in traces
            ]
            self.bill.models.append(self._client().estimate([requests], self.bill.counted))
        self.bill.models += self.panel.estimate([traces], self.bill.counted)

    def _client(self) -> ModelClient:
        return ModelClient(self.settings.llm, self.project.local, project_budget(self.project), "system.llm")

    def _require_stored(self, system: BuiltinSystem, cases: Sequence[Case]) -> None:
        client = self._client()
        requests = system.requests(system.search(system.questions(cases), self.corpus)).values()
        if client.estimate([requests]).calls:
            self.bill.models.append(client.estimate([requests], self.bill.counted))
            raise Unpaid

    def _answers(self, system: AskedSystem[SystemSettings], cases: Sequence[Case]) -> list[Trace]:
        if not isinstance(system, LiveSystem):
            if isinstance(system, BuiltinSystem) and system.settings.llm.model and not self.may_spend:
                self._require_stored(system, cases)
            # What stops our own system, such as the cost cap, stops the diagnosis.
            return system.run(cases, self.corpus, {})
        system.stored_only = not self.may_spend
        try:
            return system.run(cases, self.corpus, system.identify())
        except NotStored as missing:
            self.bill.system_calls += missing.calls
            raise Unpaid from None
        except RagauditError as error:
            raise SystemFailed(str(error)) from None

    def ask(self, changes: Json, cases: Iterable[Case], given: Given | None = None) -> Traces:
        asked = list(cases)
        key = digest([changes, [(case.id, case.question) for case in asked], str(given)])
        if key not in self._asked:
            system = self.system(changes)
            system.given = given or {}
            traces = self._answers(system, asked)
            errors = [each.error for each in traces if each.error]
            if len(errors) > _MOST_ERRORS * len(traces):
                raise SystemFailed(
                    f"The system failed on {len(errors):,} of {counted(len(traces), 'question')}: {errors[0]}"
                )
            self._asked[key] = {str(each.case_id): each for each in traces if not each.error}
        return self._asked[key]

    def run(self, changes: Json, cases: Iterable[Case], given: Given | None = None) -> tuple[Traces, Scores]:
        """Ask, and judge the answers."""
        asked = list(cases)
        key = digest([changes, [case.id for case in asked], str(given)])
        try:
            traces = self.ask(changes, asked, given)
        except Unpaid:
            self.expect(asked, key, asks=False, given=given)
            raise
        if key not in self._judged:
            # What a system was given is what it had, whether or not it says so.
            whole = [
                each.model_copy(update={"retrieved": given[each.question]})
                if given and each.retrieved is None
                else each
                for each in traces.values()
            ]
            if not self.may_spend and self.panel.calls_needed(whole):
                self.bill.models += self.panel.estimate([whole], self.bill.counted)
                raise Unpaid
            self._judged[key] = {each.case_id: each for each in settle(self.panel.score(whole), self.labels)}
        return traces, self._judged[key]
