"""The fields of a desk's form."""

from typing import Any

import streamlit as st

from ragaudit.core.files import digest


class Fields:
    """A form whose input the browser keeps until it is saved. `scope` says whose it is and what about."""

    def __init__(self, scope: str, generation: int) -> None:
        self.scope, self._generation = scope, generation
        self._widgets: dict[str, tuple[str, object]] = {}
        # By key, from fields that are no widgets of Streamlit's.
        self.sent: dict[str, str] = {}

    def key(self, name: str, initial: object, *, focus: bool = False) -> str:
        """For the widget that starts as `initial`. acting.js reads the parts."""
        version = "empty" if initial == "" else digest([initial])[:8]
        parts = [self.scope, digest(name)[:8], version, str(self._generation)]
        key = "-".join(["typed", *parts, *["focus"] * focus])
        self._widgets[name] = key, initial
        return key

    def __getitem__(self, name: str) -> Any:
        key, initial = self._widgets[name]
        return self.sent[key] if key in self.sent else st.session_state.get(key, initial)

    @property
    def changed(self) -> bool:
        return any(self[name] != initial for name, (_, initial) in self._widgets.items())
