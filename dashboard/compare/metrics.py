"""The views of metrics: is the change real, the runs side by side, and slices by dimension."""

import streamlit as st

from dashboard.compare.chosen import Chosen
from dashboard.parts import address
from dashboard.parts.frame import empty_state, section
from dashboard.parts.text import notice, show
from ragaudit.core.errors import some_of
from ragaudit.evaluators.metrics import by_dimension, measure_metric, title
from ragaudit.experiments.comparison import Comparison
from ragaudit.experiments.pairing import incomparable_judges
from ragaudit.experiments.results import judge_standings
from ragaudit.views.bars import interval_chart
from ragaudit.views.comparison import comparison_table, gaps, usage_rows
from ragaudit.views.findings import left_out_in_words
from ragaudit.views.markup import block, heading, prose, table
from ragaudit.views.runs import metric_table, parameter_table, run_facts
from ragaudit.views.summary import headline_metrics

_CHANGES_TO_DETECT = ["0.01", "0.02", "0.05", "0.1", "0.2"]
_LISTED = ["Those that moved", "All"]


def _show_usage_and_noise(comparison: Comparison, names: list[str]) -> None:
    section("Latency, cost and noise")
    rows = list(usage_rows(comparison))
    for name in dict.fromkeys(name for side in comparison.noise for name in side):
        cells = (
            f"±{side[name].spread:.2f}; {len(side[name].flaky):,} flaky of {side[name].cases:,} "
            + some_of(side[name].flaky)
            if name in side
            else "no repeats"
            for side in comparison.noise
        )
        rows.append([f"Run-to-run noise: {title(name)}", *cells])
    show(table(["", *names], rows))
    if not any(comparison.noise):
        show(block(prose("Run-to-run noise is not known. Set `system.repeats` to 3 to measure it."), "muted"))


def show_paired(chosen: Chosen) -> None:
    if not chosen.run:
        empty_state("No run is chosen", "Choose one above, to set it against the reference.")
        return
    comparison, pair = chosen.against_reference(chosen.run), [chosen.reference, chosen.run]
    if not comparison.cases.shared:
        return
    rows, bar = st.container(), st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        bound = address.choice("detect", _CHANGES_TO_DETECT, "0.05")
        wanted = st.selectbox("Change to detect", _CHANGES_TO_DETECT, width=160, **bound)
        listed = st.segmented_control("Metrics", _LISTED, required=True, **address.choice("list", _LISTED))
    with rows:
        show(comparison_table(comparison, float(wanted), listed == "All", [each.label for each in pair]))
    left_out = [
        f"{each.label}: {line}"
        for each in pair
        for line in left_out_in_words(each.run.scoring, each.run.cases_without_trace)
    ]
    show([block(line, "muted") for line in (*gaps(comparison), *left_out)])
    _show_usage_and_noise(comparison, [each.label for each in pair])


def _warn_if_unlike(chosen: Chosen) -> None:
    first, *others = runs = chosen.runs
    if unlike := {name for run in others for name in incomparable_judges(first, run)}:
        names = ", ".join(sorted(unlike))
        notice(f"These runs had different judges, so do not compare them on: {names}.", "warn")
    if len({run.manifest.dataset_sha256 for run in runs}) > 1:
        notice(
            "These runs had different cases. “Is the change real?” compares those that they share.", "warn"
        )


def show_side_by_side(chosen: Chosen) -> None:
    _warn_if_unlike(chosen)
    runs, names = chosen.runs, chosen.names
    headline = list(dict.fromkeys(name for run in runs for name in headline_metrics(run)))
    rates = {
        name: {title(metric): run.metrics[metric] for metric in headline if metric in run.metrics}
        for name, run in zip(names, runs, strict=True)
    }
    show(interval_chart(rates), [block(line, "muted") for line in judge_standings(runs)])
    if len(runs) > 1:
        show(heading("What differs"), parameter_table(runs, names))
    metrics = list(dict.fromkeys(name for run in runs for name in run.metrics))
    show(heading("Every metric"), metric_table(runs, names, metrics))
    show(heading("What ran"), run_facts(runs, names))


def show_slices(chosen: Chosen) -> None:
    _warn_if_unlike(chosen)
    runs = chosen.runs
    dimensions = list(
        dict.fromkeys(name for run in runs for score in run.scores for name in score.dimensions)
    )
    if not dimensions:
        notice("These cases have no dimensions. Add some, such as `question_type`, to slice the results.")
        return
    metrics = list(dict.fromkeys(name for run in runs for name in (*headline_metrics(run), *run.metrics)))
    dimension_column, metric_column = st.columns(2)
    with dimension_column:
        dimension = st.selectbox("Dimension", dimensions, **address.choice("by", dimensions))
    with metric_column:
        metric = st.selectbox("Metric", metrics, format_func=title, **address.choice("on", metrics))
    rates = {
        name: {
            value: measure_metric(part, metric) for value, part in by_dimension(run.scores, dimension).items()
        }
        for name, run in zip(chosen.names, runs, strict=True)
    }
    measured_by = "; ".join(dict.fromkeys(run.measured_by(metric) for run in runs))
    caveat = "Slices are for exploring: among many, some differ by chance."
    show(interval_chart(rates), block(f"{caveat} {title(metric)}: {measured_by}.", "muted"))
