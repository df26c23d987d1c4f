"""Comparing two runs case by case."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, sqrt

from ragaudit.stats.rates import Z

_SIGN_FLIPS = 20_000


@dataclass(frozen=True, kw_only=True)
class Difference:
    """After minus before, over `n` cases of which `gained` rose and `lost` fell."""

    difference: float
    low: float
    high: float
    p_value: float
    n: int
    gained: int
    lost: int


def compare_paired(before: Sequence[float], after: Sequence[float]) -> Difference:
    """One value a case: a boolean, or a score from 0 to 1 such as the mean over its repeats.

    For booleans this is the exact McNemar test with Bonett and Price's interval.
    """
    if len(before) != len(after) or len(before) == 0:
        raise ValueError(f"pairing needs the same cases on both sides, not {len(before)} and {len(after)}")
    changes = [round(float(new) - float(old), 9) for old, new in zip(before, after, strict=True)]
    total, padded = fsum(changes), len(changes) + 2
    # One imagined gain and one imagined loss keep the interval honest when few cases flip.
    centre = total / padded
    half = Z * sqrt(((fsum(change**2 for change in changes) + 2) / padded - centre**2) / padded)
    difference = total / len(changes)
    return Difference(
        difference=difference,
        low=min(difference, max(-1.0, centre - half)),
        high=max(difference, min(1.0, centre + half)),
        p_value=_sign_flip_p([change for change in changes if change]),
        n=len(changes),
        gained=sum(change > 0 for change in changes),
        lost=sum(change < 0 for change in changes),
    )


def _sign_flip_p(changes: list[float]) -> float:
    """How often a total this far from zero arises if each change is as likely up as down."""
    if not changes:
        return 1.0
    sizes = Counter(map(abs, changes))
    if len(sizes) == 1:
        from scipy.special import bdtr

        gained = sum(change > 0 for change in changes)
        return min(1.0, 2 * float(bdtr(min(gained, len(changes) - gained), len(changes), 0.5)))
    import numpy as np

    random = np.random.default_rng(0)
    totals = np.zeros(_SIGN_FLIPS)
    for size, count in sorted(sizes.items()):
        totals += size * (2 * random.binomial(count, 0.5, _SIGN_FLIPS) - count)
    return (1 + int((np.abs(totals) >= abs(fsum(changes)) - 1e-9).sum())) / (1 + _SIGN_FLIPS)
