"""A rate by day or week, with its interval, the versions and the alerts."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from dashboard.parts import address
from dashboard.parts.charts import error_bars, literal, show_chart
from dashboard.parts.frame import section
from dashboard.parts.text import notice, show
from dashboard.production.state import ProductionState, go, pick_slice
from ragaudit.evaluators.failures import describe_mode
from ragaudit.pipeline.panels import standings
from ragaudit.production.agreement import feedback_agreement
from ragaudit.production.alerts import Alert
from ragaudit.production.table import trace_table
from ragaudit.production.traffic import By, Period, Traffic, day_name, day_number
from ragaudit.stats.tallies import Share
from ragaudit.views.bars import COLOURS
from ragaudit.views.markup import block, table
from ragaudit.views.production import basis, limits, meaning

_MOST_MARKS = 12


@st.cache_resource(max_entries=64, show_spinner=False)
def _periods(_traffic: Traffic, stamp: str, by: By, where: str, metric: str) -> list[Period]:
    return _traffic.periods(by, _traffic.select([where]), [metric])


@st.cache_resource(max_entries=64, show_spinner=False)
def _whole(_traffic: Traffic, stamp: str, where: str) -> tuple[dict[str, Share], dict[str, Share]]:
    rows = _traffic.select([where])
    return _traffic.rates(rows), _traffic.failure_modes(rows)


def _marks(periods: Sequence[Period], alerts: Sequence[Alert]) -> dict[str, list[dict[str, Any]]]:
    """A line where a version is first seen, and a shade over each alert."""
    first_seen: dict[str, list[str]] = {}
    for version in dict.fromkeys(name for each in periods for name in each.versions):
        first_seen.setdefault(next(each.name for each in periods if version in each.versions), []).append(
            version
        )
    full = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    lines = [
        full
        | {"type": "line", "x0": day, "x1": day, "line": {"dash": "dot", "width": 1, "color": COLOURS[6]}}
        for day in first_seen
    ]
    shade = {"type": "rect", "fillcolor": COLOURS[5], "opacity": 0.12, "line": {"width": 0}}
    label = {"yref": "paper", "y": 1, "showarrow": False, "xanchor": "left", "yanchor": "bottom"}
    return {
        "shapes": lines + [full | shade | {"x0": each.since, "x1": f"{each.last} 12:00"} for each in alerts],
        "annotations": [
            label | {"x": day, "text": literal(f"version {', '.join(versions)}"[:40])}
            for day, versions in list(first_seen.items())[-_MOST_MARKS:]
        ],
    }


def _chart(state: ProductionState, by: By, where: str, metric: str) -> None:
    periods = _periods(state.traffic, state.stamp, by, where, metric)
    known = [(each, each.metrics[metric]) for each in periods if metric in each.metrics]
    # A rate with undecided verdicts has no value, and its interval hangs on a dot that is not drawn.
    dots = [(share.least + share.most) / 2 for _, share in known]
    series = {
        "type": "scatter",
        "mode": "markers",
        "x": [each.name for each, _ in known],
        "y": dots,
        "marker": {
            "size": [0 if share.undecided else 9 for _, share in known],
            "opacity": 1,
            "line": {"width": 0},
        },
        "error_y": error_bars(
            [(share.low, dot, share.high) for (_, share), dot in zip(known, dots, strict=True)]
        ),
        "hovertext": [literal(f"{each.name}: {share} {', '.join(each.versions)}") for each, share in known],
        "hoverinfo": "text",
    }
    alerts = [each for each in state.findings.alerts if each.metric == metric and where in ("", each.slice)]
    layout = {
        "height": 340,
        "margin": {"l": 0, "r": 10, "t": 25, "b": 0},
        "xaxis": {"type": "date", "fixedrange": True},
        "yaxis": {"tickformat": ".1~%", "rangemode": "nonnegative", "fixedrange": True},
        "hovermode": "x",
        **_marks(periods, alerts),
    }
    key = f"trend {by} {where} {metric}"

    def open_traces() -> None:
        for point in st.session_state[key].selection.points[:1]:
            first = str(point["x"])[:10]
            days = f"{first}..{day_name(day_number(first) + 6)}" if by == "week" else first
            go("Traces", show=metric, slice=where or None, days=days)

    show_chart([series], layout, key, on_select=open_traces, selection_mode="points")


def trends_view(state: ProductionState) -> None:
    traffic, alerts = state.traffic, state.findings.alerts
    metric_column, slice_column, by_column = st.columns([3, 4, 2], vertical_alignment="bottom")
    names, default = list(traffic.metrics), alerts[0].metric if alerts else None
    metric = metric_column.selectbox(
        "Rate", names, format_func=traffic.title, **address.choice("metric", names, default)
    )
    with slice_column:
        where = pick_slice(state)
    periods: list[By] = ["day", "week"]
    by = by_column.segmented_control("By", periods, required=True, **address.choice("by", periods))
    address.pin(metric=metric)
    _chart(state, by, where, metric)
    show(block(f"{meaning(metric)} Bars are 95% intervals. Click a period for its traces.", "muted"))

    rates, modes = _whole(traffic, state.stamp, where)
    pins = state.logs.folder.state().judges
    standing = standings(state.project, pins)
    section("Over all days")
    rows = [[traffic.title(name), str(share), basis(name, pins, standing)] for name, share in rates.items()]
    show(table(["Rate", "Value (interval; counts)", "Measured by"], rows))
    for note in limits(state.summary, rates):
        notice(note)
    if modes:
        section("First upstream failures", "As shares of the traffic, estimated from the judged sample.")
    for mode, share in modes.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            title, definition = describe_mode(mode)
            show(block(title, tag="b"), f" {share}", block(definition, "muted"))
            choices = {"show": f"mode:{mode}", "slice": where or None}
            st.button("Traces", f"mode-{mode}", on_click=go, args=("Traces",), kwargs=choices)
    if "thumbs_down" in traffic.metrics and st.toggle("How well does feedback agree with labels?"):
        found = feedback_agreement(state.project, state.logs, trace_table(state.logs))
        notice("\n".join(map(str, found)) or "No trace with feedback has a label yet.")
