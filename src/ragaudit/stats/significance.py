"""The binomial test, and what a number of cases can show."""

from bisect import bisect_left
from dataclasses import dataclass
from math import exp, fsum, lgamma, log, sqrt
from statistics import NormalDist

ALPHA = 0.05

_Z_POWER = NormalDist().inv_cdf(0.8)
_STEPS = 1000
_MOST_CASES = 10**9


def binomial_tail(k: int, n: int, chance: float) -> float:
    """The chance of at most `k` in `n`. Written out, since importing SciPy outlasts a comparison."""
    if k >= n or chance == 0:
        return 1.0
    if chance == 1:
        return 0.0
    logs = (
        lgamma(n + 1) - lgamma(i + 1) - lgamma(n - i + 1) + i * log(chance) + (n - i) * log(1 - chance)
        for i in range(k + 1)
    )
    return min(1.0, fsum(map(exp, logs)))


@dataclass(frozen=True, kw_only=True)
class Sensitivity:
    """What a paired test shows 80% of the time, if it takes a T of `t_needed`.

    T is the total change over the root of its total square. The change is taken to come on top of `churn` and
    to flip whole cases, which is the hardest kind to show. `ties` is the number of cases that ties cost.
    """

    churn: float
    t_needed: float
    ties: float
    allowed: float = 0
    # How many cases flip as one.
    together: float = 1

    def _shows(self, change: float, cases: int) -> bool:
        n = cases / self.together
        against = min(self.churn, 1 - change) / 2
        chances = {1: change + against, -1: against, 0: 1 - change - 2 * against}
        moves = [(move - self.allowed, chance) for move, chance in chances.items()]
        mean, square = change - self.allowed, fsum(chance * move**2 for move, chance in moves)
        if mean <= 0 or not n:
            return False
        # The spread of T, by the delta method. It is about 1 amid noise, and half of that without any.
        variance = fsum(chance * (move - mean * move**2 / square / 2) ** 2 for move, chance in moves)
        spread = sqrt(max(0, variance - mean**2 / 4) / square)
        return (n * mean - self.ties) / sqrt(n * square) >= self.t_needed + _Z_POWER * spread

    def detectable(self, n: int, room: float = 1) -> float | None:
        """The smallest such change, or None if `n` cases would not show one that fits in `room`."""
        step = bisect_left(range(_STEPS + 1), True, key=lambda step: self._shows(step / _STEPS, n))
        return step / _STEPS if step / _STEPS <= room else None

    def cases_needed(self, change: float) -> int:
        if not self.allowed < change <= 1:
            raise ValueError(f"the change must be above {self.allowed} and at most 1, not {change}")
        return bisect_left(range(_MOST_CASES), True, key=lambda n: self._shows(change, n))
