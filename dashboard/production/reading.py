"""Down to the traces."""

import numpy as np
import streamlit as st

from dashboard.parts import address
from dashboard.parts.draft_case import draft_button
from dashboard.parts.frame import stop_empty
from dashboard.parts.text import notice, show
from dashboard.parts.trace import show_trace
from dashboard.production.state import ProductionState, pick_days, pick_slice
from ragaudit.evaluators.failures import describe_mode
from ragaudit.evaluators.metrics import title
from ragaudit.production.judging import scores
from ragaudit.production.traffic import CHECKS, day_name
from ragaudit.stats.tallies import YES, Codes, Flags
from ragaudit.views.markup import RESULT_TONES, Content, badge, block, table

_LISTED = 20


def _wanted(state: ProductionState) -> Flags:
    traffic = state.traffic
    options = {"all": "All traces"}
    options |= {name: traffic.title(name) + ": failed" * (name not in CHECKS) for name in traffic.metrics}
    options |= {f"mode:{mode}": describe_mode(mode)[0] for mode in traffic.failure.values if mode}
    options |= {"no_failure": "Any judged failure"} if "no_failure" in options else {}
    chosen = st.selectbox(
        "Show", options, format_func=options.__getitem__, **address.choice("show", options, clears=["trace"])
    )
    if chosen == "all":
        return traffic.select([])
    if chosen in traffic.metrics:
        return np.asarray(traffic.faults(chosen).state == YES)
    return np.asarray(traffic.failure.codes == traffic.failure.values.index(chosen.removeprefix("mode:")))


def _matching(state: ProductionState) -> Codes:
    """Newest first."""
    columns = st.columns([3, 4, 3, 2])
    with columns[0]:
        rows = _wanted(state)
    with columns[1]:
        where = pick_slice(state)
    with columns[2]:
        days = pick_days()
    if trace_id := columns[3].text_input("Trace id", **address.text("id", clears=["trace"])).strip():
        rows &= np.isin(state.traffic.ids, state.logs.with_trace_id(trace_id))
    return np.flatnonzero(rows & state.traffic.select([where, days]))[::-1]


def _verdicts(state: ProductionState, row: int) -> Content:
    number = int(state.traffic.ids[row])
    if not (score := scores(state.logs, {day_name(state.traffic.day[row]): [number]}).get(number)):
        return block("Not in the sample that the judges saw.", "muted")
    rows: list[list[Content]] = [
        [title(name), badge(each.result, RESULT_TONES[each.result]), each.reason]
        for name, each in score.verdicts.items()
        if each.result != "skip"
    ]
    return table(["Judge", "Result", "Reason"], rows) if rows else ""


def traces_view(state: ProductionState) -> None:
    traffic, rows = state.traffic, _matching(state)
    if not len(rows):
        stop_empty("No trace matches", "Choose other days, another slice, or all traces.")
    ids, asked = traffic.ids[rows], address.read("trace")
    found = np.flatnonzero(ids == int(asked)) if asked.isdecimal() and len(asked) < 20 else np.zeros(0, int)
    if asked and not len(found):
        notice("The trace that this address names is not among these.", "warn")
    place = int(found[0]) if len(found) else 0
    listed = range(start := place - place % _LISTED, min(len(ids), start + _LISTED))
    questions = state.logs.questions(ids[start : listed.stop])
    labels = {
        str(ids[at]): f"{at + 1:,} of {len(ids):,} · {questions.get(ids[at], 'A held-out question')[:140]}"
        for at in listed
    }
    number = int(ids[place])
    choice, *buttons = st.columns([7, 1.3, 1.3], vertical_alignment="bottom")
    choice.selectbox("Trace", labels, format_func=labels.__getitem__, **address.bound("trace", str(number)))
    for column, label, step, key in zip(
        buttons, ("Previous", "Next"), (-1, 1), ("Left", "Right"), strict=True
    ):
        following = {"trace": str(ids[(place + step) % len(ids)])}
        column.button(label, on_click=address.write, kwargs=following, shortcut=key, width="stretch")
    address.pin(trace=str(number))

    trace, row = state.logs.traces([number]).get(number), int(rows[place])
    state.seen([*questions.values(), *filter(None, [trace])])
    if trace is None:
        notice("This trace asks a held-out question. It counts in the rates, and stays out of sight.")
        return
    fault = traffic.fault_of(row)
    facts = [
        trace.trace_id,
        trace.answered_at,
        *(f"{name}: {values[codes[row]]}" for name, (codes, values) in traffic.dimensions.items()),
        None if trace.feedback is None else f"feedback: {trace.feedback}",
        None if trace.latency_s is None else f"{trace.latency_s:.2f} s",
    ]
    show(
        badge(fault, "bad") if fault else "",
        block(" " + " · ".join(filter(None, facts)), "muted", tag="span"),
    )
    draft_button(state.project, trace, fault)
    show_trace(trace, blind=False, below_answer=_verdicts(state, row))
