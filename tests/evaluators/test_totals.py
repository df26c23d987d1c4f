from hypothesis import given
from hypothesis import strategies as st

from ragaudit.config.judge import JudgeSettings
from ragaudit.core.records import Trace
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.metrics import Metric, measure
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.totals import Totals
from ragaudit.stats import rate
from ragaudit.views.findings import Ways, failures_in_words, left_out_in_words, undecided_in_words
from tests.support.runs import score, scores


def test_undecided_verdicts_leave_a_range_and_no_value():
    metrics = measure(scores([True] * 5 + [False] * 2 + ["undecided"] * 3 + ["error", "skip"]))
    found = metrics["correctness"]
    assert (found.k, found.n, found.undecided, found.errors, found.value) == (5, 10, 3, 1, None)
    assert (found.low, found.high) == (rate(5, 10).low, rate(8, 10).high)
    assert str(found) == "0.50 to 0.80 (0.24 to 0.94; 5/10, 3 undecided), 1 error"
    assert found.to_json()["value"] is None
    assert Metric.from_json(found.to_json()) == found
    assert "name a model (a), or label those answers (b): 3 for correctness." in undecided_in_words(
        metrics, Ways("a", "b")
    )


@given(
    st.lists(
        st.tuples(st.integers(0, 5), st.sampled_from([True, False, "undecided", "error"]), st.booleans())
    )
)
def test_the_range_holds_the_interval_of_any_way_that_they_could_go(rows):
    scored = [score(case, result) for case, result, _ in rows]
    settled = measure([score(case, way if result == "undecided" else result) for case, result, way in rows])
    metrics = measure(scored)
    assert Totals.of(scored).metrics() == metrics
    if "correctness" in metrics and metrics["correctness"].n:
        before, after = metrics["correctness"], settled["correctness"]
        assert before.n == after.n
        assert before.low - 1e-9 <= after.low <= after.high <= before.high + 1e-6


def test_an_undecided_trace_is_neither_a_failure_nor_fine():
    totals = Totals.of([score(0), score(1, "undecided"), score(2, False, failure="misread")])
    assert str(totals.metrics()["no_failure"]).startswith("0.33 to 0.67")
    assert failures_in_words(totals.findings()).startswith("1 of 3 traces fails, and 1 more may")


def test_traces_that_left_a_rate_are_named_with_the_reason(tmp_path):
    text = "The ferry made 6 knots."
    whole = {
        "answer": text,
        "expected_answer": "6 knots",
        "evidence": [{"quote": text}],
        "retrieved": [{"text": text}],
    }
    changes = {
        "a": {},
        "b": {"context_cut": True},
        "c": {"context_cut": True},
        "d": {"expected_answer": None},
    }
    traces = [Trace(case_id=name, question="How fast?", **whole | change) for name, change in changes.items()]
    panel = Panel(load_judges(None, ["groundedness", "correctness"]), JudgeSettings(), tmp_path)
    assert list(left_out_in_words(Totals.of(panel.score(traces)).findings(), without_trace=1)) == [
        "Left out of every rate: 1 case with no trace.",
        "Left out of Groundedness, Hit rate, Recall@k, MRR, Precision@k, nDCG: 2 traces (b, c), because the "
        "system cut its prompt, so not all passages reached its model.",
        "Left out of Correctness: 1 trace (d), because the case has no expected answer.",
    ]
