"""From scores to metrics. A case counts once, however often it was repeated."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from math import fsum
from typing import Annotated, Self

from pydantic import PlainSerializer, PlainValidator

from ragaudit.core.errors import counted
from ragaudit.core.files import Json
from ragaudit.core.records import Score
from ragaudit.evaluators.retrieval_metrics import RETRIEVAL_METRICS, Exact
from ragaudit.stats import Rate, rate
from ragaudit.stats.clustered import Clusters, effective_cases
from ragaudit.stats.rates import wilson


def _no_failure(score: Score) -> float | None:
    if score.failure:
        return False
    results = {verdict.result for verdict in score.verdicts.values()}
    return None if results & {"undecided", "error"} or not ("pass" in results or score.retrieval) else True


def _is_overlong(score: Score) -> float | None:
    """An answer that pastes its passages or its corpus holds every right fact, and passes the judges."""
    if (length := score.answer_length) is None:
        return None
    pasted = score.context_length and length >= max(_PASTED_FROM, 0.9 * score.context_length)
    return bool(pasted) or length > _LONGEST_ANSWER


_PASTED_FROM = 1_000
_LONGEST_ANSWER = 8_000
# Rests on every judge, and on retrieval.
NO_FAILURE = "no_failure"

EXACT = {
    NO_FAILURE: Exact("No failure", _no_failure),
    **RETRIEVAL_METRICS,
    "refused_answerable": Exact(
        "Fixed refusal (answerable)",
        lambda s: s.refused if s.answerable and not s.error else None,
        higher_is_better=False,
    ),
    "declined_answerable": Exact(
        "Declined (answerable)",
        lambda s: (s.declined or s.refused) if s.answerable and not s.error else None,
        higher_is_better=False,
    ),
    "refused_unanswerable": Exact(
        "Fixed refusal (unanswerable)", lambda s: None if s.answerable or s.error else s.refused
    ),
    "valid_citations": Exact("Citations that exist", lambda s: s.valid_citations),
    "overlong_answers": Exact("Overlong answers", _is_overlong, higher_is_better=False),
    "error_rate": Exact("System errors", lambda s: bool(s.error), higher_is_better=False),
}
_JUDGE_TITLES = {"unnecessary_refusal": "No unnecessary refusal", "citations": "Citations that support"}


def title(metric: str) -> str:
    if metric in EXACT:
        return EXACT[metric].title
    return _JUDGE_TITLES.get(metric, metric.replace("_", " ").capitalize())


def higher_is_better(metric: str) -> bool:
    return metric not in EXACT or EXACT[metric].higher_is_better


def can_regress(metric: str, primary: str | None) -> bool:
    return metric == primary or metric not in EXACT or EXACT[metric].drop_is_regression


def value_of(score: Score, metric: str) -> float | None:
    """None for an error, for undecided and for "does not apply": none is a pass, a fail or a zero."""
    if metric in EXACT:
        return EXACT[metric].value(score)
    verdict = score.verdicts.get(metric)
    return verdict.result == "pass" if verdict and verdict.result in ("pass", "fail") else None


def is_lost(score: Score, metric: str) -> bool:
    """Whether an error keeps this score out of the metric."""
    if metric == NO_FAILURE:
        return not score.failure and any(each.result == "error" for each in score.verdicts.values())
    if metric in EXACT:
        return bool(score.error) and metric != "error_rate"
    return metric in score.verdicts and score.verdicts[metric].result == "error"


def is_undecided(score: Score, metric: str) -> bool:
    """Whether this score is in the metric, and could be a pass or a fail."""
    if metric == NO_FAILURE:
        return score.undecided and not is_lost(score, metric)
    return metric in score.verdicts and score.verdicts[metric].result == "undecided"


def overall_result(score: Score) -> str:
    """A trace's result over all judges, in the words of a verdict."""
    if (fine := _no_failure(score)) is not None:
        return "pass" if fine else "fail"
    return "error" if is_lost(score, NO_FAILURE) else "undecided" if score.undecided else "skip"


def case_means(results: Iterable[tuple[str, float | None]]) -> dict[str, float]:
    """Each case's mean over those of its repeats that have a value."""
    known = [(case_id, float(value)) for case_id, value in results if value is not None]
    if len(unrepeated := dict(known)) == len(known):
        return unrepeated
    values: dict[str, list[float]] = defaultdict(list)
    for case_id, value in known:
        values[case_id].append(value)
    return {case_id: fsum(repeats) / len(repeats) for case_id, repeats in values.items()}


