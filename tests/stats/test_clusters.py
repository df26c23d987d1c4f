"""A conversation is one cluster in intervals and tests."""

import pytest

from benchmarks.conversations import JUDGE, Setting, as_singles, simulate
from ragaudit.core.records import Score, Verdict
from ragaudit.evaluators.metrics import Metric, measure_metric
from ragaudit.evaluators.totals import Totals
from ragaudit.experiments.changes import measure_changes
from ragaudit.experiments.comparison import compare_changes
from ragaudit.experiments.pairing import pair_scores
from ragaudit.gate.floors import floor_checks
from ragaudit.labels.book import AllLabels
from ragaudit.labels.true_rate import answers_in, true_rate
from ragaudit.stats import rate


def scores(failing, count=20, turns=5, result="fail"):
    return [
        Score(
            case_id=f"{number}-{turn}",
            conversation=str(number),
            question="",
            case_hash="",
            verdicts={JUDGE: Verdict(result=result if number < failing else "pass", reason="", by="rule")},
        )
        for number in range(count)
        for turn in range(turns)
    ]


def compared(before, after):
    return compare_changes(measure_changes(pair_scores(before, after), [JUDGE], []), JUDGE)[JUDGE]


@pytest.mark.parametrize("failing", [0, 4])
def test_turns_that_fail_together_give_the_interval_of_their_conversations(failing):
    found, expected = measure_metric(scores(failing), JUDGE), rate(20 - failing, 20)
    assert (found.k, found.n) == (100 - 5 * failing, 100)
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high))
    assert Metric.from_json(found.to_json()) == found == Totals.of(scores(failing)).metrics()[JUDGE]


def test_undecided_turns_are_clustered_too():
    found = measure_metric(scores(4, result="undecided"), JUDGE)
    assert (found.low, found.high) == pytest.approx((rate(16, 20).low, 1))


def test_conversations_of_one_case_are_single_questions():
    before, after = scores(2, 60, turns=1), scores(12, 60, turns=1)
    assert measure_metric(after, JUDGE).to_json() == measure_metric(as_singles(after), JUDGE).to_json()
    assert compared(before, after) == compared(as_singles(before), as_singles(after))


@pytest.mark.parametrize(("failing", "finding"), [(2, "cannot tell"), (8, "worse")])
def test_a_comparison_counts_conversations(failing, finding):
    found, one_each = (compared(scores(0, turns=turns), scores(failing, turns=turns)) for turns in (5, 1))
    assert (found.finding, found.adjusted_p) == (finding, one_each.adjusted_p)
    assert (found.detectable, found.after.low) == pytest.approx((one_each.detectable, one_each.after.low))
    for name in ("difference", "low", "high", "p_value"):
        assert getattr(found.difference, name) == pytest.approx(getattr(one_each.difference, name))
    assert found.more_cases(0.1) == pytest.approx(5 * one_each.more_cases(0.1), abs=5)
    assert compared(as_singles(scores(0)), as_singles(scores(failing))).finding == "worse"


def test_a_floor_is_not_shown_to_be_missed_by_a_few_conversations():
    statuses = [
        next(floor_checks([], each, {JUDGE: 0.9})).status for each in (scores(4), as_singles(scores(4)))
    ]
    assert statuses == ["undecided", "fail"]


def test_a_corrected_rate_can_be_no_narrower_than_its_conversations():
    found = true_rate(answers_in(scores(4), JUDGE), AllLabels("person", {}, []), None)
    assert found.narrowest == pytest.approx(rate(10, 20).high - rate(10, 20).low)


def test_coverage_and_false_alarms_hold_where_turns_fail_together():
    setting = Setting(conversations=15, longest=6, shared=0.8, rate=0.7)
    ours, plain = simulate(setting, 200), simulate(setting, 60, as_singles)
    assert ours.coverage >= 0.92 and max(ours.false_findings, ours.false_gate) <= 0.07
    assert plain.coverage < 0.85 and plain.false_findings > 0.12
