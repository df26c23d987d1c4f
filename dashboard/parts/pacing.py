"""A key press acts on the trace that was on screen, and only once that trace could have been seen."""

import time

import streamlit as st

from dashboard.parts.text import show
from ragaudit.core.files import digest
from ragaudit.views.markup import Content, badge, block

# Longer than the gap in a double press, and shorter than anyone takes to read a trace.
MIN_SECONDS = 0.35

# Streamlit takes each repeat of a held key for a new press.
_IGNORE_REPEATS = """<script>window.ignoreRepeats ??= event => {
    const typing = event.target.matches('input, textarea') && !event.ctrlKey && event.key != 'Enter';
    if (event.repeat && !typing) event.stopImmediatePropagation();
};
window.addEventListener('keydown', window.ignoreRepeats, true)</script>"""


class Stopwatch:
    def __init__(self) -> None:
        self._turn = 0
        self._since = 0.0
        self._ignored = False
        self._shown = False

    def key(self, action: str, content: str) -> str:
        """New for each trace shown, so that a press meant for the last one finds no button."""
        if not self._shown:
            self._shown, self._since = True, time.monotonic()
        return f"{action}-{digest([self._turn, content])[:12]}"

    def accept(self, deliberate: bool = False) -> bool:
        """An ignored press starts the wait anew, so a burst of presses acts once."""
        if not self._shown:  # two presses came in one message
            return False
        now = time.monotonic()
        self._ignored = not deliberate and now - self._since < MIN_SECONDS
        self._since = now
        self._shown = self._ignored
        self._turn += not self._ignored
        return not self._ignored

    def show_status(self, status: Content) -> None:
        show(block([status, " ", badge("too quick: press again", "warn") if self._ignored else ""]))


def session_pace() -> Stopwatch:
    st.html(_IGNORE_REPEATS, unsafe_allow_javascript=True)
    pace: Stopwatch = st.session_state.setdefault("pace", Stopwatch())
    return pace
