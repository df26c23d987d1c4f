"""Models within `dvc repro`: the estimate, the one cap, errors and the store."""

import json

import pytest

from ragaudit.core.files import read_json
from ragaudit.experiments.scoring import Scoring
from ragaudit.storage.project import metrics_file, scoring_file
from tests.support.commands import dvc, ragaudit, stages_run
from tests.support.model_server import ModelServer, verdict

KEY = "sk-planted-0123456789abcdef"
PLACES = ("pier", "ferry", "crane", "tug", "buoy", "quay", "lock", "mast", "deck", "hold")
QUESTIONS = [f"Where is the {place}?" for place in PLACES]
PARAMS = """
system: {kind: recorded, path: data/first.jsonl}
variants:
  first: {}
  second: {path: data/second.jsonl}
judge: %s
"""


@pytest.fixture
def configure(project):
    """Two variants of ten answers, of which four are the same in both, and one judge of the user's own."""
    for judge in (project.data / "judges").iterdir():
        judge.unlink()
    (project.data / "judges" / "polite.yaml").write_text(
        "{question: Polite?, pass: It is., fail: It is rude.}"
    )
    cases = (
        {"id": f"q{n}", "question": QUESTIONS[n], "answerable": False, "split": "dev"} for n in range(10)
    )
    project.cases.write_text("".join(json.dumps(case) + "\n" for case in cases))
    for name in ("first", "second"):
        rows = (
            {"question": QUESTIONS[n], "answer": f"Thanks, {name if n > 3 else 'both'}."} for n in range(10)
        )
        (project.data / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return lambda **judge: (project.root / "params.yaml").write_text(PARAMS % json.dumps(judge))


def test_one_cap_spans_the_stages_and_each_run_asks_only_for_what_is_missing(project, configure):
    def estimate():
        return json.loads(ragaudit("estimate", "--json", cwd=project.root).stdout)

    def repro(**options):
        done = dvc("repro", cwd=project.root, env={"OPENAI_API_KEY": KEY}, **options)
        assert KEY not in done.output
        return done

    with ModelServer() as server:
        judge = {"model": "gpt-4o-mini", "base_url": server.url, "retries": 0}
        configure(**judge, max_calls=13)
        before = estimate()
        assert (before["calls"], before["over_cap"], len(server.calls)) == (16, True, 0)
        assert before["cost_usd"] > 0

        assert "cap of 13 calls" in repro(expect=None).output
        assert (len(server.calls), estimate()["calls"]) == (13, 3)

        server.respond = lambda call: "Looks fine to me" if QUESTIONS[9] in call.user else verdict("Pass")
        assert "1 of 10 verdicts is an error" in repro(expect=None).output
        assert len(server.calls) == 16

        configure(**judge, max_error_rate=0.1)
        repro()
        assert len(server.calls) == 17
        polite = read_json(project.root / metrics_file("second"))["polite"]
        assert polite.items() >= {"n": 9, "errors": 1}.items()

        server.respond = lambda call: verdict("Pass")
        assert (stages_run(repro()), len(server.calls)) == ({"score@second"}, 18)
        configure(**judge, max_error_rate=0.1, concurrency=2, max_cost_usd=1)
        assert stages_run(repro()) == set()

    spend = Scoring.load(project.root / scoring_file("second")).spend.to_json()
    assert spend.items() >= {"calls": 1, "reused": 9, "version": "gpt-4o-mini"}.items()
    assert spend["cost_usd"] > 0
    assert [
        each for each in project.root.rglob("*") if each.is_file() and KEY.encode() in each.read_bytes()
    ] == []


def test_a_users_judge_without_a_model_does_not_stop_the_pipeline(project, configure):
    configure()
    assert "costs nothing" in ragaudit("estimate", cwd=project.root).stdout
    dvc("repro", cwd=project.root)
    assert read_json(project.root / metrics_file("first"))["polite"]["n"] == 0


def test_a_file_of_traces_is_estimated_without_a_call(project, configure):
    configure()
    with ModelServer() as server:
        done = ragaudit(
            "estimate", "data/first.jsonl", "--model", "local", "--base-url", server.url, cwd=project.root
        )
    assert "10 calls, cost unknown" in done.stdout
    assert not server.calls
