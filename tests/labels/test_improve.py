"""A scripted model that misses hedged answers until its prompt shows or names one. It tests the mechanism."""

import json

import pytest

from ragaudit.evaluators.judges import load_judges, parse_judge
from ragaudit.labels.book import entry
from ragaudit.labels.content import side_of
from ragaudit.labels.proposals import edited
from tests.support.browser import serving_dashboard, settle, visit
from tests.support.commands import ragaudit
from tests.support.labelling import ONE, queue_of, trace
from tests.support.model_server import ModelServer, verdict

HEDGE = "Allegedly"
REASON = "It hedges."


def respond(call):
    if "improving the rubric" in call.system:
        wording = f"The answer starts with {HEDGE}." if REASON in call.user else "Something else."
        return json.dumps({"pass": "It is supported.", "fail": wording})
    knows = HEDGE in call.system or call.body["model"] == "large"
    return verdict("Fail" if knows and HEDGE in call.user else "Pass")


@pytest.fixture(scope="module")
def running():
    """Started before the browser, whose event loop would be in its way."""
    with ModelServer() as started:
        yield started


@pytest.fixture
def server(project, running):
    running.respond, running.calls = respond, []
    entries = [
        entry(trace(n, answer=f"{HEDGE} {n + 10} metres."), "fail", reason=REASON)
        if n % 2
        else entry(trace(n), "pass")
        for n in range(60)
    ]
    queue_of(project).book.add(entries, ONE)
    judge = {"model": "small", "base_url": running.url, "price": {"input": 1, "output": 1}}
    (project.root / "params.yaml").write_text(
        json.dumps({"system": {}, "variants": {"baseline": {}}, "judge": judge})
    )
    return running


def improve(project, *flags, expect=0):
    return ragaudit("improve", "--judge", "groundedness", *flags, cwd=project.root, expect=expect)


@pytest.mark.slow
def test_estimate_compare_and_accept(project, server):
    path = project.data / "judges/groundedness.yaml"
    before = path.read_text()
    estimates = json.loads(improve(project, "--model", "large", "--json").stdout)["estimates"]
    assert server.calls == []

    found = json.loads(improve(project, "--model", "large", "--spend", "--json").stdout)
    candidates = {each["name"]: each for each in found["candidates"]}
    tnr = {name: each["rates"]["tnr"]["value"] for name, each in candidates.items()}
    assert tnr == {"current": 0, "examples": 1, "wording": 1, "large": 1}
    assert candidates["examples"]["cost_usd_per_1000"] > candidates["current"]["cost_usd_per_1000"] > 0
    assert candidates["large"]["cost_usd_per_1000"] is None
    assert path.read_text() == before
    assert len(server.calls) <= sum(each["calls"] for each in estimates)
    for call in server.calls:
        asked = [n for n in range(60) if trace(n).question in call.user]
        assert all(side_of(trace(n).question) == "dev" for n in asked)
        assert not any(trace(n).question in call.system for n in asked)

    paid = len(server.calls)
    assert "beyond chance: examples, wording" in improve(project, "--spend").stdout
    assert "Did you mean 'examples'" in improve(project, "--accept", "example", expect=2).stderr
    assert f"+    reason: {REASON}" in improve(project, "--accept", "examples").stdout
    assert len(server.calls) == paid
    assert path.read_text().startswith(before)
    assert len(load_judges(project)["groundedness"].examples) == 7
    assert "as its file is now" in improve(project, "--accept", "wording", expect=2).stderr


@pytest.mark.slow
def test_an_edit_that_only_memorises_gains_nothing(project, server):
    def memorising(call):
        if "improving the rubric" in call.system:
            return json.dumps(
                {
                    "pass": "Else.",
                    "fail": " ".join(each["answer"] for each in json.loads(call.user)["disagreements"]),
                }
            )
        return verdict("Fail" if json.loads(call.user)["answer"] in call.system else "Pass")

    server.respond = memorising
    found = json.loads(improve(project, "--spend", "--json").stdout)
    assert [each["fixed"] for each in found["candidates"]] == [0, 0, 0]


@pytest.mark.slow
def test_the_cap_covers_all_candidates(project, server):
    params = json.loads((project.root / "params.yaml").read_text())
    params["judge"]["max_calls"] = 35
    (project.root / "params.yaml").write_text(json.dumps(params))
    assert "cap of 35 calls" in improve(project, "--spend", expect=2).stderr
    assert len(server.calls) == 35


def test_an_edit_keeps_comments_and_text_as_typed():
    text = "# Ours.\nquestion: Right?\npass: 'yes'\nfail: No.\n"
    text += "examples:\n  - {question: 007, answer: 1.10, reason: no, result: pass}\n"
    added = {"question": "a: b\n# c", "answer": "1.50", "reason": "null", "result": "fail"}
    new = edited(text, {"examples": [added], "fail": "It says: {no}."})
    judge = parse_judge(new, "own")
    assert new.startswith("# Ours.")
    assert judge.fail_when == "It says: {no}."
    assert [(each.question, each.answer, each.reason) for each in judge.examples] == [
        ("007", "1.10", "no"),
        ("a: b\n# c", "1.50", "null"),
    ]


def test_the_judges_page_proposes_and_accepts(project, server, page):
    with serving_dashboard(project.root) as dashboard:
        visit(page, f"{dashboard.url}/judges")
        page.get_by_role("button", name="Ask the judge's model").click()
        page.get_by_text("Estimate what it takes").click()
        page.get_by_role("button", name="Propose and compare").click()
        page.get_by_role("button", name="Accept this edit").nth(1).wait_for()
        settle(page)
        page.get_by_role("button", name="Accept this edit").nth(1).click()
        page.get_by_text("Disagreements: 0").wait_for()
    assert HEDGE in load_judges(project)["groundedness"].fail_when


@pytest.mark.slow
def test_a_model_that_cannot_reword_still_gives_the_other_candidates(project, server):
    server.respond = lambda call: "Hm." if "improving the rubric" in call.system else respond(call)
    done = improve(project, "--spend", "--json")
    assert [each["name"] for each in json.loads(done.stdout)["candidates"]] == ["current", "examples"]
    assert "small could not reword the rubric" in done.stderr
