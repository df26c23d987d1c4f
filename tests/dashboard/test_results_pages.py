import json
import re

import pytest
from playwright.sync_api import expect

from ragaudit.experiments.results import workspace
from ragaudit.views.explanations import explain
from ragaudit.views.findings import failures_in_words
from ragaudit.views.summary import headline_metrics, summary
from ragaudit.views.trace_list import PAGE
from tests.support.browser import PAGES, serving_dashboard, visit
from tests.support.commands import dvc, ragaudit
from tests.support.labelling import label_undecided

# Every one of these must reach the screen as it is, and none may cause a request.
HOSTILE = "**bold** <b>tag</b> $x^2$ ![i](/planted.png) <img src=/planted.png> {{ 7*7 }} :red[x] =1+1"
CURRENT = '.ra-entry[aria-current="true"]'

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def url(shared_example):
    with serving_dashboard(shared_example.root) as server:
        yield server.url


@pytest.fixture
def baseline(shared_example):
    return workspace(shared_example).run("baseline")


def shows(page, text):
    expect(page.get_by_test_id("stMain")).to_contain_text(text)


def opens_on(page, score):
    expect(page.locator(".ra-large", has_text=score.question)).to_be_visible()
    expect(page.locator(CURRENT)).to_have_attribute("data-case", score.case_id)
    expect(page).to_have_url(re.compile(rf"case={score.case_id}\b"))


def main_text(page):
    return page.get_by_test_id("stMain").inner_text()


def test_an_empty_project_says_what_to_do_on_every_page(project, page):
    with serving_dashboard(project.root) as server:
        for name in PAGES:
            visit(page, f"{server.url}/{name}")
            assert re.search(r"dvc repro|ragaudit \w+", main_text(page)), name


def test_overview_leads_with_the_answer_and_explains_each_metric(url, baseline, page):
    visit(page, url)
    shows(page, failures_in_words(baseline.scoring))
    page.locator(".ra-bars .ra-name:text-is('Hit rate') + * .ra-series").first.hover()
    expect(page.locator(".ra-series:hover .ra-tip")).to_have_css("opacity", "1")
    expect(page.locator(".ra-series:hover .ra-tip")).to_have_text(f"baseline: {baseline.metrics['hit_rate']}")
    # It is fetched for the pages that need it.
    page.wait_for_function("performance.getEntriesByType('resource').some(each => /Plotly/.test(each.name))")
    text, hit_rate = main_text(page), baseline.metrics["hit_rate"]
    assert text.index("traces fail") < text.index("Review the cases") < text.index(hit_rate.interval)
    assert text.count(baseline.standings["correctness"]) == 1
    assert all(explain(name) in text for name in headline_metrics(baseline))
    page.get_by_text("The judges", exact=True).click()
    shows(page, "On judge-test")
    page.reload()
    shows(page, "On judge-test")


def test_from_a_count_to_its_traces_and_back(url, baseline, page, browser):
    misread = [score for score in baseline.scores if score.failure == "misread"]
    visit(page, f"{url}/failures")
    page.locator('a[href*="mode=misread"]').first.click()
    expect(page.locator(".ra-entry")).to_have_count(len(misread))
    opens_on(page, misread[0])
    page.keyboard.press("ArrowRight")
    opens_on(page, misread[1])
    page.locator(".ra-entry").nth(4).click()
    opens_on(page, misread[4])
    assert "out of date" not in main_text(page)

    with browser.new_page() as fresh:
        fresh.goto(page.url)
        opens_on(fresh, misread[4])
        expect(fresh.locator(".ra-entry")).to_have_count(len(misread))
    page.reload()
    opens_on(page, misread[4])
    for earlier in (misread[1], misread[0]):
        page.go_back()
        opens_on(page, earlier)
    page.go_back()
    expect(page.locator("h1")).to_have_text("Failures")


def test_filters_stay_when_the_run_changes(url, baseline, page):
    wanted = next(score for score in baseline.scores if score.failure == "misread")
    visit(page, f"{url}/traces?mode=misread")
    search = " ".join(reversed(wanted.question.upper().split()))
    page.get_by_label("Search").fill(search)
    page.keyboard.press("Enter")
    expect(page.locator(".ra-entry")).to_have_count(1)
    opens_on(page, wanted)
    page.get_by_role("combobox", name="Run").click()
    page.get_by_role("option", name="tiny_chunks").click()
    shows(page, "No trace matches")
    expect(page.get_by_role("combobox", name="Outcome")).to_have_value("Misread (0)")
    expect(page.get_by_label("Search")).to_have_value(search)


