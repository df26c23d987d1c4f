"""Finding the best of many settings without putting every case to each.

All get the same few cases, then more, and those clearly behind the leader are dropped. Where that would not
keep within the budget, the last in the ranking are stopped too, as in successive halving.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from math import inf
from random import Random
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragaudit.stats.paired import MeanChange
from ragaudit.stats.significance import ALPHA

Array = NDArray[np.float64]
Standing = Literal["best", "tied", "stopped", "behind"]

_FIRST_ROUND = 40
_GROWTH = 1.5
# The budget stops no setting while only so many are left.
_ALWAYS_KEPT = 3
_CASES_TO_CHOOSE_BY = 250


@dataclass(frozen=True)
class CaseResults:
    """One setting's result on each case, in the race's order. Higher is better.

    A result that is not known lies between `least` and `most`. Both are NaN where the metric does not apply.
    Two settings with the same `content` for a case gave the same answer, which is no difference.
    """

    least: Array
    most: Array
    content: NDArray[np.int64]
    # Lower is better. The cheapest and the fastest are stopped last.
    cost: tuple[float, ...] = ()
    latency: float = inf

    def __len__(self) -> int:
        return len(self.least)

    @cached_property
    def rates(self) -> tuple[float, float]:
        measured = ~np.isnan(self.least)
        if not measured.any():
            return -inf, -inf
        return round(float(self.least[measured].mean()), 9), round(float(self.most[measured].mean()), 9)


class Gap(NamedTuple):
    """One setting minus another, with an interval that allows for the number of settings.

    No `value` while unknown results leave it open.
    """

    value: float | None
    low: float
    high: float


def _changes(one: CaseResults, other: CaseResults, favouring_one: bool) -> Array:
    """`one` minus `other` on the cases that both had. NaN where either was not measured."""
    n = min(len(one), len(other))
    change = one.most[:n] - other.least[:n] if favouring_one else one.least[:n] - other.most[:n]
    return np.where(one.content[:n] == other.content[:n], change * 0, change).round(9)


def _mean_change(change: Array, clusters: NDArray[np.intp]) -> MeanChange | None:
    if not (paired := ~np.isnan(change)).any():
        return None
    totals = np.bincount(clusters[: len(change)][paired], change[paired])
    return MeanChange(totals[totals != 0].tolist(), int(paired.sum()))


def is_faster(latency: float, than: float) -> bool:
    """By more than the load on a machine explains."""
    return latency < min(0.8 * than, than - 0.02)


def seeded_order(clusters: Sequence[str], applies: Sequence[bool], seed: int) -> list[int]:
    """The cases' places, shuffled by cluster. Clusters on which the metric says nothing come last."""
    members: dict[str, list[int]] = {name: [] for name in sorted(clusters)}
    for place, name in enumerate(clusters):
        members[name].append(place)
    shuffled = Random(seed).sample(list(members.values()), len(members))
    shuffled.sort(key=lambda places: not any(applies[place] for place in places))
    return [place for places in shuffled for place in places]


def round_sizes(clusters: Sequence[int], applies: Sequence[bool]) -> list[int]:
    """How many cases each round goes up to. No round ends inside a cluster, and the last has them all."""
    counts = list(accumulate(applies))
    sizes, wanted = [], float(_FIRST_ROUND)
    for size, (cluster, following) in enumerate(pairwise(clusters), 1):
        if cluster != following and wanted <= counts[size - 1] <= counts[-1] / 1.25:
            sizes.append(size)
            wanted = counts[size - 1] * _GROWTH
    return [*sizes, len(clusters)]


