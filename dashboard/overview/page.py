from collections.abc import Sequence

import streamlit as st

from dashboard.parts import address
from dashboard.parts.ahead import fetch_plotly
from dashboard.parts.frame import link_to, section, start_page
from dashboard.parts.text import notice, show
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.results import judge_standings
from ragaudit.pipeline.last_error import last_error
from ragaudit.pipeline.staleness import staleness
from ragaudit.pipeline.steps import WorkflowStep, next_advice, steps
from ragaudit.pipeline.uncounted import uncounted
from ragaudit.views.bars import interval_chart
from ragaudit.views.findings import failures_in_words, left_out_in_words
from ragaudit.views.labels import judge_table
from ragaudit.views.markup import badge, block, prose, table
from ragaudit.views.runs import headline_tiles, run_facts
from ragaudit.views.settled import settled_workspace
from ragaudit.views.summary import corrected_by_people, headline_metrics, main_figure, undecided_advice

TABS = {"variants": "Variants", "steps": "The method", "judges": "The judges", "runs": "What ran"}


def show_steps(progress: Sequence[WorkflowStep], upcoming: WorkflowStep | None) -> None:
    marks = (
        badge("done", "good") if step.done else badge("next", "info") if step is upcoming else badge("to do")
        for step in progress
    )
    rows = ([step.title, mark, step.state] for step, mark in zip(progress, marks, strict=True))
    show(table(["Step", "", "State"], rows))


project = start_page("Overview", "Where the evaluation stands, and what to do next.")
experiment, runs = settled_workspace(project)
stale = staleness(experiment)
progress = steps(experiment, stale)
upcoming = next((step for step in progress if not step.done), None)

if error := last_error(project):
    notice(error, "bad")
if runs and stale:
    notice(f"These results are out of date. {'' if error else stale}", "warn")

answer, next_step = st.columns([3, 2], border=True)
with answer:
    if runs:
        found = [runs[0].variant, ": ", failures_in_words(runs[0].scoring)]
        show(block("The result", "label"), block(found, "text", "large"))
        link_to("failures", "See where it fails")
    else:
        how = prose("Follow the steps below. `dvc repro` also says what it needs at each one.")
        show(block("The result", "label"), block("No results yet", "large"), block(how, "text"))
with next_step:
    advice = "Fix the error above, then run `dvc repro`." if error else next_advice(progress)
    show(block("Next", "label"), block(prose(advice), "text"))
    if upcoming and upcoming.page:
        link_to(upcoming.page, f"Go on with: {upcoming.title}")
for each in uncounted(project):
    notice(str(each), "warn")
if not runs:
    section("The method, step by step")
    show_steps(progress, upcoming)
    st.stop()

baseline, by_people = runs[0], corrected_by_people(runs)
remarks = [
    "Under each rate are its 95% interval and its count.",
    *judge_standings([baseline]),
    *left_out_in_words(baseline.scoring, baseline.cases_without_trace),
]
show(block(prose(" ".join(remarks)), "muted"), headline_tiles(baseline, by_people[baseline]))
if undecided := undecided_advice(baseline, by_people[baseline]):
    notice(undecided)

match st.segmented_control(
    "Details", TABS, format_func=TABS.__getitem__, label_visibility="collapsed", **address.choice("tab", TABS)
):
    case "steps":
        show_steps(progress, upcoming)
    case "judges":
        show(block("A judge's pass rate is an opinion until its error is measured.", "muted"))
        show(judge_table(baseline))
    case "runs":
        show(run_facts(runs, [run.variant for run in runs]))
    case _:
        figures = {
            run.variant: {
                title(name): main_figure(run, name, by_people[run]) for name in headline_metrics(run)
            }
            for run in runs
        }
        show(interval_chart(figures))
fetch_plotly()
