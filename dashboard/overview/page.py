import streamlit as st

from dashboard.parts.charts import interval_chart
from dashboard.parts.frame import empty_state, link_to, section, start_page
from dashboard.parts.text import notice, show
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.results import workspace
from ragaudit.pipeline.staleness import staleness
from ragaudit.pipeline.steps import next_advice, steps
from ragaudit.pipeline.uncounted import uncounted
from ragaudit.views.findings import failures_in_words, left_out_in_words
from ragaudit.views.labels import judge_table
from ragaudit.views.markup import badge, block, table
from ragaudit.views.runs import headline_tiles, run_facts
from ragaudit.views.summary import (
    corrected_by_people,
    headline_metrics,
    main_figure,
    undecided_advice,
)

project = start_page("Overview", "Where the evaluation stands, and what to do next.")
experiment = workspace(project)
runs = list(experiment.runs.values())
stale = staleness(experiment)
progress = steps(experiment, stale)
upcoming = next((step for step in progress if not step.done), None)

if runs and stale:
    notice(f"These results may be out of date. {stale}", "warn")
for each in uncounted(project):
    notice(str(each), "warn")
notice(f"Next: {next_advice(progress)}")

if runs:
    baseline, by_people = runs[0], corrected_by_people(runs)
    left_out = left_out_in_words(baseline.scoring, baseline.cases_without_trace)
    show(
        block([baseline.variant, ": ", failures_in_words(baseline.scoring)], "text", "large"),
        [block(line, "muted") for line in left_out],
        headline_tiles(baseline, by_people[baseline]),
    )
    if advice := undecided_advice(baseline, by_people[baseline]):
        notice(advice)
else:
    empty_state("No results yet", "Follow the steps below. `dvc repro` also says what it needs at each one.")

left, right = st.columns([3, 2], gap="large") if runs else (st.container(), st.container())
with right:
    section("The method, step by step")
    marks = (
        badge("done", "good") if step.done else badge("next", "info") if step is upcoming else badge("to do")
        for step in progress
    )
    rows = ([step.title, mark, step.state] for step, mark in zip(progress, marks, strict=True))
    show(table(["Step", "", "State"], rows))
    if upcoming and upcoming.page:
        link_to(upcoming.page, f"Go on with: {upcoming.title}")
if runs:
    with left:
        section("Variants")
        interval_chart(
            {
                run.variant: {
                    title(name): main_figure(run, name, by_people[run]) for name in headline_metrics(run)
                }
                for run in runs
            },
            key="variants",
        )
    section("How far to trust the judges", "A judge's pass rate is an opinion until its error is measured.")
    show(judge_table(runs[0]))
    section("What ran")
    show(run_facts(runs, [run.variant for run in runs]))
