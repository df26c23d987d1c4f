"""Quality against what an answer takes, with a point for each run."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from dashboard.compare.chosen import Chosen
from dashboard.parts import address
from dashboard.parts.charts import error_bars, literal, show_chart
from dashboard.parts.frame import section
from dashboard.parts.runs import run_address
from dashboard.parts.text import show
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.listing import ListedRun
from ragaudit.experiments.usage import USAGE_FIGURES, usage_in_words
from ragaudit.views.against_reference import Summary
from ragaudit.views.bars import COLOURS
from ragaudit.views.markup import block

_AXES = {
    "Cost": "mean_cost_usd",
    "Latency": "median_latency_s",
    "Tokens": "mean_tokens",
    "Passage length": "median_context_length",
}
_UNITS = {"Cost": "dollars", "Latency": "seconds", "Passage length": "characters"}
# A shape as well as a colour, for those who cannot tell the colours apart.
_MARKERS = {
    "reference": (COLOURS[0], "diamond"),
    "better": (COLOURS[2], "triangle-up"),
    "worse": (COLOURS[5], "triangle-down"),
    "cannot tell": (COLOURS[6], "circle"),
    "not comparable": (COLOURS[1], "x"),
}
_FEW = 12
_FEW_TO_LABEL = 6


def _series(
    chosen: Chosen, kind: str, points: Mapping[ListedRun, float], summaries: Mapping[ListedRun, Summary]
) -> dict[str, Any]:
    metrics = [summaries[each].quality for each in points]
    labelled = summaries if len(summaries) <= _FEW_TO_LABEL else chosen.columns
    middles = [summaries[each].middle or 0 for each in points]
    colour, symbol = _MARKERS[kind]
    return {
        "type": "scatter",
        "mode": "markers+text",
        "name": kind,
        "x": list(points.values()),
        "y": middles,
        "text": [literal(each.label) if each in labelled else "" for each in points],
        "textposition": "middle right",
        "cliponaxis": False,
        "marker": {"color": colour, "symbol": symbol, "size": 11},
        "error_y": error_bars(
            [(each.low or 0, y, each.high or 0) for each, y in zip(metrics, middles, strict=True)],
            thickness=0.4 if len(summaries) > _FEW else 1,
        ),
        "customdata": [run_address(each.run) for each in points],
        "hovertext": [
            f"{literal(each.label)}: {metric}" for each, metric in zip(points, metrics, strict=True)
        ],
        "hoverinfo": "text+x",
    }


def _choose(key: str) -> None:
    if points := st.session_state[key].selection.points:
        address.write(run=points[0]["customdata"])


def show_plot(chosen: Chosen, summaries: Mapping[ListedRun, Summary]) -> None:
    measured = [each for each, summary in summaries.items() if summary.quality.n]
    figures = {
        axis: {each: x for each in measured if (x := getattr(summaries[each].usage, key)) is not None}
        for axis, key in _AXES.items()
    }
    section("Quality against cost")
    worded = {axis: {usage_in_words(_AXES[axis], x) for x in xs.values()} for axis, xs in figures.items()}
    varying = next((axis for axis, values in worded.items() if len(values) > 1), "Latency")
    axis = (
        st.segmented_control(
            "Against",
            list(_AXES),
            required=True,
            label_visibility="collapsed",
            **address.choice("against", _AXES, varying),
        )
        or varying
    )
    kinds: dict[str, dict[ListedRun, float]] = {kind: {} for kind in _MARKERS}
    for each, x in figures[axis].items():
        kinds["reference" if each.id == chosen.reference.id else summaries[each].finding][each] = x
    if figures[axis]:
        x_title = ", ".join(filter(None, [USAGE_FIGURES[_AXES[axis]][0], _UNITS.get(axis)]))
        layout = {
            "height": 380,
            "margin": {"l": 0, "r": 10, "t": 30, "b": 0},
            "legend": {"orientation": "h", "yanchor": "bottom", "y": 1, "x": 0},
            "xaxis": {"title": {"text": x_title}, "rangemode": "tozero", "fixedrange": True},
            "yaxis": {
                "title": {"text": f"{literal(title(chosen.primary))}, 95% interval"},
                "fixedrange": True,
            },
        }
        series = [_series(chosen, *each, summaries) for each in kinds.items() if each[1]]
        show_chart(series, layout, "plot", on_select=lambda: _choose("plot"), selection_mode="points")
    if unknown := len(summaries) - len(figures[axis]):
        show(block(f"Runs that lack one of these two figures, and are not drawn: {unknown:,}.", "muted"))
