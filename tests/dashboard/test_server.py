import socket
import time

import httpx
import psutil
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.browser import serving_dashboard


def is_served(name, port):
    """Over loopback, whatever the name."""
    with socket.create_connection(("127.0.0.1", port)) as loopback:
        try:
            with connect(f"ws://{name}:{port}/_stcore/stream", sock=loopback, origin=f"http://{name}:{port}"):
                return True
        except InvalidStatus:
            return False


def test_the_dashboard_opens_the_browser_and_serves_this_machine_only(project, tmp_path):
    opened = tmp_path / "opened"
    opened.touch()
    with serving_dashboard(project.root, opener=f"sh -c 'echo %s > {opened}'") as server:
        for _ in range(100):
            if not opened.read_text():
                time.sleep(0.1)
        assert opened.read_text().strip() == server.url

        connections = psutil.Process(server.pid).net_connections()
        assert [each.laddr.ip for each in connections if each.status == "LISTEN"] == ["127.0.0.1"]

        # A page elsewhere can have its own name lead to loopback.
        [port] = {each.laddr.port for each in connections if each.status == "LISTEN"}
        assert is_served("localhost", port) and not is_served("elsewhere.invalid", port)


def test_the_dashboard_starts_whatever_state_the_project_is_in(project):
    (project.root / "params.yaml").write_text("system: [")
    (project.root / "results").mkdir()
    (project.root / "results/inputs.json").write_text("<<<<<<< ours")
    with serving_dashboard(project.root) as server:
        assert httpx.get(server.url).is_success
