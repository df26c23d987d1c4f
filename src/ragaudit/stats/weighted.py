"""Rates from a sample that was drawn with unequal chances, and holds several answers to one question."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from math import isclose
from typing import NamedTuple

from ragaudit.core.stored import Record
from ragaudit.stats.beta import beta_quantile
from ragaudit.stats.rates import rate

# With fewer hits or misses than this, Jeffreys' interval can miss one time in seven.
_FEW = 3


class Observation(NamedTuple):
    hit: bool
    weight: float
    cluster: str


class WeightedRate(Record):
    """`k` and `n` are plain counts. `effective_n` independent, equal draws would say as much."""

    k: int
    n: int
    value: float
    low: float
    high: float
    weighted: bool
    effective_n: float

    def __str__(self) -> str:
        counts = f"{self.k:,}/{self.n:,}"
        return (
            f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f}; {counts})" + ", weighted" * self.weighted
        )


def draw_weights(draws: Sequence[tuple[float, int]]) -> list[float]:
    """Weights, about 1 on average, for draws made one by one without replacement.

    A draw is the chance that its item had, and how many items were left to draw from. Each draw, with those
    before it, gives an unbiased estimate of the mean (Des Raj 1956), however the strata changed in between.
    The estimates are averaged as in Farquhar, Gal and Rainforth 2021, so drawing every item weighs each 1.
    """
    sizes = [left + before for before, (_, left) in enumerate(draws)]
    shares = []
    for _, stretch in groupby(range(len(draws)), key=sizes.__getitem__):
        *earlier, last = lefts = [draws[index][1] for index in stretch]
        shares += [lefts[0] * (last - 1) / (left * (left - 1)) for left in earlier] + [lefts[0] / last]
    weights, later = [], 0.0
    for (chance, _), size, share in reversed(list(zip(draws, sizes, shares, strict=True))):
        weights.append(share / size / chance + later)
        later += share / size
    return weights[::-1]


def _design_effect(sample: Sequence[Observation], value: float) -> float:
    """How many times the variance grows because the answers to one question go wrong together."""
    # With no miss, or no hit, nothing shows that they are independent: assume that they are not.
    residuals = [each.weight * (each.hit - value if 0 < value < 1 else 1) for each in sample]
    clusters: defaultdict[str, float] = defaultdict(float)
    for each, residual in zip(sample, residuals, strict=True):
        clusters[each.cluster] += residual
    return max(1.0, sum(total**2 for total in clusters.values()) / sum(each**2 for each in residuals))


class _Total(NamedTuple):
    """The gamma distribution of a weighted total."""

    shape: float
    scale: float


def _total(weights: Sequence[float], unseen: float, effect: float, added: float = 0.5) -> _Total:
    """With `added` items that weigh `unseen`. Jeffreys' interval adds half a one."""
    mean = sum(weights) + added * unseen * effect
    variance = effect * (sum(weight**2 for weight in weights) + added * unseen**2 * effect)
    return _Total(mean**2 / variance, variance / mean)


def _share(hits: _Total, misses: _Total, of_gammas: float) -> float:
    return of_gammas * hits.scale / (of_gammas * hits.scale + (1 - of_gammas) * misses.scale)


def _low(
    hits: Sequence[float], misses: Sequence[float], hit_weight: float, miss_weight: float, effect: float
) -> float:
    """Jeffreys' lower end, which moves to Clopper and Pearson's exact one as hits or misses run out."""
    if not hits:
        return 0.0
    added = 0.5 * min(1, len(hits) / _FEW, len(misses) / _FEW)
    found, missed = _total(hits, hit_weight, effect, added), _total(misses, miss_weight, effect, 1 - added)
    return _share(found, missed, beta_quantile(0.025, found.shape, missed.shape))


def weighted_rate(
    sample: Sequence[Observation], *, hit_weight: float = 1, miss_weight: float = 1
) -> WeightedRate | None:
    """The share of hits with a 95% interval, or None without data.

    `hit_weight` and `miss_weight` are what one more hit or miss would weigh. They keep the interval honest
    when a heavy kind of item happens to be missing from the sample.
    """
    hits = [each.weight for each in sample if each.hit]
    misses = [each.weight for each in sample if not each.hit]
    plain = rate(len(hits), len(sample))
    if plain is None:
        return None
    weighted = not all(isclose(weight, hit_weight) for weight in (*hits, *misses, miss_weight))
    value = plain.value
    if weighted and hits and misses:
        # Beale's ratio estimator: the plain ratio is too high on average when misses are few and heavy.
        total = sum(hits) + sum(misses)
        value = (sum(hits) * total + sum(weight**2 for weight in hits)) / (
            total**2 + sum(each.weight**2 for each in sample)
        )
    effect = _design_effect(sample, value)
    if not weighted and isclose(effect, 1):
        return WeightedRate(**vars(plain), weighted=False, effective_n=plain.n)

    low = _low(hits, misses, hit_weight, miss_weight, effect)
    high = 1 - _low(misses, hits, miss_weight, hit_weight, effect)
    found, missed = _total(hits, hit_weight, effect), _total(misses, miss_weight, effect)
    centre = _share(found, missed, found.shape / (found.shape + missed.shape))
    effective_n = 1 / (centre * (1 - centre) * (1 / found.shape + 1 / missed.shape)) - 1
    return WeightedRate(
        k=len(hits),
        n=plain.n,
        value=value,
        low=min(low, value),
        high=max(high, value),
        weighted=weighted,
        effective_n=round(max(1.0, min(effective_n, plain.n)), 2),
    )
