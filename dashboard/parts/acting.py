"""The one way in which a page acts, confirms, undoes and redoes.

    desk = Desk(project, author, "review")
    desk.showing(case)
    desk.button("Approve", partial(approve, case), paced=True)
    desk.undo_buttons(steps)
    desk.show_outcome()

An action is bound to what was on screen when its button was drawn, and runs once. It returns an `Outcome`,
or refuses by raising `RagauditError`. acting.js is the browser's half: it keeps what is typed, and drops the
presses that nobody meant.
"""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import streamlit as st

from dashboard.parts.button_row import ButtonRow
from dashboard.parts.fields import Fields
from dashboard.parts.text import notice, show
from dashboard.parts.undoing import Steps
from dashboard.parts.visitor import error_text
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.storage.events import Author
from ragaudit.storage.project import Project
from ragaudit.views.markup import Content, Tone, badge, block, prose

T = TypeVar("T")
P = ParamSpec("P")

# Longer than the gap in a double press, and shorter than anyone takes to read a trace.
MIN_SECONDS = 0.35

_STYLE, _SCRIPT = (Path(__file__).with_suffix(each).read_text("utf-8") for each in (".css", ".js"))
# Sessions are threads of one process. An action checks and writes under its desk's lock.
_LOCKS: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
_KEPT: dict[tuple[str, str], Any] = {}


@dataclass(frozen=True)
class Outcome:
    """What was typed in the form stays, unless the action is `done` with it."""

    message: Content = ""
    tone: Tone = "good"
    done: bool = True


def refused(message: Content) -> Outcome:
    return Outcome(message, "bad", done=False)


Action = Callable[[], Outcome | None]


def with_desks(draw: Callable[P, None]) -> Callable[P, None]:
    """For the function that draws desks. Outside a fragment, a second press would cut an action short."""

    @wraps(draw)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            draw(*args, **kwargs)
        except RagauditError as error:
            notice(error_text(error), "bad")

    def with_script(*args: P.args, **kwargs: P.kwargs) -> None:
        # Outside the fragment, so that an action does not have the browser read them again.
        st.html(
            f"{block('', 'unseen')}<style>{_STYLE}</style><script>{_SCRIPT}</script>",
            unsafe_allow_javascript=True,
        )
        st.fragment(guarded)(*args, **kwargs)

    return with_script


@dataclass
class _Screen:
    """What one tab shows of a desk."""

    content: str = ""
    # Counts the actions. Buttons of an earlier turn do nothing.
    turn: int = 0
    acted: bool = False
    since: float = 0.0
    too_quick: bool = False
    outcome: Outcome | None = None
    saves: int = 0
    # Tells the browser which typed text it may forget.
    spent: str = ""


class Desk:
    """A place on a page where someone acts. `about` tells apart desks of one kind, such as each judge's."""

    def __init__(self, project: Project, author: Author, kind: str, *about: str) -> None:
        self._kind = kind
        self._id = digest([str(project.home), author.name, kind, about])[:12]
        self._screen: _Screen = st.session_state.setdefault(f"desk {self._id}", _Screen())
        # Before any field, or the browser would fill that with the text that has just been saved.
        show(block("", "unseen", "desk", self._screen.spent or "unspent"))

    def kept(self, make: type[T]) -> T:
        """This person's one object of that type. It outlasts a reload, and their tabs share it."""
        kept: T = _KEPT.setdefault((self._id, make.__name__), make())
        return kept

    @property
    def has_just_acted(self) -> bool:
        """Until `showing` is called."""
        return self._screen.acted

    def showing(self, *content: object) -> None:
        """Call this before the buttons, with all that they act on."""
        screen, shown = self._screen, digest(content)
        if screen.acted or shown != screen.content:
            screen.since = time.monotonic()
            screen.outcome = screen.outcome if screen.acted else None
        screen.content, screen.acted = shown, False

    def fields(self, *about: object) -> Fields:
        return Fields(digest([self._id, about])[:12], self._screen.saves)

    def form(self, *, enter_to_submit: bool = False, border: bool = False) -> Any:
        return st.form(f"form {self._id}", enter_to_submit=enter_to_submit, border=border)

    def button(
        self,
        label: str,
        action: Action,
        fields: Fields | None = None,
        *,
        paced: bool = False,
        needs: str = "",
        row: ButtonRow | None = None,
        **options: Any,
    ) -> None:
        """With `fields` it belongs in the form, and does nothing while the field that it `needs` is empty.

        `paced` ignores a press that comes before anyone could have looked.
        """
        screen, turn = self._screen, self._screen.turn
        name = "".join(filter(str.isalpha, label.lower()))
        key = f"act-{name}-{digest([self._id, turn, screen.content, options.pop('key', '')])[:12]}"

        def press() -> None:
            if turn == screen.turn and not (fields and needs and not fields[needs].strip()):
                self._act(action, fields, paced)

        draw = row.button if row else st.form_submit_button if fields else st.button
        draw(label, key=key, on_click=press, **options)

    def _act(self, action: Action, fields: Fields | None, paced: bool) -> None:
        screen, now = self._screen, time.monotonic()
        screen.too_quick = paced and now - screen.since < MIN_SECONDS and not (fields and fields.changed)
        # An ignored press starts the wait anew, so a burst of presses acts once.
        screen.since = now
        if screen.too_quick:
            return
        screen.turn, screen.acted = screen.turn + 1, True
        try:
            with _LOCKS[self._kind]:
                screen.outcome = action() or Outcome()
        except RagauditError as error:
            screen.outcome = refused(prose(error_text(error)))
        except OSError as error:
            screen.outcome = refused(f"Not saved: {error}. Fix that and try again.")
        if fields and screen.outcome.done:
            screen.saves += 1
            screen.spent = f"spent-{fields.scope}-{os.urandom(4).hex()}"

    def undo_buttons(
        self,
        steps: Callable[[], Steps],
        keys: tuple[str, str] | None = None,
        *,
        in_form: bool = False,
        row: ButtonRow | None = None,
    ) -> Content:
        """`steps` is asked again at a press. Returns the words for what Undo would take back."""
        last, undone = steps()
        undo_key, redo_key = keys or (None, None)
        fields = self.fields() if in_form else None

        def take(redo: bool) -> Outcome:
            shown, now = (undone, steps().undone) if redo else (last, steps().last)
            if shown is None or now is None or shown.id != now.id:
                return refused("Nothing was changed: another tab or somebody else has acted in the meantime.")
            (now.redo if redo else now.undo)()
            said = f"Redone: you {now.words}" if redo else f"Undone: you had {now.words}"
            return Outcome(said, "info", done=False)

        button = partial(self.button, fields=fields, paced=True, row=row)
        button("Undo", partial(take, False), shortcut=undo_key, disabled=not last)
        button("Redo", partial(take, True), shortcut=redo_key, disabled=not undone)
        return f"Last, you {last.words}" if last else ""

    def outcome(self, otherwise: Content = "") -> Content:
        """It belongs next to the buttons. The browser brings a new outcome into view."""
        screen = self._screen
        hurried = [badge("too quick: press again", "warn"), " "] if screen.too_quick else ""
        if (outcome := screen.outcome) and outcome.message:
            styles = ("notice", "text", outcome.tone, "outcome", f"turn-{self._id}-{screen.turn}")
            return block([hurried, outcome.message], *styles)
        return block([hurried, block(otherwise, "muted", tag="span")], "last")

    def show_outcome(self, otherwise: Content = "") -> None:
        show(self.outcome(otherwise))
