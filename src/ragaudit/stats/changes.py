"""Demonstrated changes in daily traffic: since when, in which slice, and whether the mix explains them.

A day's test uses no later day, so looking every day raises the alerts that one look at the end raises.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ragaudit.stats.scan import REFERENCE_DAYS, WINDOWS, Scan
from ragaudit.stats.tallies import (
    LEAST,
    MOST,
    WEIGHT,
    YES,
    Codes,
    Flags,
    Floats,
    Groups,
    Outcomes,
    design_effect,
    ratio,
    tally,
)
from ragaudit.stats.unpaired import TwoRates, mixes, share_left, z_score

# The chance of any false alarm in 90 days, shared out among days, windows, metrics and slices.
FALSE_ALARMS, SPAN_DAYS = 0.05, 90
_WINDOW_SHARES = (0.1, 0.1, 0.5, 0.2, 0.05, 0.05)
# Naming a slice needs this much more evidence, in z squared, than showing a rise in it.
_NARROWING = 4
_STILL_THERE = 3.5
_SERIES_DAYS_AT_ONCE = 5000
_LONGEST = int(WINDOWS[-1])


class Slice(NamedTuple):
    dimension: str
    code: int


@dataclass(frozen=True, kw_only=True)
class Change:
    """A rise, shown on `day`. It is held against the days of `reference`, and is over by `until`."""

    metric: str
    where: Slice | None
    since: int
    day: int
    reference: tuple[int, ...]
    until: int | None = None
    # The dimension whose mix explains the rise, if one does.
    mix: str | None = None


def _threshold(tests: int) -> Floats:
    """For each window. Half of the chance goes to the whole traffic, and half to its slices."""
    chances = FALSE_ALARMS / SPAN_DAYS / 2 / max(tests, 1) * np.array(_WINDOW_SHARES)
    return np.array([[-NormalDist().inv_cdf(chance)] for chance in chances])


def _pooled_z(before: Floats, after: Floats) -> Floats:
    rates = ratio(before[MOST], before[WEIGHT]), ratio(after[LEAST], after[WEIGHT])
    effects = design_effect(before), design_effect(after)
    return z_score(TwoRates(*rates, before[WEIGHT], after[WEIGHT]), *effects)


def _start(tallies: Floats, usable: Flags, day: int, window: int, falling: int) -> int:
    """The day from which the rate up to `day` differs most from the rate before."""
    first = max(0, day - window - REFERENCE_DAYS + 1)
    total = np.cumsum((tallies * usable)[:, first : day + 1], -1)
    starts = np.arange(max(first + 1, day - 2 * window - 1), day + 1)
    before = total[:, starts - first - 1]
    after = total[:, -1:] - before
    return int(starts[np.argmax(_pooled_z(after, before) if falling else _pooled_z(before, after))])


class ChangeSearch:
    """`day` numbers each trace's day, `cluster` its conversation, and `dimensions` its values, from 0.

    The dimensions `of_system` say what answered and not what was asked, so their mix excuses nothing.
    """

    def __init__(
        self, day: Codes, cluster: Codes, dimensions: Mapping[str, Codes], of_system: Collection[str] = ()
    ) -> None:
        self._of_system = of_system
        # A stray date must cost nothing, so long gaps are shortened, by whole weeks.
        dates, place = np.unique(day, return_inverse=True)
        gaps = np.diff(dates, prepend=dates[0])
        places = np.cumsum(np.minimum(gaps, REFERENCE_DAYS + _LONGEST + gaps % 7))
        self._dates: dict[int, int] = dict(zip(places.tolist(), dates.tolist(), strict=True))
        self._day, self._days, self._cluster = places[place], int(places[-1]) + 1, cluster
        self._dimensions = {name: codes for name, codes in dimensions.items() if codes.min() < codes.max()}

    @cached_property
    def _mixes(self) -> Mapping[str, Codes]:
        return mixes({name: each for name, each in self._dimensions.items() if name not in self._of_system})

    def _rows(self, where: Slice | None) -> Flags:
        return self._dimensions[where.dimension] == where.code if where else np.ones(len(self._day), bool)

    def _by_day(self, codes: Codes, metrics: Mapping[str, Outcomes]) -> dict[str, Floats]:
        values = int(codes.max()) + 1
        groups = Groups(codes.astype(np.int64) * self._days + self._day, values * self._days, self._cluster)
        return {name: groups.tally(each).reshape(-1, values, self._days) for name, each in metrics.items()}

    def _strata(self, outcomes: Outcomes, where: Slice | None) -> dict[str, list[Floats]]:
        rows = np.flatnonzero(self._rows(where))
        weights, days, strata = outcomes.take(rows).weights(), self._day[rows], {}
        for name, codes in self._mixes.items():
            if not where or name != where.dimension:
                cells, size = codes[rows].astype(np.int64) * self._days + days, int(codes.max()) + 1
                sums = [np.bincount(cells, each, size * self._days).reshape(size, -1) for each in weights]
                strata[name] = [each[sums[0].any(1)].astype(float) for each in sums]
        return strata

    def _follow(
        self, metric: str, outcomes: Outcomes, where: Slice | None, tallies: Floats, carry: float, bar: Floats
    ) -> list[Change]:
        """One series from change to change. After each, later days are held against the new level."""
        strata, days = self._strata(outcomes, where), np.arange(self._days)
        usable, done = np.ones(self._days, bool), -1
        rises: list[Change] = []
        excused: list[Change] = []
        earlier: list[tuple[int, Flags]] = []

        def rise(z: Floats, day: int, mix: str | None = None) -> Change:
            since = _start(tallies, usable, day, int(WINDOWS[z[:, day].argmax()]), 0)
            reference = days[usable & (days < since) & (days >= since - REFERENCE_DAYS)]
            return Change(
                metric=metric, where=where, since=since, day=day, reference=tuple(reference), mix=mix
            )

        while True:
            scan = Scan(tallies, usable, carry)
            crossed = (scan.z > bar) & (days > done) & (tallies[WEIGHT] > 0)
            if not crossed.any():
                return rises + excused
            left, shown = _despite_mix(scan, strata, bar)
            z = np.where(crossed & shown, scan.z, 0)
            day = int(z.any((0, 1)).argmax()) if z.any() else self._days
            explained = crossed[0] & ~shown[0] & (left.min(0) < 0.5) & (days < day)
            last = -_LONGEST
            for each in np.flatnonzero(explained.any(0)).tolist() if where is None else ():
                if each - last >= _LONGEST:
                    scores = scan.z[0] * explained
                    name = _plainest(list(strata), left[1:, scores[:, each].argmax(), each])
                    excused.append(rise(scores, each, name))
                last = each
            if day == self._days:
                return rises + excused
            if z[0, :, day].any():
                rises.append(rise(z[0], day))
                earlier.append((len(rises) - 1, usable & (days < rises[-1].since)))
                usable = days >= rises[-1].since
            elif earlier:
                # The rise is over, and the days before it are the reference again.
                since = _start(tallies, usable, day, int(WINDOWS[z[1, :, day].argmax()]), 1)
                index, before = earlier.pop()
                rises[index], usable = replace(rises[index], until=since), before | (days >= since)
            else:
                # The days that showed a fall were picked for being good, so they are no fair reference.
                usable = days > day
            done = day

    def _sides(self, change: Change) -> tuple[Flags, Flags]:
        """The days before a rise, and up to a week more of it than it took to show it."""
        days = np.arange(self._days)
        end = min(change.day + 7, self._days if change.until is None else max(change.until, change.day + 1))
        return np.isin(days, change.reference), (days >= change.since) & (days < end)

    def _z_in(self, change: Change, outcomes: Outcomes, rows: Flags) -> float:
        sides = (rows & side[self._day] for side in self._sides(change))
        return float(_pooled_z(*(tally(outcomes.take(each), self._cluster[each]) for each in sides)))

    def _fits(
        self, change: Change, tallies: Mapping[str, Floats], bars: tuple[float, float]
    ) -> dict[Slice | None, tuple[float, float]]:
        """How well each slice accounts for a rise: with those of its dimension that rose too, and alone."""
        before, after = self._sides(change)
        fits: dict[Slice | None, tuple[float, float]] = {}
        for name, sums in tallies.items():
            z = _pooled_z(sums[..., before].sum(-1), sums[..., after].sum(-1))
            alone = z * np.abs(z) - (bars[1] ** 2 + _NARROWING if name else bars[0] ** 2)
            for code, each in enumerate(alone):
                fits[Slice(name, code) if name else None] = alone[alone > 0].sum() if each > 0 else each, each
        return fits

    def _name(
        self,
        rises: list[Change],
        outcomes: Outcomes,
        tallies: Mapping[str, Floats],
        bars: tuple[float, float],
    ) -> Iterator[Change]:
        """One rise shows in every slice that overlaps it. Keep those that account for it best."""
        rises = sorted(rises, key=lambda each: each.day)
        while rises:
            first = rises[0]
            # A further rise of a series that has risen is held against its new level, so it is news.
            same = [
                each
                for each in rises
                if each is first or (_concurrent(each, first) and each.reference[0] < first.since)
            ]
            rises = [each for each in rises if each not in same]
            fits = self._fits(first, tallies, bars)
            best, *others = sorted(same, key=lambda each: fits[each.where], reverse=True)
            # The mix was ruled out only where a rise was shown, or anywhere if it was shown in the whole.
            place = max(fits, key=fits.__getitem__) if best.where is None else best.where
            yield replace(best, where=place, day=first.day, since=min(best.since, first.day))
            outside = ~self._rows(place)
            for each in others:
                if self._z_in(each, outcomes, self._rows(each.where) & outside) > bars[1]:
                    yield each
                    outside &= ~self._rows(each.where)
            rises = [each for each in rises if not self._echoes(each, first, outcomes, outside)]

    def _echoes(self, later: Change, first: Change, outcomes: Outcomes, outside: Flags) -> bool:
        """Whether it is the first rise again, which a small slice has taken weeks to show."""
        if later.reference[0] >= first.since or (first.until is not None and first.until <= later.since):
            return False
        rows = self._rows(later.where)
        rests = rows & outside, rows & (self._day >= first.since)
        return all(self._z_in(later, outcomes, each) < _STILL_THERE for each in rests)

    def changes(self, metrics: Mapping[str, Outcomes]) -> list[Change]:
        """The rises of these metrics, in which yes is bad."""
        metrics = {name: each for name, each in metrics.items() if (each.state == YES).any()}
        everyone, always = np.zeros(len(self._day), np.int8), np.ones(self._days, bool)
        by = {
            name: self._by_day(codes, metrics) for name, codes in {"": everyone, **self._dimensions}.items()
        }
        slices = sum(int(codes.max()) + 1 for codes in self._dimensions.values())
        bars = _threshold(len(metrics)), _threshold(len(metrics) * slices)
        usual = float(bars[0].mean()), float(bars[1].mean())
        whole, found = Groups(everyone, 1, self._cluster), list[Change]()
        for metric, outcomes in metrics.items():
            tallies = {name: each[metric] for name, each in by.items()}
            carry = max(1, (design_effect(whole.tally(outcomes)) / design_effect(tallies[""].sum(-1))).item())
            changes = []
            for name, sums in tallies.items():
                bar = bars[bool(name)]
                parts = np.array_split(sums, min(sums.shape[1], 1 + sums[0].size // _SERIES_DAYS_AT_ONCE), 1)
                crossed = [(Scan(part, always, carry).z > bar).any((0, 2, 3)) for part in parts]
                for code in np.flatnonzero(np.concatenate(crossed)).tolist():
                    where = Slice(name, code) if name else None
                    changes += self._follow(metric, outcomes, where, sums[:, code], carry, bar)
            found += self._name([each for each in changes if not each.mix], outcomes, tallies, usual)
            found += [each for each in changes if each.mix]
        return sorted(self._dated(found), key=lambda each: each.day)

    def _dated(self, changes: list[Change]) -> Iterator[Change]:
        def date(place: int) -> int:
            return self._dates[min(each for each in self._dates if each >= place)]

        for each in changes:
            reference = tuple(self._dates[place] for place in each.reference if place in self._dates)
            until = None if each.until is None else date(each.until)
            yield replace(each, since=date(each.since), day=date(each.day), until=until, reference=reference)


def _concurrent(one: Change, other: Change) -> bool:
    first, second = sorted((one, other), key=lambda each: each.since)
    over = first.until is not None and first.until <= second.since
    return not over and second.since <= first.day + 7


def _plainest(names: list[str], left: Floats) -> str:
    """The crossed dimensions come last, and are named only if no single one will do."""
    return names[int(left[:-1].argmin())] if (left[:-1] < 0.5).any() else names[int(left.argmin())]


def _despite_mix(scan: Scan, strata: Mapping[str, list[Floats]], bar: Floats) -> tuple[Floats, Flags]:
    """The share of each rise that is left with each mix held still, and whether each change outlasts all.

    The shares start with a row of ones, for no mix.
    """
    left, shown = [np.ones_like(scan.z[0])], np.ones(scan.z.shape, bool)
    for series in strata.values():
        held = scan.within(*series)
        share = np.stack([share_left(scan.plain.rise, held.rise), share_left(scan.plain.fall, held.fall)])
        shown &= (share > 0.95) | (scan.scores(held) > bar)
        left.append(share[0])
    return np.stack(left), shown
