"""Topics, two parts of the traffic side by side, and the cases that came from it."""

from collections import Counter

import streamlit as st

from dashboard.dataset.state import load_state as load_dataset
from dashboard.parts import address
from dashboard.parts.draft_case import draft_button
from dashboard.parts.frame import link_to, section, stop_empty
from dashboard.parts.text import notice, show
from dashboard.production.state import ProductionState, go, pick_days, pick_slice
from ragaudit.core.errors import counted
from ragaudit.experiments.results import workspace
from ragaudit.production import cases
from ragaudit.production.comparing import TrafficComparison, compare
from ragaudit.production.traffic import FLAGGED, Traffic, day_name
from ragaudit.views.markup import Tone, badge, block, field, table
from ragaudit.views.production import comparison_basis, comparison_table, gaps, meaning, topics_table

_TONES: dict[str, Tone] = {
    cases.FIXED: "good",
    cases.STILL_FAILS: "bad",
    cases.WAITING: "warn",
    "better": "good",
    "worse": "bad",
}
_MOST_CASES = 100


def topics_view(state: ProductionState) -> None:
    findings = state.findings
    if not findings.topics:
        stop_empty("No topics", findings.no_topics or "These logs hold no question that may be shown.")
    header, rows = topics_table(findings.topics)
    gap_cells = ([[badge(gap, "warn"), " "] for gap in gaps(each)] for each in findings.topics)
    show(table(header, ([*row[:-1], cell] for row, cell in zip(rows, gap_cells, strict=True))))
    show(
        block(
            f"Flagged: {meaning(FLAGGED).lower()} Judges pass a refusal that its passages justify.", "muted"
        )
    )

    topics = {each.name: each for each in sorted(findings.topics, key=lambda each: not gaps(each))}
    choice, button = st.columns([4, 1], vertical_alignment="bottom")
    topic = topics[choice.selectbox("Typical questions of", topics, **address.choice("topic", topics))]
    where = {"slice": f"{findings.topic_dimension}={topic.name}"}
    button.button("All its traces", on_click=go, args=("Traces",), kwargs=where, width="stretch")
    if topic.covered is not None:
        show(
            block(
                f"A passage of the corpus is near {topic.covered} of {topic.probes} typical questions.",
                "muted",
            )
        )
    traces = state.logs.traces(topic.examples)
    state.seen(traces.values())
    for number, trace in traces.items():
        words, action = st.columns([3, 2])
        with words:
            show(
                field(
                    trace.trace_id or "",
                    [trace.question, block((trace.error or trace.answer)[:300], "muted")],
                )
            )
        with action:
            draft_button(
                state.project, trace, state.traffic.fault_of(int((state.traffic.ids == number).argmax()))
            )


@st.cache_resource(max_entries=64, show_spinner=False)
def _comparison(_traffic: Traffic, stamp: str, before: list[str], after: list[str]) -> TrafficComparison:
    return compare(_traffic, before, after)


def compare_view(state: ProductionState) -> None:
    traffic, sides = state.traffic, []
    first, last = int(traffic.day[0]), int(traffic.day[-1])
    # At first, the last week against the one before it. Of less than two weeks, the halves.
    length = max(1, min(7, (last - first + 1) // 2))
    for name, column, end in zip(
        ("before", "after"), st.columns(2, gap="large"), (last - length, last), strict=True
    ):
        with column:
            section(name.capitalize())
            with st.container(horizontal=True):
                where = pick_slice(state, name)
                days = f"{day_name(end - length + 1)}..{day_name(end)}"
                chosen = any(address.read(each) for each in ("before", "after"))
                sides.append([where, pick_days(f"{name}_days", "" if chosen else days)])
    comparison = _comparison(traffic, state.stamp, *sides)
    header, rows = comparison_table(traffic, comparison)
    tones = (
        "info" if each.mix else _TONES.get(each.finding, "neutral") for each in comparison.metrics.values()
    )
    show(table(header, ([*row[:-1], badge(row[-1], tone)] for row, tone in zip(rows, tones, strict=True))))
    show(block(comparison_basis(comparison), "muted"))


def cases_view(state: ProductionState) -> None:
    run = next(iter(workspace(state.project).runs.values()), None)
    found = cases.follow_ups(load_dataset(state.project).dataset, run.scores if run else [])
    if not found:
        stop_empty(
            "No case has come from production yet",
            "Under Traces or Topics, press Make a draft case. Once it is approved and `dvc repro` has run, "
            "this list says whether the failure is fixed.",
        )
    states = Counter(each.state for each in found)
    counts = ", ".join(f"{name.lower()}: {count:,}" for name, count in states.most_common())
    judged = f", as {run.variant} last answered" if run else ""
    notice(f"{counted(len(found), 'case')} from production{judged}. {counts.capitalize()}.")
    if states["Not run yet"]:
        notice("Run `dvc repro`, and commit the results: the gate watches a case once both sides have it.")
    for each in sorted(found, key=lambda each: each.state == "Rejected")[:_MOST_CASES]:
        source = each.source
        was = " · ".join(
            filter(
                None,
                (each.case.id, source.failure and f"in production: {source.failure}", source.answered_at),
            )
        )
        words, links = st.columns([3, 2], vertical_alignment="center")
        with words:
            status = badge(each.state, _TONES.get(each.state, "neutral"))
            show(
                block([status, " ", each.case.question], "text"),
                block(was, "muted"),
                block(each.reason, "muted"),
            )
        with links.container(horizontal=True):
            link_to("dataset", "The case", tab="Review", case=each.case.id)
            if source.trace_id:
                link_to("production", "Its source", view="Traces", id=source.trace_id)
