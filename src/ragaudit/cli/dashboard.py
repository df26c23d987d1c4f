import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from ragaudit.cli._shared import new_app
from ragaudit.core.bundle import BUNDLE
from ragaudit.storage.project import Project

app = new_app()

# Streamlit's defaults are to listen on every interface and to report usage.
_OPTIONS = {
    "server.address": "127.0.0.1",
    "server.headless": "true",  # or it asks for an email address, and offers to install things
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": "false",
    "client.toolbarMode": "minimal",
    "client.disableDataExport": "true",  # its CSV files would let a spreadsheet run cells as formulas
    "runner.magicEnabled": "false",
    "runner.postScriptGC": "false",
    "theme.light.primaryColor": "#1f6f8b",
    "theme.dark.primaryColor": "#2b8aab",
    "theme.baseFontSize": "15",
}


@app.command()
def dashboard(
    port: Annotated[
        int | None, typer.Option(help="The port on 127.0.0.1 [default: 8501 or next free].")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open it in your browser.")] = True,
) -> None:
    """Open the dashboard. It listens on this machine only."""
    from streamlit.web.cli import main as streamlit

    os.chdir(Project.find().root)
    sys.path.append(str(BUNDLE))
    options = _OPTIONS | ({"server.port": str(port)} if port else {})
    flags = [f"--{name}={value}" for name, value in options.items()]
    flags += [f"--server.allowedHosts={host}" for host in ("127.0.0.1", "localhost")]
    ours = ["--", "--browser"] if browser else []
    arguments = ["run", str(BUNDLE / "dashboard/server.py"), *flags, *ours]
    # Ctrl-C is the way to end it, and click would report that as a failure.
    with suppress(KeyboardInterrupt):
        streamlit.invoke(streamlit.make_context("streamlit", arguments))
