"""The race, and quality against cost."""

from typing import Any

from dashboard.parts.charts import error_bars, literal, show_chart
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.usage import USAGE_FIGURES
from ragaudit.tuning.sweep_result import Standing, Tried
from ragaudit.views.bars import COLOURS
from ragaudit.views.sweep import STANDINGS, SweepText, usage_text

# In the order of drawing, so that the best lies on top.
_COLOURS: dict[Standing, str] = {
    "failed": COLOURS[5],
    "behind": COLOURS[6],
    "over a limit": COLOURS[1],
    "stopped": COLOURS[3],
    "tied": COLOURS[0],
    "best": COLOURS[2],
}


def _grouped(standing: Standing, points: list[tuple[Any, Any, str]]) -> dict[str, Any]:
    x, y, hover = zip(*points, strict=True)
    return {
        "type": "scatter",
        "name": STANDINGS[standing],
        "x": x,
        "y": y,
        "hovertext": hover,
        "hoverinfo": "text",
        "opacity": 0.55 if standing == "behind" else 1,
        "line": {"color": _COLOURS[standing], "width": 3 if standing == "best" else 1.3},
        "marker": {"color": _COLOURS[standing]},
    }


def _show(
    text: SweepText, series: list[dict[str, Any]], x_axis: dict[str, Any], key: str, **more: Any
) -> None:
    layout = {
        "height": 380,
        "margin": {"l": 0, "r": 10, "t": 30, "b": 0},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1, "x": 0, "traceorder": "reversed"},
        "showlegend": True,
        "xaxis": {"fixedrange": True, **x_axis},
        "yaxis": {"fixedrange": True, "title": {"text": literal(title(text.sweep.metric))}},
    }
    show_chart(series, layout | more, key)


def _path(text: SweepText, tried: Tried) -> list[tuple[Any, Any, str]]:
    """One line, and a break before the next. A range is drawn at its certain end."""
    name = literal(text.name(tried))
    return [
        *(
            (each.cases, each.certain(text.sweep.metric), f"{name}<br>{each} on {each.cases:,} cases")
            for each in tried.rounds
        ),
        (None, None, ""),
    ]


def race_chart(text: SweepText) -> None:
    series = [
        _grouped(standing, points) | {"mode": "lines+markers"}
        for standing in _COLOURS
        if (points := [point for each in text.sweep.having(standing) for point in _path(text, each)])
    ]
    sizes = sorted({each.cases for tried in text.sweep.settings for each in tried.rounds})
    _show(text, series, {"type": "log", "tickvals": sizes, "title": {"text": "Cases so far"}}, "race")


def cost_chart(text: SweepText, figure: str) -> None:
    series = []
    for standing in _COLOURS:
        drawn = [
            (each, each.rounds[-1].certain(text.sweep.metric))
            for each in text.sweep.having(standing)
            if each.rounds and each.measured.n and usage_text(each, figure)
        ]
        points = [
            (getattr(each.usage, figure), rate, f"{literal(text.name(each))}<br>{each.measured}")
            for each, rate in drawn
        ]
        bars = error_bars(
            [(each.measured.low or 0, rate, each.measured.high or 0) for each, rate in drawn], thickness=1
        )
        if points:
            marker = {"color": _COLOURS[standing], "size": 13 if standing == "best" else 9}
            series.append(_grouped(standing, points) | {"mode": "markers", "marker": marker, "error_y": bars})
    limits = [
        {"type": "line", "x0": most, "x1": most, "yref": "paper", "y0": 0, "y1": 1}
        | {"line": {"color": _COLOURS["over a limit"], "dash": "dash"}, "label": {"text": "limit"}}
        for name, most in text.sweep.limits.items()
        if name == figure
    ]
    _show(text, series, {"title": {"text": USAGE_FIGURES[figure][0]}}, "cost", shapes=limits)
