import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import write_jsonl
from ragaudit.core.records import Case
from tests.support.application import run_system
from tests.support.chat import conversation

SYSTEM = {"kind": "recorded", "path": "traces.csv"}
DEV = [Case(id="a", question="How fast?", expected_answer="6 knots"), Case(id="b", question="Who?")]


@pytest.fixture
def recorded(bare):
    write_jsonl(bare.cases, [case.to_json() for case in (*DEV, Case(id="c", question="Held out?"))])
    rows = [
        "id;user_input;response",
        ";how  FAST?;One",
        "a;How fast?;Two",
        "c;Held out?;Three",
        "b;Whom?;Four",
    ]
    (bare.root / "traces.csv").write_text("\n".join(rows))
    return bare


def test_columns_can_be_named(bare):
    (bare.root / "traces.csv").write_text("sporsmal,svaret\nHow fast?,One\n")
    with pytest.raises(RagauditError, match="columns: "):
        run_system(bare, SYSTEM, DEV)
    run = run_system(bare, SYSTEM | {"columns": {"question": "sporsmal", "answer": "svaret"}}, DEV)
    assert [(trace.case_id, trace.answer) for trace in run.traces] == [("a", "One")]


def test_the_same_follow_up_in_two_conversations_keeps_its_own_answer(bare):
    cases = [conversation(name, f"{name}?", "When?")[1] for name in "abcd"]
    write_jsonl(
        bare.root / "t.jsonl",
        [{"question": "When?", "history": case.to_json()["history"], "answer": case.id} for case in cases],
    )
    traces = run_system(bare, SYSTEM | {"path": "t.jsonl"}, cases[:2], heldout=set()).traces
    assert [trace.answer for trace in traces] == ["a2", "b2", "c2", "d2"]
    assert len({trace.case_id for trace in traces}) == 4


def test_traces_are_matched_by_question_and_missing_cases_are_counted(recorded):
    run = run_system(recorded, SYSTEM, DEV)
    assert [(t.case_id, t.repeat, t.answer, t.expected_answer) for t in run.traces] == [
        ("a", 0, "One", "6 knots"),
        ("a", 1, "Two", "6 knots"),
    ]
    assert "none for 1 of the 2 cases" in str(run)


def test_production_traces_are_added_but_no_other_cases(recorded):
    *_, last = traces = run_system(recorded, SYSTEM, DEV, heldout=()).traces
    assert [trace.answer for trace in traces] == ["One", "Two", "Four"]
    assert (last.question, last.expected_answer) == ("Whom?", None)
    assert last.case_id not in ("a", "b", "c")


def test_a_case_from_review_does_not_count_as_production_too(recorded):
    traces = run_system(recorded, SYSTEM, [Case(id="drafted", question="Whom?")], heldout=()).traces
    assert [trace.case_id for trace in traces] == ["drafted"]


def test_a_recorded_failure_is_a_system_error(recorded):
    (recorded.root / "traces.csv").write_text("question,answer,error\nWho?,,Timeout")
    assert run_system(recorded, SYSTEM, DEV).manifest.errors == 1


def test_the_pin_follows_the_file(recorded):
    before = run_system(recorded, SYSTEM, DEV).manifest.components
    (recorded.root / "traces.csv").write_text("question,answer\nWho?,Me")
    assert run_system(recorded, SYSTEM, DEV).manifest.components != before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"path": "gone.csv"}, "gone.csv, which is not a file"),
        ({"repeats": 3}, "repeats is set but never sent"),
        ({"llm": {"temperature": 1}}, "llm.temperature is set but never sent"),
    ],
)
def test_a_mistake_is_named(recorded, settings, message):
    with pytest.raises(RagauditError, match=message):
        run_system(recorded, SYSTEM | settings, DEV)
