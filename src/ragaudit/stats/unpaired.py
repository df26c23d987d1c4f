"""Two rates from different traces, also as they would be with one mix of questions on both sides."""

from collections.abc import Mapping
from math import hypot
from typing import NamedTuple

import numpy as np

from ragaudit.stats.tallies import Codes, Floats, Share, ratio

_MOST_STRATA = 300


class TwoRates(NamedTuple):
    """Each with the weight of traffic that it rests on. Arrays, for many comparisons at once."""

    before: Floats
    after: Floats
    before_weight: Floats
    after_weight: Floats

    @property
    def change(self) -> Floats:
        return self.after - self.before

    @property
    def information(self) -> Floats:
        return ratio(self.before_weight * self.after_weight, self.before_weight + self.after_weight)


def same_mix(
    before_yes: Floats, before: Floats, after_yes: Floats, after: Floats, strata: int | tuple[int, ...]
) -> TwoRates:
    """Averages over the axes `strata` with Mantel and Haenszel's weights. A one-sided stratum weighs 0."""
    of_before = ratio(after, before + after)
    of_after = (1 - of_before) * (after > 0)
    total = (of_before * before).sum(strata)
    return TwoRates(
        ratio((of_before * before_yes).sum(strata), total),
        ratio((of_after * after_yes).sum(strata), total),
        ratio(total * total, (of_before * of_before * before).sum(strata)),
        ratio(total * total, (of_after * of_after * after).sum(strata)),
    )


def share_left(plain: TwoRates, held: TwoRates) -> Floats:
    """How much of a change is left with the mix held still.

    All of it if the sides have little in common, since nothing then shows that like questions fare alike.
    """
    share = ratio(held.change * plain.change, plain.change**2)
    return np.where(held.information > plain.information / 4, share, 1)


def mixes(dimensions: Mapping[str, Codes]) -> Mapping[str, Codes]:
    """Each dimension, and then all of them crossed, if that makes few enough strata."""
    crossed: Codes = np.zeros(1, np.int64)
    for codes in dimensions.values():
        cells = crossed * (int(codes.max()) + 1) + codes
        crossed = (np.cumsum(np.bincount(cells) > 0) - 1)[cells]
        if len(dimensions) < 2 or crossed.max() >= _MOST_STRATA:
            return dimensions
    return {**dimensions, " and ".join(dimensions): crossed} if dimensions else {}


def _divergence(share: Floats, pooled: Floats) -> Floats:
    share, pooled = np.clip(share, 1e-12, 1 - 1e-12), np.clip(pooled, 1e-12, 1 - 1e-12)
    return share * np.log(share / pooled) + (1 - share) * np.log((1 - share) / (1 - pooled))


def z_score(rates: TwoRates, before_effect: Floats, after_effect: Floats, doubt: float = 0.5) -> Floats:
    """The signed root of the likelihood ratio, whose far tail holds for rare events as Pearson's does not.

    `doubt` is Yates's correction for continuity, in traces.
    """
    before, after = rates.before_weight / before_effect, rates.after_weight / after_effect
    pooled = ratio(before * rates.before + after * rates.after, before + after)
    excess = after * (rates.after - pooled)
    excess = np.sign(excess) * np.maximum(np.abs(excess) - doubt, 0)
    deviance = before * _divergence(pooled - ratio(excess, before), pooled)
    deviance += after * _divergence(pooled + ratio(excess, after), pooled)
    z: Floats = np.sign(excess) * np.sqrt(2 * np.maximum(deviance, 0))
    return z


def difference(before: Share, after: Share) -> tuple[float, float]:
    """Newcombe's 95% interval for after - before, with undecided verdicts going either way."""
    return (
        after.least - before.most - hypot(after.least - after.low, before.high - before.most),
        after.most - before.least + hypot(after.high - after.most, before.least - before.low),
    )
