"""The turns of a conversation pass and fail together, so they say less than as many single questions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import fsum

# The conversation of each case that is in one.
Clusters = Mapping[str, str]

# A small sample can happen to hold no conversation that fails as a whole, so half of one is imagined.
_IMAGINED = 0.5


def cluster_totals(values: Iterable[tuple[str, float]], clusters: Clusters) -> dict[str, float]:
    """From values by case. A single question is a cluster of its own."""
    totals: dict[str, float] = defaultdict(float)
    for case, value in values:
        totals[f"in {clusters[case]}" if case in clusters else f"case {case}"] += value
    return totals


def typical_size(cases: Iterable[str], clusters: Clusters) -> float:
    """How many cases there are in the cluster of a case that is picked at random."""
    sizes = cluster_totals(((case, 1) for case in cases), clusters).values() if clusters else ()
    return fsum(size * size for size in sizes) / fsum(sizes) if sizes else 1


def _design_effect(values: Mapping[str, float], clusters: Clusters, size: float) -> float:
    """How many times the variance of the mean is that of independent passes and fails."""
    mean = fsum(values.values()) / len(values)
    totals = cluster_totals(((case, value - mean) for case, value in values.items()), clusters).values()
    if (count := len(values) / size) < 2:
        return size
    # Few clusters show their spread poorly. This is close to using Student's t in place of the normal.
    together = fsum(total * total for total in totals) * (count + 2.5) / (count - 1)
    apart = len(values) * mean * (1 - mean)
    return (together + _IMAGINED * size * size) / (apart + _IMAGINED * size)


def effective_cases(
    clusters: Clusters, least: Mapping[str, float], most: Mapping[str, float]
) -> float | None:
    """How many single questions would say as much as these cases. None if they are no fewer.

    Each case's value lies between its `least` and its `most`.
    """
    if (size := typical_size(least, clusters)) == 1:
        return None
    effect = max(_design_effect(values, clusters, size) for values in (least, most))
    return round(len(least) / min(effect, size), 2) if effect > 1 else None
