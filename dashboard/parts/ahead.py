"""Loading what the other pages need while the first one is being read, on the server and in the browser."""

import ast
import json
import threading
from functools import cache
from importlib import import_module
from pathlib import Path

import streamlit as st

from dashboard.parts.frame import page_script

# Until then the first page may be loading things of its own.
_DRAWING_S = 2
# Production is not among them: its libraries take more memory than all of these.
_PAGES = (
    "overview",
    "failures",
    "traces",
    "spike",
    "dataset",
    "error_analysis",
    "labelling",
    "judges",
    "sabotage",
)
# Streamlit's browser code fetches each kind of element at its first use.
_ELEMENTS = (
    "BidiComponent",
    "Button",
    "ButtonGroup",
    "Multiselect",
    "PageLink",
    "Progress",
    "Selectbox",
    "TextArea",
    "TextInput",
)
_FETCH = """<div class="ra-unseen"></div><script>
setTimeout(() => {}.forEach(name => import(new URL("static/js/" + name, document.baseURI))), {})</script>"""


def _import_for_pages() -> None:
    for page in _PAGES:
        for statement in ast.parse(page_script(page).read_bytes()).body:
            if isinstance(statement, ast.ImportFrom) and statement.module:
                import_module(statement.module)


@cache
def _import_soon() -> None:
    timer = threading.Timer(_DRAWING_S, _import_for_pages)
    timer.daemon = True
    timer.start()


@cache
def _fetching(after_s: float, *elements: str) -> str:
    folder = Path(st.__file__).parent / "static/static/js"
    files = [file.name for each in elements for file in folder.glob(f"{each}.*.js")]
    return _FETCH.format(json.dumps(files), after_s * 1000)


def load_other_pages() -> None:
    """At the end of a page."""
    _import_soon()
    if not st.session_state.get("loaded ahead"):
        st.html(_fetching(_DRAWING_S, *_ELEMENTS), unsafe_allow_javascript=True)
        st.session_state["loaded ahead"] = True


def fetch_plotly() -> None:
    """For the page that leads to Compare. The browser takes most of a second over it."""
    st.html(_fetching(0.3, "PlotlyChart"), unsafe_allow_javascript=True)
