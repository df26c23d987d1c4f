"""The web server around app.py. `ragaudit dashboard` starts it."""

import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import streamlit as st

from ragaudit.core.errors import RagauditError
from ragaudit.storage.project import Project


def _read_ahead(project: Project) -> None:
    """What Overview and Compare need."""
    from dashboard.compare.chosen import compare_ahead
    from dashboard.parts.charts import load_plotly
    from ragaudit.experiments.listing import list_runs
    from ragaudit.experiments.results import workspace
    from ragaudit.pipeline.staleness import staleness

    load_plotly()
    # The page says what is wrong.
    with suppress(RagauditError):
        staleness(workspace(project))
        compare_ahead(list_runs(project))


@asynccontextmanager
async def _starting(_: object) -> AsyncIterator[None]:
    """The browser takes a while to start, and its first request waits for this."""
    if "--browser" in sys.argv:
        address = f"http://127.0.0.1:{st.get_option('server.port')}"
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    _read_ahead(Project.find())
    yield


app = st.App(Path(__file__).with_name("app.py"), lifespan=_starting)
