"""A dashboard that asks for links, and a plain websocket client for it."""

import json
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from tests.support.commands import environment, free_port, ragaudit


def _printed(server):
    lines = []
    for line in server.stdout:
        lines.append(line)
        if line == "}\n":
            return json.loads("".join(lines))
    raise AssertionError(f"the dashboard stopped: {lines}")


@contextmanager
def sharing(root, *options, log=None):
    """Yields the server, with `.url`, the owner's link as `.owner`, and the guests' by name as `.links`."""
    command = ["ragaudit", "dashboard", "--port", str(free_port()), "--no-browser", "--json", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": log, "text": True}
    with subprocess.Popen(command, cwd=root, env=environment(), **pipes) as server:
        try:
            printed = _printed(server)
            server.owner, server.next_printed = printed["dashboard"], lambda: _printed(server)
            server.url = f"http://{urlsplit(server.owner).netloc}"
            server.links = {each["name"]: each["link"] for each in printed["invitations"]}
            yield server
        finally:
            server.kill()


def invite(root, name):
    [made] = json.loads(ragaudit("dashboard", "--invite", name, "--json", cwd=root).stdout)["invitations"]
    return made["link"]


def key_of(link):
    return link.rpartition("=")[2]


def cookie(server, link):
    return {"Cookie": f"ragaudit-{urlsplit(server.url).port}={key_of(link)}"}


def open_socket(server, headers=None, query="", session=None):
    address = f"ws://{urlsplit(server.url).netloc}/_stcore/stream{query}"
    protocols = ["streamlit", "none", session] if session else None
    return connect(
        address,
        additional_headers=headers,
        subprotocols=protocols,
        proxy=None,
        open_timeout=90,
        max_size=None,
    )


def run_page(socket, page="", query=""):
    """All that the server sends for a page."""
    asked = BackMsg()
    asked.rerun_script.page_name, asked.rerun_script.query_string = page, query
    socket.send(asked.SerializeToString())
    sent = []
    while not sent or sent[-1].WhichOneof("type") != "script_finished":
        sent.append(ForwardMsg.FromString(socket.recv(timeout=120)))
    return sent


def pages_in(sent):
    return [page.page_name for each in sent for page in each.navigation.app_pages]
