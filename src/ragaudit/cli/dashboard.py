import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from ragaudit.bundle import BUNDLE
from ragaudit.cli._shared import new_app
from ragaudit.project import Project

app = new_app()

# Streamlit's defaults are to listen on every interface and to report usage.
_OPTIONS = {
    "server.address": "127.0.0.1",
    "server.showEmailPrompt": "false",
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": "false",
    "client.toolbarMode": "minimal",
    "client.disableDataExport": "true",  # its CSV files would let a spreadsheet run cells as formulas
    "runner.magicEnabled": "false",
    "runner.postScriptGC": "false",
    "theme.primaryColor": "#1f6f8b",
    "theme.baseFontSize": "15",
}

# Loaded before the browser opens, since it then competes with us for the processor.
_FIRST_PAGE_NEEDS = ("ragaudit.experiments.views", "numpy.random", "chardet", "ruamel.yaml")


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
    for module in _FIRST_PAGE_NEEDS:
        import_module(module)
    options = _OPTIONS | {"server.headless": str(not browser).lower()}
    if port:
        options["server.port"] = str(port)
    flags = [f"--{name}={value}" for name, value in options.items()]
    flags += [f"--server.allowedHosts={host}" for host in ("127.0.0.1", "localhost")]
    streamlit(["run", str(BUNDLE / "dashboard/app.py"), *flags], prog_name="streamlit")
