"""What got worse in the traffic, where and since when; and what only looks so, through its mix."""

import numpy as np

from ragaudit.core.stored import Record
from ragaudit.production.traffic import FLAGGED, VERSION, Column, Traffic, day_name, is_of_system
from ragaudit.stats.changes import Change, ChangeSearch
from ragaudit.stats.tallies import Flags, Floats, Share, tally

# A version is named with an alert if its share of the traffic grew by this much.
_VERSION_GAIN = 0.05


class Shift(Record):
    """A slice's share of the traffic, before and after."""

    slice: str
    before: float
    after: float


class Alert(Record):
    """Shown on `day`. `after` is the rate from `since` to `last`."""

    metric: str
    slice: str | None
    day: str
    since: str
    last: str
    over: bool
    reference: tuple[str, str]
    before: Share
    after: Share
    version: Shift | None = None
    # If it is set, the system is not shown to be worse: this slice grew, and that explains the change.
    mix: Shift | None = None


def _grown(name: str, column: Column, sides: tuple[Flags, Flags], faults: Floats | None = None) -> Shift:
    """The value whose share grew most. With `faults`, whose growth adds most to their rate."""
    size = len(column.values)
    before, after = (np.bincount(column.codes[side], minlength=size) / side.sum() for side in sides)
    gain = after - before
    if faults is not None:
        both = sides[0] | sides[1]
        counts = np.maximum(np.bincount(column.codes[both], minlength=size), 1)
        gain = gain * (np.bincount(column.codes[both], faults[both], size) / counts - faults[both].mean())
        gain[after <= before] = -np.inf
    code = int(gain.argmax())
    return Shift(slice=f"{name}={column.values[code]}", before=before[code], after=after[code])


def _alert(traffic: Traffic, change: Change) -> Alert | None:
    where = None
    if change.where:
        name, code = change.where
        where = f"{name}={traffic.dimensions[name].values[code]}"
    rows = traffic.select([where or ""])
    # What happens weeks later is no part of this change.
    end = min(int(traffic.day[-1]), change.day + (7 if change.mix else 28)) + 1
    end = end if change.until is None else max(change.day + 1, min(end, change.until))
    sides = (
        rows & np.isin(traffic.day, change.reference),
        rows & (traffic.day >= change.since) & (traffic.day < end),
    )
    outcomes = traffic.metrics[change.metric]
    before, after = (Share.of(tally(outcomes.take(side), traffic.cluster[side])) for side in sides)
    if not (before and after):
        return None
    version = _grown(VERSION, traffic.dimensions[VERSION], sides) if VERSION in traffic.dimensions else None
    mix = None
    if change.mix:
        faults = traffic.faults(change.metric).weights()[1]
        named = [change.mix] if change.mix in traffic.dimensions else change.mix.split(" and ")
        shifts = [
            _grown(name, column, sides, faults)
            for name, column in traffic.dimensions.items()
            if name in named
        ]
        mix = max(shifts, key=lambda each: each.after - each.before)
    return Alert(
        metric=change.metric,
        slice=where,
        day=day_name(change.day),
        since=day_name(change.since),
        last=day_name(end - 1),
        over=change.until is not None,
        reference=(day_name(change.reference[0]), day_name(change.reference[-1])),
        before=before,
        after=after,
        version=version if version and version.after - version.before >= _VERSION_GAIN else None,
        mix=mix,
    )


def find_alerts(traffic: Traffic) -> list[Alert]:
    """Oldest first, with the changes of mix among them."""
    dimensions = {name: column.codes for name, column in traffic.dimensions.items() if name != VERSION}
    watch = ChangeSearch(traffic.day, traffic.cluster, dimensions, list(filter(is_of_system, dimensions)))
    changes = watch.changes({name: traffic.faults(name) for name in traffic.metrics if name != FLAGGED})
    return [alert for change in changes if (alert := _alert(traffic, change))]
