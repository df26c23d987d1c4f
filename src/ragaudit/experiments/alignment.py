"""Taking out of two runs' scores the differences that are not the system's."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from operator import is_
from typing import TypeVar

from ragaudit.core.records import Score, Verdict
from ragaudit.core.retrieval import Retrieval
from ragaudit.evaluators.failures import with_verdicts
from ragaudit.evaluators.judges import BUILT_IN
from ragaudit.evaluators.metrics import value_of

T = TypeVar("T")

_DECIDED = ("pass", "fail")
_RETRIEVAL = "(retrieval)"
_IGNORED = Verdict(result="pass", reason="Not part of this comparison.", by="exact")


def by_case(scores: Iterable[Score]) -> dict[str, list[Score]]:
    cases: dict[str, list[Score]] = {}
    for score in scores:
        cases.setdefault(score.case_id, []).append(score)
    return cases


def _kind(score: Score) -> Hashable:
    """All that any metric reads of a score."""
    return (
        *score.verdicts,
        *[verdict.result for verdict in score.verdicts.values()],
        score.retrieval and score.retrieval.figures,
        score.answerable,
        score.refused,
        score.declined,
        score.valid_citations,
        value_of(score, "overlong_answers"),
        bool(score.error),
        bool(score.failure),
    )


class Side:
    """One run's scores. They come in a few kinds, so what depends only on the kind is worked out once."""

    def __init__(self, scores: Sequence[Score]) -> None:
        self.scores, self.ids = scores, [score.case_id for score in scores]
        self.has_repeats = len(set(self.ids)) < len(self.ids)
        self.kinds = list(map(_kind, scores))
        first: dict[Hashable, int] = {}
        self._firsts = [first.setdefault(kind, place) for place, kind in enumerate(self.kinds)]
        self.examples = {place: scores[place] for place in first.values()}

    @cached_property
    def cases(self) -> dict[str, list[Score]]:
        return by_case(self.scores)

    def each(self, read: Callable[[Score], T]) -> list[T]:
        """`read` of every score."""
        known = {place: read(score) for place, score in self.examples.items()}
        return list(map(known.__getitem__, self._firsts))

    def changing(self, cases: Collection[str], change: Callable[[Score], Score]) -> "Side":
        scores = [change(score) if score.case_id in cases else score for score in self.scores]
        return self if all(map(is_, scores, self.scores)) else Side(scores)


def _differing(before: Side, after: Side, old: Sequence[object], new: Sequence[object]) -> set[str]:
    """The cases whose scores do not all have the same one of these values."""
    one = dict(zip(before.ids, old, strict=True))
    pairs = zip(chain(before.ids, after.ids), chain(old, new), strict=True)
    return {case for case, value in pairs if one[case] != value}


def _with(score: Score, verdicts: Mapping[str, Verdict], retrieval: Retrieval | None) -> Score:
    if not verdicts and retrieval is score.retrieval:
        return score
    return with_verdicts(score, {**score.verdicts, **verdicts}, retrieval)


def _as_in(score: Score, others: Iterable[Score], judges: Collection[str], unless: Collection[str]) -> Score:
    """With the verdicts of `others` on the same content, except for its own results in `unless`."""
    for other in others:
        taken = {
            judge: verdict
            for judge, content in score.contents.items()
            if other.contents.get(judge) == content
            and (verdict := other.verdicts[judge]).result != (own := score.verdicts[judge].result)
            and judge in judges
            and own not in unless
            and (verdict.result in _DECIDED or own == "error")
        }
        score = _with(score, taken, score.retrieval)
    return score


def _declining_as_in(score: Score, others: Iterable[Score]) -> Score:
    for other in others:
        if other.declined != score.declined and any(
            other.contents.get(judge, "") == score.contents.get(judge) for judge in BUILT_IN
        ):
            return score.model_copy(update={"declined": other.declined})
    return score


def same_answer_same_verdict(before: Side, after: Side, judges: Collection[str]) -> tuple[Side, Side]:
    """An answer that did not change is no difference, even if a judge or a rule wavered on it."""
    differing = _differing(before, after, before.kinds, after.kinds)
    old, new = (
        {
            (score.case_id, content)
            for score in side.scores
            if score.case_id in differing
            for content in score.contents.values()
        }
        for side in (before, after)
    )
    cases = {case for case, _ in old & new}

    def as_after(score: Score) -> Score:
        others = after.cases[score.case_id]
        return _declining_as_in(_as_in(score, others, judges, ()), others)

    first = before.changing(cases, as_after)
    return first, after.changing(
        cases, lambda score: _as_in(score, first.cases[score.case_id], judges, _DECIDED)
    )


def _checks_run(score: Score) -> frozenset[str]:
    ran = [judge for judge, verdict in score.verdicts.items() if verdict.result != "skip"]
    return frozenset([*ran, _RETRIEVAL] if score.retrieval or score.error else ran)


def held_to(score: Score, checks: Collection[str]) -> Score:
    """As if no other judge could fail it."""
    ignored = {
        judge: _IGNORED
        for judge, verdict in score.verdicts.items()
        if judge not in checks and verdict.result not in ("pass", "skip")
    }
    return _with(score, ignored, score.retrieval)


def on_common_checks(before: Side, after: Side, judges: Collection[str]) -> tuple[Side, Side]:
    """For counting failures: a case is held only to those of `judges`, and to the retrieval, that both ran.

    Otherwise a run would seem to fail less for being checked less.
    """
    allowed = {*judges, _RETRIEVAL}
    old, new = before.each(_checks_run), after.each(_checks_run)
    uneven = _differing(before, after, old, new)
    uneven.update(case for case, checks in zip(before.ids, old, strict=True) if not checks <= allowed)

    def held(score: Score) -> Score:
        common = allowed.intersection(
            *map(_checks_run, before.cases[score.case_id] + after.cases[score.case_id])
        )
        return held_to(_with(score, {}, score.retrieval if _RETRIEVAL in common else None), common)

    return before.changing(uneven, held), after.changing(uneven, held)
