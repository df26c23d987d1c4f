import pytest

from ragaudit.core.records import Evidence, Passage, Trace, Verdict
from ragaudit.evaluators.metrics import by_dimension, measure
from ragaudit.evaluators.protocol import Judged
from ragaudit.evaluators.scoring import each_score
from ragaudit.evaluators.totals import Totals

SPEED = "The ferry struck the pier at 6 knots."
TIME = "The impact came at 14:32 in fog."


def scored(passages=((SPEED, "a.md"),), quotes=(SPEED,), verdicts=None, **fields):
    trace = Trace(
        **{"case_id": "q", "question": "How fast?", "answer": "6 knots", **fields},
        evidence=[Evidence(doc_id="a.md", quote=quote) for quote in quotes],
        retrieved=passages and [Passage(text=text, doc_id=doc_id) for text, doc_id in passages],
    )
    results = {"groundedness": "pass", "correctness": "fail"} | (verdicts or {})
    given = {name: Verdict(result=result, reason="", by="exact") for name, result in results.items()}
    return next(each_score([trace], [Judged(given)], "NO_RELEVANT_CONTEXT"))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"error": "HTTP 500"}, "system_error"),
        ({"passages": [("Other text.", "b.md")], "verdicts": {"groundedness": "fail"}}, "wrong_document"),
        ({"passages": [], "answer": "NO_RELEVANT_CONTEXT"}, "wrong_document"),
        ({"passages": [("Other text.", "a.md")]}, "wrong_passage"),
        ({"passages": [("Other text.", None)]}, "evidence_missed"),
        ({"quotes": [SPEED, TIME]}, "partial_evidence"),
        ({"verdicts": {"unnecessary_refusal": "fail"}}, "needless_refusal"),
        ({"verdicts": {"groundedness": "fail"}}, "not_grounded"),
        ({}, "misread"),
        ({"passages": None}, "wrong_answer"),
        ({"context_cut": True}, "wrong_answer"),
        ({"verdicts": {"groundedness": "error"}}, "wrong_answer"),
        (
            {"answerable": False, "verdicts": {"abstention": "fail", "groundedness": "fail"}},
            "did_not_abstain",
        ),
        ({"passages": [("Other text.", "a.md")], "verdicts": {"correctness": "pass"}}, None),
        ({"verdicts": {"correctness": "pass", "tone": "fail"}}, "tone"),
        ({"verdicts": {"correctness": "error"}}, None),
    ],
)
def test_the_first_upstream_failure_is_counted_once(fields, expected):
    score = scored(**fields)
    assert score.failure == expected
    assert Totals.of([score]).findings().failures == ({expected: 1} if expected else {})


def test_errors_and_skips_are_outside_the_rate():
    results = ["pass", "pass", "fail", "error", "skip"]
    metrics = measure([scored(case_id=str(i), verdicts={"correctness": r}) for i, r in enumerate(results)])
    correctness = metrics["correctness"]
    assert (correctness.rate.k, correctness.rate.n, correctness.errors) == (2, 3, 1)


def test_what_cannot_be_measured_has_no_rate():
    metric = measure([scored(passages=None)])["hit_rate"]
    assert metric.rate is None
    assert str(metric) == "not measurable"
    assert "value" not in metric.to_json()


def test_repeats_do_not_narrow_the_interval():
    once = [scored(case_id=str(i), verdicts={"correctness": "pass" if i else "fail"}) for i in range(10)]
    assert measure(once * 5)["correctness"] == measure(once)["correctness"]


def test_a_slice_holds_only_its_cases():
    scores = [
        scored(dimensions=dimensions) for dimensions in ({"type": "a"}, {"type": "b"}, {"type": "a"}, {})
    ]
    assert {value: len(part) for value, part in by_dimension(scores, "type").items()} == {"a": 2, "b": 1}
