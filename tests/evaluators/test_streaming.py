"""A long file gets the scores that it would get if it were read whole."""

import pytest

import ragaudit
from ragaudit.core.records import Evidence, Passage, Trace
from ragaudit.evaluators import streaming


def retrieving(number, found):
    return Trace(
        question=f"Question {number}?",
        answer="",
        retrieval_only=True,
        evidence=[Evidence(passage_id=f"p{number}")],
        retrieved=[Passage(text="", id=found)],
    )


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(streaming, "_BATCH_TRACES", 100)


def test_misses_at_the_end_of_a_long_run_count_as_misses():
    traces = [retrieving(number, f"p{number}" if number < 200 else "other") for number in range(212)]
    hits = [score.retrieval and score.retrieval.hit for score in ragaudit.evaluate(traces).scores]
    assert hits == [True] * 200 + [False] * 12


def test_the_end_of_a_long_run_with_other_ids_is_not_scored_either():
    traces = [retrieving(number, f"chunk{number}") for number in range(205)]
    assert not any(score.retrieval for score in ragaudit.evaluate(traces).scores)


@pytest.mark.parametrize("count", [0, 1, 100, 101, 119, 120, 121, 200, 219, 350])
def test_batches_keep_every_trace_in_order_and_none_is_short(count):
    traces = [retrieving(number, "other") for number in range(count)]
    batches = streaming.Batches(lambda: traces)
    found = list(batches)
    assert [trace for batch in found for trace in batch] == traces
    assert all(min(count, 20) <= len(batch) <= 120 for batch in found)
    assert batches.several == (len(found) > 1)
