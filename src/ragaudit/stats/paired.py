"""The difference between two runs on the same cases."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import fsum, sqrt

from ragaudit.stats.rates import Z
from ragaudit.stats.significance import binomial_tail

_STEPS = 2**30


@dataclass(frozen=True, kw_only=True)
class Difference:
    """After minus before, over `n` cases of which `gained` rose and `lost` fell.

    While undecided verdicts leave it open, `difference` is None and the interval allows for them.
    `churn` is the mean squared change: for booleans, the share of cases that flipped either way.
    """

    difference: float | None
    low: float
    high: float
    p_value: float
    n: int
    gained: int
    lost: int
    churn: float

    def __str__(self) -> str:
        # An end that is close to zero gets the digits that show its side.
        ends = [end for end in (self.low, self.high) if end]
        digits = next((digits for digits in range(2, 9) if all(round(end, digits) for end in ends)), 9)
        interval = f"{self.low:+.{digits}f} to {self.high:+.{digits}f}"
        return interval if self.difference is None else f"{self.difference:+.{digits}f} ({interval})"


class MeanChange:
    """The mean of `changes` over `n` cases, with Tango's score interval. Zeros may be left out."""

    def __init__(self, changes: Collection[float], n: float) -> None:
        total, moved = fsum(changes), fsum(map(abs, changes))
        squares = fsum([change * change for change in changes])
        self.value, self.churn = total / n, squares / n
        # Changes by a fraction count as flips of their typical size. One imagined whole flip keeps a few
        # small changes from giving a narrow interval.
        self._size = (squares + 1) / (moved + 1)
        self._n = max(n, moved / self._size)
        self._rises, self._falls = ((moved + sign * total) / 2 / self._size for sign in (1, -1))
        self._scale = self._size * self._n / n

    def z(self, truth: float) -> float:
        """How many standard errors the mean lies above `truth`."""
        n, rises, falls, delta = self._n, self._rises, self._falls, max(-1, min(1, truth / self._scale))
        b = (2 * n - rises + falls) * delta - rises - falls
        falling = (sqrt(max(0, b * b + 8 * n * falls * delta * (1 - delta))) - b) / (4 * n)
        return (rises - falls - n * delta) / sqrt(max(1e-18, n * (2 * falling + delta * (1 - delta))))

    def _end(self, z: float) -> float:
        step = bisect_left(range(-_STEPS, _STEPS), True, key=lambda at: self.z(at / _STEPS) <= z)
        return max(-self._scale, min(self._scale, step / _STEPS - 1))

    def low(self, z: float = Z) -> float:
        return min(self.value, self._end(z))

    def high(self, z: float = Z) -> float:
        return max(self.value, self._end(-z))


def p_value_alone(changes: Collection[float]) -> float:
    """Two-sided, for changes that are not zero: McNemar's exact test, or the sign-flip test on fractions."""
    gained = sum(change > 0 for change in changes)
    if len(set(map(abs, changes))) <= 1:
        return min(1.0, 2 * binomial_tail(min(gained, len(changes) - gained), len(changes), 0.5))
    from ragaudit.stats.joint import JointTest

    sign = -1 if fsum(changes) > 0 else 1
    downward = {str(case): sign * change for case, change in enumerate(changes)}
    return min(1.0, 2 * JointTest({"": downward}, 1, drops_only=True).p_values[""])


def compare_paired(before: Sequence[float], after: Sequence[float]) -> Difference:
    """One value a case: a boolean, or a score from 0 to 1 such as the mean over its repeats."""
    if len(before) != len(after) or len(before) == 0:
        raise ValueError(f"pairing needs the same cases on both sides, not {len(before)} and {len(after)}")
    pairs = zip(before, after, strict=True)
    changes = [change for old, new in pairs if (change := round(float(new) - float(old), 9))]
    mean = MeanChange(changes, len(before))
    return Difference(
        difference=mean.value,
        low=mean.low(),
        high=mean.high(),
        p_value=p_value_alone(changes),
        n=len(before),
        gained=sum(change > 0 for change in changes),
        lost=sum(change < 0 for change in changes),
        churn=mean.churn,
    )
