"""Plan, check, review and split the dataset."""

import streamlit as st
from markupsafe import Markup

from dashboard.dataset.add import add_tab
from dashboard.dataset.checks import checks_tab
from dashboard.dataset.closed_book import closed_book_tab
from dashboard.dataset.plan import plan_tab
from dashboard.dataset.review import review_tab
from dashboard.dataset.split import split_tab
from dashboard.dataset.state import State, load_state
from dashboard.parts import address
from dashboard.parts.acting import with_desks
from dashboard.parts.frame import start_page
from dashboard.parts.text import notice, show
from dashboard.parts.visitor import is_guest
from ragaudit.pipeline.inputs import changed_inputs
from ragaudit.storage.project import Project
from ragaudit.views.markup import badge, block

TABS = {
    "Review": review_tab,
    "Plan": plan_tab,
    "Checks": checks_tab,
    "Add cases": add_tab,
    "Split": split_tab,
    "Closed book": closed_book_tab,
}


def standing(state: State) -> Markup:
    counts = state.dataset.counts
    changed = {"corpus", "data/cases.jsonl", "data/reviews"}.intersection(changed_inputs(state.project) or ())
    badges = [
        badge(f"{counts.dev:,} dev, {counts.heldout:,} held-out", "info"),
        badge(f"{counts.unanswerable:,} unanswerable"),
        *(badge(f"{count:,} written by {model}") for model, count in counts.written_by.items()),
        counts.unreviewed and badge(f"{counts.unreviewed:,} unreviewed", "warn"),
        counts.drafts_waiting and badge(f"Drafts waiting: {counts.drafts_waiting:,}", "warn"),
        counts.left_out and badge(f"{counts.left_out:,} left out by the checks", "bad"),
        changed and badge("Changed: run dvc repro to update the results", "warn"),
    ]
    return block(([each, " "] for each in badges if each), "text")


def show_tabs(state: State) -> None:
    if state.entries:
        show(standing(state))
    else:
        notice(
            "No cases yet. Write one, import a file, or have a model draft them: set `dataset.draft.model` "
            "in params.yaml and run `dvc repro`."
        )
    # Fixed for the visit, so that adding the first case does not switch tabs.
    first = st.session_state.setdefault("dataset-first-tab", "Review" if state.entries else "Add cases")
    tabs = st.tabs(list(TABS), **address.choice("tab", TABS, first, clears=["problem"]))
    for tab, (name, draw) in zip(tabs, TABS.items(), strict=True):
        if tab.open:
            with tab:
                draw(state)
            address.pin(tab=name)


@with_desks
def show_dataset(project: Project) -> None:
    state = load_state(project)
    (review_tab if state.guest else show_tabs)(state)


show_dataset(
    start_page("Review", "Is each question fair, and its expected answer right?")
    if is_guest()
    else start_page("Dataset", "Every number that you report is a statement about these cases.")
)
