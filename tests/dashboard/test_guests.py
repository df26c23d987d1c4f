"""Invited experts at the example, each in a browser of their own."""

import shutil

import pytest

from dashboard.parts.visitor import PROBLEM
from ragaudit.core.files import write_jsonl
from ragaudit.core.records import Case
from ragaudit.dataset import reviews
from ragaudit.labels.book import LabelEvent
from ragaudit.labels.notes import read_notes
from ragaudit.storage.events import Events
from ragaudit.storage.project import DEV, HELDOUT, Project
from tests.dataset.support import PERSON, dataset_of
from tests.support.acting import click, field, holds, key, laptop, open_page, see, told
from tests.support.browser import visit
from tests.support.commands import ragaudit
from tests.support.invitations import cookie, invite, open_socket, run_page, sharing
from tests.support.labelling import trace

ONE, TWO = "Guest One", "Guest Two"


@pytest.fixture(scope="module")
def server(shared_example, tmp_path_factory):
    root = shutil.copytree(shared_example.root, tmp_path_factory.mktemp("guests") / "project", symlinks=True)
    with sharing(root, "--invite", ONE, "--invite", TWO) as running:
        running.project = Project.at(root)
        yield running


@pytest.fixture
def guests(browser, server):
    with laptop(browser) as one, laptop(browser) as two:
        for page, name in ((one, ONE), (two, TWO)):
            page.set_default_timeout(90_000)
            visit(page, server.links[name])
        yield one, two


def test_no_address_shows_a_guest_a_held_out_case(server):
    project = server.project
    held, rejected, edited = Case.load_lines(project.root / HELDOUT)[:3]
    log = Events(project, reviews.Review)
    reviews.decide(log, "reject", rejected, "", PERSON)
    reviews.edit(log, edited, edited.model_copy(update={"question": f"Tell me: {edited.question}"}), PERSON)
    with project.cases.open("ab") as file:
        file.write(held.model_copy(update={"id": "twin", "split": None}).to_line())
    ids = [held.id, rejected.id, edited.id, "twin"]
    queries = [f"case={each}{more}" for each in ids for more in ("&show=All", "&edit=1")]
    queries += [f"show=All&search={each}" for each in ids]
    queries += ["show=Rejected", "show=With+a+problem", "tab=Split", "tab=Checks", "tab=Closed+book"]

    def shown(link, queries):
        with open_socket(server, cookie(server, link)) as opened:
            sent = [each for query in queries for each in run_page(opened, "dataset", query)]
        content = b"".join(each.SerializeToString() for each in sent)
        return [each.id for each in (held, rejected, edited) if each.question[-25:].encode() in content]

    assert shown(server.owner, queries[:6:2]) == ids[:3]
    assert shown(server.links[ONE], queries) == []


def test_two_guests_at_once_work_under_their_own_names_and_overwrite_nothing(server, guests):
    one, two = guests
    project = server.project
    assert "key=" not in one.url
    assert one.get_by_test_id("stSidebarNavLink").count() == 3 and one.get_by_role("tab").count() == 0

    case = Case.load_lines(project.root / DEV)[0]
    for page in guests:
        visit(page, f"{server.url}/?case={case.id}&edit=1")
    field(one, "Question").fill("Asked in other words?")
    field(two, "Expected answer").fill("Another answer.")
    click(one, "Save")
    see(one, f"edited {case.id}")
    click(two, "Save")
    told(two, "in the meantime")
    holds(two, "Question", "Asked in other words?")
    click(two, "Save")
    see(two, f"edited {case.id}")
    [now] = [entry.case for entry in dataset_of(project).entries if entry.case.id == case.id]
    assert (now.question, now.accepted_answers[0]) == ("Asked in other words?", "Another answer.")

    for page, name in zip(guests, (ONE, TWO), strict=True):
        visit(page, f"{server.url}/error_analysis?step=group")
        field(page, "Note").fill(f"A note of {name}")
    for page in guests:
        key(page, "Enter")
        see(page, "1 with a note" if page is one else "2 with a note")
    notes = {(note.author.name, note.text) for note in read_notes(project) if note.author.kind == "person"}
    assert notes == {(name, f"A note of {name}") for name in (ONE, TWO)}

    def labels():
        events = [each for each in Events(project, LabelEvent).read() if each.author.kind == "person"]
        return [(each.author.name, each.labels[0].label) for each in events]

    for page in guests:
        open_page(page, "Labelling")
    key(one, "p")
    see(one, "1 passed, 0 failed")
    key(two, "f")
    see(two, "1 failed")
    assert labels() == [(ONE, "pass"), (TWO, "fail")]
    key(one, "u")
    see(one, "0 passed")
    assert labels() == [(TWO, "fail")]


def test_a_guest_never_sees_the_error_of_a_failed_draft(project, browser, tmp_path):
    """It may quote a held-out case."""
    asked = trace(1, expected_answer=None)
    write_jsonl(project.data / "traces" / "production.jsonl", [asked.to_json()])
    log = tmp_path / "terminal"
    with log.open("w") as terminal, sharing(project.root, "--invite", ONE, log=terminal) as server:
        shown = []
        for link, words in ((server.owner, "secret_setting"), (server.links[ONE], PROBLEM)):
            with laptop(browser) as page:
                visit(page, link)
                open_page(page, "Error analysis")
                params = (path := project.root / "params.yaml").read_text()
                path.write_text(f"{params}\nsecret_setting: 1\n")
                click(page, "Make a draft case")
                see(page, words)
                shown.append("secret_setting" in page.content())
                path.write_text(params)
    assert shown == [True, False]
    assert "secret_setting" in log.read_text()


def test_an_address_without_the_link_opens_nothing_and_a_revoked_page_closes(server, browser):
    with laptop(browser) as guest, laptop(browser) as stranger:
        guest.set_default_timeout(90_000)
        visit(guest, invite(server.project.root, "Guest <b>Three</b>"))
        see(guest, "saved as Guest <b>Three</b>")
        assert stranger.goto(guest.url).status == 403
        ragaudit("dashboard", "--revoke", "Guest <b>Three</b>", cwd=server.project.root)
        guest.get_by_text("opens only with a private link").wait_for()
