import logging
import os
import socket
import sys
import time
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread
from typing import Annotated

import typer

from ragaudit.cli._addresses import (
    LOOPBACK,
    free_port,
    guests_address,
    is_loopback,
    origin_of,
    own_address,
    own_host,
)
from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.bundle import BUNDLE
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.terminal import print_table
from ragaudit.storage.links import GUEST_HEADER, KEY, Invitations, Serving, key_hash, new_key
from ragaudit.storage.project import Project

app = new_app()
log = logging.getLogger(__name__)

# Streamlit's defaults are to listen on every interface and to report usage.
_OPTIONS = {
    "server.trustedUserHeaders": f'{{"{GUEST_HEADER}": "guest"}}',
    # Whatever a Streamlit config file says: the guard knows the routes by these.
    "server.baseUrlPath": "",
    "server.enableAgentApi": "false",
    "logger.hideWelcomeMessage": "true",  # it would ask an outside service for this machine's address
    "logger.enableRich": "false",  # or tracebacks go to stdout, among the links and the JSON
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


def _with_key(address: str, key: str) -> str:
    return f"{address}/?{KEY}={key}"


def _list(links: Invitations, as_json: bool) -> None:
    invitations = links.invitations()
    if as_json:
        print_json({"invitations": [each.to_json() for each in invitations]})
    elif invitations:
        print_table(["Invited", "Link made"], [(each.name, each.at) for each in invitations])
    else:
        print("Nobody is invited. `ragaudit dashboard --invite NAME` makes a link.")


def _announce(
    links: Invitations, serving: Serving, owner: str | None, names: Sequence[str], as_json: bool
) -> None:
    """Make the invitations, and show each link for the only time."""
    address, earlier = guests_address(serving), {each.name for each in links.invitations()}
    made = {name: _with_key(address, links.invite(name)) for name in map(links.guest_name, names)}
    if as_json:
        print_json({"dashboard": owner, "invitations": [{"name": each, "link": made[each]} for each in made]})
    else:
        if owner:
            print(
                f"{'Your own link, until you stop it' if links.are_required() else 'The dashboard'}: {owner}"
            )
        for name, link in made.items():
            print(f"For {name} alone, and shown only now: {link}")
            if name in earlier:
                print(f"{name}'s earlier link works too. --revoke ends both.")
    sys.stdout.flush()
    if made and is_loopback(address):
        log.warning("That address leads here only from this machine or through SSH. See --url and --host.")
    elif address.startswith("http:") and not is_loopback(address):
        log.warning(f"{address} is not encrypted. Unless you trust the network, use a tunnel and --url.")


def _welcome(
    links: Invitations, serving: Serving, key: str, names: Sequence[str], browser: bool, as_json: bool
) -> None:
    """Once the server listens. And again if a first invitation, from another terminal, locks it."""
    while True:
        with suppress(OSError), socket.create_connection((own_host(serving), serving.port), timeout=5):
            break
        time.sleep(0.05)
    while True:
        locked = links.are_required()
        link = _with_key(own_address(serving), key) if locked else own_address(serving)
        _announce(links, serving, link, names, as_json)
        if browser:
            Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        if locked:
            return
        while not links.are_required():
            time.sleep(0.5)


def _serve(serving: Serving, owner_hash: str) -> None:
    from streamlit.web.cli import main as streamlit

    os.chdir(serving.root)
    sys.path.append(str(BUNDLE))
    options = _OPTIONS | {"server.address": serving.host, "server.port": str(serving.port)}
    flags = [f"--{name}={value}" for name, value in options.items()]
    arguments = ["run", str(BUNDLE / "dashboard/server.py"), *flags, "--", owner_hash, serving.url or ""]
    # Ctrl-C is the way to end it, and click would report that as a failure.
    with suppress(KeyboardInterrupt):
        streamlit.invoke(streamlit.make_context("streamlit", arguments))


@app.command()
def dashboard(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The port [default: 8501 or next free].")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open it in your browser.")] = True,
    invite: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Print a private link that opens Review, Error analysis and Labelling under this name. "
            "A dashboard that is running already is used.",
        ),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Listen here instead of on 127.0.0.1; 0.0.0.0 is everywhere."),
    ] = None,
    url: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Where your tunnel or proxy offers the dashboard.")
    ] = None,
    invitations: Annotated[
        bool, typer.Option("--invitations", help="List who has a link, and exit.")
    ] = False,
    revoke: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="End this person's links and open sessions, and exit."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Open the dashboard. After --invite, --host or --url it opens only with a link, for you too."""
    project = Project.find()
    links = Invitations(project)
    if invitations or revoke:
        if invite or host is not None or url is not None:
            raise RagauditError(
                "--revoke and --invitations take no --invite, --host or --url. Run them apart."
            )
        for name, count in links.revoke(revoke or []).items():
            log.info(f"Revoked {counted(count, 'link')} of {name}. Their work is kept.")
        return _list(links, as_json)
    names = [links.guest_name(name) for name in invite or []]
    url = None if url is None else origin_of(url)
    for each in Serving.running(project) if names else []:
        if host in (None, each.host) and port in (None, each.port) and url in (None, each.url):
            if not links.are_required():
                log.warning("The dashboard now asks for a link. Yours is in the terminal where it runs.")
            return _announce(links, each, None, names, as_json)
    address = LOOPBACK if host is None else host
    serving = Serving.begin(project, address, free_port(address, port), url)
    if names or host or url:
        links.require()
    key = new_key()
    Thread(target=_welcome, args=(links, serving, key, names, browser, as_json), daemon=True).start()
    return _serve(serving, key_hash(key))
