import streamlit as st

from dashboard.error_analysis.grouping import show_grouping
from dashboard.error_analysis.reading import read_one
from dashboard.parts import address
from dashboard.parts.frame import start_page
from dashboard.parts.pool import reading_for
from dashboard.parts.visitor import is_guest, visitor

STEPS = {"read": "Read traces", "group": "Group notes"}

then = "." if is_guest() else ", then group the notes."
project = start_page("Error analysis", f"Read traces blind, note the first thing that went wrong{then}")
who = visitor(project)
step = "read"
if not who.guest:
    step = st.segmented_control(
        "Step",
        list(STEPS),
        required=True,
        format_func=STEPS.__getitem__,
        label_visibility="collapsed",
        **address.choice("step", STEPS, clears=["notes", "mode"]),
    )
if step == "read":
    read_one(project, reading_for(project, who.author))
else:
    show_grouping(project, who.author)
