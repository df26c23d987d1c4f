"""The first step of error analysis: one note on each trace."""

from collections.abc import Iterable
from functools import partial

import streamlit as st

from dashboard.parts.acting import Desk, Outcome, refused, with_desks
from dashboard.parts.draft_case import draft_button
from dashboard.parts.fields import Fields
from dashboard.parts.frame import empty_state
from dashboard.parts.judge_view import side_by_side
from dashboard.parts.text import show
from dashboard.parts.undoing import InHand, Steps, event_steps, quoted
from dashboard.parts.visitor import is_guest
from ragaudit.core.errors import counted
from ragaudit.labels.notes import Note, NoteEvent
from ragaudit.labels.reading import Item, Reading
from ragaudit.storage.project import Project
from ragaudit.views.markup import block
from ragaudit.views.passages import passages
from ragaudit.views.traces import question_and_answer


def _own_note(reading: Reading, notes: Iterable[Note], item: Item) -> Note | None:
    return next((n for n in notes if (n.content, n.author) == (item.content, reading.author)), None)


def _write(
    reading: Reading, hand: InHand[Item], item: Item, known: Note | None, fields: Fields
) -> Outcome | None:
    """`known` is the reader's note on this trace when it was drawn."""
    # Whichever key was pressed, what was typed is never thrown away.
    text = fields["note"].strip()
    own = _own_note(reading, reading.notes(), item)
    if own and own.text and not (known and known.event == own.event):
        hand.hold(item.content, item)
        return refused(f"Not saved: in another tab you noted “{own.text}” here. Press again to replace that.")
    reading.write(item, text or None)
    hand.drop(item.content)
    return None


def _in_words(event: NoteEvent) -> str:
    question = quoted(event.trace.question)
    return f"noted {quoted(event.note)} on {question}." if event.note else f"marked {question} as fine."


def _item_of(event: NoteEvent) -> Item:
    """From the note itself, since a later run may have replaced its trace."""
    return Item(content=event.content, trace=event.trace, verdicts={}, sources=event.sources)


def _steps(reading: Reading, hand: InHand[Item]) -> Steps:
    return event_steps(
        reading.log,
        reading.history(),
        _in_words,
        undone=lambda event: hand.hold(event.content, _item_of(event)),
        redone=lambda event: hand.drop(event.content),
    )


def _note_form(desk: Desk, reading: Reading, item: Item, notes: list[Note], text: str) -> None:
    fields = desk.fields(item.content)
    write = partial(_write, reading, desk.kept(InHand), item, _own_note(reading, notes, item), fields)
    with desk.form(enter_to_submit=True), st.container(horizontal=True):
        st.text_input(
            "Note",
            text,
            key=fields.key("note", text, focus=True),
            placeholder="What went wrong first? Write it in your own words, and press Enter.",
            label_visibility="collapsed",
            autocomplete="off",
        )
        # Ctrl+Enter presses both.
        desk.button("Save note", write, fields, paced=True, needs="note")
        desk.button("Fine", write, fields, paced=True, shortcut="Ctrl+Enter")


@with_desks
def read_one(project: Project, reading: Reading) -> None:
    desk = Desk(project, reading.author, "notes")
    hand: InHand[Item] = desk.kept(InHand)
    notes, undone = reading.notes(), reading.history().undone
    item = hand.top(lambda each: reading.in_sight(each.trace)) or (
        _item_of(undone[-1]) if undone else reading.next(notes)
    )
    desk.showing(item and item.content)
    controls = st.container(gap="xsmall")
    # The trace goes out before its buttons do.
    if item:
        hand.hold(item.content, item)
        retrieved = passages(item.trace.retrieved, item.trace.evidence, blind=True)
        show(side_by_side(question_and_answer(item.trace), retrieved))
        failed = (f"failed {name}" for name, each in item.verdicts.items() if each.result == "fail")
        draft_button(project, item.trace, next(failed, None))
    else:
        advice = "Thank you." if is_guest() else "Group the notes into failure modes next."
        empty_state("Every trace has been read", advice)
    with controls:
        with st.container(horizontal=True, vertical_alignment="top"):
            if item:
                text = next((each.note or "" for each in undone if each.content == item.content), "")
                _note_form(desk, reading, item, notes, text)
            # Outside the form, where Enter would press whichever button has been there longest.
            last = desk.undo_buttons(partial(_steps, reading, hand), ("Ctrl+Up", "Ctrl+Down"))
        desk.show_outcome(last)
    noted = sum(note.text is not None for note in notes)
    with controls:
        show(
            block(
                f"{len(notes):,} read: {noted:,} with a note, {len(notes) - noted:,} fine. "
                f"{counted(len(reading.items), 'trace')} in all. Reading as {reading.author.name}."
            )
        )