@dataclass(frozen=True)
class Metric:
    """`k` passes of `n` cases, of which `undecided` more could be passes. `errors` counts traces left out.

    There is no `value` while any case is undecided, and `low` and `high` allow for those going either way.
    """

    passes: Rate | None
    errors: int = 0
    undecided: float = 0
    # Where cases are turns of one conversation: how many single questions would give the same interval.
    effective_n: float | None = None

    @property
    def rate(self) -> Rate | None:
        return None if self.undecided else self.passes

    @property
    def k(self) -> float:
        return self.passes.k if self.passes else 0

    @property
    def n(self) -> int:
        return self.passes.n if self.passes else 0

    @property
    def value(self) -> float | None:
        return self.rate.value if self.rate else None

    @property
    def low(self) -> float | None:
        return self.passes.low if self.passes else None

    @property
    def high(self) -> float | None:
        if not self.passes:
            return None
        return wilson(min(1, (self.k + self.undecided) / self.n), self.effective_n or self.n)[1]

    @property
    def figure(self) -> str:
        """The rate, or else the range that the undecided verdicts leave open."""
        if self.undecided:
            return f"{self.k / self.n:.2f} to {(self.k + self.undecided) / self.n:.2f}"
        return f"{self.rate.value:.2f}" if self.rate else "not measurable"

    @property
    def interval(self) -> str:
        return f"{self.low:.2f} to {self.high:.2f}" if self.passes else ""

    @property
    def counts(self) -> str:
        undecided = f", {self.undecided:,.1f}".removesuffix(".0") + " undecided" if self.undecided else ""
        return self.passes.counts + undecided if self.passes else ""

    def __str__(self) -> str:
        basis = f" ({self.interval}; {self.counts})" if self.passes else ""
        errors = f", {counted(self.errors, 'error')}" if self.errors else ""
        return f"{self.figure}{basis}{errors}"

    def __repr__(self) -> str:
        return f"<Metric {self}>"

    def to_json(self) -> Json:
        names = ["k", "n", "value", "low", "high"] if self.passes else ["n"]
        names += [name for name in ("undecided", "errors", "effective_n") if getattr(self, name)]
        return {name: (figure := getattr(self, name)) and round(figure, 4) for name in names}

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        effective = stored.get("effective_n")
        passes = rate(stored.get("k", 0), stored["n"], effective)
        return cls(passes, stored.get("errors", 0), stored.get("undecided", 0), effective)

    @classmethod
    def over(
        cls,
        case_ids: Sequence[str],
        values: Sequence[float | None],
        undecided: Set[int],
        errors: int,
        clusters: Clusters,
    ) -> Self:
        """Of traces with these cases and values. `undecided` holds the places of those that are."""
        least = list(values)
        for place in undecided:
            least[place] = 0
        passes = case_means(zip(case_ids, least, strict=True))
        shares = (None if each is None else place in undecided for place, each in enumerate(least))
        still_open = case_means(zip(case_ids, shares, strict=True)) if undecided else {}
        count, effective = round(fsum(still_open.values()), 9), None
        if clusters:
            most = {case: value + still_open.get(case, 0) for case, value in passes.items()}
            effective = effective_cases(clusters, passes, most)
        measured = rate(fsum(passes.values()), len(passes), effective)
        return cls(measured, errors, int(count) if count % 1 == 0 else count, effective)


# In a record, a metric that is stored as its figures.
StoredMetric = Annotated[
    Metric,
    PlainValidator(lambda given: given if isinstance(given, Metric) else Metric.from_json(given)),
    PlainSerializer(Metric.to_json),
]


def conversations_in(scores: Iterable[Score]) -> Clusters:
    return {score.case_id: score.conversation for score in scores if score.conversation}


def measure_metric(scores: Sequence[Score], metric: str) -> Metric:
    return Metric.over(
        [score.case_id for score in scores],
        [value_of(score, metric) for score in scores],
        {place for place, score in enumerate(scores) if is_undecided(score, metric)},
        sum(is_lost(score, metric) for score in scores),
        conversations_in(scores),
    )


def measure(scores: Sequence[Score]) -> dict[str, Metric]:
    judges = dict.fromkeys(name for score in scores for name in score.verdicts)
    return {metric: measure_metric(scores, metric) for metric in (*judges, *EXACT)}


def by_dimension(scores: Iterable[Score], dimension: str) -> dict[str, list[Score]]:
    slices: dict[str, list[Score]] = defaultdict(list)
    for score in scores:
        if dimension in score.dimensions:
            slices[score.dimensions[dimension]].append(score)
    return dict(sorted(slices.items()))
