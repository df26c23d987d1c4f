import json

import pytest

from ragaudit.config.judge import JudgeSettings
from ragaudit.core.records import Trace
from ragaudit.evaluators.judges import judge_file, parse_judge
from ragaudit.evaluators.panel import Panel
from tests.support.commands import ragaudit
from tests.support.model_server import ModelServer, verdict

ASKED = {
    "question": "Who built the ferry?",
    "expected_answer": "Fenwright",
    "retrieved": [{"text": "Fenwright built it."}],
}
PLAIN, REWORDED = (Trace(**ASKED, answer=answer) for answer in ("Fenwright built it.", "A yard up north."))


@pytest.fixture
def server():
    with ModelServer(lambda call: verdict("Fail")) as running:
        yield running


@pytest.mark.parametrize("name", ["correctness", "unnecessary_refusal"])
def test_only_the_rubric_that_ships_is_answered_by_rule(name, server, tmp_path):
    shipped = judge_file(None, name).read_text()

    def judged(text):
        panel = Panel(
            {name: parse_judge(text, name)}, JudgeSettings(model="m", base_url=server.url), tmp_path
        )
        return [(row[name].result, row[name].by) for row in panel.judge([PLAIN, REWORDED])], panel.pins()[
            name
        ]

    results, pin = judged(shipped)
    assert results == [("pass", "rule"), ("fail", "model")]
    assert len(server.calls) == 1
    assert judged(f"# Ours.\n{shipped}") == (results, pin)
    for old, new in (
        ("pass: >-\n", "pass: >-\n  In French only.\n"),
        ("result: fail", "result: pass"),
        ("skip_certain: true", ""),
    ):
        results, other = judged(shipped.replace(old, new))
        assert results == [("fail", "model")] * 2
        assert other.fingerprint != pin.fingerprint


def test_estimate_and_validation_count_rule_and_model_together(server, tmp_path):
    rows = [PLAIN.to_json() | {"label": "pass"}, REWORDED.to_json() | {"label": "fail"}]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = [
        "rows.jsonl",
        "--judge",
        "correctness",
        "--model",
        "m",
        "--base-url",
        server.url,
        "--cache",
        "c",
        "--json",
    ]
    estimate = json.loads(ragaudit("estimate", *options, cwd=tmp_path).stdout)
    assert (estimate["calls"], estimate["certain"]) == (1, 1)
    rates = json.loads(ragaudit("validate", *options, cwd=tmp_path).stdout)
    assert [rates[name]["k"] for name in ("tpr", "tnr")] == [1, 1]
    assert len(server.calls) == 1
