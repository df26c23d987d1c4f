"""Edits proposed from a judge's disagreements, to compare and accept."""

from functools import partial

import streamlit as st

from dashboard.parts.acting import Desk, Outcome, refused
from dashboard.parts.frame import section
from dashboard.parts.text import notice, show
from dashboard.parts.undoing import Changes, content_of, replace_file
from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.evaluators.judges import judge_file
from ragaudit.labels.improving import Candidate, Improvement, Improver, last_improvement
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


def _accept(project: Project, found: Improvement, candidate: Candidate, changes: Changes) -> Outcome:
    path = judge_file(project, found.judge)
    old, new = content_of(path), candidate.text.encode()
    if last_improvement(project, found.judge) != found:
        return refused(f"Not accepted: {path.name} or its proposed edits have changed in the meantime.")
    changes.make(f"accepted the edit “{candidate.name}”.", partial(replace_file, path), old, new)
    return Outcome(f"Saved {path.name} with the edit “{candidate.name}”.")


def show_candidates(project: Project, config: Config, judge: str, desk: Desk) -> None:
    """`desk` is the prompt's, whose Undo takes an accepted edit back."""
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
        act = partial(_accept, project, found, each, desk.kept(Changes))
        desk.button("Accept this edit", act, key=place)
