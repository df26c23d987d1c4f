"""The logs as arrays with an item a trace: small enough to load and to count through at every click."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, NamedTuple

import numpy as np

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.evaluators import metrics
from ragaudit.evaluators.failures import describe_mode
from ragaudit.stats.tallies import NO, YES, Codes, Flags, Groups, Outcomes, Share

By = Literal["day", "week"]

VERSION, FLAGGED = "version", "flagged"
# The rates of what is bad, with their titles and meanings. Any other is a judge's pass rate.
CHECKS = {
    "refusal_rate": ("Refusals", "The share of answers that decline, or are empty."),
    "error_rate": ("System errors", "The share of questions that got an error instead of an answer."),
    "empty_retrieval": ("Nothing retrieved", "The share of answers for which no passage was retrieved."),
    "broken_citation": ("Broken citations", "The share of citing answers with a marker that points nowhere."),
    "thumbs_down": ("Thumbs down", "The share of rated answers that users disliked. A signal, not a label."),
    "slow": ("Slower than {} s", "The share of answers slower than 95% of the first week's."),
    "costly": ("Costlier than ${}", "The share of answers costlier than 95% of the first week's."),
    FLAGGED: (
        "Flagged",
        "The share with an error, a refusal, no passage, a broken citation or a thumb down.",
    ),
}
# What flags a trace, upstream first.
FLAGS = {
    "error_rate": "System error",
    "empty_retrieval": "Nothing retrieved",
    "refusal_rate": "Refusal",
    "broken_citation": "Broken citation",
    "thumbs_down": "Thumb down",
}
_OF_SYSTEM = re.compile(
    r"(?<![a-z])(version|release|build|commit|deploy\w*|model|llm|prompt|variant|experiment|arm|index"
    r"|status|outcome|finish|error|refus\w*|feedback)(?![a-z])"
)
_EPOCH = date(1970, 1, 1)


def day_name(day: int) -> str:
    return (_EPOCH + timedelta(int(day))).isoformat()


def day_number(name: str) -> int:
    try:
        return (date.fromisoformat(name.strip()) - _EPOCH).days
    except ValueError:
        raise RagauditError(f"'{name}' is not a day. Write it like 2026-03-04.") from None


def period_start(day: Codes, by: By) -> Codes:
    """A week is known by its Monday."""
    return day - (day + 3) % 7 if by == "week" else day


def is_of_system(dimension: str) -> bool:
    """Whether it says what answered, or how, and not what was asked."""
    return bool(_OF_SYSTEM.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", dimension).lower()))


class Column(NamedTuple):
    codes: Codes
    values: list[str]


class Period(NamedTuple):
    name: str
    traces: int
    metrics: dict[str, Share]
    # The traces of each version of the application.
    versions: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Traffic:
    """In order of time. `failure` is the first upstream failure of a trace that was judged, or else ''."""

    ids: Codes
    day: Codes
    cluster: Codes
    dimensions: dict[str, Column]
    metrics: dict[str, Outcomes]
    failure: Column
    # What counts as slow, and as costly.
    limits: dict[str, float]

    def title(self, metric: str) -> str:
        limit = np.format_float_positional(self.limits.get(metric, 0), trim="-")
        return CHECKS[metric][0].format(limit) if metric in CHECKS else metrics.title(metric)

    def faults(self, metric: str) -> Outcomes:
        """The metric, turned so that yes is bad."""
        state, weight = self.metrics[metric]
        return Outcomes(state if metric in CHECKS else state ^ ((state == NO) | (state == YES)), weight)

    @property
    def slices(self) -> list[str]:
        return [f"{name}={value}" for name, column in self.dimensions.items() for value in column.values]

    def _matching(self, condition: str) -> Flags:
        for name, column in self.dimensions.items():
            if (value := condition.removeprefix(f"{name}=")) != condition and value in column.values:
                found: Flags = column.codes == column.values.index(value)
                return found
        if "=" in condition or not re.match(r"[\d.]{4}-|\.\.", condition):
            advice = suggest(condition, self.slices) if self.slices else ""
            raise RagauditError(
                f"'{condition}' is no slice of these logs, and no days like 2026-03-02..2026-03-08. {advice}"
            )
        first, last = condition.split("..", 1) if ".." in condition else (condition, condition)
        start, end = day_number(first or "1970-01-01"), day_number(last or "9999-01-01")
        return (self.day >= start) & (self.day <= end)

    def select(self, conditions: Iterable[str]) -> Flags:
        """The traces that meet them all. Each is a slice as DIMENSION=VALUE, a day, or FIRST..LAST."""
        rows = np.ones(len(self.day), bool)
        for condition in filter(None, conditions):
            rows &= self._matching(condition)
        return rows

    def shares(
        self, rows: Flags, group: Codes, groups: int, outcomes: Mapping[str, Outcomes]
    ) -> list[dict[str, Share]]:
        """For each group of these rows, the metrics that are measured there."""
        at = slice(None) if rows.all() else np.flatnonzero(rows)
        grouped = Groups(group[at], groups, self.cluster[at])
        tallies = {name: grouped.tally(each.take(at)) for name, each in outcomes.items()}
        return [
            {name: share for name, sums in tallies.items() if (share := Share.of(sums[:, each]))}
            for each in range(groups)
        ]

    def rates(self, rows: Flags) -> dict[str, Share]:
        return self.shares(rows, np.zeros(len(rows), np.int8), 1, self.metrics)[0]

    def periods(self, by: By, rows: Flags, names: Iterable[str]) -> list[Period]:
        """Those that have traces."""
        start = period_start(self.day, by)
        is_new = np.diff(start, prepend=-1) > 0
        group, starts = np.cumsum(is_new) - 1, start[is_new]
        codes, versions = self.dimensions.get(VERSION, (np.zeros(len(group), np.int8), []))
        size = max(1, len(versions))
        counts = np.bincount((group * size + codes)[rows], minlength=len(starts) * size).reshape(-1, size)
        rates = self.shares(rows, group, len(starts), {name: self.metrics[name] for name in names})
        return [
            Period(
                day_name(day),
                int(own.sum()),
                shares,
                {v: int(n) for v, n in zip(versions, own, strict=False) if n},
            )
            for day, own, shares in zip(starts, counts, rates, strict=True)
            if own.any()
        ]

    def failure_modes(self, rows: Flags) -> dict[str, Share]:
        """The share of the traffic that each mode accounts for, commonest first."""
        if metrics.NO_FAILURE not in self.metrics:
            return {}
        state, weight = self.metrics[metrics.NO_FAILURE]
        at = np.flatnonzero(rows & (state >= NO))
        grouped = Groups(np.zeros(len(at), np.int8), 1, self.cluster[at])
        found = {}
        for code, mode in enumerate(self.failure.values):
            own = Outcomes(
                (self.failure.codes[at] == code).astype(np.int8), None if weight is None else weight[at]
            )
            if mode and (share := Share.of(grouped.tally(own)[:, 0])) and share.k:
                found[mode] = share
        return dict(sorted(found.items(), key=lambda each: -each[1].least))

    def fault_of(self, row: int) -> str | None:
        """In words: its first upstream failure, or else the first check that it fails."""
        if mode := self.failure.values[self.failure.codes[row]]:
            return describe_mode(mode)[0]
        failed = (name for name in FLAGS if name in self.metrics and self.metrics[name].state[row] == YES)
        return next((FLAGS[name] for name in failed), None)
