"""A desk's buttons and fields in plain HTML, for where a person answers many times a minute.

Each item has buttons of its own, and the browser takes several milliseconds to replace each of Streamlit's.
"""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import streamlit as st
from markupsafe import Markup

from dashboard.parts.fields import Fields
from ragaudit.views.markup import block

_SCRIPT = Path(__file__).with_suffix(".js").read_text("utf-8")
_KEY = "button-row"
# With the classes that Streamlit gives to a widget's key, by which acting.js knows them.
_BUTTON = Markup(
    '<span class="st-key-{key}"><button name="{key}" aria-keyshortcuts="{shortcut}" {state}>'
    "{label} <kbd>{shortcut}</kbd></button></span>"
)
_INPUT = Markup(
    '<span class="st-key-{key}"><input name="{key}" data-text="{text}" aria-label="{label}" '
    'placeholder="{hint}" autocomplete="off" {state}></span>'
)


class ButtonRow:
    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._parts: list[Markup] = []
        self._presses: dict[str, Callable[[], None]] = {}

    def button(
        self, label: str, *, key: str, on_click: Callable[[], None], shortcut: str, disabled: bool = False
    ) -> None:
        """As `st.button`. The shortcut is one capital letter."""
        self._parts.append(
            _BUTTON.format(key=key, label=label, shortcut=shortcut, state="disabled" * disabled)
        )
        if not disabled:
            self._presses[key] = on_click

    def text_input(self, name: str, text: str, hint: str, *, disabled: bool = False) -> None:
        """The sanitiser would drop a value with "-->" in it, so acting.js puts the text in."""
        key, state = self._fields.key(name, text), "disabled" * disabled
        self._parts.append(
            _INPUT.format(key=key, text=quote(text), label=name.title(), hint=hint, state=state)
        )

    def _pressed(self) -> None:
        match st.session_state[_KEY].press:
            # A button of an earlier item is not among them.
            case {"button": str(key), "typed": dict(typed)} if key in self._presses:
                self._fields.sent = {name: str(text) for name, text in typed.items()}
                self._presses[key]()

    def html(self) -> Markup:
        return block(self._parts, "buttons")

    def listen(self) -> None:
        """Brings the presses here. It takes no room on the page."""
        html = str(block("", "unseen"))
        listener = st.components.v2.component("button_row", html=html, js=_SCRIPT, isolate_styles=False)
        listener(key=_KEY, on_press_change=self._pressed)
