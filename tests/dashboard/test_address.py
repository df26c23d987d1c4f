"""The address mechanism, on a page of its own."""

import subprocess
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from ragaudit.core.bundle import BUNDLE
from tests.support.browser import visit, wait_until_serving
from tests.support.commands import environment, free_port

expect.set_options(timeout=90_000)

SCRIPT = """
import streamlit as st
from dashboard.parts import address

st.title("View")
tab = st.radio("Tab", ["one", "two"], **address.choice("tab", ["one", "two"], clears=["case"]))
runs = st.pills("Runs", ["a", "b"], selection_mode="multi", **address.choices("runs", ["a", "b"], ["a"]))
words = st.text_input("Search", **address.text("search"))
case = address.read("case", "</script> & first")
st.button("Next", on_click=address.write, kwargs={"case": "second"})
st.radio("Case", ["</script> & first", "first", "second", "third"], **address.bound("case", case))
address.pin(case=case)
st.text(f"{tab}|{','.join(runs)}|{words}|{case}")
"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    script, port = tmp_path_factory.mktemp("address") / "view.py", free_port()
    script.write_text(SCRIPT)
    flags = ["--server.address=127.0.0.1", "--server.headless=true", "--browser.gatherUsageStats=false"]
    command = ["streamlit", "run", script, f"--server.port={port}", *flags]
    with subprocess.Popen(command, env=environment(PYTHONPATH=str(BUNDLE))) as server:
        server.url = f"http://127.0.0.1:{port}"
        try:
            wait_until_serving(server)
            yield server.url
        finally:
            server.kill()


def shows(page, text):
    expect(page.get_by_test_id("stText")).to_have_text(text)


def test_back_reload_and_a_copy_show_the_same(url, page):
    visit(page, url)
    page.wait_for_url(lambda now: parse_qs(urlsplit(now).query) == {"case": ["</script> & first"]})
    assert page.evaluate("history.length") == 2  # the blank page, and this
    page.get_by_role("button", name="Next").click()
    shows(page, "one|a||second")
    page.get_by_text("two", exact=True).click()
    shows(page, "two|a||</script> & first")
    page.get_by_text("a", exact=True).click()
    shows(page, "two|||</script> & first")
    page.get_by_label("Search").fill("x & y")
    page.keyboard.press("Enter")
    shows(page, "two||x & y|</script> & first")
    page.reload()
    shows(page, "two||x & y|</script> & first")
    for earlier in ("two|||</script> & first", "two|a||</script> & first", "one|a||second"):
        page.go_back()
        shows(page, earlier)
    expect(page.get_by_label("Search")).to_have_value("")
    expect(page.get_by_role("radio", name="one")).to_be_checked()


class SlowConnection:
    """Keeps the server's messages from the page while `held` is a list."""

    def __init__(self, page):
        self.page, self.held = page, None
        page.route_web_socket("**/stream", self._connect)

    def _connect(self, socket):
        self.send = socket.send
        socket.connect_to_server().on_message(self._receive)

    def _receive(self, message):
        self.send(message) if self.held is None else self.held.append(message)

    def wait_for(self, text):
        deadline = time.monotonic() + 90
        while not any(text.encode() in message for message in self.held):
            assert time.monotonic() < deadline, f"The server never drew {text}"
            self.page.wait_for_timeout(20)

    def release(self):
        while self.held:
            self.send(self.held.pop(0))
        self.held = None


def test_back_twice_before_the_page_is_drawn_changes_no_choice(url, page):
    connection = SlowConnection(page)
    visit(page, f"{url}?case=first")
    page.get_by_text("two", exact=True).click()
    shows(page, "two|a||</script> & first")
    page.get_by_text("a", exact=True).click()
    shows(page, "two|||</script> & first")

    connection.held = []
    page.go_back()
    connection.wait_for("two|a||")
    page.go_back()
    connection.wait_for("||first")
    connection.release()
    shows(page, "one|a||first")
    assert urlsplit(page.url).query == "case=first"

    # The value that Back replaced can still be chosen.
    expect(page.get_by_role("radio", name="one")).to_be_checked()
    page.get_by_text("two", exact=True).click()
    shows(page, "two|a||</script> & first")


def test_a_cleared_choice_can_be_made_again(url, page):
    visit(page, f"{url}?case=third")
    page.get_by_text("two", exact=True).click()
    shows(page, "two|a||</script> & first")
    page.wait_for_url(lambda now: "case" in parse_qs(urlsplit(now).query))
    page.get_by_text("third", exact=True).click()
    shows(page, "two|a||third")


def test_an_unknown_value_is_named(url, page):
    visit(page, f"{url}?tab=three&runs=b&runs=c")
    shows(page, "one|b||</script> & first")
    expect(page.locator(".ra-notice")).to_contain_text(["the tab 'three'", "the runs 'c'"])
