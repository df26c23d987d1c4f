"""Review: one case at a time, from the keyboard."""

from collections.abc import Callable

import streamlit as st

from dashboard.dataset import case_view
from dashboard.dataset.editor import case_form
from dashboard.dataset.state import State
from dashboard.parts.frame import empty_state
from dashboard.parts.pacing import Stopwatch, session_pace
from dashboard.parts.text import show, show_text
from ragaudit.core.files import digest
from ragaudit.core.records import Evidence, Expectation
from ragaudit.dataset import reviews
from ragaudit.dataset.assembly import CaseEntry
from ragaudit.dataset.closed_book_report import ClosedBookReport
from ragaudit.experiments.results import workspace
from ragaudit.storage.project import CLOSED_BOOK
from ragaudit.views.markup import block, field

QUEUES: dict[str, Callable[[CaseEntry], bool]] = {
    "To review": lambda entry: entry.status == "unreviewed",
    "Drafts": lambda entry: entry.waiting,
    "With a problem": lambda entry: entry.status != "rejected" and bool(entry.checked.problems),
    "Approved": lambda entry: entry.status == "approved",
    "Rejected": lambda entry: entry.status == "rejected",
    "All": lambda entry: True,
}
_PAST = {"approve": "approved", "reject": "rejected", "edit": "edited", "write": "wrote"}

# The place among all entries from which the queue is searched, and an id to show whatever its queue.
_FROM, _PINNED, _EDITING = "review-from", "review-pinned", "review-editing"


def _go(place: int = 0, pinned: str | None = None) -> None:
    st.session_state.update({_FROM: place, _PINNED: pinned, _EDITING: False})


def _decide(state: State, pace: Stopwatch, place: int, decision: reviews.Decision) -> None:
    if not pace.accept():
        return
    state.dataset.decide(state.log, decision, state.dataset.entries[place], state.person)
    _go(place + 1)


def _edit(state: State, place: int, edited: Expectation) -> None:
    entry = state.dataset.entries[place]
    reviews.edit(state.log, entry.source, edited, state.person)
    _go(place, entry.case.id)


def _undo(state: State, event: reviews.Review) -> None:
    state.log.undo(event.id, state.person)
    _go(0, event.case.id)


def _current(entries: list[CaseEntry], queue: list[int]) -> int | None:
    start, pinned = st.session_state.get(_FROM, 0), st.session_state.get(_PINNED)
    places = [place for place, entry in enumerate(entries) if entry.case.id == pinned] or queue
    return next((place for place in places if place >= start), places[0] if places else None)


def _buttons(state: State, place: int | None, queue: list[int]) -> None:
    last, pace = state.dataset.reviews.last_by(state.person), session_pace()
    with st.container(horizontal=True, vertical_alignment="center"):
        if place is not None:
            entry = state.dataset.entries[place]
            content = digest([place, entry.edited.to_json(), entry.status])
            st.button(
                "Approve",
                pace.key("approve", content),
                on_click=_decide,
                args=(state, pace, place, "approve"),
                shortcut="A",
                type="primary",
                disabled=entry.status == "approved" or not entry.checked.passed,
            )
            st.button("Edit", on_click=st.session_state.update, args=({_EDITING: True},), shortcut="E")
            st.button(
                "Reject",
                pace.key("reject", content),
                on_click=_decide,
                args=(state, pace, place, "reject"),
                shortcut="X",
                disabled=entry.status == "rejected",
            )
            previous = max((each for each in queue if each < place), default=max(queue, default=0))
            # Not the arrow keys, which would also switch tabs.
            st.button("Previous", on_click=_go, args=(previous,), shortcut="K")
            st.button("Next", on_click=_go, args=(place + 1,), shortcut="J")
        st.button("Undo", on_click=_undo, args=(state, last), shortcut="U", disabled=last is None)
        if last:
            pace.show_status(block(f"Last, you {_PAST[last.action]} {last.case.id}.", "muted", tag="span"))


def _problems(state: State, place: int) -> None:
    entry = state.dataset.entries[place]
    for problem in entry.checked.problems:
        show_text(problem.message, "notice", "bad" if problem.severity == "error" else "warn")
        if problem.quote is None:
            continue
        if nearest := state.dataset.locator.nearest(entry.edited.evidence[problem.quote]):
            fixed: list[Evidence] = list(entry.edited.evidence)
            fixed[problem.quote] = nearest
            show(field("Nearest text", [nearest.quote, block(nearest.doc_id or "", "muted")]))
            st.button(
                "Use the nearest text",
                f"nearest-{place}-{problem.quote}",
                on_click=_edit,
                args=(state, place, entry.edited.model_copy(update={"evidence": fixed})),
            )


def _editor(state: State, place: int) -> None:
    entry = state.dataset.entries[place]
    typed = case_form(state, entry.edited, f"edit-{digest(entry.edited.to_json())}")
    st.button("Cancel", on_click=_go, args=(place, entry.case.id), shortcut="Esc")
    if typed:
        _edit(state, place, typed)
        st.rerun()
    show(case_view.evidence(entry, state.dataset.locator))


def review_tab(state: State) -> None:
    entries = state.dataset.entries
    if not entries:
        empty_state("Nothing to review", "Cases that you write, import or have drafted appear here.")
        return
    choice, search, progress = st.columns([2, 3, 5], vertical_alignment="bottom")
    belongs = QUEUES[choice.selectbox("Show", QUEUES, on_change=_go)]
    sought = search.text_input("Find by id or words", on_change=_go).strip().casefold()
    queue = [
        place
        for place, entry in enumerate(entries)
        if belongs(entry) and sought in f"{entry.case.id} {entry.case.question}".casefold()
    ]
    reviewed = sum(entry.status != "unreviewed" for entry in entries)
    progress.progress(
        reviewed / len(entries), f"{reviewed:,} of {len(entries):,} reviewed · {len(queue):,} in this list"
    )

    place = _current(entries, queue)
    if place is not None and st.session_state.get(_EDITING):
        _editor(state, place)
        return
    _buttons(state, place, queue)
    if place is None:
        finished = reviewed == len(entries)
        empty_state("Every case is reviewed" if finished else "No such case", "Choose another list above.")
        return
    show(
        case_view.standing(entries[place], ClosedBookReport.read(workspace(state.project).read(CLOSED_BOOK)))
    )
    left, right = st.columns([5, 6])
    with left:
        show(case_view.expectation(entries[place]))
    with right:
        _problems(state, place)
        show(case_view.evidence(entries[place], state.dataset.locator))
