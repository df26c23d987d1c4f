"""Edits proposed from a judge's disagreements, to compare and accept."""

import streamlit as st

from dashboard.parts.frame import section
from dashboard.parts.text import notice, show
from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.labels.improving import Improver, accept, last_improvement
from ragaudit.storage.project import Project
from ragaudit.views.improving import HEADER, candidate_rows, candidates_in_words
from ragaudit.views.markup import block, table


def _offer(project: Project, config: Config, judge: str) -> None:
    if not st.toggle("Estimate what it takes", key=f"estimate {judge}"):
        return
    improver = Improver(project, config, judge)
    show([block(f"Up to {each}.", "muted") for each in improver.estimate()])
    if st.button("Propose and compare", type="primary"):
        with st.spinner("Judging"):
            improver.run()


def show_candidates(project: Project, config: Config, judge: str) -> None:
    section(
        "Proposed edits",
        "Examples and wording from the disagreements. `ragaudit improve` also tries other models.",
    )
    try:
        _offer(project, config, judge)
    except RagauditError as error:
        notice(str(error), "warn")
    if not (found := last_improvement(project, judge)):
        return
    show(table(HEADER, candidate_rows(found)))
    notice(candidates_in_words(found))
    for place, each in enumerate(found.candidates[1:]):
        st.code(found.diff(each), language="diff", wrap_lines=True)
        if st.button("Accept this edit", key=f"accept {judge} {place}"):
            accept(project, judge, each.name)
            st.rerun()
