import csv
import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from ragaudit.gate.check import Check
from ragaudit.gate.decision import Decision
from ragaudit.gate.project import run_gate
from ragaudit.storage.project import Project, scores_file
from ragaudit.tables.writing import write_csv
from ragaudit.views.gate import as_junit, as_markdown
from tests.support.commands import commit_all, dvc, git, ragaudit

APPLICATION = """
def ask(question):
    number = int(question.split()[-1].rstrip("?"))
    return f"It is {number + 10} metres deep."
"""


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def clone(project, folder):
    """As CI has it: no DVC cache, no traces and no local store."""
    git("clone", "-q", project.root, folder)
    return Project.at(folder)


@pytest.fixture
def fresh(shared_example, tmp_path):
    return clone(shared_example, tmp_path / "clone")


def test_an_unchanged_example_passes_in_a_fresh_clone(fresh):
    done = ragaudit(
        "gate", "--against", "HEAD", "--markdown", "gate.md", "--junit", "gate.xml", cwd=fresh.root
    )
    for report in (done.stdout, (fresh.root / "gate.md").read_text()):
        assert "Could have missed one of less than 0." in report
        assert re.search("Unvalidated judges: .*groundedness", report)
    suite = ElementTree.parse(fresh.root / "gate.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("errors")) == ("0", "0")
    assert len(suite.findall("testcase")) == int(suite.get("tests")) > 9


def test_a_broken_example_fails_in_a_fresh_clone(example, tmp_path):
    edit(example.root / "params.yaml", "top_n: 4", "top_n: 1")
    assert "Changed since the last `dvc repro`: params.yaml" in run_gate(example, "HEAD").checks[0].sentence
    dvc("repro", "run@baseline", cwd=example.root)
    assert "did not finish" in run_gate(example, "HEAD").checks[0].sentence
    dvc("repro", "--single-item", "report", cwd=example.root)
    assert "dvc.lock records for the stage score@baseline" in run_gate(example, "HEAD").checks[0].sentence
    dvc("repro", cwd=example.root)
    commit_all(example.root)
    root = clone(example, tmp_path / "clone").root
    found = json.loads(
        ragaudit("gate", "--against", "HEAD^1", "--json", "--junit", "x.xml", cwd=root, expect=1).stdout
    )
    assert {"hit_rate", "recall"} <= {check["name"] for check in found["checks"] if check["status"] == "fail"}
    assert found["notes"] == ["Changed since the reference: system.retrieval.top_n."]
    assert ElementTree.parse(root / "x.xml").find(".//testcase[@name='Hit rate']/failure") is not None


def test_a_variant_can_be_checked_against_another(fresh):
    assert run_gate(fresh, "HEAD", "one_passage").status == "pass"
    assert run_gate(fresh, "HEAD:baseline", "one_passage").status == "fail"


def test_a_tag_named_like_a_variant_is_the_reference(fresh):
    git("tag", "baseline", cwd=fresh.root)
    assert run_gate(fresh, "baseline").reference == "baseline:baseline"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("corpus/2031-04-harrow-light-berthing.md", "23 days", "24 days"),
        ("data/cases.jsonl", "23 days", "24 days"),
        ("data/judges/correctness.yaml", "applies_to: answerable", "applies_to: all"),
        (scores_file("baseline"), '"result":"fail"', '"result":"pass"'),
        ("dvc.lock", "score@baseline", "score@other"),
    ],
)
def test_results_that_do_not_match_the_files_decide_nothing(fresh, path, old, new):
    edit(fresh.root / path, old, new)
    decision = run_gate(fresh, "HEAD")
    assert decision.status == "undecided"
    assert "out of date" in decision.checks[0].sentence


def test_new_limits_apply_without_a_new_run_and_are_pointed_out(fresh):
    edit(fresh.root / "params.yaml", "allowed_drop: 0\n", "metrics: {hit_rate: {floor: 0.99}}\n")
    decision = run_gate(fresh, "HEAD")
    assert decision.status == "fail"
    assert "own settings in params.yaml changed" in decision.notes[0]


