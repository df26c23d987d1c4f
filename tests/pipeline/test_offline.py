"""Once the embedder is downloaded, nothing tries to leave the machine."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.browser import find_chromium
from tests.support.commands import ragaudit, run

# Run inside the namespace. The browser reports what the pages ask for, and strace what our processes do.
SESSION = """
import os, signal, subprocess, sys
from tests.support.browser import PAGES, chromium, new_page, visit, wait_until_serving

root, log = sys.argv[1:]
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
del os.environ["DVC_NO_ANALYTICS"], os.environ["HF_HUB_DISABLE_TELEMETRY"]
calls = "trace=connect,sendto,sendmsg,sendmmsg,bind"
traced = ["strace", "-f", "--seccomp-bpf", "-A", "-o", log, "-e", calls]
for command in (["dvc", "repro"], ["ragaudit", "report"]):
    subprocess.run([*traced, *command], cwd=root, check=True)
command = [*traced, "ragaudit", "dashboard", "--port", "8501", "--no-browser"]
with subprocess.Popen(command, cwd=root, start_new_session=True) as server, chromium() as browser:
    try:
        server.url = "http://127.0.0.1:8501"
        wait_until_serving(server)
        page = new_page(browser)
        page.on("request", lambda request: print("requested", request.url[:200]))
        for name in PAGES:
            visit(page, f"{server.url}/{name}")
    finally:
        os.killpg(server.pid, signal.SIGKILL)
"""


def test_a_full_run_and_the_dashboard_stay_on_loopback(shared_example, tmp_path):
    has_tools = find_chromium() and all(map(shutil.which, ("unshare", "ip", "strace")))
    if not has_tools or run("unshare", "--net", "true", expect=None).returncode:
        pytest.skip("needs Chromium, strace, ip and the right to make a network namespace")
    ragaudit("init", tmp_path / "project", "--example")
    log = tmp_path / "calls.log"
    command = ("unshare", "--net", sys.executable, "-c", SESSION, tmp_path / "project", log)
    done = run(*command, cwd=Path(__file__).parents[2])

    addresses = re.findall(r'sin6?_port=htons\((\d+)\).*?"([^"]+)"', log.read_text())
    assert ("8501", "127.0.0.1") in addresses
    assert not [each for each in addresses if each[0] == "53" or each[1] not in ("127.0.0.1", "::1")]
    requested = re.findall(r"^requested (.*)", done.stdout, re.MULTILINE)
    assert requested
    assert not [url for url in requested if not url.startswith(("http://127.0.0.1:8501", "data:", "blob:"))]
