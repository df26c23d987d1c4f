"""How each metric changed, case by case. Here a rise is always an improvement, whatever the metric."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from math import fsum
from typing import NamedTuple

from ragaudit.core.records import Score
from ragaudit.evaluators.metrics import (
    EXACT,
    NO_FAILURE,
    Metric,
    case_means,
    conversations_in,
    higher_is_better,
    is_lost,
    is_undecided,
    value_of,
)
from ragaudit.experiments.alignment import Side, by_case, held_to, on_common_checks, same_answer_same_verdict
from ragaudit.experiments.earlier_scores import by_earlier_checks
from ragaudit.experiments.pairing import Pairing
from ragaudit.stats import rate
from ragaudit.stats.clustered import Clusters, cluster_totals, effective_cases, typical_size

# A refusal that only changes its wording moves these, and is no better or worse for it.
FIXED_REFUSALS = ("refused_answerable", "refused_unanswerable")
# Scores that an earlier ragaudit stored lack these, which is no loss of results.
_LATER_METRICS = ("precision", "ndcg")


class OpenVerdict(NamedTuple):
    """An undecided verdict, which a person's label on that content would settle."""

    judge: str
    content: str


class OpenCase(NamedTuple):
    """The undecided verdicts on which a case's change depends."""

    before: frozenset[OpenVerdict]
    after: frozenset[OpenVerdict]


# A trace's value, or the undecided verdicts that must all pass for it to be 1.
_Outcome = float | frozenset[OpenVerdict]


@dataclass(frozen=True, kw_only=True)
class MetricChanges:
    """`cases` have the metric in both runs. The changes are by case, without those that are zero."""

    metric: str
    cases: list[str]
    before: Metric
    after: Metric
    # With the undecided verdicts going against the new run, and for it.
    least: dict[str, float]
    most: dict[str, float]
    open: dict[str, OpenCase] = field(default_factory=dict)
    # Cases that lack a result on one side, each with its change if that went against the new run too.
    missing: dict[str, float] = field(default_factory=dict)
    # How far each case could have fallen.
    room: dict[str, float] = field(default_factory=dict)
    # Shared cases that only one run measured, and refusals that only changed their wording.
    left_out: int = 0
    reworded: int = 0
    conversations: Clusters = field(default_factory=dict)

    @cached_property
    def together(self) -> float:
        """How many cases may change as one: the length of a typical conversation, or 1."""
        return typical_size(self.cases, self.conversations)

    def pooled(self, changes: Mapping[str, float]) -> Mapping[str, float]:
        """A conversation's changes as one, which is 1 if every turn of a typical conversation flipped."""
        if not self.conversations:
            return changes
        totals = cluster_totals(changes.items(), self.conversations)
        return {name: round(total, 9) / self.together for name, total in totals.items() if round(total, 9)}

    @cached_property
    def improved(self) -> list[str]:
        return [case for case, change in self.least.items() if change > 0]

    @cached_property
    def worsened(self) -> list[str]:
        return [case for case, change in self.most.items() if change < 0]


def goodness(score: Score, metric: str) -> float | None:
    value = value_of(score, metric)
    return None if value is None else float(value if higher_is_better(metric) else 1 - value)


def _outcome(score: Score, metric: str) -> _Outcome | None:
    if (value := goodness(score, metric)) is not None:
        return value
    if not is_undecided(score, metric):
        return None
    return frozenset(
        # Without its content, a verdict is like no other.
        OpenVerdict(judge, score.contents.get(judge) or str(id(score)))
        for judge, verdict in score.verdicts.items()
        if verdict.result == "undecided" and metric in (judge, NO_FAILURE)
    )


def _change(old: Sequence[_Outcome], new: Sequence[_Outcome]) -> tuple[float, float, OpenCase]:
    """The least and the most that the mean can have risen. An undecided verdict on both sides cancels."""
    known = 0.0
    weights: dict[frozenset[OpenVerdict], float] = defaultdict(float)
    for outcomes, weight in ((old, -1 / len(old)), (new, 1 / len(new))):
        for outcome in outcomes:
            if isinstance(outcome, frozenset):
                weights[outcome] += weight
            else:
                known += weight * outcome
    was = [each for each, weight in weights.items() if weight < -1e-9]
    now = [each for each, weight in weights.items() if weight > 1e-9]
    least, most = (known + fsum(weights[each] for each in side) for side in (was, now))
    if len(old) == len(new) == len(was) == len(now) == 1:
        # A trace that needs only some of the same verdicts to pass cannot be the worse one.
        least, most = (0 if now[0] < was[0] else least), (0 if was[0] < now[0] else most)
    return round(least, 9), round(most, 9), OpenCase(frozenset().union(*was), frozenset().union(*now))


def _span(outcomes: Sequence[_Outcome]) -> tuple[float, float]:
    """The least and the most that the mean can be."""
    known = [each for each in outcomes if not isinstance(each, frozenset)]
    return fsum(known) / len(outcomes), 1 + (fsum(known) - len(known)) / len(outcomes)


