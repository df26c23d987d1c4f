"""Putting the first so many dev cases to one setting, and reading its scores for the race."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, nan
from statistics import fmean
from typing import Self

import numpy as np

from ragaudit.config.params import Config
from ragaudit.config.systems import SystemSettings
from ragaudit.core.conversations import Conversations
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json, digest
from ragaudit.core.records import Case, Passage, Score, Trace, TraceId
from ragaudit.corpus.documents import Corpus
from ragaudit.corpus.extract import project_corpus
from ragaudit.dataset.assembly import load_dataset
from ragaudit.dataset.locating import Locator
from ragaudit.dataset.seen import update_seen
from ragaudit.dataset.split import store_assignments
from ragaudit.dataset.summary import why_empty
from ragaudit.evaluators.judges import Judge, load_judges
from ragaudit.evaluators.metrics import EXACT, NO_FAILURE, higher_is_better, is_lost, is_undecided, value_of
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.retrieval_metrics import RETRIEVAL_METRICS
from ragaudit.experiments.alignment import by_case
from ragaudit.experiments.usage import Usage
from ragaudit.labels.settling import PeopleLabels, people_labels, settle
from ragaudit.models.budget import project_budget
from ragaudit.stats.racing import CaseResults, seeded_order
from ragaudit.storage.project import Project
from ragaudit.systems.run import run_cases
from ragaudit.systems.system import sample_cases

# What "cheapest" goes by: the first of these that the settings report, and that differs between them.
COST_FIGURES = ("mean_cost_usd", "mean_tokens", "median_context_length")


def judges_for(project: Project, metric: str) -> dict[str, Judge]:
    """Only those that the metric rests on."""
    judges = load_judges(project)
    if metric not in judges and metric not in EXACT:
        raise RagauditError(f"There is no metric '{metric}'. {suggest(metric, [*judges, *EXACT])}")
    return {name: judge for name, judge in judges.items() if metric in (name, NO_FAILURE)}


def _applies(case: Case, metric: str, judges: dict[str, Judge]) -> bool:
    """As far as can be told before there is an answer."""
    if metric in RETRIEVAL_METRICS:
        return case.answerable and bool(case.evidence)
    if metric in EXACT:
        return not metric.endswith("_unanswerable" if case.answerable else "_answerable")
    answered = Trace(question="", answer="An answer [1].", retrieved=[Passage(text="A passage.")])
    return judges[metric].applies(answered.with_case(case))


@dataclass(frozen=True, kw_only=True)
class DevCases:
    """What every setting is measured on. `cases`, `clusters` and `applies` are in the race's order."""

    project: Project
    variant: str
    metric: str
    judges: dict[str, Judge]
    corpus: Corpus
    cases: list[Case]
    clusters: list[int]
    applies: list[bool]

    @classmethod
    def load(cls, project: Project, config: Config, variant: str, metric: str, seed: int) -> Self:
        judges, corpus = judges_for(project, metric), project_corpus(project)
        update_seen(project)
        dataset = load_dataset(project, Locator(corpus), config.dataset)
        if not (cases := sample_cases(dataset.cases("dev"), config.system(variant).limit)):
            raise RagauditError(why_empty(dataset))
        applies = [_applies(case, metric, judges) for case in cases]
        if not any(applies):
            raise RagauditError(f"{metric} applies to none of the dev cases. Choose another --metric.")
        # What is tuned on must never be held out later. After `dvc repro` there is nothing to store.
        store_assignments(project, dataset.assignments, config.dataset.split)
        conversations = Conversations(cases)
        names = [conversations.of(case) or f"case {case.id}" for case in cases]
        order, numbers = seeded_order(names, applies, seed), dict[str, int]()
        return cls(
            project=project,
            variant=variant,
            metric=metric,
            judges=judges,
            corpus=corpus,
            cases=[cases[place] for place in order],
            clusters=[numbers.setdefault(names[place], len(numbers)) for place in order],
            applies=[applies[place] for place in order],
        )

    @cached_property
    def labels(self) -> PeopleLabels:
        return people_labels(self.project)


