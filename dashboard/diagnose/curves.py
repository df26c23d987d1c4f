"""Recall against the context that it takes, and refusals against the threshold."""

from collections.abc import Sequence
from typing import Any

from dashboard.parts.charts import error_bars, show_chart
from ragaudit.stats import Rate
from ragaudit.tuning.diagnosis.records import Cutoff, Depth


def _line(name: str, points: Sequence[tuple[float, Rate | None]]) -> dict[str, Any]:
    known = [(x, rate) for x, rate in points if rate]
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": [x for x, _ in known],
        "y": [rate.value for _, rate in known],
        "error_y": error_bars([(rate.low, rate.value, rate.high) for _, rate in known], thickness=1),
        "hovertext": [str(rate) for _, rate in known],
        "hoverinfo": "x+text",
    }


def _show(lines: list[dict[str, Any]], x_title: str, y_title: str, key: str) -> None:
    layout = {
        "height": 300,
        "margin": {"l": 0, "r": 10, "t": 30, "b": 0},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1, "x": 0},
        "xaxis": {"title": {"text": x_title}, "fixedrange": True},
        "yaxis": {"title": {"text": y_title}, "range": [-0.02, 1.1], "fixedrange": True},
    }
    show_chart(lines, layout, key)


def recall_chart(depths: Sequence[Depth]) -> None:
    line = _line("Recall", [(each.tokens, each.recall) for each in depths])
    line |= {
        "mode": "lines+markers+text",
        "text": [f"{each.k} " for each in depths],
        "textposition": "top left",
    }
    _show([line], "Tokens of context, with the number of passages at each dot", "Recall", "recall")


def threshold_chart(cutoffs: Sequence[Cutoff]) -> None:
    lines = [
        _line("Unanswerable questions", [(each.threshold, each.abstention) for each in cutoffs]),
        _line("Answerable questions", [(each.threshold, each.needless_refusals) for each in cutoffs]),
    ]
    _show(lines, "Threshold on the best passage's score", "Share declined", "threshold")
