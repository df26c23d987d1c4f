"""The address mechanism, on a page of its own."""

import subprocess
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


def test_an_unknown_value_is_named(url, page):
    visit(page, f"{url}?tab=three&runs=b&runs=c")
    shows(page, "one|b||</script> & first")
    expect(page.locator(".ra-notice")).to_contain_text(["the tab 'three'", "the runs 'c'"])
