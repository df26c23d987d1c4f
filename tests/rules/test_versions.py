import json

import pytest

from ragaudit.config.judge import JudgeSettings
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.versions import VERSIONS
from tests.rules.golden import GOLDEN, verdicts


@pytest.fixture(scope="module")
def now():
    return verdicts()


@pytest.mark.parametrize("rule", VERSIONS)
def test_a_rule_gives_the_verdicts_of_its_version(rule, now):
    recorded = json.loads(GOLDEN.read_text())[rule].get(str(VERSIONS[rule]))
    assert {"p", "f"} <= set(now[rule])
    assert now[rule] == recorded, "raise its version in versions.py, then run: python -m tests.rules.golden"


@pytest.mark.parametrize(("rule", "judges"), [("correctness", 1), ("exact", 4)])
def test_a_new_version_is_another_judge(rule, judges, monkeypatch, tmp_path):
    panel = Panel(load_judges(None), JudgeSettings(), tmp_path)
    before = panel.pins()
    monkeypatch.setitem(VERSIONS, rule, VERSIONS[rule] + 1)
    assert sum(pin != before[name] for name, pin in panel.pins().items()) == judges
