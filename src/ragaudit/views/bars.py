"""Charts with a row for each name, in plain HTML: they need no script, so they are there at once."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil, log10
from typing import TypeVar

from markupsafe import Markup

from ragaudit.evaluators.metrics import Metric
from ragaudit.stats import Rate
from ragaudit.stats.corrected import Estimate
from ragaudit.views.markup import Content, block, interval_bar, join

T = TypeVar("T")
Figure = Metric | Rate | Estimate | None

# Okabe and Ito's colours, after our own: they stay apart for colour-blind readers, on light and on dark.
COLOURS = ["#2b8aab", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a7a7a", "#b8a800"]

# As many as style.css draws lines for.
_STEPS = 4
_SERIES = Markup('<div class="ra-series" style="--ra-accent:{}">{}</div>')
_BAR = Markup('<div class="ra-track"><div class="ra-count" style="width:{:.1%}"></div></div>')


def _coloured(place: int, content: Content) -> Markup:
    return _SERIES.format(COLOURS[place % len(COLOURS)], join(content))


def _chart(
    series: Mapping[str, Mapping[str, T]], draw: Callable[[T], Content], ticks: Sequence[str], axis: str
) -> Markup:
    """`draw` gives a figure's mark. Its words show under the pointer, and are read out by a screen reader."""

    def line(name: str, figures: Mapping[str, T], row: str) -> Content:
        if row not in figures:
            return block("", "track")
        words = f"{name}: {figures[row]}" if len(series) > 1 else str(figures[row])
        return [draw(figures[row]), block(words, "tip")]

    rows = [
        [
            block(row, "muted", "name"),
            block(_coloured(place, line(*each, row)) for place, each in enumerate(series.items())),
        ]
        for row in dict.fromkeys(row for figures in series.values() for row in figures)
    ]
    legend = [_coloured(place, name) for place, name in enumerate(series)] if len(series) > 1 else []
    scale = block((block(tick, tag="span") for tick in ticks), "ticks")
    return block([block(legend, "legend"), rows, block([scale, axis], "muted", "axis")], "bars")


def interval_chart(series: Mapping[str, Mapping[str, Figure]]) -> Markup:
    """A dot with its interval for each series (a run) on each row (a metric or a slice)."""
    known = {
        name: {row: rate for row, rate in rates.items() if rate and rate.low is not None}
        for name, rates in series.items()
    }
    return _chart(
        known,
        lambda rate: interval_bar(rate.low or 0, rate.value, rate.high or 0),
        [f"{step / _STEPS:g}" for step in range(_STEPS + 1)],
        "Rate, with its 95% interval",
    )


def count_chart(series: Mapping[str, Mapping[str, int]], axis: str) -> Markup:
    least = max([1, *(count / _STEPS for counts in series.values() for count in counts.values())])
    unit = 10 ** int(log10(least))
    step = ceil(least / unit) * unit
    ticks = [f"{step * each:,}" for each in range(_STEPS + 1)]
    return _chart(series, lambda count: _BAR.format(count / (step * _STEPS)), ticks, axis)
