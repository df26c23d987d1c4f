"""The dashboard in headless Chromium."""

import shutil
import subprocess
import time
import urllib.request
from contextlib import contextmanager

from tests.support.commands import environment, free_port

PAGES = [
    "",
    "compare",
    "failures",
    "diagnose",
    "traces",
    "sweep",
    "production",
    "spike",
    "dataset",
    "error_analysis",
    "labelling",
    "judges",
    "sabotage",
]
_IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]'


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(),
            args=["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"],
        )
        yield browser
        browser.close()


@contextmanager
def serving_dashboard(root, opener=None):
    """Yields the server process, with its address as `.url`. `opener` stands for the user's browser."""
    port = free_port()
    command = ["ragaudit", "dashboard", "--port", str(port), "--browser" if opener else "--no-browser"]
    env = environment(BROWSER=opener or "")
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.DEVNULL) as server:
        server.url = f"http://127.0.0.1:{port}"
        try:
            wait_until_serving(server)
            yield server
        finally:
            server.kill()


def wait_until_serving(server):
    for _ in range(900):
        try:
            urllib.request.urlopen(f"{server.url}/_stcore/health", timeout=5).close()
            return
        except OSError:
            assert server.poll() is None, "the dashboard stopped"
            time.sleep(0.1)
    raise TimeoutError("the dashboard did not start")


def new_page(browser, height=1000):
    page = browser.new_page(viewport={"width": 1440, "height": height})
    page.set_default_timeout(90_000)
    return page


def settle(page):
    """Wait until the page has been drawn, and fail if it shows an exception."""
    page.wait_for_timeout(300)
    page.wait_for_selector(_IDLE)
    page.wait_for_function("!document.querySelector('[data-testid=stSkeleton]')")
    problems = page.locator('[data-testid="stException"]')
    assert problems.count() == 0, problems.first.inner_text()


def visit(page, url):
    page.goto(url)
    page.wait_for_selector("h1")
    settle(page)


def open_dropdown(page, name):
    """A list closes by itself if the page scrolls or is drawn again just then."""
    box, option = page.get_by_role("combobox", name=name), page.get_by_role("option").first
    for _ in range(20):
        box.click()
        settle(page)
        if option.is_visible():
            return
    raise AssertionError(f"{name} does not open")
