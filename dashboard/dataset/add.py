"""Writing a case, and importing a file of them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from dashboard.dataset.editor import case_form
from dashboard.dataset.state import State
from dashboard.parts.frame import section
from dashboard.parts.text import notice, show_text
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Expectation
from ragaudit.dataset import reviews
from ragaudit.dataset.checks import problem_reports
from ragaudit.pipeline.importing import import_cases

_ADDED = "dataset-added"
_FORMS = "dataset-forms"


def _done(message: str) -> None:
    """Say so on the redrawn page, whose forms are empty again."""
    st.session_state[_ADDED] = message
    st.session_state[_FORMS] += 1
    st.rerun()


def _write(state: State) -> None:
    section("Write a case", "Ask it as a user would, and copy the evidence from the document.")
    if typed := case_form(state, Expectation(question=""), f"write-{st.session_state[_FORMS]}"):
        checked = state.dataset.check_newcomer(reviews.new_case(typed))
        if checked.passed:
            reviews.write(state.log, checked.case, state.person)
            _done(" ".join([f"Added as {checked.case.id}.", *(each.message for each in checked.problems)]))
        for problem in problem_reports([checked], state.dataset.locator):
            show_text(f"Not added. {problem.message}", "notice", "bad")


def _import(state: State) -> None:
    section(
        "Import cases",
        "CSV, xlsx, JSON or JSON Lines with a `question` column, or a SQuAD, Ragas or DeepEval dataset.",
    )
    upload = st.file_uploader("File of cases", key=f"import-{st.session_state[_FORMS]}")
    if upload and st.button("Import", type="primary"):
        with TemporaryDirectory() as folder:
            path = Path(folder, Path(upload.name).name)
            path.write_bytes(upload.getvalue())
            try:
                lines = import_cases(state.project, path).lines
            except RagauditError as error:
                notice(str(error).replace(str(path), path.name), "bad")
            else:
                _done("\n".join(lines))


def add_tab(state: State) -> None:
    st.session_state.setdefault(_FORMS, 0)
    if message := st.session_state.pop(_ADDED, None):
        notice(message, "good")
    _write(state)
    _import(state)
