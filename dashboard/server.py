"""The web server around app.py. `ragaudit dashboard` starts it."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from dashboard.guard import Guard
from ragaudit.core.errors import RagauditError
from ragaudit.storage.links import Invitations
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
    _read_ahead(Project.find())
    # What was loaded so far stays. Looking through it for garbage would hold up some page by 60 ms.
    gc.freeze()
    yield


def _hide_from_guests(_: Exception) -> bool:
    """A traceback can quote anything in the project. The owner's terminal gets it all the same."""
    from dashboard.parts.visitor import PROBLEM, is_guest

    if is_guest():
        st.error(PROBLEM)
    return is_guest()


_owner_hash, _url = sys.argv[1:]
_guard = Middleware(Guard, Invitations(Project.find()), _owner_hash, st.get_option("server.port"), _url)
app = st.App(
    Path(__file__).with_name("app.py"),
    lifespan=_starting,
    middleware=[_guard],
    on_script_error=_hide_from_guests,
)
