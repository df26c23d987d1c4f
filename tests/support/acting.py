"""Using the pages on which people act, as a person does."""

import itertools
from contextlib import contextmanager

from playwright.sync_api import expect

from dashboard.parts.acting import MIN_SECONDS
from ragaudit.storage.events import Author
from ragaudit.storage.git import git
from tests.support.browser import settle

PATIENCE_MS = 90_000
_NUMBERS = itertools.count(1)


def newcomer(project):
    """The dashboard's user gets a new name, and so has nothing to undo and nothing typed."""
    name = f"tester {next(_NUMBERS)}"
    git(project.root, "config", "user.name", name)
    return Author(name=name, kind="person")


@contextmanager
def laptop(browser, **options):
    """A page whose `context` opens further tabs of the same browser."""
    context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options)
    context.set_default_timeout(PATIENCE_MS)
    try:
        yield context.new_page()
    finally:
        context.close()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible(timeout=PATIENCE_MS)
    settle(page)


def told(page, text):
    """The outcome says this, in the part of the page that is on screen."""
    outcome = page.locator(".ra-outcome", has_text=text)
    expect(outcome).to_be_in_viewport(ratio=0.9, timeout=PATIENCE_MS)
    settle(page)
    return outcome


def field(page, label):
    return page.get_by_label(label, exact=True)


def holds(page, label, text):
    # While a page is redrawn, the old field may stand beside the new one.
    expect(field(page, label).first).to_have_value(text, timeout=PATIENCE_MS)
    expect(field(page, label)).to_have_count(1, timeout=PATIENCE_MS)


def button(page, name):
    return page.get_by_role("button", name=name).first


def look(page):
    """For as long as the page takes a press to be meant."""
    settle(page)
    page.wait_for_timeout(MIN_SECONDS * 1000)


def key(page, keys):
    look(page)
    page.keyboard.press(keys)


def click(page, name):
    look(page)
    button(page, name).click()


def choose(page, name, option):
    box = page.get_by_role("combobox", name=name)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def open_page(page, title):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
    page.get_by_role("heading", name=title, level=1).wait_for()
    settle(page)


def reload(page):
    page.reload()
    page.wait_for_selector("h1")
    settle(page)
