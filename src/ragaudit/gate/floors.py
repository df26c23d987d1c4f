"""Rates that must reach a floor, whatever the reference did."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import ceil, fsum

from ragaudit.core.records import Score
from ragaudit.evaluators.metrics import EXACT, case_means, is_lost, is_undecided, measure_metric, value_of
from ragaudit.gate.check import AnswerToLabel, Check, Status, chance_of_passing, undecided_answers
from ragaudit.stats.significance import ALPHA, binomial_tail


def _known_passes(scores: Sequence[Score], metric: str, also: set[str]) -> list[tuple[str, float]]:
    """A trace with no value counts as a fail if it is undecided, lost to an error, or of a case in `also`."""
    return [
        (score.case_id, value or 0)
        for score in scores
        if (value := value_of(score, metric)) is not None
        or score.case_id in also
        or is_undecided(score, metric)
        or (is_lost(score, metric) and (score.answerable or metric not in EXACT))
    ]


def _to_reach(
    short: float, after: Sequence[Score], metric: str, repeats: Counter[str]
) -> list[AnswerToLabel]:
    """The fewest undecided answers that make up `short` cases if they pass. None if all would not."""
    answers: list[AnswerToLabel] = []
    undecided = [score for score in after if is_undecided(score, metric)]
    for score in sorted(undecided, key=lambda score: -chance_of_passing(score, metric)):
        answers += undecided_answers(score, "candidate", metric)
        if (short := short - 1 / repeats[score.case_id]) < 1e-9:
            return answers
    return []


def _check(metric: str, floor: float, before: Sequence[Score], after: Sequence[Score], floors: int) -> Check:
    measured = measure_metric(after, metric)
    if not measured.n:
        return Check(
            name=metric, kind="floor", status="undecided", sentence="It has a floor, but was not measured."
        )
    at_best = measured.k + measured.undecided
    # The turns of a conversation say as much as fewer single questions.
    n = int(measured.effective_n or measured.n)
    p = min(1, floors * binomial_tail(ceil(at_best * n / measured.n - 1e-9), n, floor))
    # A case that is gone keeps its old result, so that removing failures lifts nothing over a floor.
    old = case_means(_known_passes(before, metric, set()))
    new = _known_passes(after, metric, set(old))
    at_worst = old | case_means(new)
    short = floor * len(at_worst) - fsum(at_worst.values())
    status: Status = "undecided"
    to_label = []
    if p <= ALPHA:
        status, sentence = "fail", f"Demonstrably below the floor of {floor:g}."
    elif at_best < floor * measured.n - 1e-9:
        sentence = f"Below the floor of {floor:g}, though by no more than chance could give."
    elif short < 1e-9:
        status, sentence = "pass", f"Reaches the floor of {floor:g}."
    elif to_label := _to_reach(short, after, metric, Counter(case for case, _ in new)):
        sentence = f"Reaches the floor of {floor:g} only if enough of its undecided answers pass."
    else:
        sentence = f"Reaches the floor of {floor:g} only without the cases that lack a result or are gone."
    return Check(
        name=metric,
        kind="floor",
        status=status,
        sentence=sentence,
        after=measured,
        adjusted_p=p,
        to_label=to_label,
    )


def floor_checks(
    before: Sequence[Score], after: Sequence[Score], floors: Mapping[str, float]
) -> Iterator[Check]:
    """They take no share of the joint test: a rate below its floor never passes, by chance or not."""
    return (_check(metric, floor, before, after, len(floors)) for metric, floor in floors.items())
