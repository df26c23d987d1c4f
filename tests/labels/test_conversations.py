"""Judges and people see a follow-up with the turns before it."""

import json

import pytest

from ragaudit.config.judge import JudgeSettings
from ragaudit.core.conversations import is_among
from ragaudit.core.records import Passage, Trace, Turn
from ragaudit.evaluators.judges import load_judges, parse_judge
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.prompt import instructions
from ragaudit.labels.book import entry, example_questions
from ragaudit.labels.content import side_of
from ragaudit.labels.exchange import export_labels
from ragaudit.labels.proposals import edited
from ragaudit.labels.sheets import write_sheet
from ragaudit.pipeline.importing import import_labelled
from ragaudit.tables.writing import write_csv
from ragaudit.views.traces import question_and_answer
from tests.labels.test_sheets import read, save
from tests.support.labelling import ONE, queue_of, trace
from tests.support.model_server import ModelServer, verdict

JUDGES = load_judges(None)


def said(question, answer):
    return [Turn(role="user", content=question), Turn(role="assistant", content=answer)]


def follow_up(number, **changes):
    history = said(f"Where is berth {number}?", 'On the "north" <b>quay</b>.')
    return trace(
        0, **{"question": "How deep is it?", "history": history, "conversation_id": f"c{number}"} | changes
    )


def test_a_model_is_shown_the_history_that_the_system_had(tmp_path):
    own = said("Where is berth 1?", "By the lock.")
    with ModelServer(lambda call: verdict("Pass")) as server:
        judge = JUDGES["groundedness"]
        panel = Panel({judge.name: judge}, JudgeSettings(model="stand-in", base_url=server.url), tmp_path)
        panel.judge([trace(0), follow_up(1, session_history=own), follow_up(2)])
    single, *others = sorted(server.calls, key=lambda call: len(call.user))
    assert single.system == instructions(judge) and "history" not in single.system + single.user
    assert len(others) == 2 and all('"history"' in call.system for call in others)
    assert json.loads(others[0].user)["history"] == [turn.to_json() for turn in own]
    assert "By the lock." in question_and_answer(follow_up(1, session_history=own))
    assert "&lt;b&gt;quay" in question_and_answer(follow_up(2))


def test_an_example_keeps_its_history_and_its_conversation_out_of_the_rates(project):
    example = JUDGES["abstention"].example_inputs(follow_up(1)) | {"reason": "So.", "result": "pass"}
    text = edited((project.data / "judges/abstention.yaml").read_text(), {"examples": [example]})
    judge = parse_judge(text, "abstention")
    assert "Where is berth 1?" in instructions(judge) and "c1" not in instructions(judge)
    assert [is_among(follow_up(n, question="Why?"), example_questions(judge)) for n in (1, 2)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("ids", [True, False])
def test_a_sheet_shows_the_history_and_its_labels_come_back_to_their_own_turns(project, ids):
    traces = [trace(0), follow_up(1), follow_up(2, session_history=said("Where is berth 2?", "No idea."))]
    sheet, judge = project.root / "sheet.csv", JUDGES["groundedness"]
    write_sheet(project, sheet, {judge.name: traces})
    rows = [row | {"label": "fail" if "No idea" in row["history"] else "pass"} for row in read(sheet)]
    save(sheet, [row if ids else row | {"label_id": ""} for row in rows])
    import_labelled(project, sheet, None)
    book = queue_of(project).book
    expected = dict(zip(map(judge.content, traces), [True, True, False], strict=True))
    assert {key: label.passed for key, label in book.labels("person").items()} == expected
    write_csv(sheet, list(export_labels([book])))
    import_labelled(project, sheet, None)
    assert len(list(book.entries())) == 3


def test_a_history_that_is_too_long_for_a_cell_comes_back(project):
    long, sheet = follow_up(1, history=said("Where?", "Far away. " * 4000)), project.root / "sheet.csv"
    write_sheet(project, sheet, {"groundedness": [long]})
    [row] = read(sheet)
    assert "".join(row.values()).count("Far away.") == 4000
    save(sheet, [row | {"label": "pass"}])
    import_labelled(project, sheet, None)
    assert list(queue_of(project).book.labels("person")) == [JUDGES["groundedness"].content(long)]


def test_a_conversation_and_its_opening_question_are_on_one_side_for_the_judge(project):
    book = queue_of(project).book
    for number in range(12):
        turns = [
            trace(0, question=f"Where is berth {number}?"),
            follow_up(number),
            follow_up(number, question="Why?"),
        ]
        assert side_of(turns[1]) == side_of(turns[2])
        for each in turns[:: 1 if number % 2 else -1]:
            book.add([entry(each, "pass")], ONE)
    found = [each.side for _, each, _ in book.entries()]
    assert found[::3] == found[1::3] == found[2::3] and set(found) == {"dev", "test"}


@pytest.mark.parametrize(
    ("judge", "fields", "alone", "followed"),
    [
        ("groundedness", {"answer": "Acme Marine."}, "fail", "undecided"),
        ("groundedness", {"answer": "Acme Marine.", "retrieved": []}, "fail", "undecided"),
        ("groundedness", {"answer": "Zenith Towing."}, "fail", "fail"),
        ("groundedness", {"answer": "The tug sank in the night."}, "pass", "pass"),
        (
            "correctness",
            {"answer": "Acme Marine has a rival, which paid.", "expected_answer": "Acme Marine"},
            "pass",
            "undecided",
        ),
        ("correctness", {"answer": "Zenith Towing.", "expected_answer": "Zenith Towing"}, "pass", "pass"),
    ],
)
def test_no_rule_decides_by_words_that_only_the_history_has(tmp_path, judge, fields, alone, followed):
    fields = {"question": "Who paid?", "retrieved": [Passage(text="The tug sank in the night.")]} | fields
    traces = [Trace(**fields), Trace(**fields, history=said("Did Acme Marine own the tug?", "Yes."))]
    found = Panel(JUDGES, JudgeSettings(), tmp_path).judge(traces)
    assert [each[judge].result for each in found] == [alone, followed]


def test_scores_say_which_turn_they_are(tmp_path):
    traces = [
        trace(0, question="Where is berth 1?"),
        follow_up(1, conversation_id=None),
        follow_up(2, dimensions={"turn": "2"}),
        trace(3),
    ]
    scores = Panel(JUDGES, JudgeSettings(), tmp_path).score(traces)
    assert [each.dimensions.get("turn") for each in scores] == ["first", "follow_up", "follow_up", None]
    assert scores[0].conversation == scores[1].conversation != scores[2].conversation
    assert scores[3].conversation is None
