"""Plan, check, review and split the dataset."""

import streamlit as st

from dashboard.dataset_tabs.add import add_tab
from dashboard.dataset_tabs.checks import checks_tab
from dashboard.dataset_tabs.closed_book import closed_book_tab
from dashboard.dataset_tabs.plan import plan_tab
from dashboard.dataset_tabs.review import review_tab
from dashboard.dataset_tabs.split import split_tab
from dashboard.dataset_tabs.state import load_state
from dashboard.parts.frame import empty_state, start_page
from dashboard.parts.text import show
from ragaudit.experiments.inputs import changed_inputs
from ragaudit.markup import badge, block

state = load_state(start_page("Dataset", "Every number that you report is a statement about these cases."))
counts = state.dataset.counts

if state.dataset.entries:
    tabs = {
        "Review": review_tab,
        "Plan": plan_tab,
        "Checks": checks_tab,
        "Add cases": add_tab,
        "Split": split_tab,
        "Closed book": closed_book_tab,
    }
    changed = {"corpus", "data/cases.jsonl", "data/reviews"}.intersection(changed_inputs(state.project) or ())
    badges = [
        badge(f"{counts['cases']:,} cases: {counts['dev']:,} dev, {counts['heldout']:,} held-out", "info"),
        badge(f"{counts['unanswerable']:,} unanswerable"),
        *(badge(f"{count:,} written by {model}") for model, count in counts["written_by"].items()),
        counts["unreviewed"] and badge(f"{counts['unreviewed']:,} unreviewed", "warn"),
        counts["drafts_waiting"] and badge(f"Drafts waiting: {counts['drafts_waiting']:,}", "warn"),
        counts["left_out"] and badge(f"{counts['left_out']:,} left out by the checks", "bad"),
        changed and badge("Changed: run dvc repro to update the results", "warn"),
    ]
    show(block(([each, " "] for each in badges if each), "text"))
else:
    tabs = {"Add cases": add_tab, "Plan": plan_tab}
    empty_state(
        "No cases yet",
        "Write one below, import a file, or set `dataset.draft.model` in params.yaml and run `dvc repro` to "
        "have a model draft them.",
    )

for tab, draw in zip(
    st.tabs(list(tabs), key="tab", on_change="rerun", bind="query-params"), tabs.values(), strict=True
):
    if tab.open:
        with tab:
            draw(state)
