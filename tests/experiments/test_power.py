import pytest

from benchmarks import comparison_power as power
from benchmarks.gate_errors import Setting
from ragaudit.config.gate import GateSettings
from ragaudit.gate.regression import check_scores
from ragaudit.views.comparison import comparison_text


def sampling_error(share, trials):
    """Two standard errors. The benchmark has the trials to do without this allowance."""
    return 2 * (share * (1 - share) / trials) ** 0.5


def test_the_examples_gain_is_found_and_identical_rows_show_once():
    comparison = power.compare_outcomes(power.example_outcomes())
    correctness, mrr = comparison.metrics["correctness"], comparison.metrics["mrr"]
    assert (correctness.finding, len(correctness.improved), len(correctness.worsened)) == ("better", 9, 1)
    assert (mrr.finding, len(mrr.improved), mrr.worsened) == ("better", 17, [])
    rows = [line for line in comparison_text(comparison).splitlines() if " better " in line]
    assert len(rows) <= 6
    assert "Fixed refusal (answerable); Declined (answerable)" in rows[-1]


@pytest.mark.slow
@pytest.mark.parametrize(("cases", "primary"), [(150, "correctness"), (180, "no_failure")])
def test_the_gain_is_found_four_times_in_five(cases, primary):
    assert power.finds_the_gain(power.resampled(cases, primary, 400)) >= 0.8 - sampling_error(0.8, 400)


@pytest.mark.slow
def test_false_findings_are_rare_and_no_interval_contradicts_its_finding():
    unchanged = list(power.resampled(150, "no_failure", 300, shuffled=True))
    assert power.finds_anything(unchanged) <= 0.05 + sampling_error(0.05, 300)
    for comparison in (*unchanged, *power.simulated(Setting(60, 0.4), 0.2, 40)):
        for each in comparison.metrics.values():
            change = each.difference
            assert (each.finding == "cannot tell") == (change.low <= 0 <= change.high)


@pytest.mark.slow
def test_the_gate_fails_whatever_compare_calls_worse_and_agrees_with_its_intervals():
    for comparison in power.simulated(Setting(60, 0.4), 0.2, 40):
        checks = check_scores(comparison.before.scores, comparison.after.scores, GateSettings())
        failed = {check.name for check in checks if check.status == "fail"}
        assert {name for name, each in comparison.metrics.items() if each.finding == "worse"} <= failed
        assert (checks[0].status == "fail") == (checks[0].difference.high < 0)


@pytest.mark.slow
@pytest.mark.parametrize("setting", [Setting(60, 0), Setting(60, 0.3)])
def test_detects_is_within_a_fifth_of_the_truth(setting):
    stated = power.stated_change(setting)
    assert power.found_share(setting, stated / 1.2, 80) < 0.8 < power.found_share(setting, stated / 0.8, 80)