def _range(score: Score, metric: str, applies: bool) -> tuple[float, float] | None:
    """With higher as better. An error or an undecided verdict could have gone either way."""
    if (value := value_of(score, metric)) is not None:
        value = value if higher_is_better(metric) else 1 - value
        return value, value
    return (0, 1) if is_undecided(score, metric) or (applies and is_lost(score, metric)) else None


@dataclass
class Trial:
    """One setting's answers so far. `identity` is what its system must remain."""

    dev: DevCases
    config: Config
    identity: Json
    asked: int = 0
    traces: list[Trace] = field(default_factory=list)
    _scores: dict[str, list[Score]] = field(default_factory=dict)

    @property
    def system(self) -> SystemSettings:
        return self.config.system(self.dev.variant)

    @cached_property
    def said(self) -> dict[TraceId, str]:
        """A digest of each answer with its passages. For when the race is over."""
        return {
            each.id: digest([each.answer, each.error, [one.text or one.id for one in each.retrieved or ()]])
            for each in self.traces
        }

    def ask(self, size: int) -> None:
        dev, system = self.dev, self.system
        # A recording costs nothing, and may lack all of a few cases.
        batch = dev.cases if system.kind == "recorded" else dev.cases[self.asked : size]
        if system.kind != "recorded" or not self.traces:
            # The errors that are tolerated are a share of all the cases, however they fall into rounds.
            failed = sum(bool(each.error) for each in self.traces) / system.repeats
            tolerated = min(1, max(0, system.max_error_rate * len(dev.cases) - failed) / len(batch))
            settings = system.model_copy(update={"limit": None, "max_error_rate": tolerated})
            run = run_cases(dev.project, settings, batch, dev.corpus, dev.variant, pinned=self.identity)
            self.traces += run.traces
        self.asked = size

    def panel(self) -> Panel:
        tolerated = min(1, self.config.judge.max_error_rate * len(self.dev.cases) / max(1, self.asked))
        return Panel(
            self.dev.judges,
            self.config.judge.model_copy(update={"max_error_rate": tolerated}),
            self.dev.project.local,
            self.system.generation.refusal_response,
            budget=project_budget(self.dev.project, self.config.judge),
            system_model=self.system.llm.model,
        )

    def score(self) -> None:
        """All its traces together, as the pipeline does: documents' names are matched over a whole run."""
        asked = {case.id for case in self.dev.cases[: self.asked]}
        # An answer given alone only names a failure, and is in no rate.
        traces = [
            each.model_copy(update={"alone": None}) if each.alone else each
            for each in self.traces
            if each.case_id in asked
        ]
        scores = self.panel().score(traces)
        undecided = any(is_undecided(each, self.dev.metric) for each in scores)
        self._scores = by_case(settle(scores, self.dev.labels) if undecided else scores)

    def scores(self, size: int) -> list[Score]:
        return [each for case in self.dev.cases[:size] for each in self._scores.get(case.id, ())]

    def _outcome(self, scores: Sequence[Score], applies: bool) -> tuple[float, float]:
        ranges = [found for each in scores if (found := _range(each, self.dev.metric, applies))]
        if not ranges:
            return (0, 1) if applies and not scores else (nan, nan)
        return fmean(least for least, _ in ranges), fmean(most for _, most in ranges)

    def outcomes(self, size: int) -> CaseResults:
        cases = [self._scores.get(case.id, []) for case in self.dev.cases[:size]]
        ranges = list(map(self._outcome, cases, self.dev.applies))
        contents = [
            hash((found, *sorted(content for each in scores for content in each.contents.values())))
            for scores, found in zip(cases, ranges, strict=True)
        ]
        usage = Usage.of(self.scores(size))
        least, most = np.array(ranges, float).T
        cost = tuple(inf if (figure := getattr(usage, name)) is None else figure for name in COST_FIGURES)
        latency = inf if usage.median_latency_s is None else usage.median_latency_s
        return CaseResults(least, most, np.array(contents), cost, latency)