def test_a_corpus_that_is_kept_in_dvc_need_not_be_pulled(fresh):
    git("rm", "-rq", "--cached", "corpus", cwd=fresh.root)
    dvc("add", "corpus", cwd=fresh.root)
    shutil.rmtree(fresh.corpus)
    assert run_gate(fresh, "HEAD").status == "pass"
    edit(fresh.root / "corpus.dvc", "md5: ", "md5: a")
    assert run_gate(fresh, "HEAD").status == "undecided"


@pytest.mark.parametrize(
    ("against", "why"), [("nowhere", "nor a git revision"), ("HEAD^", "no results"), ("workspace", "its own")]
)
def test_a_bad_reference_still_gives_reports(fresh, against, why):
    ragaudit("gate", "--against", against, "--junit", "gate.xml", cwd=fresh.root, expect=2)
    assert why in ElementTree.parse(fresh.root / "gate.xml").find(".//error").text


def test_an_applications_code_is_checked_even_where_its_version_cannot_be(project, monkeypatch):
    (project.root / "app.py").write_text(APPLICATION)
    (project.root / "params.yaml").write_text(
        "system: {kind: python, function: 'app.py:ask', version: {env: APP_BUILD}}\n"
        "variants: {baseline: {}}\n"
    )
    cases = (
        {"id": f"q{n}", "question": f"How deep is berth {n}?", "expected_answer": f"{n + 10} metres"}
        for n in range(40)
    )
    project.cases.write_text("".join(json.dumps(case) + "\n" for case in cases))
    dvc("repro", cwd=project.root, env={"APP_BUILD": "1"})
    commit_all(project.root)

    unasked = run_gate(project, "HEAD")
    assert unasked.status == "undecided"
    assert "version was not checked" in unasked.checks[0].sentence
    monkeypatch.setenv("APP_BUILD", "1")
    assert run_gate(project, "HEAD").status == "pass"
    monkeypatch.setenv("APP_BUILD", "2")
    assert (
        "The system changed since the last `dvc repro`: app.env"
        in run_gate(project, "HEAD").checks[0].sentence
    )
    monkeypatch.delenv("APP_BUILD")
    edit(project.root / "app.py", "+ 10", "+ 11")
    assert "baseline (app.py)" in run_gate(project, "HEAD").checks[0].sentence


def test_users_text_stays_text_in_the_reports():
    text = "![x](http://h/x) <img> a|b\n# @team \x1b[31m"
    decision = Decision(
        reference="a", candidate="b", checks=[Check(name="j", kind="drop", status="fail", sentence=text)]
    )
    row = as_markdown(decision).splitlines()[4].replace("\u2060", "+")
    assert row.endswith(r"| !\[x\](http:+//h/x) \<img\> a\|b \#+ @+team \[31m |")
    assert ElementTree.fromstring(as_junit(decision)).find(".//failure").text == text.replace("\x1b", " ")


def test_labels_on_the_sheet_that_it_writes_let_it_decide(project, tmp_path):
    (project.root / "app.py").write_text("def ask(question):\n    return 'It is made of granite.'\n")
    (project.root / "params.yaml").write_text(
        "system: {kind: python, function: 'app.py:ask'}\nvariants: {baseline: {}}\n"
    )
    cases = ({"question": f"What is berth {n} made of?", "expected_answer": "granite"} for n in range(40))
    project.cases.write_text("".join(json.dumps(case) + "\n" for case in cases))
    dvc("repro", cwd=project.root)
    commit_all(project.root)
    edit(
        project.root / "app.py", "return", "return 'It is made of basalt.' if 'berth 1' not in question else"
    )
    dvc("repro", cwd=project.root)
    sheet = tmp_path / "sheet.csv"
    asked = ragaudit("gate", "--against", "HEAD", "--to-label", sheet, "--json", cwd=project.root, expect=2)
    rows = list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines()))
    assert {row["answer"] for row in rows} == {"It is made of basalt."}
    assert len(rows) == len(json.loads(asked.stdout)["to_label"]) > 0
    write_csv(sheet, [row | {"label": "fail"} for row in rows])
    ragaudit("import", sheet, cwd=project.root)
    ragaudit("gate", "--against", "HEAD", cwd=project.root, expect=1)
    assert ragaudit("compare", "HEAD", cwd=project.root, expect=1).stdout.startswith("Worse")
