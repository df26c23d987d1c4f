"""The grid of cases by runs."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from dashboard.compare.answers import cell_outcomes, show_answers
from dashboard.compare.chosen import Chosen
from dashboard.parts import address
from dashboard.parts.frame import empty_state
from dashboard.parts.text import notice, show
from ragaudit.core.errors import quoted
from ragaudit.evaluators.failures import describe_mode, in_pipeline_order
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.grid import CaseRow, case_grid
from ragaudit.experiments.pairing import scores_of
from ragaudit.views.markup import Content, block, table
from ragaudit.views.trace_list import slices_of

ROWS = 20
ANY = "any"
_CHANGES = {
    "flipped": "Flipped",
    "worse": "Worse",
    "better": "Better",
    "undecided": "Changed, undecided",
    ANY: "Every case",
}


def _changes(row: CaseRow) -> set[str]:
    return {*row.moves, *["flipped"] * bool(row.moves - {"undecided"})}


def _modes(row: CaseRow) -> set[str]:
    return {score.failure for score in row.scores if score.failure}


def _dimensions(row: CaseRow) -> set[str]:
    return {each for score in row.scores for each in slices_of(score)}


def _narrowed(
    label: str,
    name: str,
    rows: Sequence[CaseRow],
    tags_of: Callable[[CaseRow], set[str]],
    titles: Mapping[str, str],
    default: str = ANY,
) -> list[CaseRow]:
    """A select box of `titles`, each with how many of these rows have it, and the rows that it leaves."""
    tags = [tags_of(row) | {ANY} for row in rows]
    counts = Counter(tag for each in tags for tag in each)
    bound = address.choice(name, titles, default if counts[default] else ANY, clears=["case", "cases"])
    wanted = st.selectbox(label, titles, format_func=lambda tag: f"{titles[tag]} ({counts[tag]:,})", **bound)
    return [row for row, each in zip(rows, tags, strict=True) if wanted in each]


def _line(chosen: Chosen, row: CaseRow, metric: str, is_open: bool) -> list[Content]:
    question = next(row.scores).question
    styles = ["opens", *["current"] * is_open]
    link = chosen.links.to(
        question[:200] + "…" * (len(question) > 200), *styles, case=row.case_id, repeats=None
    )
    return [
        [block(link, "text"), block(row.case_id, "muted")],
        *(cell_outcomes(cell, metric) for cell in row.cells),
    ]


def show_cases(chosen: Chosen) -> None:
    reference, *others = chosen.columns
    measured = (name for run in chosen.runs for name, metric in run.metrics.items() if metric.n)
    metrics = list(dict.fromkeys([chosen.primary, *measured]))
    columns = st.columns(4)
    with columns[0]:
        bound = address.choice("on", metrics, clears=["cases", "repeats"])
        metric = st.selectbox("Metric", metrics, format_func=title, **bound)
    compared = [(scores_of(each.run, chosen.labels), chosen.against_reference(each)) for each in others]
    every = case_grid(scores_of(reference.run, chosen.labels), compared, metric)
    with columns[1]:
        rows = _narrowed("Change", "change", every, _changes, _CHANGES, "flipped")
    with columns[2]:
        modes = in_pipeline_order(
            {*address.read_all("mode"), *(tag for row in every for tag in _modes(row))} - {ANY}
        )
        titles = {ANY: "Any"} | {mode: describe_mode(mode)[0] for mode in modes}
        rows = _narrowed("Failure mode, in any run", "mode", rows, _modes, titles)
    with columns[3]:
        titles = {ANY: "Any"} | {
            tag: tag for tag in sorted({tag for row in every for tag in _dimensions(row)})
        }
        rows = _narrowed("Dimension", "dimension", rows, _dimensions, titles)

    asked, ids = address.read("case"), [row.case_id for row in rows]
    with st.container():
        if opened := next((row for row in every if row.case_id == asked), None):
            show_answers(chosen, opened, metric, ids)
        elif asked:
            notice(f"This address asks for the case {quoted(asked)}, which none of these runs has.", "warn")
    if not rows:
        empty_state("No case matches", "Choose “Every case”, or another metric, failure mode or dimension.")
        return
    shown, pages = chosen.links.page_of(rows, ROWS, "cases", ids.index(asked) if asked in ids else 0)
    lines = (_line(chosen, row, metric, row is opened) for row in shown)
    show(block(table(["Case", *chosen.names], lines), "choices", "cases"), pages)
