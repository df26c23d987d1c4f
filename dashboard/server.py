"""The web server around app.py. `ragaudit dashboard` starts it."""

import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from pathlib import Path

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ragaudit.errors import RagauditError
from ragaudit.project import Project

_PLOTLY = sorted(Path(st.__file__).parent.glob("static/static/js/Plotly*.js"))


def _preloading_plotly(app: ASGIApp) -> ASGIApp:
    """Streamlit asks for Plotly's 5 MB only at the first chart. This starts the browser on it at once."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_links(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for script in _PLOTLY if headers.get("content-type", "").startswith("text/html") else ():
                    headers.append("Link", f"</static/js/{script.name}>; rel=modulepreload")
            await send(message)

        await app(scope, receive, with_links)

    return serve


def _read_ahead() -> None:
    """What the first page needs, read while the browser starts."""
    from ragaudit.experiments.history import list_experiments
    from ragaudit.experiments.progress import staleness
    from ragaudit.experiments.results import workspace

    # The page says what is wrong.
    with suppress(RagauditError):
        staleness(workspace(project := Project.find()))
        list_experiments(project)
    for module in ("dashboard.parts.charts", "ragaudit.experiments.views", "numpy.random"):
        import_module(module)


@asynccontextmanager
async def _starting(_: object) -> AsyncIterator[None]:
    if "--browser" in sys.argv:
        address = f"http://127.0.0.1:{st.get_option('server.port')}"
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    _read_ahead()
    yield


app = st.App(
    Path(__file__).with_name("app.py"), lifespan=_starting, middleware=[Middleware(_preloading_plotly)]
)
