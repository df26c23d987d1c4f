import sys
from pathlib import Path

import pytest

from tests.support.commands import run

TEST = """
import os, ragaudit
from support import CASES, system

def test_rag(ragaudit_gate):
    def ask(question):
        assert os.environ["DOWN"] not in question
        return system(int(os.environ["WRONG"]))(question)

    ragaudit_gate(ragaudit.evaluate(CASES[: int(os.environ["CASES"])], ask))
"""


def run_pytest(*flags, expect, wrong=0, cases=30, down="nowhere"):
    env = {"WRONG": str(wrong), "CASES": str(cases), "DOWN": down, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "ragaudit.pytest_plugin", *flags]
    return run(*command, expect=expect, env=env).output


@pytest.mark.slow
def test_the_gate_as_a_test():
    Path("test_app.py").write_text(TEST)
    Path("support.py").write_bytes(Path(__file__).with_name("support.py").read_bytes())
    baseline = Path("baselines/test_app/test_rag.json")
    assert "no baseline yet" in run_pytest(expect=1)
    assert "was not written" in run_pytest("--ragaudit-update", expect=1, down="berth 7")
    assert not baseline.exists()
    assert "Commit it" in run_pytest("--ragaudit-update", expect=0)
    written = baseline.read_bytes()
    run_pytest(expect=0)
    worse = run_pytest(expect=1, wrong=12)
    assert "It got worse" in worse
    assert "How deep is berth 3?" in worse
    assert "cannot decide" in run_pytest(expect=1, cases=5)
    assert baseline.read_bytes() == written
