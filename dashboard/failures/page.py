import streamlit as st

from dashboard.failures.observed_modes import show_observed_modes
from dashboard.parts.charts import count_chart
from dashboard.parts.frame import empty_state, link_to, section, start_page
from dashboard.parts.runs import all_runs, pick_runs, short_names
from dashboard.parts.text import show
from ragaudit.evaluators.failures import describe_mode, in_pipeline_order
from ragaudit.experiments.results import judge_standings
from ragaudit.views.markup import block

project = start_page("Failures", "Where each run first went wrong. A failing trace is counted once.")
runs = pick_runs(all_runs(project))
names = short_names(runs)
modes = in_pipeline_order(mode for run in runs for mode in run.scoring.failures)

section(
    "Attributed by rule",
    "From the retrieval metrics and the judges' verdicts. Open a count to read its traces.",
)
if modes:
    count_chart(
        {
            name: {describe_mode(mode)[0]: run.scoring.failures.get(mode, 0) for mode in modes}
            for name, run in zip(names, runs, strict=True)
        },
        "Failing traces",
        key="failures",
    )
    widths = [3] + [1] * len(runs)
    for column, name in zip(st.columns(widths), ["Failure mode", *names], strict=True):
        with column:
            show(block(name, "muted", "text"))
    for mode in modes:
        first, *columns = st.columns(widths, vertical_alignment="center")
        with first:
            title, definition = describe_mode(mode)
            show(block(title, tag="b"), block(definition, "muted"))
        for column, run in zip(columns, runs, strict=True):
            with column:
                if count := run.scoring.failures.get(mode):
                    link_to("traces", f"{count:,} of {run.scoring.traces:,}", run=run.name, mode=mode)
else:
    empty_state("No evaluator found a failure", "Read traces on the Error analysis page: they may miss some.")
show([block(line, "muted") for line in judge_standings(runs)])

show_observed_modes(project)
