"""Review: one case at a time, from the keyboard."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from dashboard.dataset import case_view
from dashboard.dataset.editor import CaseForm
from dashboard.dataset.state import State, load_state
from dashboard.parts import address
from dashboard.parts.acting import Desk, Outcome, refused
from dashboard.parts.draft_case import link_to_source
from dashboard.parts.frame import empty_state
from dashboard.parts.text import notice, show, show_text
from dashboard.parts.undoing import Steps, event_steps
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
# In the address. `copy` counts the earlier lines that have the same id.
PLACE = ("case", "copy", "edit")
_PAST = {"approve": "approved", "reject": "rejected", "edit": "edited"}

Change = Callable[[State, int], Outcome | None]


def _places(state: State, case_id: str) -> list[int]:
    return [place for place, entry in enumerate(state.entries) if entry.case.id == case_id]


def _name(state: State, place: int) -> tuple[str, str]:
    case_id = state.entries[place].case.id
    return case_id, str(_places(state, case_id).index(place) or "")


def _find(state: State, case_id: str, copy: str) -> int | None:
    return next((place for place in _places(state, case_id) if _name(state, place)[1] == copy), None)


def _go(state: State, place: int | None, *, edit: bool = False) -> None:
    case_id, copy = ("", "") if place is None else _name(state, place)
    address.write(case=case_id or None, copy=copy or None, edit="1" if edit else None)


def _queue(state: State) -> list[int]:
    belongs = QUEUES.get(address.read("show"), QUEUES["To review"])
    words = address.read("search").casefold().split()
    return [
        place
        for place, entry in enumerate(state.entries)
        if belongs(entry) and all(w in f"{entry.case.id} {entry.case.question}".casefold() for w in words)
    ]


def _after(queue: list[int], place: int) -> int | None:
    return next((each for each in queue if each > place), next(iter(queue), None))


def _as_seen(entry: CaseEntry) -> object:
    return entry.edited.to_json(), entry.status, entry.reviewer and entry.reviewer.name


def _if_unchanged(drawn: State, place: int, change: Change) -> Outcome | None:
    """Does `change` to the case that was on screen, unless that is no longer how the case stands."""
    entry, state = drawn.entries[place], load_state(drawn.project)
    now = _find(state, *_name(drawn, place))
    if now is not None and _as_seen(state.entries[now]) == _as_seen(entry):
        return change(state, now)
    _go(drawn, place, edit=bool(address.read("edit")))
    latest = None if now is None else state.entries[now]
    how = f"{latest.status} by {latest.reviewer.name}" if latest and latest.reviewer else "changed"
    return refused(
        f"Not saved: {entry.case.id} was {how} in the meantime. This is how it stands now, with anything "
        "that you typed. Look it over, and press again if you still mean to."
    )


def _decide(decision: reviews.Decision, state: State, place: int) -> None:
    state.dataset.decide(state.log, decision, state.entries[place], state.person)
    _go(state, _after([each for each in _queue(state) if each != place], place))


def _edit(edited: Callable[[], Expectation], state: State, place: int) -> Outcome | None:
    entry, typed = state.entries[place], edited()
    if not typed.question:
        return refused("Not saved: the question is empty.")
    _go(state, place)
    if all(getattr(typed, name) == getattr(entry.edited, name) for name in Expectation.model_fields):
        return Outcome("Nothing was changed.", "info")
    reviews.edit(state.log, entry.source, typed, state.person)
    return None


def _steps(state: State) -> Steps:
    def about(event: reviews.Review) -> str | None:
        # Writing a case is undone where it is done, under Add cases.
        return None if event.action == "write" or state.hides(event.case) else event.case.id

    def show_again(event: reviews.Review) -> None:
        places = _places(state, event.case.id)
        copy = len(places) - 1 if event.copy_only else 0
        address.write(case=event.case.id, copy=str(copy) if copy > 0 else None, edit=None)

    history = state.log.history(state.person, about, shared=True)
    return event_steps(
        state.log, history, lambda event: f"{_PAST[event.action]} {event.case.id}.", show_again, show_again
    )


def _buttons(desk: Desk, state: State, place: int, queue: list[int]) -> None:
    entry = state.entries[place]
    desk.button(
        "Approve",
        partial(_if_unchanged, state, place, partial(_decide, "approve")),
        paced=True,
        shortcut="A",
        type="primary",
        disabled=entry.status == "approved" or not entry.checked.passed,
    )
    st.button("Edit", on_click=partial(_go, state, place, edit=True), shortcut="E")
    desk.button(
        "Reject",
        partial(_if_unchanged, state, place, partial(_decide, "reject")),
        paced=True,
        shortcut="X",
        disabled=entry.status == "rejected",
    )
    previous = max((each for each in queue if each < place), default=max(queue, default=place))
    # Not the arrow keys, which would also switch tabs.
    st.button("Previous", on_click=_go, args=(state, previous), shortcut="K")
    st.button("Next", on_click=_go, args=(state, _after(queue, place)), shortcut="J")


def _problems(desk: Desk, state: State, place: int) -> None:
    entry = state.entries[place]
    for problem in entry.checked.problems:
        # The case that it repeats may be held out.
        repeats = state.guest and problem.code == "near_duplicate"
        message = "It repeats another case. Reword it or reject it." if repeats else problem.message
        show_text(message, "notice", "bad" if problem.severity == "error" else "warn")
        if problem.quote is None:
            continue
        if nearest := state.dataset.locator.nearest(entry.edited.evidence[problem.quote]):
            fixed: list[Evidence] = list(entry.edited.evidence)
            fixed[problem.quote] = nearest
            show(field("Nearest text", [nearest.quote, block(nearest.doc_id or "", "muted")]))
            edit = partial(_edit, partial(entry.edited.model_copy, update={"evidence": fixed}))
            desk.button("Use the nearest text", partial(_if_unchanged, state, place, edit), key=problem.quote)


def _editor(desk: Desk, state: State, place: int) -> None:
    entry = state.entries[place]
    fields = desk.fields(entry.case.id)

    def close(discard: bool) -> Outcome:
        _go(state, place)
        if discard or not fields.changed:
            return Outcome()
        return Outcome("Not saved yet. What you typed is kept: press E to go on with it.", "warn", done=False)

    with desk.form(border=True):
        controls = st.container(gap="xsmall")
        form = CaseForm(state, entry.edited, fields)
        with controls:
            with st.container(horizontal=True):
                save = partial(_if_unchanged, state, place, partial(_edit, form.typed))
                desk.button("Save", save, fields, type="primary", shortcut="Ctrl+Enter")
                desk.button("Cancel", partial(close, False), fields, shortcut="Esc")
                desk.button("Discard changes", partial(close, True), fields, type="tertiary")
            desk.show_outcome(f"Editing {entry.case.id}.")
    show(case_view.evidence(entry, state.dataset.locator))


def _filters(state: State) -> list[int]:
    choice, search, progress = st.columns([2, 3, 5], vertical_alignment="bottom")
    with choice:
        st.selectbox("Show", QUEUES, **address.choice("show", QUEUES, clears=PLACE))
    search.text_input("Find by id or words", **address.text("search", clears=PLACE))
    queue, total = _queue(state), len(state.entries)
    reviewed = sum(entry.status != "unreviewed" for entry in state.entries)
    progress.progress(reviewed / total, f"{reviewed:,} of {total:,} reviewed · {len(queue):,} in this list")
    return queue


def review_tab(state: State) -> None:
    if not state.entries:
        empty_state("Nothing to review", "Cases that are written, imported or drafted appear here.")
        return
    desk = Desk(state.project, state.person, "reviews")
    queue, asked = _filters(state), address.read("case")
    place = _find(state, asked, address.read("copy")) if asked else next(iter(queue), None)
    if asked and place is None:
        notice(f"This address asks for the case '{asked}', which is not here.", "warn")
        place = next(iter(queue), None)
    editing = place is not None and state.entries[place].case.id == asked and bool(address.read("edit"))
    desk.showing(place is not None and _as_seen(state.entries[place]), editing)
    if place is not None and editing:
        _editor(desk, state, place)
        return
    with st.container(gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            if place is not None:
                _buttons(desk, state, place, queue)
            last = desk.undo_buttons(partial(_steps, state), ("U", "Y"))
        desk.show_outcome(last)
    if place is None:
        finished = all(entry.status != "unreviewed" for entry in state.entries)
        empty_state("Every case is reviewed" if finished else "No such case", "Choose another list above.")
        return
    entry = state.entries[place]
    report = None if state.guest else ClosedBookReport.read(workspace(state.project).read(CLOSED_BOOK))
    show(case_view.standing(entry, report))
    link_to_source(state.dataset, entry.source.id)
    left, right = st.columns([5, 6])
    with left:
        show(case_view.expectation(entry))
    with right:
        _problems(desk, state, place)
        show(case_view.evidence(entry, state.dataset.locator))
    case_id, copy = _name(state, place)
    address.pin(case=case_id, copy=copy)
