import streamlit as st

from dashboard.compare.paired import compare_ahead, show_paired
from dashboard.parts.charts import interval_chart
from dashboard.parts.frame import section, start_page
from dashboard.parts.runs import all_runs, asked_run, pick_runs, run_box, short_names
from dashboard.parts.text import notice, show
from ragaudit.evaluators.metrics import NO_FAILURE, by_dimension, measure_metric, title
from ragaudit.experiments.comparison import primary_metric
from ragaudit.experiments.pairing import incomparable_judges
from ragaudit.experiments.results import Run, judge_standings, workspace
from ragaudit.pipeline.staleness import staleness
from ragaudit.views.markup import block
from ragaudit.views.runs import history_table, metric_table, parameter_table, run_facts
from ragaudit.views.summary import headline_metrics

project = start_page("Compare", "The workspace, commits and `dvc exp` experiments, side by side.")
available = all_runs(project)
if (newest := workspace(project)).runs and (stale := staleness(newest)):
    notice(f"The workspace's results may be out of date. {stale}", "warn")


def chosen_runs() -> tuple[list[Run], list[str]]:
    runs = pick_runs(available)
    if unlike := {name for run in runs[1:] for name in incomparable_judges(runs[0], run)}:
        notice(
            f"These runs had different judges, so do not compare them on: {', '.join(sorted(unlike))}.",
            "warn",
        )
    if len({run.manifest.dataset_sha256 for run in runs}) > 1:
        notice(
            "These runs had different cases. “Is the change real?” compares those that they share.", "warn"
        )
    return runs, short_names(available, runs)


def side_by_side() -> None:
    runs, names = chosen_runs()
    headline = list(dict.fromkeys(name for run in runs for name in headline_metrics(run)))
    interval_chart(
        {
            name: {title(metric): run.metrics[metric] for metric in headline if metric in run.metrics}
            for name, run in zip(names, runs, strict=True)
        },
        key="runs",
    )
    show([block(line, "muted") for line in judge_standings(runs)])
    section("What differs")
    show(parameter_table(runs, names))
    section("Every metric")
    show(metric_table(runs, names, list(dict.fromkeys(name for run in runs for name in run.metrics))))
    section("What ran")
    show(run_facts(runs, names))


def paired() -> None:
    after = asked_run(available, "run", available.latest())
    before = asked_run(available, "reference", after and after.origin)
    before_column, after_column, metric_column, wanted_column = st.columns([3, 3, 2, 1.5])
    with before_column:
        run_box("Before", available, "reference", before)
    with after_column:
        run_box("After", available, "run", after)
    if not (before and after):
        return
    wanted = wanted_column.number_input("Change to detect", 0.01, 0.5, 0.05, 0.01)
    measured = (name for run in (before.run, after.run) for name, metric in run.metrics.items() if metric.n)
    metrics = list(dict.fromkeys([primary_metric(before.run, after.run), NO_FAILURE, *measured]))
    show_paired(
        before.run, after.run, metric_column.selectbox("Primary metric", metrics, format_func=title), wanted
    )


def slices() -> None:
    runs, names = chosen_runs()
    dimensions = list(
        dict.fromkeys(name for run in runs for score in run.scores for name in score.dimensions)
    )
    if not dimensions:
        notice("These cases have no dimensions. Add some, such as `question_type`, to slice the results.")
        return
    dimension_column, metric_column = st.columns(2)
    dimension = dimension_column.selectbox("Dimension", dimensions)
    metrics = list(dict.fromkeys(name for run in runs for name in (*headline_metrics(run), *run.metrics)))
    metric = metric_column.selectbox("Metric", metrics, format_func=title)
    interval_chart(
        {
            name: {
                value: measure_metric(part, metric)
                for value, part in by_dimension(run.scores, dimension).items()
            }
            for name, run in zip(names, runs, strict=True)
        },
        key="slices",
    )
    measured_by = "; ".join(dict.fromkeys(run.measured_by(metric) for run in runs))
    show(
        block(
            f"Slices are for exploring: among many, some differ by chance. {title(metric)}: {measured_by}.",
            "muted",
        )
    )


def every_run() -> None:
    variants = list(dict.fromkeys(each.run.variant for each in available.runs.values()))
    variant = st.selectbox("Variant", variants)
    runs = [each.run for each in available.runs.values() if each.run.variant == variant]
    show(history_table(runs), [block(line, "muted") for line in judge_standings(runs)])


VIEWS = {
    "Side by side": side_by_side,
    "Is the change real?": paired,
    "By dimension": slices,
    "Every experiment": every_run,
}
VIEWS[
    st.segmented_control(
        "View",
        list(VIEWS),
        default="Side by side",
        required=True,
        key="view",
        bind="query-params",
        label_visibility="collapsed",
    )
]()

# Done while the browser draws, so that the next view opens at once.
compare_ahead(available)
