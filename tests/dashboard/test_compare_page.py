import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from ragaudit.core.files import write_jsonl
from ragaudit.core.records import Passage, Trace
from ragaudit.storage.project import Project
from tests.support.browser import new_page, serving_dashboard, visit
from tests.support.commands import dvc, git, ragaudit
from tests.support.history import repro
from tests.support.runs import score

HOSTILE = "**bold** <b>tag</b> $x^2$ ![i](/planted.png) <img src=/planted.png>"
expect.set_options(timeout=90_000)


def main(page):
    return page.get_by_test_id("stMain")


def choose(page, box, option):
    chosen(page, box).click()
    page.get_by_role("option", name=option, exact=True).click()


def chosen(page, box):
    return page.get_by_role("combobox", name=box, exact=True)


def run_names(page):
    return page.locator(".ra-runs td:first-child b")


def make_ferries(project):
    """Each ferry has a document that only repeats the question, and that is found first."""
    cases = []
    for number in range(4):
        quote = f"Ferry {number} made {number + 20} knots."
        (project.corpus / f"{number}.md").write_text(f"Weather was calm and cargo was light. {quote}")
        (project.corpus / f"ask{number}.md").write_text(f"How fast did ferry {number} go? Nobody has asked.")
        known = {
            "expected_answer": f"{number + 20} knots",
            "evidence": [{"doc_id": f"{number}.md", "quote": quote}],
        }
        cases.append(
            {"id": f"f{number}", "question": f"How fast did ferry {number} go?", "split": "dev", **known}
        )
    write_jsonl(project.cases, cases)


def test_i_changed_something_show_me_what_happened(project, page):
    def compare(*arguments):
        found = json.loads(ragaudit("compare", *arguments, "--json", cwd=project.root, expect=None).stdout)
        return found["parameters"], [found["runs"][side]["name"] for side in ("before", "after")]

    make_ferries(project)
    dvc("repro", cwd=project.root)
    dvc("exp", "run", "-S", "system.retrieval.top_n=8", cwd=project.root)
    assert compare("HEAD") == compare() == ({"system.retrieval.top_n": [4, 8]}, ["baseline", "top_n 8"])
    git("add", "corpus", "data", cwd=project.root)
    dvc("exp", "run", "--temp", "-n", "tried", "-S", "system.retrieval.top_n=2", cwd=project.root)
    assert compare()[1] == ["baseline", "top_n 2"]
    params = project.root / "params.yaml"
    params.write_text(params.read_text().replace("top_n: 8", "top_n: 1"))
    dvc("repro", cwd=project.root)
    dvc("gc", "--workspace", "--force", cwd=project.root)

    with serving_dashboard(project.root) as server:
        visit(page, f"{server.url}/compare")
        expect(run_names(page)).to_have_text(["top_n 1", "top_n 2", "top_n 8", "baseline"])
        expect(page.locator(".ra-differs tr")).to_have_text(["top_n 8top_n 1", "retrieval.top_n81"])
        expect(page.locator(".ra-differs mark")).to_have_text("1")
        expect(main(page)).not_to_contain_text("out of date")
        page.get_by_role("radio", name="Cases").click()
        choose(page, "Metric", "Hit rate")
        page.locator(".ra-cases tr", has_text="worse").first.click()
        before, after = page.locator(".ra-side").nth(0), page.locator(".ra-side").nth(1)
        expect(before).to_contain_text("Passage 2")
        expect(before.locator("mark")).to_contain_text("knots")
        expect(after).to_contain_text("Nobody has asked")


def answered(project, failing, *, experiment=True, **settings):
    """40 cases with two repeats. `failing` holds the cases whose second repeat fails."""
    scored, traces = [], []
    for case in range(40):
        for repeat in range(2):
            fails = repeat == 1 and case in failing
            known = {"repeat": repeat, "question": f"Question {case} {HOSTILE}"}
            known["dimensions"] = {"kind": HOSTILE if case % 2 else "even"}
            mode = ("misread" if case < 5 else "not_grounded") if fails else None
            usage = {"latency_s": settings["top_n"] / 10, "cost_usd": settings["top_n"] / 1000}
            scored.append(score(case, not fails, failure=mode, **known, **usage))
            said = {
                "answer": f"{'Wrong' if fails else 'Right'} {HOSTILE}",
                "retrieved": [Passage(text=HOSTILE)],
            }
            traces.append(Trace(case_id=f"q{case}", expected_answer="Expected", **known, **said))
    return repro(project, experiment=experiment, scored=scored, traces=traces, **settings)


@pytest.fixture(scope="module")
def served(_empty, tmp_path_factory):
    """A baseline and 20 experiments, the last of which is worse."""
    project = Project.at(shutil.copytree(_empty, tmp_path_factory.mktemp("compare") / "project"))
    answered(project, [39], experiment=False, top_n=4)
    for top_n in range(5, 24):
        answered(project, [], top_n=top_n)
    answered(project, range(30), top_n=1)
    with serving_dashboard(project.root) as server:
        server.project = project
        yield server


