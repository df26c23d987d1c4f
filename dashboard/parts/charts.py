"""Plotly charts. Plotly reads its labels as HTML, so every name is escaped."""

from collections.abc import Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from ragaudit.views.bars import COLOURS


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
