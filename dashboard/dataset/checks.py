"""What the automatic checks found."""

from collections import Counter

import streamlit as st

from dashboard.dataset.plan import in_words
from dashboard.dataset.state import State
from dashboard.parts import address
from dashboard.parts.frame import empty_state
from dashboard.parts.text import notice, show
from ragaudit.dataset.summary import QUOTES_NOT_CHECKED
from ragaudit.views.markup import badge, table

MAX_ROWS = 200


def checks_tab(state: State) -> None:
    counts, problems = state.dataset.counts, state.dataset.problems
    if not counts.quotes_checked:
        notice(f"{QUOTES_NOT_CHECKED} Put yours in corpus/.", "warn")
    if counts.without_evidence:
        notice(f"Cases with no evidence, whose retrieval is not measurable: {counts.without_evidence:,}.")
    if counts.without_answer:
        notice(f"Cases with no expected answer, so no correctness to measure: {counts.without_answer:,}.")
    if not problems and not counts.cases:
        empty_state("Nothing to check", "The dataset has no cases yet.")
        return
    if not problems:
        notice(
            "No check found a problem: no missing quote, repeated id or question, or copied wording.", "good"
        )
        return
    codes = Counter(problem.code for problem in problems)
    code = st.selectbox(
        "Problem",
        list(codes),
        format_func=lambda each: f"{in_words(each)} ({codes[each]:,})",
        **address.choice("problem", codes),
    )
    rows = [
        [
            badge(problem.case_id),
            badge("left out", "bad") if problem.severity == "error" else badge("kept", "warn"),
            problem.message,
        ]
        for problem in problems
        if problem.code == code
    ]
    more = f"These are the first {MAX_ROWS}; `ragaudit check --json` lists all. " * (len(rows) > MAX_ROWS)
    notice(f"{more}To fix them, open Review and show the cases with a problem.")
    show(table(["Case", "", "What is wrong"], rows[:MAX_ROWS]))
