import os

import pytest

from ragaudit.config.judge import JudgeSettings
from ragaudit.core.records import Passage, Trace
from ragaudit.evaluators.exact import DEFAULT_REFUSAL
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.offline import VERDICTS_WORTH_PROCESSES
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.protocol import Judged
from ragaudit.evaluators.scoring import each_score

ANSWERS = ["6 knots.", "16 knots.", "I don't know.", "I don't know, but 7 knots.", DEFAULT_REFUSAL, ""]


def traces(count):
    return [
        Trace(
            question=f"How fast was ferry {n}?",
            answer=ANSWERS[n % len(ANSWERS)],
            expected_answer=f"6 knots ({n})",
            retrieved=[Passage(text="The ferry made 6 knots.")],
            error="Timed out." if n % 7 == 0 else None,
        )
        for n in range(count)
    ]


@pytest.mark.slow
def test_a_large_job_scores_as_its_traces_do_one_by_one(tmp_path):
    panel, many = Panel(load_judges(None), JudgeSettings(), tmp_path), traces(VERDICTS_WORTH_PROCESSES)
    alone = [panel.judge([trace])[0] for trace in many]
    assert sum(each.by == "rule" for row in alone for each in row.values()) > VERDICTS_WORTH_PROCESSES
    scores = list(panel.each_score(many))
    assert scores == list(each_score(many, map(Judged, alone), DEFAULT_REFUSAL, panel.judges))
    assert [list(score.verdicts) for score in scores] == [list(row) for row in alone]


@pytest.mark.parametrize("name", ["own", "groundedness"])
def test_a_users_rule_stays_in_this_process(tmp_path, name):
    (tmp_path / "own.py").write_text("import os\ndef check(trace):\n    return True, str(os.getpid())\n")
    judges = load_judges(None)
    own = {"name": name, "rule": "own.py:check", "folder": tmp_path}
    judges[name] = judges["groundedness"].model_copy(update=own)
    rows = Panel(judges, JudgeSettings(), tmp_path).judge(traces(VERDICTS_WORTH_PROCESSES))
    assert {row[name].reason for row in rows if row[name].by == "rule"} == {str(os.getpid())}
