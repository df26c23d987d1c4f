import streamlit as st

from dashboard.error_analysis.grouping import show_grouping
from dashboard.parts.frame import empty_state, start_page
from dashboard.parts.judge_view import side_by_side
from dashboard.parts.pacing import session_pace
from dashboard.parts.pool import reading_for
from dashboard.parts.text import show
from ragaudit.labels.reading import Item, Reading
from ragaudit.views.markup import passages
from ragaudit.views.traces import question_and_answer

STEPS = ["Read traces", "Group notes"]
# Streamlit has no autofocus, and draws the field a moment after it runs this.
FOCUS = """<script>(function focus(tries) {
    const note = document.querySelector('.st-key-note input');
    if (note) note.focus(); else if (tries) setTimeout(focus, 50, tries - 1);
})(200)</script>"""

pace = session_pace()


def write(reading: Reading, item: Item, fine: bool) -> None:
    # Whichever key was pressed, what was typed is never thrown away.
    text = st.session_state["note"].strip()
    if (text or fine) and pace.accept(deliberate=bool(text)):
        reading.write(item, text or None)
        st.session_state["note"] = ""


def undo(reading: Reading) -> None:
    if pace.accept() and (note := reading.undo()):
        st.session_state["note"] = note.text or ""


@st.fragment
def read_one(reading: Reading) -> None:
    notes = reading.notes()
    item = reading.next(notes)
    controls, status = st.container(horizontal=True), st.container()
    # The trace goes out before its buttons do.
    if item:
        show(
            side_by_side(
                question_and_answer(item.trace),
                passages(item.trace.retrieved, item.trace.evidence, blind=True),
            )
        )
    else:
        empty_state("Every trace has been read", "Group the notes into failure modes next.")
    with controls:
        with st.form("reading", border=False), st.container(horizontal=True):
            st.text_input(
                "Note",
                key="note",
                placeholder="What went wrong first? Write it in your own words, and press Enter.",
                label_visibility="collapsed",
                autocomplete="off",
            )
            for label, fine, shortcut in (("Save note", False, None), ("Fine", True, "Ctrl+Enter")):
                st.form_submit_button(
                    label,
                    key=pace.key(str(fine), item.content if item else ""),
                    shortcut=shortcut,
                    on_click=write,
                    args=(reading, item, fine),
                    disabled=item is None,
                )
        # Outside the form, where Enter would press whichever button has been there longest.
        st.button("Undo", shortcut="Ctrl+Up", on_click=undo, args=(reading,))
    with status:
        noted = sum(note.text is not None for note in notes)
        pace.show_status(
            f"{len(notes):,} read: {noted:,} with a note, {len(notes) - noted:,} fine. "
            f"There are {len(reading.items):,} traces. Reading as {reading.author.name}."
        )


project = start_page(
    "Error analysis", "Read traces blind, note the first thing that went wrong, then group the notes."
)
wanted = STEPS[st.query_params.get("step") == "group"]
step = st.segmented_control("Step", STEPS, default=wanted, required=True, label_visibility="collapsed")
if step == STEPS[0]:
    read_one(reading_for(project))
    st.html(FOCUS, unsafe_allow_javascript=True)
else:
    show_grouping(project)
