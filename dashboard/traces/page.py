from collections import Counter

import streamlit as st

from dashboard.parts.frame import start_page, stop_empty
from dashboard.parts.runs import all_runs, pick_run
from dashboard.parts.text import show
from dashboard.parts.trace import show_trace
from ragaudit.evaluators.failures import describe_mode
from ragaudit.views.markup import badge, block, field
from ragaudit.views.traces import UNDECIDED, outcome, verdicts

ALL = "All traces"
LISTED = 300

project = start_page("Traces", "One answer at a time, with the evidence marked in its passages.")
asked, runs = st.query_params, all_runs(project)
run_column, outcome_column, search_column = st.columns([3, 3, 3])
with run_column:
    run = pick_run(runs)
scores, traces = run.scores, run.traces()
if traces is None or len(traces) != len(scores):
    stop_empty(
        "These traces are not on this machine",
        "Git holds the scores, and DVC the traces. Run `dvc pull` to fetch them, or `dvc repro`.",
    )

outcomes = [outcome(score) for score in scores]
counts = {ALL: len(scores), **dict(Counter(outcomes).most_common())}
linked = UNDECIDED if asked.get("mode") == "undecided" else describe_mode(asked.get("mode", ""))[0]
wanted = outcome_column.selectbox(
    "Outcome",
    list(counts),
    list(counts).index(linked) if linked in counts else 0,
    format_func=lambda name: f"{name} ({counts[name]:,})",
)
search = (
    search_column.text_input("Search ids, questions and answers", asked.get("case", "")).casefold().strip()
)
matching = [index for index, name in enumerate(outcomes) if wanted in (ALL, name)]
if search:
    texts = [f"{each.case_id}\n{each.question}\n{traces[each.id].answer}".casefold() for each in scores]
    matching = [index for index in matching if scores[index].case_id.casefold() == search] or [
        index for index in matching if search in texts[index]
    ]
if not matching:
    stop_empty("No trace matches", "Clear the search, or choose another outcome.")

key = f"position {run.name} {wanted} {search}"
position = min(st.session_state.setdefault(key, 0), len(matching) - 1)


def move(step: int) -> None:
    st.session_state[key] = (position + step) % len(matching)


def label(place: int) -> str:
    score = scores[matching[place]]
    return f"{place + 1:,} of {len(matching):,} · {score.case_id} · {score.question[:140]}"


# Only the neighbourhood is listed: sending thousands of questions would slow every step.
start = max(0, position - LISTED // 2)
list_column, previous_column, next_column = st.columns([7, 1.3, 1.3], vertical_alignment="bottom")
list_column.selectbox("Trace", range(start, min(len(matching), start + LISTED)), format_func=label, key=key)
previous_column.button("Previous", on_click=move, args=(-1,), shortcut="Left", width="stretch")
next_column.button("Next", on_click=move, args=(1,), shortcut="Right", width="stretch")

score = scores[matching[position]]
trace = traces[score.id]
facts = [
    *(f"{name}: {value}" for name, value in score.dimensions.items()),
    *([f"repeat {trace.repeat + 1}"] if trace.repeat else []),
    *filter(None, [trace.model, None if trace.latency_s is None else f"{trace.latency_s:.2f} s"]),
]
show(
    badge(outcome(score), "bad" if score.failure else "neutral"),
    block(" " + " · ".join(facts), "muted", tag="span"),
    [" ", badge("Not all passages can have reached the model", "warn")] if trace.context_cut else "",
)
reasoning = field("Reasoning", trace.reasoning, "muted") if trace.reasoning else ""
show_trace(trace, blind=False, below_answer=[reasoning, verdicts(score, run)])
