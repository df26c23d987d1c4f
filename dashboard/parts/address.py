"""A view's state, kept in the page's address, so that a copy of it, Back and reload show the same thing.

The address is the only record. A widget is set from it on every run, and writes to it when it is changed:

    mode = st.selectbox("Outcome", modes, **address.choice("mode", modes, clears=["case"]))
    tab = st.segmented_control("View", tabs, **address.choice("tab", tabs))
    words = st.text_input("Search", **address.text("search"))
    st.button("Next", on_click=address.write, kwargs={"case": following})
    address.pin(run=shown_run, case=shown_case)

Streamlit's own `bind="query-params"` leaves defaults out, drops an unknown value in silence, stores labels
in place of values, and makes no step for Back.
"""

from collections.abc import Collection, Sequence
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from dashboard.parts.text import notice

Value = str | Sequence[str] | None
WidgetArguments = dict[str, Any]

# Streamlit does not see what the script adds, so the next `write` adds it again.
_PINNED = "pinned to the address"
# What the browser held in each widget when it was last set, and at which address.
_HELD = "held by the browser"
_PIN = """<div class="ra-unseen"></div><script>{{
const pins = new URLSearchParams("{pins}"), url = new URL(location);
for (const name of pins.keys()) url.searchParams.delete(name);
for (const [name, value] of pins) url.searchParams.append(name, value);
history.replaceState(history.state, "", url); // for {query}
}}</script>"""


def read(name: str, default: str = "") -> str:
    return st.query_params.get(name, default)


def read_all(name: str) -> list[str]:
    return [value for value in st.query_params.get_all(name) if value]


def whole() -> dict[str, Value]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def write(**values: Value) -> None:
    """One step for Back. None takes a name out of the address."""
    st.session_state.pop(_HELD, None)
    changed = st.session_state.pop(_PINNED, {}) | whole() | values
    # An empty list is written as an empty value, since no value at all stands for the default.
    st.query_params.from_dict({name: value or "" for name, value in changed.items() if value is not None})


def pin(**values: Value) -> None:
    """Adds what the page chose by default, which may be something else tomorrow. Makes no step for Back."""
    missing = {name: value for name, value in values.items() if value and name not in st.query_params}
    st.session_state.setdefault(_PINNED, {}).update(missing)
    pins = urlencode(missing, doseq=True)
    # The script runs again only when its text changes.
    st.html(_PIN.format(pins=pins, query=urlencode(whole(), doseq=True)), unsafe_allow_javascript=True)


def forget_pins() -> None:
    """At the start of a page."""
    st.session_state.pop(_PINNED, None)


def bound(name: str, value: object, clears: Collection[str] = (), *, typed: bool = False) -> WidgetArguments:
    """Arguments for a widget that shows `value`. A change writes `name`, and takes `clears` out."""
    key = f"address {name}"
    if key in st.session_state:
        st.session_state.setdefault(_HELD, {})[key] = st.session_state[key], whole()
    # Setting a text input to what it held would wipe out what is being typed.
    if not typed or st.session_state.get(key, "") != value:
        st.session_state[key] = value

    def changed() -> None:
        chosen = st.session_state[key]
        if not _is_left_over(key):
            write(**dict.fromkeys(clears), **{name: None if chosen == "" else chosen})

    return {"key": key, "on_change": changed}


def _is_left_over(key: str) -> bool:
    """Back, pressed again before the page is drawn, sends a widget's old value as if it had been chosen."""
    if key not in st.session_state.get(_HELD, {}):
        return False
    held, address = st.session_state[_HELD][key]
    return bool(held == st.session_state[key] and address != whole())


def _known(name: str, asked: Sequence[str], options: Collection[str]) -> list[str]:
    if unknown := [each for each in asked if each not in options]:
        notice(f"This address asks for the {name} '{', '.join(unknown)}', which is not here.", "warn")
    return [each for each in asked if each in options]


def choice(
    name: str, options: Collection[str], default: str | None = None, *, clears: Collection[str] = ()
) -> WidgetArguments:
    """For a select box, radio buttons, a segmented control or tabs. By default, the first option."""
    asked = _known(name, read_all(name)[-1:], options)
    return bound(name, asked[0] if asked else default or next(iter(options), None), clears)


def choices(
    name: str, options: Collection[str], default: Sequence[str] = (), *, clears: Collection[str] = ()
) -> WidgetArguments:
    """For a multiselect, or pills."""
    asked = _known(name, list(dict.fromkeys(read_all(name))), options)
    return bound(name, asked if name in st.query_params else list(default), clears)


def text(name: str, *, clears: Collection[str] = ()) -> WidgetArguments:
    """For a text input."""
    return bound(name, read(name), clears, typed=True)
