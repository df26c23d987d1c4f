"""A Python rule's fingerprint follows what it reads, and its words carry no key."""

import sys

import pytest

from ragaudit.config.judge import JudgeSettings
from ragaudit.core.records import Trace
from ragaudit.core.watch import forget_modules
from ragaudit.evaluators.judges import function_judge, load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.user_rules import UserRule
from ragaudit.storage.project import Project

HEAD = "from pathlib import Path\nHERE = Path(__file__).parent\n"
KEY = "sk-4fT9x2LmQ8zzPw71"


@pytest.fixture
def panel(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    project, folder = Project.at(tmp_path), tmp_path / "data/judges"
    folder.mkdir(parents=True)
    (folder / "polite.yaml").write_text("question: Polite?\nrule: checks.py:polite")

    def make(code, **files):
        for name, text in {"checks_py": HEAD + code, **files}.items():
            (folder / ".".join(name.rsplit("_", 1))).write_text(text)
        return Panel(load_judges(project), JudgeSettings(), project.local)

    yield make
    forget_modules()


def verdict(panel, answer="a"):
    return panel.judge([Trace(question="Q?", answer=answer)])[0]["polite"]


@pytest.mark.parametrize(
    ("code", "name", "text"),
    [
        ("W = (HERE / 'words.txt').read_text()\ndef polite(t): return t.answer in W", "words_txt", "{}"),
        ("def polite(t): return t.answer in (HERE / 'words.txt').read_text()", "words_txt", "{}"),
        ("from my_words import W\ndef polite(t): return t.answer in W", "my_words_py", "W = '{}'"),
        ("def polite(t): return t.answer in __import__('my_words').W", "my_words_py", "W = '{}'"),
    ],
)
def test_the_fingerprint_follows_a_file_from_before_the_first_verdict(panel, code, name, text):
    found = []
    for word in "aba":
        judges = panel(code, **{name: text.format(word)})
        before = judges.pins()
        found.append((verdict(judges).result, before["polite"].fingerprint))
        assert judges.pins() == before
    assert [result for result, _ in found] == ["pass", "fail", "pass"]
    assert found[0][1] == found[2][1] != found[1][1]


def test_a_file_that_only_some_traces_need_is_remembered(panel):
    code = "def polite(t): return t.answer != 'rare' or bool((HERE / 'words.txt').read_text())"
    first = panel(code, words_txt="a")
    verdict(first, "rare")
    assert panel(code).pins() == first.pins() != panel(code, words_txt="").pins()


def test_a_rule_that_reads_nothing_keeps_its_identity_whatever_it_logs(panel):
    code = "import re, json\ndef polite(t): return (HERE / 'rule.log').open('a').write('.') > 0"
    judge = panel(code).judges["polite"]
    assert UserRule(judge).identity("polite") == ["checks.py:polite", (HEAD + code).encode().hex()]


@pytest.mark.parametrize(
    "body", ["raise ValueError(K)", "return False, f'Sent {K}'", "return ['x' * 66 + K]"]
)
@pytest.mark.parametrize(
    "key", ["__import__('os').environ['MY_API_KEY']", "(HERE / 'my.env').read_text()[2:]"]
)
def test_no_key_reaches_a_reason(panel, monkeypatch, body, key):
    if "environ" in key:
        monkeypatch.setenv("MY_API_KEY", KEY)
    reason = verdict(panel(f"K = {key}\ndef polite(t): {body}", my_env=f"K={KEY}")).reason
    assert "[hidden]" in reason and KEY[:6] not in reason


def test_a_function_object_is_known_by_its_source_its_values_and_its_files(tmp_path):
    def identity(limit, text):
        (tmp_path / "words.txt").write_text(text)
        name = str(tmp_path / "words.txt")

        def short(trace):
            with open(name) as words:  # noqa: PTH123
                return len(trace.answer + words.read()) < limit

        judges = Panel({"polite": function_judge("polite", short)}, JudgeSettings(), tmp_path)
        verdict(judges)
        return judges.pins()["polite"].fingerprint

    assert identity(5, "a") == identity(5, "a")
    assert len({identity(5, "a"), identity(6, "a"), identity(5, "b")}) == 3
