"""Plotly charts. Plotly reads its labels as HTML, so every name is escaped."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from ragaudit.evaluators.metrics import Metric
from ragaudit.stats import Rate
from ragaudit.stats.corrected import Estimate

# Okabe and Ito's colours, after our own: they stay apart for colour-blind readers, on light and on dark.
COLOURS = ["#2b8aab", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a7a7a", "#b8a800"]

Figure = Metric | Rate | Estimate | None


def literal(text: str) -> str:
    return escape(text, quote=False).replace("$", "&#36;")


def load_plotly() -> None:
    """Plotly loads its parts at their first use."""
    go.Figure([{"type": "scatter", "marker": {}, "error_x": {}}], {"xaxis": {}, "template": {}}).to_json()


def error_bars(intervals: Sequence[tuple[float, float, float]], **style: Any) -> dict[str, Any]:
    """From each point's low end, the point and its high end."""
    return {
        "array": [high - point for _, point, high in intervals],
        "arrayminus": [point - low for low, point, _ in intervals],
        "width": 0,
        **style,
    }


def show_chart(series: list[dict[str, Any]], layout: dict[str, Any], key: str, **options: Any) -> Any:
    """The browser gives it the theme's text, grid and background: set no colour but those of `COLOURS`."""
    # Plotly's own template is slow to send, and is light only.
    figure = go.Figure(series, {"template": {}, "colorway": COLOURS, **layout})
    return st.plotly_chart(figure, key=key, config={"displayModeBar": False}, **options)


def _show(series: list[dict[str, Any]], rows: list[str], x_axis: dict[str, Any], key: str) -> None:
    for index, each in enumerate(series):
        each["marker"] = each.get("marker", {}) | {"color": COLOURS[index % len(COLOURS)]}
    layout = {
        "height": 90 + len(rows) * max(34, 14 + 11 * len(series)),
        "margin": {"l": 0, "r": 10, "t": 30, "b": 0},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1, "x": 0},
        "showlegend": len(series) > 1,
        "scattermode": "group",
        "scattergap": 0.35,
        "xaxis": {"showgrid": True, "fixedrange": True, **x_axis},
        "yaxis": {
            "type": "category",
            "categoryarray": [literal(row) for row in rows],
            "range": [len(rows) - 0.5, -0.5],
            "showgrid": False,
            "fixedrange": True,
        },
    }
    show_chart(series, layout, key)


def _interval_series(name: str, rates: Mapping[str, Figure]) -> dict[str, Any]:
    known = {row: rate for row, rate in rates.items() if rate and rate.low is not None}
    ends = [(rate.low or 0, rate.high or 0) for rate in known.values()]
    values = [rate.value for rate in known.values()]
    # A rate with undecided verdicts has no value, and its interval hangs on a dot that is not drawn.
    dots = [sum(pair) / 2 if value is None else value for value, pair in zip(values, ends, strict=True)]
    return {
        "type": "scatter",
        "mode": "markers",
        "orientation": "h",
        "name": literal(name),
        "y": [literal(row) for row in known],
        "x": dots,
        "marker": {
            "size": [0 if value is None else 9 for value in values],
            "opacity": 1,
            "line": {"width": 0},
        },
        "error_x": error_bars([(low, dot, high) for (low, high), dot in zip(ends, dots, strict=True)]),
        "hovertext": [str(rate) for rate in known.values()],
        "hoverinfo": "text+name",
    }


def interval_chart(series: Mapping[str, Mapping[str, Figure]], key: str) -> None:
    """A dot with its interval for each series (a run) on each row (a metric or a slice)."""
    drawn = [_interval_series(name, rates) for name, rates in series.items()]
    rows = list(
        dict.fromkeys(
            row for rates in series.values() for row, rate in rates.items() if rate and rate.low is not None
        )
    )
    _show(drawn, rows, {"range": [-0.02, 1.02], "title": {"text": "Rate, with its 95% interval"}}, key)


def count_chart(series: Mapping[str, Mapping[str, float]], axis_title: str, key: str) -> None:
    rows = list(dict.fromkeys(row for counts in series.values() for row in counts))
    drawn = [
        {
            "type": "bar",
            "orientation": "h",
            "name": literal(name),
            "y": [literal(row) for row in counts],
            "x": list(counts.values()),
            "hoverinfo": "x+name",
        }
        for name, counts in series.items()
    ]
    _show(drawn, rows, {"title": {"text": axis_title}}, key)
