import json

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.dataset.closed_book import closed_book, identity
from ragaudit.dataset.closed_book_report import ClosedBookAnswer, ClosedBookReport
from ragaudit.pipeline.stages import load_stage
from ragaudit.storage.project import CLOSED_BOOK
from tests.dataset.support import STRUCK, case, configure
from tests.support.chat import turns
from tests.support.model_server import Answer, ModelServer

CASES = [
    case("known", "What is the capital of France?", "Paris"),
    case("unknown", "How fast was she going?", "6 knots", STRUCK),
    case("unanswerable", "Who insured her?", "Not stated.", answerable=False),
]


def test_the_built_in_systems_model_is_asked_once_with_no_documents(project):
    with ModelServer(lambda call: "Paris.") as server:
        config = configure(project, system={"llm": {"model": "stand-in", "base_url": server.url}})
        report = closed_book(project, config, CASES)
        assert closed_book(project, config, CASES) == report
    assert (report.model, report.asked, report.from_memory) == ("stand-in", 2, ["known"])
    assert sorted(call.user for call in server.calls) == sorted(each.question for each in CASES[:2])


def test_a_follow_up_is_asked_after_its_history(project):
    cases = [
        CASES[0].model_copy(update={"id": name, "history": turns(f"{name}?", "Yes.")}) for name in ("a", "b")
    ]
    with ModelServer(lambda call: "Paris.") as server:
        closed_book(
            project, configure(project, system={"llm": {"model": "m", "base_url": server.url}}), cases
        )
    assert sorted(
        [(each["role"], each["content"]) for each in call.body["messages"][1:]] for call in server.calls
    ) == [[("user", first), ("assistant", "Yes."), ("user", CASES[0].question)] for first in ("a?", "b?")]


def test_no_model_is_called_unasked(project):
    with ModelServer() as server:
        llm = {"model": "stand-in", "base_url": server.url}
        black_box = configure(project, system={"kind": "http", "url": server.url, "version": "1", "llm": llm})
        disabled = configure(project, system={"llm": llm}, dataset={"closed_book": {"enabled": False}})
        assert (
            closed_book(project, black_box, CASES).model
            is closed_book(project, disabled, CASES).model
            is None
        )
    assert server.calls == []


def test_an_error_is_not_a_wrong_answer(project):
    with ModelServer(
        lambda call: "Paris." if "France" in call.user else Answer("Overloaded.", 503)
    ) as server:
        dataset = {"closed_book": {"model": "stand-in", "base_url": server.url, "retries": 0}}
        with pytest.raises(RagauditError, match="1 of 2 questions got no answer"):
            closed_book(project, configure(project, dataset=dataset), CASES)
        report = closed_book(
            project, configure(project, dataset=dataset, judge={"max_error_rate": 0.5}), CASES
        )
    assert (report.asked, report.judged, report.from_memory) == (2, 1, ["known"])
    assert "1 of 1 question" in report.summary
    assert "Errors left out 1" in report.summary
    report.save(project.root / CLOSED_BOOK)
    assert load_stage("closed_book").ask_again(project, configure(project, dataset=dataset))


def test_an_undecided_answer_may_be_from_memory():
    answers = {
        result: ClosedBookAnswer(question="q", answer="a", result=result, reason="", by="rule")
        for result in ("pass", "fail", "undecided", "error")
    }
    report = ClosedBookReport(model="small", asked=4, judged=2, from_memory=["pass"], answers=answers)
    assert (report.metric.figure, report.metric.errors) == ("0.33 to 0.67", 1)
    assert "1 of 3 questions; the judge could not decide on 1 more" in report.summary


def test_a_recorded_answer_counts_only_for_the_question_that_it_answered(project):
    config = configure(project, dataset={"closed_book": {"recorded": "answers.jsonl"}})
    with pytest.raises(RagauditError, match=r"answers\.jsonl, which is not a file"):
        identity(project, config)
    rows = [
        {"case_id": "old", "question": CASES[0].question, "answer": "Paris", "model": "small"},
        {"case_id": "unknown", "question": "An earlier wording?", "answer": "6 knots"},
    ]
    (project.root / "answers.jsonl").write_text("\n".join(map(json.dumps, rows)))
    report = closed_book(project, config, CASES)
    assert (report.model, report.from_memory, report.not_recorded) == ("small", ["known"], 1)