def test_the_list_goes_on_past_its_first_page(url, baseline, page):
    visit(page, f"{url}/traces")
    page.get_by_role("button", name="Later traces").click()
    opens_on(page, baseline.scores[PAGE])
    page.get_by_role("button", name="Earlier traces").click()
    opens_on(page, baseline.scores[PAGE - 1])
    expect(page.locator(CURRENT)).to_be_in_viewport()


@pytest.mark.parametrize(
    ("query", "words"), [("case=nowhere", "no trace of the case"), ("run=gone:baseline", "is unknown here")]
)
def test_an_address_of_something_unknown_shows_no_other_trace(url, page, query, words):
    visit(page, f"{url}/traces?{query}")
    shows(page, words)
    assert page.get_by_text("Expected answer").count() == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_follows_the_theme_and_fits_1280_pixels(url, browser, scheme):
    with browser.new_page(viewport={"width": 1280, "height": 800}, color_scheme=scheme) as page:
        page.set_default_timeout(90_000)
        for name in PAGES if scheme == "dark" else ["traces"]:
            visit(page, f"{url}/{name}")
            expect(page.get_by_test_id("stApp")).to_have_css("color-scheme", scheme)
            assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth"), (
                name
            )
        visit(page, f"{url}/traces")
        marked = "rgb(107, 84, 16)" if scheme == "dark" else "rgb(255, 224, 138)"
        expect(page.locator("mark").first).to_have_css("background-color", marked)


def test_labels_edits_and_a_failed_run_show_without_another_run(example, page):
    run = workspace(example).run("baseline")
    label_undecided(run, "fail", 5)
    misread = summary(example)["variants"]["baseline"]["failures"]["misread"]
    assert misread > run.scoring.failures["misread"]
    with serving_dashboard(example.root) as server:
        visit(page, server.url)
        shows(page, f"{sum(run.scoring.failures.values()) + 5} of {run.scoring.traces} traces fail")
        visit(page, f"{server.url}/failures")
        page.locator('a[href*="mode=misread"]', has_text=f"{misread} of").first.click()
        expect(page.locator(".ra-entry")).to_have_count(misread)

        (example.corpus / "new.md").write_text("A new document.")
        for name in ("failures", "traces"):
            visit(page, f"{server.url}/{name}")
            shows(page, "These results are out of date. Changed since the last dvc repro: corpus")

        (example.data / "judges/correctness.yaml").write_text("question: [")
        assert dvc("repro", cwd=example.root, expect=None).returncode
        visit(page, server.url)
        expect(page.locator(".ra-notice.ra-bad").first).to_contain_text(
            re.compile(r"failed in the stage pins.*correctness\.yaml", re.DOTALL)
        )
        shows(page, "Fix the error above")


@pytest.fixture
def hostile(project):
    document = f"{HOSTILE.replace('/', '')}.md"
    quote = f"The ferry made 6 knots {HOSTILE} that day."
    (project.corpus / document).write_text(quote)
    cases = [
        {
            "id": f"{HOSTILE} {number}",
            "question": f"How fast did ferry {number} go? {HOSTILE}",
            "expected_answer": "16 knots",
            "evidence": [{"doc_id": document, "quote": quote}],
            "dimensions": {"question_type": HOSTILE},
            "split": "dev",
        }
        for number in range(3)
    ]
    project.cases.write_text("\n".join(map(json.dumps, cases)))
    dvc("repro", cwd=project.root)
    return project


def test_text_stays_text_in_pages_and_the_report(hostile, page, tmp_path):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with serving_dashboard(hostile.root) as server:
        for name in PAGES:
            visit(page, f"{server.url}/{name}")
            if name in ("traces", "error_analysis", "labelling"):
                assert HOSTILE in main_text(page), name
        assert all(url.startswith((server.url, "data:", "blob:")) for url in requested)

    ragaudit("report", "--out", tmp_path / "report.html", cwd=hostile.root)
    page.goto((tmp_path / "report.html").as_uri())
    assert HOSTILE in page.locator("body").text_content()
    assert page.locator("img, script").count() == 0
    assert not [url for url in requested if url.endswith("/planted.png")]
