import json
import shutil

import pytest

from ragaudit.config.gate import GateSettings
from ragaudit.core.files import read_jsonl
from ragaudit.core.records import Trace
from ragaudit.sabotage.detection import Scored, detect
from ragaudit.sabotage.matrix import MATRIX, BreakageResult, load_matrix
from ragaudit.storage.project import DEV, Project
from tests.support.browser import serving_dashboard, visit
from tests.support.commands import dvc, git, ragaudit
from tests.support.model_server import ModelServer, verdict
from tests.support.unstored import all_judged

APPLICATION = """
def ask(question, top_n=4):
    with open("asked.txt", "a") as log:
        print(top_n, file=log)
    number = int(question.split()[-1].rstrip("?"))
    return f"It is {number + 10} metres deep." if top_n > 1 else "It is shallow."
"""


@pytest.fixture(scope="module")
def sabotaged(shared_example, tmp_path_factory):
    root = shutil.copytree(shared_example.root, tmp_path_factory.mktemp("sabotaged") / "project")
    ragaudit("sabotage", cwd=root, expect=None)
    return Project.at(root)


def test_the_example_catches_nine_in_ten_and_trips_on_nothing(sabotaged):
    matrix = load_matrix(sabotaged)
    assert len(matrix.named("caught")) >= 0.9 * matrix.tried(harmful=True) > 10
    assert not any(row.noticed or row.outcome == "false alarm" for row in matrix.rows if not row.harmful)
    assert matrix.named("not run", "error", "no answer changed") == ["no grounding"]
    assert matrix.is_current(sabotaged)


def test_a_matrix_expires_with_the_gates_settings(sabotaged, tmp_path):
    copy = Project.at(shutil.copytree(sabotaged.root, tmp_path / "project"))
    params = copy.root / "params.yaml"
    assert load_matrix(copy).is_current(copy)
    params.write_text(params.read_text().replace("  allowed_drop: 0\n", "  allowed_drop: 0.3\n"))
    assert not load_matrix(copy).is_current(copy)


@pytest.mark.parametrize("harmful", [True, False])
@pytest.mark.parametrize(
    ("result", "outcomes"),
    [
        (False, ("false alarm", "caught")),
        (True, ("quiet", "slipped through")),
        (None, ("cannot decide",) * 2),
    ],
)
def test_an_edit_that_leaves_verdicts_undecided_is_neither_caught_nor_missed(harmful, result, outcomes):
    def scored(result, answer):
        return [
            Scored(Trace(question="?", answer=answer), each)
            for each in all_judged([result] * 20, answer=answer)
        ]

    blank = BreakageResult(name="edit", description="", target="traces", harmful=harmful, outcome="not run")
    intact = {each.score.case_id: each for each in scored(True, "old")}
    row = detect(blank, intact, scored(result, "new"), GateSettings())
    assert (row.outcome, row.noticed, row.undecided) == (
        outcomes[harmful],
        20 * (result is False),
        20 * (result is None),
    )


def test_the_matrix_says_who_noticed_and_from_what_share(sabotaged):
    rows = {row.name: row for row in load_matrix(sabotaged).rows}
    assert rows["changed_number"].cells["groundedness"].fails_gate
    assert rows["changed_number"].cells["hit_rate"].worsened == 0
    assert 0.03 < rows["changed_number"].caught_from < 0.15
    assert rows["one_passage"].cells["hit_rate"].fails_gate


def test_it_uses_dev_cases_only_and_leaves_no_trace_to_label(sabotaged):
    matrix, dev = load_matrix(sabotaged), {case["id"] for case in read_jsonl(sabotaged.root / DEV)}
    assert matrix.cases == len(dev)
    assert {example.case_id for row in matrix.rows for example in row.examples} <= dev
    assert git("status", "--porcelain", cwd=sabotaged.root).stdout == f"?? {MATRIX}\n"


def test_it_refuses_stale_results_and_unknown_names(example):
    assert (
        "Did you mean 'chat_mode'"
        in ragaudit("sabotage", "--only", "chat", cwd=example.root, expect=2).stderr
    )
    (example.corpus / "new.md").write_text("A new report.")
    assert "out of date" in ragaudit("sabotage", cwd=example.root, expect=2).stderr


