"""One trace on one screen."""

import streamlit as st

from dashboard.parts.text import show
from ragaudit.core.records import Trace
from ragaudit.views.markup import Content
from ragaudit.views.passages import passages
from ragaudit.views.traces import question_and_answer


def show_trace(trace: Trace, *, blind: bool, below_answer: Content = "") -> None:
    left, right = st.columns([5, 6])
    with left:
        show(question_and_answer(trace), below_answer)
    with right:
        show(passages(trace.retrieved, trace.evidence, blind=blind))
