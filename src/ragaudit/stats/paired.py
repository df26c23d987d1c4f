"""Comparing two runs case by case."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, sqrt

from ragaudit.stats.rates import Z
from ragaudit.stats.significance import binomial_tail

_SIGN_FLIPS = 20_000


@dataclass(frozen=True, kw_only=True)
class Difference:
    """After minus before, over `n` cases of which `gained` rose and `lost` fell.

    `churn` is the mean squared change: for booleans, the share of cases that flipped either way.
    """

    difference: float
    low: float
    high: float
    p_value: float
    n: int
    gained: int
    lost: int
    churn: float

    def __str__(self) -> str:
        return f"{self.difference:+.2f} ({self.low:+.2f} to {self.high:+.2f})"


def _changes(before: Sequence[float], after: Sequence[float], shift: float = 0) -> list[float]:
    if len(before) != len(after) or len(before) == 0:
        raise ValueError(f"pairing needs the same cases on both sides, not {len(before)} and {len(after)}")
    return [round(float(new) - float(old) + shift, 9) for old, new in zip(before, after, strict=True)]


def compare_paired(before: Sequence[float], after: Sequence[float]) -> Difference:
    """One value a case: a boolean, or a score from 0 to 1 such as the mean over its repeats.

    For booleans this is the exact McNemar test with Bonett and Price's interval.
    """
    changes = _changes(before, after)
    total, squares, padded = fsum(changes), fsum(change**2 for change in changes), len(changes) + 2
    # One imagined gain and one imagined loss keep the interval honest when few cases flip.
    centre = total / padded
    half = Z * sqrt(((squares + 2) / padded - centre**2) / padded)
    difference = total / len(changes)
    return Difference(
        difference=difference,
        low=min(difference, max(-1.0, centre - half)),
        high=max(difference, min(1.0, centre + half)),
        p_value=min(1.0, 2 * _sign_flip_tail(changes)),
        n=len(changes),
        gained=sum(change > 0 for change in changes),
        lost=sum(change < 0 for change in changes),
        churn=squares / len(changes),
    )


def drop_p_value(before: Sequence[float], after: Sequence[float], allowed: float = 0) -> float:
    """One-sided: small when the mean fell by more than `allowed`, and 1 when it was not seen to."""
    changes = _changes(before, after, allowed)
    return _sign_flip_tail(changes) if fsum(changes) < -1e-9 else 1.0


def _sign_flip_tail(changes: list[float]) -> float:
    """How often a total this far out on its side arises if each change is as likely up as down."""
    sizes = Counter(abs(change) for change in changes if change)
    if len(sizes) <= 1:
        gained = sum(change > 0 for change in changes)
        return binomial_tail(min(gained, sizes.total() - gained), sizes.total(), 0.5)
    import numpy as np

    random = np.random.default_rng(0)
    totals = np.zeros(_SIGN_FLIPS)
    for size, count in sorted(sizes.items()):
        totals += size * (2 * random.binomial(count, 0.5, _SIGN_FLIPS) - count)
    # The totals are symmetric about zero, so both tails count.
    return (1 + int((np.abs(totals) >= abs(fsum(changes)) - 1e-9).sum())) / (1 + _SIGN_FLIPS) / 2
