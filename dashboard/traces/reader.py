"""The list of traces, and the chosen one beside it."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from dashboard.parts import address
from dashboard.parts.draft_case import draft_button
from dashboard.parts.frame import empty_state
from dashboard.parts.text import notice, show
from ragaudit.core.errors import quoted
from ragaudit.core.records import Score, Trace
from ragaudit.experiments.results import Run
from ragaudit.views.markup import badge, block, field
from ragaudit.views.passages import passages
from ragaudit.views.trace_list import slices_of, trace_rows
from ragaudit.views.traces import outcome_badge, outcome_title, question_and_answer, verdicts

_SCRIPT = Path(__file__).with_name("list.js").read_text(encoding="utf-8")
_LIST = "trace list"


def _open(case: str, repeat: str) -> None:
    address.write(case=case, repeat=None if repeat == "0" else repeat)


def _picked() -> None:
    if row := st.session_state[_LIST].picked:
        _open(str(row["case"]), str(row["repeat"]))


def _asked(scores: Sequence[Score]) -> Score | None:
    case, repeat = address.read("case"), address.read("repeat")
    return next((each for each in scores if each.case_id == case and repeat in ("", str(each.repeat))), None)


def _show_list(matching: Sequence[Score], shown: Score | None) -> None:
    position = next((place for place, each in enumerate(matching) if each is shown), None)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        place = "" if position is None else f"{position + 1:,} of "
        show(block(f"{place}{len(matching):,}", "muted", "unbroken"))
        for label, step, key in (("Previous", -1, "Left"), ("Next", 1, "Right")):
            target = matching[0 if position is None else (position + step) % len(matching)]
            st.button(
                label, key=label, on_click=_open, args=(target.case_id, str(target.repeat)), shortcut=key
            )
    current = {"case": shown.case_id, "repeat": str(shown.repeat)} if shown else {}
    st.components.v2.component(
        "trace_list", html='<nav class="ra-list"></nav>', js=_SCRIPT, isolate_styles=False
    )(data={"rows": str(trace_rows(matching, position or 0)), **current}, key=_LIST, on_picked_change=_picked)


def _show_trace(run: Run, score: Score, trace: Trace) -> None:
    facts = [
        *([f"repeat {trace.repeat + 1}"] if trace.repeat else []),
        *slices_of(score),
        *filter(None, [trace.model, None if trace.latency_s is None else f"{trace.latency_s:.2f} s"]),
    ]
    cut = [" ", badge("Not all passages can have reached the model", "warn")] if trace.context_cut else ""
    reasoning = field("Reasoning", trace.reasoning, "muted") if trace.reasoning else ""
    hit = bool(score.retrieval and score.retrieval.hit)
    sides = [
        block([question_and_answer(trace), reasoning, verdicts(score, run)]),
        block(passages(trace.retrieved, trace.evidence, hit=hit)),
    ]
    show(
        block([block(score.case_id, tag="b"), " ", outcome_badge(score), cut]),
        block(" · ".join(facts), "muted"),
        block(sides, "beside"),
    )


@st.fragment
def read_traces(run: Run, matching: Sequence[Score]) -> None:
    case = address.read("case")
    score = (_asked(matching) or _asked(run.scores)) if case else next(iter(matching), None)
    left, right = st.columns([3, 8], gap="medium")
    with left:
        if matching:
            _show_list(matching, score)
        else:
            empty_state("No trace matches", "Clear the search or a filter.")
    with right:
        if score and (trace := run.trace(score.id)):
            if not any(each is score for each in matching):
                notice("The filters leave this trace out of the list.")
            _show_trace(run, score, trace)
            draft_button(run.experiment.project, trace, score.failure and outcome_title(score.failure))
            address.pin(case=score.case_id, repeat=str(score.repeat or ""))
        elif case:
            repeat = " with that repeat" * bool(address.read("repeat"))
            notice(
                f"This run has no trace of the case {quoted(case)}{repeat}. Choose one in the list.", "warn"
            )
