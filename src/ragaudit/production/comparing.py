"""Two parts of the traffic side by side: periods, versions or slices. They share no case, so unpaired."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from ragaudit.core.errors import RagauditError
from ragaudit.production.traffic import CHECKS, Traffic, is_of_system
from ragaudit.stats.significance import ALPHA
from ragaudit.stats.tallies import NO, Codes, Share
from ragaudit.stats.unpaired import TwoRates, difference, same_mix, share_left, z_score

Finding = Literal["better", "worse", "cannot tell"]


class ShareChange(NamedTuple):
    """`low` and `high` bound after - before. `mix` names a dimension whose mix explains most of that."""

    before: Share
    after: Share
    low: float
    high: float
    finding: Finding
    mix: str | None


class TrafficComparison(NamedTuple):
    traces: tuple[int, int]
    # Traces that both sides asked for. They count only on the smaller side.
    shared: int
    metrics: dict[str, ShareChange]


def _z(lower: Share, higher: Share) -> float:
    figures = np.array([lower.most, higher.least, lower.effective_n, higher.effective_n])
    return float(z_score(TwoRates(*figures), np.ones(()), np.ones(())))


def _mix(traffic: Traffic, metric: str, rows: Codes, side: Codes) -> str | None:
    outcomes = traffic.metrics[metric]
    rows = rows[outcomes.state[rows] >= NO]
    weight, yes, _ = outcomes.take(rows).weights()
    left = {}
    for name, (codes, values) in traffic.dimensions.items():
        if not is_of_system(name):
            cells = codes[rows].astype(np.intp) * 2 + side[rows]
            yeses, weights = (
                np.bincount(cells, each, len(values) * 2).astype(float) for each in (yes, weight)
            )
            sums = np.array([yeses[::2], weights[::2], yeses[1::2], weights[1::2]])
            plain, held = (same_mix(a, b, c, d, 0) for a, b, c, d in (sums.sum(1, keepdims=True), sums))
            left[name] = float(share_left(plain, held))
    return min((name for name in left if left[name] < 0.5), key=left.__getitem__, default=None)


def compare(traffic: Traffic, before: Sequence[str], after: Sequence[str]) -> TrafficComparison:
    """Each side is what `Traffic.select` takes. A finding allows for the number of metrics."""
    sides = [traffic.select(before), traffic.select(after)]
    shared = sides[0] & sides[1]
    sides[int(sides[1].sum() > sides[0].sum())] &= ~shared
    for side, conditions in zip(sides, (before, after), strict=True):
        if not side.any():
            wanted = " and ".join(filter(None, conditions)) or "all the traffic"
            other = " that is not also on the other side" * bool(shared.any())
            raise RagauditError(f"There is no trace of {wanted}{other}. Choose other days or another slice.")
    rows, side_of = sides[0] | sides[1], sides[1].astype(np.int8)
    first, second = traffic.shares(rows, side_of, 2, traffic.metrics)
    names = [name for name in first if name in second]
    bar, found = -NormalDist().inv_cdf(ALPHA / 2 / len(names)), {}
    for name in names:
        rose, fell = _z(first[name], second[name]) > bar, _z(second[name], first[name]) > bar
        finding: Finding = (
            "cannot tell" if rose == fell else "worse" if rose == (name in CHECKS) else "better"
        )
        mix = _mix(traffic, name, np.flatnonzero(rows), side_of) if rose or fell else None
        found[name] = ShareChange(
            first[name], second[name], *difference(first[name], second[name]), finding, mix
        )
    return TrafficComparison((int(sides[0].sum()), int(sides[1].sum())), int(shared.sum()), found)
