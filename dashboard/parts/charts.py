"""Plotly charts. Plotly reads its labels as HTML, so every name is escaped."""

from collections.abc import Sequence
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from ragaudit.views.bars import COLOURS

_FETCH = """<div class="ra-unseen"></div><script>
setTimeout(() => import(new URL("static/js/{}", document.baseURI)), 500)</script>"""


def literal(text: str) -> str:
    return escape(text, quote=False).replace("$", "&#36;")


def load_plotly() -> None:
    """Plotly loads its parts at their first use."""
    go.Figure([{"type": "scatter", "marker": {}, "error_x": {}}], {"xaxis": {}, "template": {}}).to_json()


def fetch_plotly_soon() -> None:
    """The browser takes most of a second to load it. It does so while a page without it is being read."""
    for script in _plotly_scripts():
        st.html(_FETCH.format(script), unsafe_allow_javascript=True)


@cache
def _plotly_scripts() -> list[str]:
    return [each.name for each in (Path(st.__file__).parent / "static/static/js").glob("PlotlyChart.*.js")]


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
