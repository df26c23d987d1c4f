"""One test for all metrics together: Westfall and Young's step-down max-T, by flipping signs.

If nothing changed, each case is as likely to have gone the other way. Whole cases are flipped, with all of
their metrics at once, so metrics that move together, or cannot move, cost the others nothing.
"""

from collections.abc import Mapping
from functools import cache
from math import log, sqrt

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]

# The first 14 cases get every combination of signs, so that the test is exact for so few.
_ENUMERATED = 14
_DRAWS = 2**_ENUMERATED
# The cases that weigh most are flipped one by one. The sum of the rest is as good as normal.
_FLIPPED = 256
_BLOCKS = 32
_TIE = 1e-4


@cache
def _random_bits() -> NDArray[np.uint8]:
    drawn = np.frombuffer(np.random.default_rng(0).bytes(_FLIPPED * _DRAWS // 8), np.uint8)
    bits = np.unpackbits(drawn).reshape(_FLIPPED, _DRAWS)
    bits[:_ENUMERATED] = np.arange(_DRAWS) >> np.arange(_ENUMERATED)[:, None] & 1
    return bits


@cache
def _normals(row: int) -> Array:
    return np.asarray(np.random.default_rng(1 + row).standard_normal(_DRAWS), np.float32)


def _as_table(changes: list[Mapping[str, float]]) -> Array:
    """A row for each metric and a column for each case, scaled so that a row's total is its T."""
    cases = dict.fromkeys(case for by_case in changes for case in by_case)
    place = {case: index for index, case in enumerate(cases)}
    table = np.zeros((len(changes), len(cases)))
    for row, by_case in zip(table, changes, strict=True):
        row[[place[case] for case in by_case]] = list(by_case.values())
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    # The cases that weigh most come first, whatever their order in a file.
    return table[:, np.lexsort([*table, *np.abs(table), -np.abs(table).max(axis=0, initial=0)])]


def _flipped_totals(table: Array) -> Array:
    flipped, rest = table[:, :_FLIPPED].astype(np.float32), table[:, _FLIPPED:]
    # In blocks: as floats, all the bits at once would take 16 MB of fresh memory.
    blocks = np.hsplit(_random_bits()[: flipped.shape[1]], _BLOCKS)
    totals: Array = 2 * np.hstack([flipped @ each for each in blocks]) - flipped.sum(axis=1, keepdims=True)
    if rest.size:
        variances, axes = np.linalg.eigh(rest @ rest.T)
        root = (axes * np.sqrt(variances.clip(0))) @ axes.T
        totals += root.astype(np.float32) @ np.stack([_normals(1 + row) for row in range(len(table))])
    return totals


class JointTest:
    """`changes` holds each metric's changes by case, without those that are zero.

    With `drops_only` it looks one way. Otherwise it looks both ways and counts half of a tie (the mid-p),
    without which few changed cases would seldom show anything. A metric with twice the weight gets about
    twice the share of `level`, which is the chance of any false finding.
    """

    def __init__(
        self,
        changes: Mapping[str, Mapping[str, float]],
        level: float,
        weights: Mapping[str, float] | None = None,
        *,
        drops_only: bool = False,
    ) -> None:
        self.level, self._drops_only = level, drops_only
        self._weights = {metric: (weights or {}).get(metric, 1) for metric in changes}
        # A metric with too few changed cases to reach the level would only be in the others' way.
        self._tested = [metric for metric, by_case in changes.items() if 0.5 ** len(by_case) <= level]
        table = _as_table([changes[metric] for metric in self._tested])
        self._alike = np.abs(table @ table.T) > 1 - 1e-9
        # Metrics that changed alike get the same weight, and so the same answer.
        shared = (self._alike * [self._weights[metric] for metric in self._tested]).max(axis=1, initial=0)
        bonus = np.log(shared)[:, None].astype(np.float32)
        self._drawn = self._strength(_flipped_totals(table)) + bonus
        seen = self._strength(table.sum(axis=1, keepdims=True).astype(np.float32)) + bonus
        self.p_values = dict.fromkeys(changes, 1.0) | self._step_down(seen)

    def _strength(self, t: Array) -> Array:
        """Close to minus the logarithm of the p-value, so adding a weight's logarithm divides the p-value."""
        return t * (-np.abs(t) if self._drops_only else t) / 2

    def _step_down(self, seen: Array) -> dict[str, float]:
        """Each metric is held against the strongest draw among itself and the weaker metrics."""
        order = np.argsort(-seen[:, 0], kind="stable")
        strongest, highest, adjusted = np.full(_DRAWS, -np.inf, np.float32), 1 / _DRAWS, {}
        for index in order[::-1]:
            strongest = np.maximum(strongest, self._drawn[index])
            reached = np.count_nonzero(strongest >= seen[index] - _TIE)
            passed = reached if self._drops_only else np.count_nonzero(strongest > seen[index] + _TIE)
            adjusted[self._tested[index]] = float(reached + passed) / 2 / _DRAWS
        return {metric: (highest := max(highest, p)) for metric, p in reversed(adjusted.items())}

    def t_needed(self, metric: str) -> float:
        """The T that a change of this metric must reach, beside the noise of the others."""
        rivals = np.array([self.p_values[each] > self.level for each in self._tested], bool)
        if metric in self._tested:
            rivals &= ~self._alike[self._tested.index(metric)]
        bonus = log(self._weights[metric])
        strongest = np.maximum(
            self._drawn[rivals].max(axis=0, initial=0), self._strength(_normals(0)) + bonus
        )
        rank = round(_DRAWS * (1 - self.level))
        return sqrt(2 * (np.partition(strongest, rank)[rank] - bonus))
