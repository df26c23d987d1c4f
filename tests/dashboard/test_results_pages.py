import json
import re

import pytest

from ragaudit.experiments.results import workspace
from tests.support.browser import PAGES, serving_dashboard, visit
from tests.support.commands import dvc, ragaudit

# Every one of these must reach the screen as it is, and none may cause a request.
HOSTILE = "**bold** <b>tag</b> $x^2$ ![i](/planted.png) <img src=/planted.png> {{ 7*7 }} :red[x] =1+1"


def main_text(page):
    return page.get_by_test_id("stMain").inner_text()


def test_an_empty_project_says_what_to_do_on_every_page(project, page):
    with serving_dashboard(project.root) as server:
        for name in PAGES:
            visit(page, f"{server.url}/{name}")
            assert re.search(r"dvc repro|ragaudit \w+", main_text(page)), name


def test_the_example_from_overview_to_a_trace(example, page):
    dvc("exp", "run", "-n", "eight", "-S", "system.retrieval.top_n=8", cwd=example.root)
    baseline = workspace(example).run("baseline")
    with serving_dashboard(example.root) as server:
        visit(page, server.url)
        hit_rate = baseline.metrics["hit_rate"].rate
        assert f"{hit_rate.interval} · {hit_rate.counts}" in main_text(page)
        assert "offline rule" in main_text(page)

        visit(page, f"{server.url}/failures")
        count = baseline.scoring.failures["misread"]
        page.locator('a[href*="mode=misread"]').first.click()
        page.wait_for_selector("mark")
        first, second = [score for score in baseline.scores if score.failure == "misread"][:2]
        assert first.question in main_text(page)
        assert page.get_by_role("combobox", name="Outcome").input_value() == f"Misread ({count})"
        page.keyboard.press("ArrowRight")
        page.locator(".ra-large", has_text=second.question).wait_for()

        for name in PAGES:
            visit(page, f"{server.url}/{name}")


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
