"""For every day at once: how far the last days' rate stands from that of the weeks before them.

Series have days on their last axis. Scores have the axes (..., window, last day of the window).
"""

from typing import NamedTuple

import numpy as np

from ragaudit.stats.tallies import LEAST, MOST, WEIGHT, Flags, Floats, design_effect, ratio
from ragaudit.stats.unpaired import TwoRates, same_mix, z_score

WINDOWS = np.array([1, 2, 3, 7, 14, 28])
REFERENCE_DAYS = 56
# Until a weekday has been seen before, odds up to this many times the other days' may be its habit.
_UNSEEN_WEEKDAY = 2


def _sums(series: Floats, usable: Flags) -> tuple[Floats, Floats]:
    """Over each window's reference, and over the window."""
    ends = np.arange(1, series.shape[-1] + 1)
    starts = np.maximum(ends - WINDOWS[:, None], 0)
    total = np.zeros((*series.shape[:-1], len(ends) + 1))
    np.cumsum(series * usable, -1, out=total[..., 1:])
    at_start = total[..., starts]
    return at_start - total[..., np.maximum(starts - REFERENCE_DAYS, 0)], total[..., None, 1:] - at_start


class Contrast(NamedTuple):
    """`rise` counts undecided verdicts against a rise, and `fall` against a fall."""

    rise: TwoRates
    fall: TwoRates
    weekday_seen: Flags


def contrast(weight: Floats, least: Floats, most: Floats, usable: Flags, seen: Flags | None) -> Contrast:
    """From series by (..., stratum, day). Each weekday is held against itself, where it was `seen`."""
    weekdays = np.arange(len(usable)) % 7 == np.arange(7)[:, None]
    decided = np.array_equal(least, most)
    sums = [_sums(each[..., None, :] * weekdays, usable) for each in (weight, least, most)[: 3 - decided]]
    (before, after), low, high = sums[0], sums[1], sums[-1]
    if seen is None:
        seen = (after * (before > 0)).sum((-4, -3)) > after.sum((-4, -3)) / 2

    def rates(before_yes: Floats, after_yes: Floats) -> TwoRates:
        by_weekday = same_mix(before_yes, before, after_yes, after, (-4, -3))
        pooled = same_mix(before_yes.sum(-3), before.sum(-3), after_yes.sum(-3), after.sum(-3), -3)
        return TwoRates(*np.where(seen, by_weekday, pooled))

    rise = rates(high[0], low[1])
    return Contrast(rise, rise if decided else rates(low[0], high[1]), seen)


def _day_to_day(z: Floats, measured: Flags, usable: Flags) -> Floats:
    """How many times the days of each reference vary more than sampling explains.

    The lesser of two capped estimates: from the days' scores, and from the steps between neighbouring
    days, which a shift hardly raises.
    """
    measured = measured & usable
    pairs = measured & np.roll(measured, 1, -1)
    steps = np.minimum(np.abs(z - np.roll(z, 1, -1)), 8) * np.sqrt(np.pi) / 2
    parts = np.stack([steps * pairs, pairs, np.minimum(z * z, 32) * measured, measured])
    total, count, squares, days = _sums(parts, usable)[0]
    spread = np.minimum(ratio(total, count), np.sqrt(ratio(squares, days)))
    # Few days often look unsteady by chance. Beyond that, the spread counts with its own uncertainty.
    error = ratio(np.ones_like(count), np.sqrt(count))
    excess: Floats = np.clip(1 + 4 * (spread - 1 - error / 2), 1, np.maximum(1, spread * (1 + error)))
    return excess * excess


class Scan:
    """Of tallies by (sum, ..., day). `z[0]` scores a rise and `z[1]` a fall. Only `usable` days count.

    `carry` is how many times the variance grows through conversations that last several days.
    """

    def __init__(self, tallies: Floats, usable: Flags, carry: float) -> None:
        self._usable = usable
        weight, least, most = (tallies[at][..., None, :] for at in (WEIGHT, LEAST, MOST))
        self.plain = contrast(weight, least, most, usable, None)
        before, after = _sums(tallies, usable)
        # A window may hold none of the long conversations, or the one that makes all the difference.
        usual, lasting = design_effect(before), np.minimum(carry, WINDOWS[:, None])
        effects = usual * lasting, np.maximum(usual, design_effect(after)) * lasting
        daily = TwoRates(*(each[..., 0, :] for each in self.plain.rise))
        surprise = z_score(daily, effects[0][..., 0, :], effects[1][..., 0, :], doubt=0)
        unsteady = _day_to_day(surprise, daily.information > 0, usable)
        self._effects = effects[0] * unsteady, effects[1] * unsteady
        self.z = self.scores(self.plain)

    def scores(self, found: Contrast) -> Floats:
        scores = []
        for sign, rates in ((1, found.rise), (-1, found.fall)):
            odds = np.where(found.weekday_seen, 1, float(_UNSEEN_WEEKDAY) ** sign)
            allowed = rates.before * odds / (1 + rates.before * (odds - 1))
            scores.append(sign * z_score(rates._replace(before=allowed), *self._effects))
        return np.stack(scores)

    def within(self, weight: Floats, least: Floats, most: Floats) -> Contrast:
        """The same series, given by (stratum, day), with the mix of strata held still."""
        return contrast(weight, least, most, self._usable, self.plain.weekday_seen)