def _measured(
    least: Mapping[str, float], most: Mapping[str, float], metric: str, clusters: Clusters
) -> Metric:
    k, most_k, n = round(fsum(least.values()), 9), round(fsum(most.values()), 9), len(least)
    undecided, effective = round(most_k - k, 9), effective_cases(clusters, least, most)
    return Metric(
        rate(k if higher_is_better(metric) else n - most_k, n, effective),
        effective_n=effective,
        undecided=int(undecided) if undecided % 1 == 0 else undecided,
    )


def _read(side: Side, metric: str) -> tuple[dict[str, float], list[str], list[str]]:
    """Each case's mean, the cases that have a trace with no value, and those where it is undecided."""
    values = side.each(lambda score: goodness(score, metric))
    lacking = [case for case, value in zip(side.ids, values, strict=True) if value is None]
    undecided = (
        list(compress(side.ids, side.each(lambda score: is_undecided(score, metric)))) if lacking else []
    )
    pairs = zip(side.ids, values, strict=True)
    means = (
        case_means(pairs) if side.has_repeats else {case: value for case, value in pairs if value is not None}
    )
    return means, lacking, undecided


def _metric_changes(
    metric: str, before: Side, after: Side, gone: Sequence[Score], clusters: Clusters
) -> MetricChanges:
    (old, old_lacking, old_open), (new, new_lacking, new_open) = _read(before, metric), _read(after, metric)
    # Most cases have plain values on both sides. The rest are gone through one by one.
    unusual = {
        *old_open,
        *new_open,
        *(case for case in old_lacking + new_lacking if case in old or case in new),
    }
    for case in unusual:
        old.pop(case, None)
        new.pop(case, None)
    least = {case: round(end - start, 9) for case, start in old.items() if (end := new[case]) != start}
    old_least, new_least, old_most, new_most = old, new, dict(old), dict(new)
    most, open_cases, missing = dict(least), {}, {}
    for case in sorted(unusual):
        was, now = ([_outcome(score, metric) for score in side.cases[case]] for side in (before, after))
        known_was, known_now = ([each for each in side if each is not None] for side in (was, now))
        if known_was and known_now:
            least[case], most[case], depends_on = _change(known_was, known_now)
            old_least[case], old_most[case] = _span(known_was)
            new_least[case], new_most[case] = _span(known_now)
            if least[case] != most[case]:
                open_cases[case] = depends_on
        # The reference lacks a result only through an error. The new run lacks one for any reason.
        at_best = known_was + [1.0 for score in before.cases[case] if _lost(score, metric)]
        if at_best and (len(at_best) > len(known_was) or None in now):
            missing[case] = _change(at_best, [0.0 if each is None else each for each in now])[0]
    for case, scores in by_case(gone).items():
        if outcomes := [each for score in scores if (each := _outcome(score, metric)) is not None]:
            missing[case] = -_span(outcomes)[1]
    reworded = {
        case
        for case in (least if metric in FIXED_REFUSALS else ())
        if all(score.declined or score.refused for side in (before, after) for score in side.cases[case])
    }
    least, most = (
        {case: change for case, change in each.items() if change and case not in reworded}
        for each in (least, most)
    )
    return MetricChanges(
        metric=metric,
        cases=list(old_least),
        before=_measured(old_least, old_most, metric, clusters),
        after=_measured(new_least, new_most, metric, clusters),
        least=least,
        most=most,
        open=open_cases,
        missing=missing,
        room=old_most,
        left_out=len(unusual - old_least.keys()),
        reworded=len(reworded),
        conversations=clusters,
    )


def _lost(score: Score, metric: str) -> bool:
    return value_of(score, metric) is None and is_lost(score, metric)


def measure_changes(
    cases: Pairing, judges: Collection[str], exact: Iterable[str] = EXACT
) -> Mapping[str, MetricChanges]:
    """For these judges and exact metrics, where either run has them. Only these judges can fail a trace."""
    old, new = Side(cases.before), Side(cases.after)
    old, new = by_earlier_checks(old, new, judges), by_earlier_checks(new, old, judges)
    sides = same_answer_same_verdict(old, new, judges)
    examples = [*sides[0].examples.values(), *sides[1].examples.values(), *cases.gone]
    is_earlier = any(score.retrieval and score.retrieval.precision is None for score in examples)
    changes, clusters = {}, conversations_in([*cases.gone, *cases.before, *cases.after])
    for metric in (*judges, *exact):
        if is_earlier and metric in _LATER_METRICS:
            continue
        if all(_outcome(score, metric) is None for score in examples):
            continue
        if metric == NO_FAILURE:
            gone = [held_to(score, judges) for score in cases.gone]
            found = _metric_changes(metric, *on_common_checks(*sides, judges), gone, clusters)
        else:
            found = _metric_changes(metric, *sides, cases.gone, clusters)
        if found.cases or found.missing or found.left_out:
            changes[metric] = found
    return changes
