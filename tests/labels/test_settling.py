import pytest

import ragaudit
from ragaudit.core.retrieval import Retrieval
from ragaudit.labels.book import entry
from ragaudit.labels.settling import people_labels, settle
from tests.support.labelling import MODEL, ONE, queue_of, trace
from tests.support.runs import score


def test_only_peoples_labels_settle_and_only_what_is_undecided(project):
    book = queue_of(project, "correctness").book
    book.add([entry(trace(0), "pass"), entry(trace(1), "fail"), entry(trace(2), "fail")], ONE)
    book.add([entry(trace(3), "fail")], MODEL)
    missed = Retrieval(hit=False, recall=0, reciprocal_rank=0)
    scores = [
        score(n, result, retrieval=missed, contents={"correctness": book.judge.content(trace(n))[:16]})
        for n, result in enumerate(["undecided", "undecided", "pass", "undecided"])
    ]
    settled = settle(scores, people_labels(project))
    assert [(each.verdicts["correctness"].result, each.failure) for each in settled] == [
        ("pass", None),
        ("fail", "evidence_missed"),
        ("pass", None),
        ("undecided", None),
    ]


def test_labels_settle_the_librarys_comparison_and_gate_too(project, monkeypatch):
    monkeypatch.chdir(project.root)
    cases = [{"question": f"Who won match {n}?", "expected_answer": "the local team"} for n in range(30)]
    before, after = (
        ragaudit.evaluate([case | {"answer": answer} for case in cases], judges=["correctness"])
        for answer in ("the local team", "The home side")
    )
    with pytest.raises(AssertionError, match="cannot decide"):
        ragaudit.assert_no_regression(before, after)

    book = queue_of(project, "correctness").book
    book.add([entry(row.trace, "pass") for row in after.rows[:20]], ONE)
    book.add([entry(row.trace, "fail") for row in after.rows[20:]], ONE)
    assert ragaudit.compare(before, after).metrics["correctness"].finding == "worse"
    with pytest.raises(AssertionError, match="It got worse"):
        ragaudit.assert_no_regression(before, after)
    ragaudit.assert_no_regression(before, after, allowed_drop=0.5)
