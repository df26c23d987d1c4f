import subprocess
import sys

import pytest

from ragaudit.evaluators.certain import CertainRules
from ragaudit.evaluators.judges import BUILT_IN
from ragaudit.evaluators.protocol import Job
from tests.support.rules import trace

WHO, SPEED = "Who was the master?", "How fast was the ferry going?"


def certain(question, expected, answer, judges=BUILT_IN):
    job = Job(trace(answer, question, expected_answer=expected), list(judges))
    [judged] = CertainRules().evaluate([job])
    assert all(verdict.by == "rule" for verdict in judged.verdicts.values())
    return {name: verdict.result for name, verdict in judged.verdicts.items()}


@pytest.mark.parametrize(
    ("question", "expected", "answer"),
    [
        (SPEED, "6 knots", "She was making six knots."),
        (SPEED, ["11 km/h", "6 knots"], "6 knots"),
        (WHO, "Ada Quill", "The master was **Ada Quill** [1]."),
        (WHO, "Ada Quill", "Quill"),
        ("Qui était le capitaine ?", "Ada Quill", "Ada Quill."),
    ],
)
def test_an_answer_said_outright_needs_no_model(question, expected, answer):
    assert certain(question, expected, answer) == {"correctness": "pass", "unnecessary_refusal": "pass"}
    assert certain(question, expected, answer, ["correctness"]) == {"correctness": "pass"}


@pytest.mark.parametrize(
    ("question", "expected", "answer"),
    [
        (SPEED, "6 knots", "16 knots"),
        (SPEED, "6 knots", "Not 6 knots."),
        (SPEED, "6 knots", "6 knots or 16 knots."),
        (SPEED, "6 knots", "The limit was 6 knots, and she made 16 knots."),
        (SPEED, "6 knots", "Maybe 6 knots."),
        (SPEED, "6 knots", "6 knots. The report does not give the wind."),
        (SPEED, None, "6 knots"),
        (WHO, "Ada Quill", "Ada"),
        (WHO, "Ada Quill", "Tom Quill"),
        (WHO, "Ada Quill", "Some say Ada Quill, but it was Tom Stone."),
        (WHO, "Ada Quill", "Tom Stone was the master. Ada Quill was his mate."),
        (WHO, "Ada Quill", "It was Tom Stone, who took over from Ada Quill."),
        (WHO, "Ada Quill", "Ada Quill, Tom Stone, Jo Marsh and Li Wen."),
        (WHO, "Not stated", "I don't know."),
        (WHO, "Ada Quill", "I don't know. You can ask Ada Quill."),
        ("Which port?", "New Harrow", "Harrow"),
        ("Was Ada Quill or Tom Stone the master?", "Ada Quill", "Tom Stone was, and Ada Quill came later."),
        ("Did the anchor hold?", "No", "No. It held well."),
        ("Qui était le capitaine ?", "Ada Quill", "Ce n'était pas Ada Quill."),
    ],
)
def test_anything_less_is_left_to_the_model(question, expected, answer):
    assert certain(question, expected, answer) == {}


def test_a_bare_refusal_is_certainly_not_correct():
    assert certain(WHO, "Ada Quill", "I don't know.") == {"correctness": "fail"}


def test_other_judges_do_not_load_the_rules():
    script = (
        "import sys\n"
        "from ragaudit.core.records import Trace\n"
        "from ragaudit.evaluators.certain import CertainRules, Job\n"
        "trace = Trace(question='Who?', answer='Ada', expected_answer='Ada')\n"
        "print(list(CertainRules().evaluate([Job(trace, ['groundedness'])]))[0].verdicts)\n"
        "print('ragaudit.evaluators.rules' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["{}", "False"]
