from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import streamlit as st

from dashboard.parts import address
from dashboard.parts.frame import start_page, stop_empty
from dashboard.parts.out_of_date import warn_if_out_of_date
from dashboard.parts.runs import all_runs, pick_run
from dashboard.traces.reader import read_traces
from ragaudit.core.records import Score, TraceId
from ragaudit.experiments.results import Run
from ragaudit.views.settled import settled
from ragaudit.views.trace_list import search_words, searched_text, slices_of
from ragaudit.views.traces import outcome_of, outcome_title

FILTERS = ("mode", "slice", "search")
PLACE = ("case", "repeat")


@st.cache_resource(max_entries=4, show_spinner=False)
def searched_texts(_run: Run, traces_md5: str | None) -> dict[TraceId, str]:
    return {each.id: searched_text(each) for each in (_run.traces() or {}).values()}


def narrowed(
    scores: Sequence[Score],
    label: str,
    name: str,
    values_of: Callable[[Score], Iterable[str]],
    title: Callable[[str], str] = str,
) -> Sequence[Score]:
    """By a select box. Its choice stays, also in a run that has no such trace."""
    counts, asked = Counter(value for score in scores for value in values_of(score)), address.read(name)
    chosen = st.selectbox(
        label,
        ["", *sorted({*counts, asked} - {""}, key=title)],
        format_func=lambda value: (
            f"{title(value)} ({counts[value]:,})" if value else f"All ({len(scores):,})"
        ),
        **address.bound(name, asked, PLACE),
    )
    return [score for score in scores if chosen in values_of(score)] if chosen else scores


project = start_page("Traces", "Each answer, with its verdicts and the evidence marked in its passages.")
listing, above = all_runs(project), st.container()
run_column, search_column, outcome_column, slice_column = st.columns([4, 3, 3, 3])
with run_column:
    # With no filter, another run opens on the same case.
    [run] = settled([pick_run(listing, clears=PLACE if any(map(address.read, FILTERS)) else ())])
with above:
    warn_if_out_of_date([run])
if len(run.trace_lines() or ()) != len(run.scores) or not run.scores:
    stop_empty(
        "These traces are not on this machine",
        "Git holds the scores, and DVC the traces. Run `dvc pull` to fetch them, or `dvc repro`.",
    )

matching: Sequence[Score] = run.scores
search = search_column.text_input(
    "Search", placeholder="Id, question or answer", **address.text("search", clears=PLACE)
)
if words := search_words(search):
    texts = searched_texts(run, run.scoring.traces_md5)
    matching = [score for score in matching if all(word in texts[score.id] for word in words)]
with outcome_column:
    matching = narrowed(matching, "Outcome", "mode", lambda score: [outcome_of(score)], outcome_title)
with slice_column:
    matching = narrowed(matching, "Dimension", "slice", slices_of)
read_traces(run, matching)
