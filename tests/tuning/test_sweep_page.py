"""The Sweep page, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import tunable
from tests.support.application import Application
from tests.support.browser import serving_dashboard, settle, visit
from tests.support.commands import ragaudit

expect.set_options(timeout=90_000)

MARKUP = "<b>x</b> *y* `z`"


@pytest.mark.slow
def test_the_page_shows_the_race_the_effects_and_the_costs(project, page):
    with serving_dashboard(project.root) as server, Application() as application:
        visit(page, f"{server.url}/sweep")
        expect(page.get_by_text("Nothing has been swept yet")).to_be_visible()

        application.respond = tunable.respond
        tunable.fill(project, tunable.http_system(application), 60)
        grid = ["-S", "system.retrieval.top_n=1,3,9", "-S", f"system.options.style='{MARKUP}',plain"]
        options = ["--metric", "hit_rate", "--limit", "mean_cost_usd=0.005", "--finalists", 2]
        said = ragaudit("sweep", *grid, *options, cwd=project.root).stdout
        assert f"Best: top_n=3, style={MARKUP}. Hit rate 0.75" in said

        assert "system.options.style changed no answer" in said
        assert "top_n changed no answer" not in said

        visit(page, f"{server.url}/sweep")
        expect(page.locator(".ra-tiles")).to_contain_text(f"top_n=3, style={MARKUP}")
        expect(page.locator(".ra-table .ra-badge")).to_have_text(
            ["best", "cannot tell", "behind", "behind", "over a limit", "over a limit"]
        )
        expect(page.get_by_text("Cases so far")).to_be_visible()
        page.get_by_text("Each setting's effect").click()
        expect(page.locator(".ra-table").first).to_contain_text("top_n=9")
        expect(page.locator(".ra-bars").last).to_contain_text(f"style={MARKUP}")
        page.get_by_text("Quality against cost").click()
        page.wait_for_url(lambda url: "Quality" in url)
        page.reload()
        expect(page.locator(".js-plotly-plot")).to_contain_text("Cost of an answer")

        page.get_by_text("Compare the finalists").click()
        expect(page.get_by_role("heading", name="Every run")).to_be_visible()
        settle(page)
        for name in re.findall(r"Experiment (\S+):", said):
            expect(page.get_by_role("table").first).to_contain_text(name)
        expect(page.get_by_role("link", name="Take off the grid")).to_have_count(1)

        tunable.fill(project, tunable.http_system(application), 61)
        visit(page, f"{server.url}/sweep")
        expect(page.get_by_text("Changed since this sweep: corpus, data/cases.jsonl.")).to_be_visible()
