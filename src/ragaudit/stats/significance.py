"""P-values, their correction for several tests, and what a number of cases can show."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, fsum, lgamma, log, sqrt
from statistics import NormalDist

ALPHA = 0.05
POWER = 0.8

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


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them is at most the level they are held to."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = highest
    return adjusted


@dataclass(frozen=True, kw_only=True)
class Sensitivity:
    """What a paired test at the one-sided `level` shows at least 80% of the time.

    The change is taken to come on top of `churn` and to flip whole cases, which is the hardest kind to show.
    """

    churn: float
    level: float
    allowed: float = 0

    def _shows(self, change: float, n: int) -> bool:
        # Connor's (1987) power of McNemar's test, less one case for continuity.
        flips, z = min(1.0, self.churn + change), NormalDist().inv_cdf
        needed = z(1 - self.level) * sqrt(n * flips) + z(POWER) * sqrt(n * (flips - change**2))
        return n * (change - self.allowed) - 1 >= needed

    def detectable(self, n: int, room: float = 1) -> float | None:
        """The smallest such change, or None if `n` cases would not show one that fits in `room`."""
        step = bisect_left(range(_STEPS + 1), True, key=lambda step: self._shows(step / _STEPS, n))
        return step / _STEPS if step / _STEPS <= room else None

    def cases_needed(self, change: float) -> int:
        if not self.allowed < change <= 1:
            raise ValueError(f"the change must be above {self.allowed} and at most 1, not {change}")
        return bisect_left(range(_MOST_CASES), True, key=lambda n: self._shows(change, n))
