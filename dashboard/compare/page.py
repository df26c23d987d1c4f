from pathlib import Path

import streamlit as st

from dashboard.compare.cases import show_cases
from dashboard.compare.chosen import Chosen
from dashboard.compare.experiments import show_experiments
from dashboard.compare.metrics import show_paired, show_side_by_side, show_slices
from dashboard.parts import address
from dashboard.parts.frame import start_page
from dashboard.parts.links import Links, follow_links
from dashboard.parts.out_of_date import warn_if_out_of_date
from dashboard.parts.runs import all_runs, asked_run, asked_runs, run_address, run_box, runs_box
from dashboard.parts.text import notice, show
from dashboard.parts.visitor import visitor
from ragaudit.core.errors import RagauditError
from ragaudit.evaluators.metrics import NO_FAILURE, title
from ragaudit.experiments.comparison import primary_metric
from ragaudit.experiments.listing import ListedRun
from ragaudit.experiments.naming import LONGEST_NAME, name_run
from ragaudit.experiments.results import judge_standings
from ragaudit.views.markup import block, heading
from ragaudit.views.runs import parameter_table


def show_change(chosen: Chosen) -> None:
    if chosen.run:
        pair = [chosen.reference, chosen.run]
        differs = parameter_table([each.run for each in pair], [each.label for each in pair])
        show(heading("What differs"), block(differs, "differs"))
    show_experiments(chosen)
    chosen.compare_soon()


VIEWS = {
    "Experiments": show_change,
    "Is the change real?": show_paired,
    "Cases": show_cases,
    "Side by side": show_side_by_side,
    "By dimension": show_slices,
}
WITH_MORE_RUNS = ("Cases", "Side by side", "By dimension")


def naming_form(listed: ListedRun) -> None:
    # The key ties what is typed to this run, whatever is chosen meanwhile.
    with st.form(f"name {listed.id}", border=False):
        show(block(listed.label, "text", tag="b"))
        name = st.text_input(
            "Name", listed.label if listed.is_named else "", LONGEST_NAME, key=f"name of {listed.id}"
        )
        if st.form_submit_button("Save the name"):
            try:
                name_run(listed, name, visitor(project).author)
            except RagauditError as error:
                notice(str(error), "bad")
            else:
                st.rerun()


def show_verdict(chosen: Chosen) -> None:
    if chosen.run is None:
        notice(
            "No run is set against the reference. Try a change, as with `dvc exp run -S KEY=VALUE`, "
            "or choose a run."
        )
    elif chosen.run.id == chosen.reference.id:
        notice("This run is the reference itself. Choose another to set against it.")
    else:
        summary = chosen.summaries.of(chosen.run.run)
        notice(summary.words, summary.tone)


project = start_page("Compare", "What you changed, and what happened. Every run is here, committed or not.")
st.html(Path(__file__).with_name("style.css"))
follow_links()
listing = all_runs(project)
latest = listing.latest() or next(iter(listing.runs.values()))

# Notices come and go in a container of their own, so that what is below them is not drawn anew.
with st.container():
    also = asked_runs(listing, "runs", [])
    first = next(iter(also), latest if latest.origin else None)
    run = asked_run(listing, "run", None if address.read("reference") else first)
    reference = asked_run(listing, "reference", (run.origin or run) if run else latest)
    is_unknown = reference is None or (run is None and address.read("run"))
    warn_if_out_of_date(each.run for each in (reference, run, *also) if each)

reference_column, run_column, metric_column, name_column = st.columns(
    [4, 4, 2.2, 1.6], vertical_alignment="bottom"
)
with reference_column:
    run_box("Reference", listing, "reference", reference, clears=["repeats"])
with run_column:
    run_box("Run", listing, "run", run, clears=["repeats"])
if reference is None or is_unknown:
    st.stop()

pair = [reference.run, (run or reference).run]
measured = (name for each in pair for name, metric in each.metrics.items() if metric.n)
metrics = list(dict.fromkeys([primary_metric(*pair), NO_FAILURE, *measured]))
with metric_column:
    primary = st.selectbox("Primary metric", metrics, format_func=title, **address.choice("metric", metrics))
if (naming := name_column.popover("Name", width="stretch", key="naming", on_change="rerun")).open:
    with naming:
        for each in dict.fromkeys(filter(None, (run, reference))):
            naming_form(each)
        show(block("A named run is kept for good. An empty name takes yours back.", "muted"))

pins = {
    "reference": run_address(reference.run),
    "run": run_address(run.run) if run else None,
    "metric": primary,
}
address.pin(**pins)
links = Links({**address.whole(), **pins})
chosen = Chosen(listing=listing, reference=reference, run=run, also=also, primary=primary, links=links)
with st.container():
    show_verdict(chosen)
    if latest.origin and latest not in (reference, run):
        opening = {"run": run_address(latest.run), "reference": run_address(latest.origin.run)}
        show(block(["The latest run is ", links.to(latest.label, **opening), "."], "muted"))

with st.container(horizontal=True, vertical_alignment="center"):
    view = st.segmented_control(
        "View", list(VIEWS), required=True, label_visibility="collapsed", **address.choice("view", VIEWS)
    )
    if view in WITH_MORE_RUNS:
        runs_box("More runs", listing, "runs", also, clears=["repeats"], hide_label=True)
with st.container(key=f"view-{list(VIEWS).index(view or 'Experiments')}"):
    VIEWS[view or "Experiments"](chosen)
if view != "Side by side":
    show([block(line, "muted") for line in judge_standings(chosen.runs)])