def usual_budget(settings: int, sizes: Sequence[int]) -> int:
    """A quarter of the full grid. With few cases or few settings that is too little to choose by."""
    first, cases = sizes[0], sizes[-1]
    each = max(cases // 4, min(cases // 2, _CASES_TO_CHOOSE_BY))
    return min(
        settings * cases, max(settings * each, settings * first + (_ALWAYS_KEPT + 1) * (cases - first))
    )


@dataclass
class Race:
    """`clusters` numbers the cluster of each case. `budget` is for the cases of all settings together."""

    clusters: NDArray[np.intp]
    sizes: Sequence[int]
    budget: float = inf
    outcomes: dict[int, CaseResults] = field(default_factory=dict, init=False)
    standings: dict[int, Standing] = field(default_factory=dict, init=False)
    # How many standard errors are "clearly".
    z: float = field(default=0, init=False)

    @property
    def best(self) -> int | None:
        return next((each for each, standing in self.standings.items() if standing == "best"), None)

    def run(self, settings: int, measure: Callable[[int, int], CaseResults | None]) -> None:
        """`measure` gives a setting's outcomes on the first so many cases, or None to disqualify it.

        It may be asked for the same again, because what a disqualified leader had beaten gets another chance.
        """
        entrants = list(range(settings))
        # So a setting that is as good as any is dropped at most 5% of the time, over all rivals and rounds.
        self.z = NormalDist().inv_cdf(1 - ALPHA / max(2, len(self.sizes) * (settings - 1)))
        while out := self._run_among(entrants, measure):
            entrants = [each for each in entrants if each not in out]
            # Only their first round: charging all that they had would leave the others too little.
            self.budget -= len(out) * self.sizes[0]

    def _run_among(self, alive: list[int], measure: Callable[[int, int], CaseResults | None]) -> set[int]:
        """Gives up after a round that disqualified any, and returns those."""
        self.outcomes, self.standings = {}, {}
        for number, size in enumerate(self.sizes):
            measured = {each: found for each in alive if (found := measure(each, size)) is not None}
            if not measured or len(measured) < len(alive):
                return set(alive) - measured.keys()
            self.outcomes |= measured
            leader, *others = ranking(measured)
            self._drop(others, leader)
            others = _by_promise({each: measured[each] for each in others if each not in self.standings})
            alive = _with_thrifty([leader, *others], measured)
            if size < self.sizes[-1]:
                room = self._room(number, len(alive))
                self.standings |= dict.fromkeys(alive[room:], "stopped")
                alive = sorted(alive[:room])
        self.standings |= dict.fromkeys(alive, "tied")
        self.standings[leader] = "best"
        self._drop([each for each, standing in self.standings.items() if standing == "stopped"], leader)
        return set()

    def _room(self, number: int, alive: int) -> int:
        """How many settings may go on. What the last three leave is spread over the rounds to come."""
        size, next_size, *later = self.sizes[number:]
        spent = sum(map(len, self.outcomes.values()))
        spare = self.budget - spent - _ALWAYS_KEPT * (self.sizes[-1] - size)
        if spare >= (alive - _ALWAYS_KEPT) * (self.sizes[-1] - size):
            return alive
        return _ALWAYS_KEPT + max(0, int(spare / max(1, len(later) - 1) / (next_size - size)))

    def _drop(self, settings: Sequence[int], leader: int) -> None:
        """Those that are clearly behind, however the unknown results go."""
        for each in settings:
            mean = _mean_change(_changes(self.outcomes[each], self.outcomes[leader], True), self.clusters)
            if mean and mean.z(0) < -self.z:
                self.standings[each] = "behind"

    def gap(self, setting: int, other: int) -> Gap | None:
        one, two = self.outcomes[setting], self.outcomes[other]
        least, most = (_mean_change(_changes(one, two, side), self.clusters) for side in (False, True))
        if least is None or most is None:
            return None
        return Gap(least.value if least.value == most.value else None, least.low(self.z), most.high(self.z))


def ranking(outcomes: Mapping[int, CaseResults]) -> list[int]:
    """By what is certain, so that no setting wins by its errors. Among equals the cheapest comes first."""

    def key(each: int) -> tuple[object, ...]:
        least, most = outcomes[each].rates
        return -least, -most, outcomes[each].cost, each

    return sorted(outcomes, key=key)


def _by_promise(outcomes: Mapping[int, CaseResults]) -> list[int]:
    return sorted(ranking(outcomes), key=lambda each: -sum(outcomes[each].rates))


def _with_thrifty(ranked: list[int], outcomes: Mapping[int, CaseResults]) -> list[int]:
    """With the cheapest and the fastest moved up behind the first two."""
    cheapest = min(ranked, key=lambda each: outcomes[each].cost)
    fastest = min(ranked, key=lambda each: outcomes[each].latency)
    first = [*ranked[:2], cheapest]
    if all(is_faster(outcomes[fastest].latency, outcomes[each].latency) for each in first):
        first.append(fastest)
    return list(dict.fromkeys([*first, *ranked]))
