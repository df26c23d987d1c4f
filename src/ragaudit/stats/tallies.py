"""Rates of traffic, from sums that allow for sampling weights, conversations and undecided verdicts.

A tally is an array whose first axis holds the sums. Tallies of groups that share no conversation add up.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragaudit.stats.rates import wilson

Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

NOT_MEASURED, NO, YES, UNDECIDED = -1, 0, 1, 2
# Plain counts. Then the weight, and its square by cluster. Then, with undecided as no and again as yes:
# the weight of the yeses, its square by cluster, and its product with the cluster's weight.
TRACES, YESES, OPEN, WEIGHT, _SQUARE, LEAST, MOST, _SUMS = 0, 1, 2, 3, 4, 5, 8, 11


class Outcomes(NamedTuple):
    """One metric on each trace. `weight` is how many traces a sampled one stands for."""

    state: Codes
    weight: Floats | None = None

    def take(self, rows: Codes | Flags | slice) -> "Outcomes":
        return Outcomes(self.state[rows], None if self.weight is None else self.weight[rows])

    def weights(self) -> tuple[Floats, Floats, Floats]:
        """Of each trace: in the rate, as a sure yes, and as a possible one."""
        weight = np.float64(1) if self.weight is None else self.weight
        return (self.state >= NO) * weight, (self.state == YES) * weight, (self.state >= YES) * weight


class Groups:
    """Traces by group, and within each by cluster. Made once, for every metric."""

    def __init__(self, group: Codes, groups: int, cluster: Codes) -> None:
        size = int(cluster.max(initial=0)) + 1
        pairs, self._part = np.unique(group.astype(np.int64) * size + cluster, return_inverse=True)
        self._group, self._groups, self._group_of_part = group.astype(np.intp), groups, pairs // size

    def tally(self, outcomes: Outcomes) -> Floats:
        def total(values: Floats) -> Floats:
            return np.bincount(self._group_of_part, values, self._groups).astype(float)

        sums = np.zeros((_SUMS, self._groups))
        counts = np.bincount(self._group * 4 + outcomes.state + 1, minlength=self._groups * 4).reshape(-1, 4)
        sums[:WEIGHT] = counts[:, 1:].sum(1), counts[:, YES + 1], counts[:, UNDECIDED + 1]
        weights, least, most = outcomes.weights()
        whole = np.bincount(self._part, weights).astype(float)
        sums[WEIGHT:LEAST] = total(whole), total(whole * whole)
        for at, yes in ((LEAST, least), (MOST, most))[: 1 + sums[OPEN].any()]:
            part = np.bincount(self._part, yes).astype(float)
            sums[at : at + 3] = sums[MOST:] = total(part), total(part * part), total(part * whole)
        return sums


def tally(outcomes: Outcomes, cluster: Codes) -> Floats:
    return Groups(np.zeros_like(cluster), 1, cluster).tally(outcomes)[:, 0]


def ratio(above: Floats, below: Floats) -> Floats:
    """0 where there is nothing below."""
    return above / np.where(below > 0, below, np.inf)


def design_effect(sums: Floats) -> Floats:
    """How much weight says as much as one independent trace.

    As in `clustered`, half of a cluster that fails as a whole is imagined, since a sample may lack one.
    """
    weight, size = sums[WEIGHT], ratio(sums[_SQUARE], sums[WEIGHT])
    effect = np.maximum(1, ratio(weight, sums[TRACES]))
    for at in (LEAST, MOST):
        share = ratio(sums[at], weight)
        together = sums[at + 1] - 2 * share * sums[at + 2] + share * share * sums[_SQUARE]
        seen = ratio(together + size * size / 2, weight * share * (1 - share) + size / 2)
        # Few clusters show their spread poorly.
        few = 1 + ratio(np.full_like(size, 3.5), np.maximum(ratio(weight, size) - 1, 0.01))
        effect = np.maximum(effect, np.minimum(seen * few, np.maximum(seen, size)))
    return effect


@dataclass(frozen=True, kw_only=True)
class Share:
    """`k` of `n` traces, in plain counts. The rate lies between `least` and `most` of the traffic."""

    k: int
    n: int
    undecided: int
    least: float
    most: float
    low: float
    high: float
    weighted: bool
    effective_n: float

    @classmethod
    def of(cls, sums: Floats) -> "Share | None":
        if not sums[TRACES]:
            return None
        effective = float(sums[WEIGHT] / design_effect(sums))
        least, most = (min(1.0, float(sums[at] / sums[WEIGHT])) for at in (LEAST, MOST))
        return cls(
            k=int(sums[YESES]),
            n=int(sums[TRACES]),
            undecided=int(sums[OPEN]),
            least=least,
            most=most,
            low=wilson(least, effective)[0],
            high=wilson(most, effective)[1],
            weighted=bool(abs(sums[WEIGHT] - sums[TRACES]) > 1e-6),
            effective_n=effective,
        )

    @property
    def value(self) -> float | None:
        return None if self.undecided else self.least

    @property
    def figure(self) -> str:
        return f"{self.least:.1%} to {self.most:.1%}" if self.undecided else f"{self.least:.1%}"

    def __str__(self) -> str:
        more = f", {self.undecided:,} undecided" * bool(self.undecided) + ", weighted" * self.weighted
        return f"{self.figure} ({self.low:.1%} to {self.high:.1%}; {self.k:,}/{self.n:,}{more})"

    def to_json(self) -> dict[str, float | None]:
        names = ["k", "n", "value", "low", "high", *["undecided"] * bool(self.undecided)]
        names += ["effective_n"] * (abs(self.effective_n - self.n) > 0.01)
        figures = {name: (figure := getattr(self, name)) and round(figure, 6) for name in names}
        return figures | ({"weighted": True} if self.weighted else {})