def test_the_table_gives_verdicts_sorts_and_chooses(served, page):
    visit(page, f"{served.url}/compare")
    expect(page.locator(".ra-notice", has_text="Worse: the share")).to_be_visible()
    expect(page.locator(".ra-runs tr").nth(1)).to_contain_text(
        re.compile(r"top_n 1.*worse.*0\.1 s.*\$0\.001")
    )
    expect(page.locator(".js-plotly-plot .scatterlayer .point")).to_have_count(21)
    page.get_by_role("link", name="Cost", exact=True).click()
    expect(run_names(page).nth(1)).to_have_text("baseline")
    page.get_by_role("link", name="Cost ↑").click()
    expect(run_names(page).first).to_have_text("top_n 23")
    page.get_by_role("link", name="Next page").click()
    expect(run_names(page)).to_have_count(6)
    page.locator(".ra-runs tr", has_text="top_n 5").get_by_text("cannot tell").click()
    expect(page.locator(".ra-differs mark")).to_have_text("5")
    page.locator(".ra-runs tr", has_text="top_n 1").get_by_text("Make reference").click()
    expect(page.locator(".ra-notice", has_text="Better: the share")).to_be_visible()
    page.go_back()
    expect(chosen(page, "Reference")).to_have_value(re.compile("^baseline"))
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    point = page.locator(".js-plotly-plot .scatterlayer .trace").last.locator(".point").first
    point.scroll_into_view_if_needed()
    point.click(force=True)
    expect(page.locator(".ra-differs mark")).to_have_text("23")


def test_a_case_shows_the_repeat_that_differs_and_its_address_holds(served, page, browser):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    visit(page, f"{served.url}/compare")
    page.locator(".ra-runs tr", has_text="top_n 23").get_by_text("Add to the grid").click()
    page.get_by_text("Take off the grid").wait_for()
    page.get_by_role("radio", name="Cases").click()
    expect(page.locator(".ra-cases th")).to_have_text(["Case", "baseline", "top_n 1", "top_n 23"])
    expect(chosen(page, "Change")).to_have_value("Flipped (31)")
    choose(page, "Failure mode, in any run", "Misread (5)")
    expect(page.locator(".ra-cases a.ra-opens")).to_have_count(5)
    choose(page, "Dimension", "kind: even (3)")
    expect(page.locator(".ra-cases a.ra-opens")).to_have_count(3)
    page.get_by_role("link", name="Question 2").click()
    sides = [re.compile(f"Answer{word} {re.escape(HOSTILE)}") for word in ("Right", "Wrong", "Right")]
    expect(page.locator(".ra-side")).to_have_text(sides)
    expect(page.locator(".ra-asked")).to_contain_text("Expected")
    page.get_by_role("link", name="Next case").click()
    expect(page.locator(".ra-asked")).to_contain_text("Question 4")
    page.go_back()
    expect(page.locator(".ra-asked")).to_contain_text("Question 2")

    fresh = new_page(browser)
    for opened in (lambda: fresh.goto(page.url), fresh.reload):
        opened()
        expect(fresh.locator(".ra-asked")).to_contain_text("Question 2")
        expect(fresh.locator(".ra-side")).to_have_text(sides)
        expect(fresh.locator(".ra-cases a.ra-opens")).to_have_count(3)
    fresh.close()

    page.locator(".ra-side").nth(1).get_by_role("link", name="Repeat 1").click()
    expect(page.locator(".ra-side").nth(1)).to_contain_text("AnswerRight")
    for view, text in (("Is the change real?", "30 flaky of 40"), ("Side by side", "What ran")):
        page.get_by_role("radio", name=view).click()
        expect(main(page)).to_contain_text(text)
    page.get_by_role("radio", name="By dimension").click()
    expect(page.locator(".ra-bars .ra-name", has_text=HOSTILE)).to_have_count(1)
    assert not [url for url in requested if url.endswith("/planted.png")]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("run=nowhere:baseline@0123456789", 'The run "nowhere:baseline@0123456789" is unknown here.'),
        ("reference=--all", 'The run "--all" is unknown here.'),
        ("run=workspace:baseline@0123456789", "has changed since this address was made, and the earlier run"),
    ],
)
def test_an_address_with_an_unknown_run_says_so_and_shows_no_other(served, page, query, said):
    visit(page, f"{served.url}/compare?{query}")
    expect(main(page)).to_contain_text(said)
    assert "What differs" not in main(page).inner_text()


def test_an_address_outlasts_the_next_run_and_a_run_can_be_named(served, page):
    visit(page, f"{served.url}/compare")
    page.wait_for_url(re.compile("run=workspace"))
    answered(served.project, [0], top_n=2)
    page.reload()
    expect(main(page)).to_contain_text("workspace:baseline has changed since this address was made")
    expect(page.locator(".ra-differs mark")).to_have_text("1")
    page.get_by_role("button", name="Name").click()
    field = page.get_by_role("textbox", name="Name").first
    for name, said in (("HEAD", "already stands for a run"), ("<b>narrow</b>", "<b>narrow</b>top_n")):
        field.fill(name)
        field.press("Enter")
        expect(page.locator("body")).to_contain_text(said)
    expect(chosen(page, "Run")).to_have_value(re.compile("^<b>narrow</b>"))
    page.keyboard.press("Escape")
    page.locator(".ra-muted", has_text="The latest run is").get_by_role("link").click()
    expect(page.locator(".ra-differs mark")).to_have_text("2")