def test_nothing_is_spent_unasked_and_a_blind_judge_is_exposed(project):
    def sabotage(*options, expect):
        return ragaudit("sabotage", "--json", *options, cwd=project.root, expect=expect)

    def asked():
        return (project.root / "asked.txt").read_text().split()

    (project.root / "app.py").write_text(APPLICATION)
    cases = (
        {"id": f"q{n}", "question": f"How deep is berth {n}?", "expected_answer": f"{n + 10} metres"}
        for n in range(30)
    )
    project.cases.write_text("".join(json.dumps(case) + "\n" for case in cases))
    with ModelServer(lambda call: verdict("Fail" if "shallow" in call.user else "Pass")) as server:
        (project.root / "params.yaml").write_text(
            "system: {kind: python, function: 'app.py:ask'}\nvariants: {baseline: {}}\n"
            f"judge: {{model: stand-in, base_url: '{server.url}'}}\n"
        )
        dvc("repro", cwd=project.root)
        before = len(server.calls), asked()
        assert "calls to stand-in" in sabotage(expect=2).stderr
        assert (len(server.calls), asked()) == before
        assert load_matrix(project) is None

        rows = {row["name"]: row for row in json.loads(sabotage("--spend", expect=1).stdout)["rows"]}
        assert rows["one_passage"]["outcome"] == "caught"
        assert rows["changed_number"]["outcome"] == "slipped through"
        assert len(rows["changed_number"]["examples"]) == 3
        assert "does not reach" in rows["tiny_chunks"]["reason"]
        assert "keeps its own documents" in rows["missing_documents"]["reason"]

        paid = len(server.calls), asked()
        sabotage("--spend", expect=1)
        assert (len(server.calls), asked()) == paid


def test_a_prompt_without_grounding_is_caught(project):
    def respond(call):
        berth = call.user.rpartition(" ")[2].rstrip("?")
        depth = int(berth) + 10 if "from the passages alone" in call.system else 999
        return f"Berth {berth} is {depth} metres deep."

    facts = {n: f"Berth {n} is {n + 10} metres deep." for n in range(30)}
    (project.corpus / "berths.md").write_text(" ".join(facts.values()))
    cases = (
        {"question": f"How deep is berth {n}?", "expected_answer": f"{n + 10} metres", "id": f"q{n}"}
        for n in facts
    )
    project.cases.write_text("".join(json.dumps(case) + "\n" for case in cases))
    with ModelServer(respond) as server:
        (project.root / "params.yaml").write_text(
            f"system: {{kind: builtin, llm: {{model: stand-in, base_url: '{server.url}'}}}}\n"
            "variants: {baseline: {}}\n"
        )
        dvc("repro", cwd=project.root)
        asked = len(server.calls)
        command = ("sabotage", "--json", "--only", "no_grounding")
        [row] = json.loads(ragaudit(*command, cwd=project.root, expect=2).stdout)["rows"]
        assert "Add --spend" in row["reason"]
        assert len(server.calls) == asked
        [row] = json.loads(ragaudit(*command, "--spend", cwd=project.root).stdout)["rows"]
    assert row["outcome"] == "caught"
    assert row["cells"]["groundedness"]["fails_gate"]


def test_the_page_shows_the_matrix_or_how_to_get_one(sabotaged, tmp_path, page):
    root = shutil.copytree(sabotaged.root, tmp_path / "project")
    stored = json.loads((root / MATRIX).read_text())
    stored["rows"][0]["examples"] = [{"case_id": "q", "question": "<b>?", "before": "**a**", "after": "b"}]
    (root / MATRIX).write_text(json.dumps(stored))
    with serving_dashboard(root) as server:
        visit(page, f"{server.url}/sabotage?change={stored['rows'][0]['name']}")
        shown = page.inner_text("body")
        assert all(text in shown for text in ("Changed number", "<b>?", "**a**"))
        slipped = stored["rows"][0] | {"name": "last_of_all", "outcome": "slipped through", "cells": {}}
        (root / MATRIX).write_text(
            json.dumps(stored | {"rows": [stored["rows"][0] | {"outcome": "caught"}, slipped]})
        )
        visit(page, f"{server.url}/sabotage")
        page.wait_for_url("**/sabotage?change=last_of_all")
        first = page.locator(".ra-card", has_text="What to do").first.inner_text()
        assert all(text in first for text in ("Last of all", "reach your users", "fix a judge"))
        (root / MATRIX).write_text(json.dumps(stored | {"measured_on": "something else"}))
        visit(page, f"{server.url}/sabotage")
        assert "have changed since" in page.inner_text("body") and "Caught" not in page.inner_text("body")
        (root / MATRIX).unlink()
        visit(page, f"{server.url}/sabotage")
        assert "Nothing has been sabotaged yet" in page.inner_text("body")
