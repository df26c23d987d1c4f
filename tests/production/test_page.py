import json
import re

from playwright.sync_api import expect

from dashboard.parts.acting import MIN_SECONDS
from ragaudit.core.records import Case
from ragaudit.dataset.reviews import Review
from ragaudit.storage.events import Events
from ragaudit.storage.project import DEV
from tests.support.browser import serving_dashboard, settle, visit
from tests.support.commands import commit_all, dvc, ragaudit
from tests.support.logs import row, write

QUESTION = "Which salvage tug towed Corvane Trader after her engine room fire?"
HOSTILE = "**bold** <b>tag</b> ![i](/planted.png) <img src=/planted.png> :red[x]"


def shows(page, text):
    expect(page.get_by_test_id("stMain").get_by_text(text).first).to_be_visible(timeout=120_000)
    settle(page)


def press(page, name, then):
    page.get_by_role("button", name=name).first.click()
    shows(page, then)


def test_a_new_user_finds_both_and_makes_a_case_that_the_gate_watches(example, page):
    with serving_dashboard(example.root) as server:
        visit(page, server.url)
        page.get_by_role("link", name="Production").first.click()
        shows(page, re.compile("Worse: Nothing retrieved, in topic=Corvane, fire.* since 2035-03-22"))
        shows(page, "version=2.4 went from 0% to 100%")
        shows(page, "fictional")
        press(page, "See the topics", "How do I renew my medical certificate?")
        expect(page.locator("tr", has_text="Not covered by the corpus")).to_contain_text("medical")

        page.go_back()
        shows(page, "Worse: Refusals")
        page.locator(".st-key-traces-0 button").click()
        shows(page, "Nothing was retrieved.")
        page.get_by_role("combobox", name="Trace", exact=True).click()
        page.get_by_role("combobox", name="Trace", exact=True).fill("salvage tug")
        page.get_by_role("option", name=QUESTION).first.click()
        page.locator(".ra-large", has_text=QUESTION).wait_for()
        settle(page)
        press(page, "Make a draft case", "Drafted p-")
        press(page, "Make a draft case", "has this question already")

        page.get_by_role("link", name="Review it").click()
        page.get_by_label("Expected answer").fill("Grey Warden")
        expect(page.get_by_label("Quote 1", exact=True)).to_have_value(re.compile("Grey Warden towed"))
        press(page, "Save", "From the trace fiction-")
        page.wait_for_timeout(MIN_SECONDS * 2000)
        press(page, "Approve", "approved p-")

        dvc("repro", cwd=example.root)
        visit(page, f"{server.url}/production?view=Cases")
        shows(page, "Fixed: 1.")
        page.get_by_role("link", name="Its source").click()
        page.locator(".ra-large", has_text=QUESTION).wait_for()

        commit_all(example.root)
        params = example.root / "params.yaml"
        params.write_text(params.read_text().replace("threshold: 0.25", "threshold: 0.99"))
        dvc("repro", cwd=example.root)
        visit(page, f"{server.url}/production?view=Cases")
        shows(page, "Still fails: 1.")

    dev = Case.load_lines(example.root / DEV)
    assert [each.question for each in dev if each.id.startswith("p-")] == [QUESTION]
    gate = json.loads(ragaudit("gate", "--against", "HEAD", "--json", cwd=example.root, expect=1).stdout)
    check = next(each for each in gate["checks"] if each["name"] == "hit_rate")
    assert check["after"]["n"] == sum(each.answerable and bool(each.evidence) for each in dev)


def test_users_text_stays_text_and_every_reading_page_drafts(project, page):
    rows = [
        row(n, day, question=f"{HOSTILE} to a@example.com?", version=HOSTILE, dimensions={HOSTILE: HOSTILE})
        | {"answer": "I don't know."}
        for day in (1, 2)
        for n in range(3)
    ]
    ragaudit("import", write(project.root.parent / "log.jsonl", rows), cwd=project.root)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    with serving_dashboard(project.root) as server:
        visit(page, f"{server.url}/production")
        # The chart is drawn after the page has settled.
        page.locator(".scatterlayer .point").first.click(force=True)
        shows(page, f"{HOSTILE} to EMAIL-")
        assert "days=2026-03-01" in page.url
        for view, text in (("Compare", "3 traces against 3"), ("Topics", "Typical"), ("Cases", "No case")):
            visit(page, f"{server.url}/production?view={view}")
            shows(page, text)
        visit(page, f"{server.url}/production?view=Traces&days=May")
        shows(page, "no days like")
        visit(page, f"{server.url}/error_analysis")
        press(page, "Make a draft case", "Drafted p-")
    [event] = Events(project, Review).read()
    assert event.source_trace.trace_id.startswith("req-")
    assert "example.com" not in event.case.question
    assert not [url for url in fetched if url.split("?")[0].endswith("planted.png")]
