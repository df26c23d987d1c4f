"""The one action that makes a draft case of a trace."""

from typing import TYPE_CHECKING

import streamlit as st

from dashboard.parts.frame import link_to
from dashboard.parts.text import notice, show_text
from dashboard.parts.visitor import error_text, is_guest, visitor
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.core.records import Trace
from ragaudit.storage.project import Project

if TYPE_CHECKING:
    from ragaudit.dataset.assembly import Dataset


def _draft(project: Project, trace: Trace, failure: str | None) -> tuple[str, str | None]:
    """What to say, and the id of the case to review."""
    from dashboard.dataset.state import load_state, passage_search
    from ragaudit.production import cases
    from ragaudit.systems.embedder import TextEmbedder

    state = load_state(project)
    if entry := cases.entry_for(state.dataset, trace):
        if entry.side == "heldout" or state.hides(entry.case):
            return "The dataset has this question already.", None
        return f"The dataset has this question already, as {entry.case.id}.", entry.case.id
    search = passage_search(state.dataset.locator)[0]
    evidence = cases.suggested_evidence(trace, search, TextEmbedder(project).embed)
    case = cases.draft_case(state.log, trace, failure, evidence, visitor(project).author).case
    found = "check the suggested evidence" if evidence else "add evidence if the documents have any"
    return f"Drafted {case.id}. Write its expected answer, {found}, and approve it.", case.id


def draft_button(project: Project, trace: Trace, failure: str | None) -> None:
    """Nothing for a trace of a case. `failure` says what was wrong with the answer, if that is known."""
    if trace.accepted_answers or trace.evidence or not trace.answerable:
        return
    key = digest([trace.key, trace.trace_id])[:12]

    # In a callback, so that the press counts for the trace that was on screen.
    def press() -> None:
        try:
            st.session_state["drafted"] = key, *_draft(project, trace, failure)
        except RagauditError as error:
            st.session_state["drafted"] = key, error_text(error), None

    st.button("Make a draft case", f"draft-{key}", on_click=press, icon=":material/add:")
    about, message, case_id = st.session_state.get("drafted", ("", "", None))
    if about == key:
        notice(message, "good" if case_id else "warn")
        if case_id:
            link_to("dataset", "Review it", tab="Review", case=case_id, edit="1")


def link_to_source(dataset: "Dataset", case_id: str) -> None:
    """Nothing for a case that came from no trace. A guest has no Production page."""
    event = dataset.reviews.from_traces.get(case_id)
    if event and (source := event.source_trace) and source.trace_id:
        with st.container(horizontal=True, vertical_alignment="center"):
            show_text(f"From the trace {source.trace_id}", "muted")
            if not is_guest():
                link_to("production", "Its source", view="Traces", id=source.trace_id)
