import pytest

from benchmarks.gate_errors import Setting, simulate
from ragaudit.config.gate import GateSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.retrieval import Retrieval
from ragaudit.experiments.pairing import pair_scores
from ragaudit.gate.check import overall
from ragaudit.gate.drops import Drops
from ragaudit.gate.regression import check_scores
from tests.support.unstored import all_judged as scores
from tests.support.unstored import judged as score

GOOD = [True] * 160 + [False] * 40


def losing(count, result=False):
    return [result] * count + GOOD[count:]


def gate(after, before=None, unlike=None, without_trace=0, **settings):
    """The status, and the sentences of the checks that did not pass."""
    checks = check_scores(before or scores(GOOD), after, GateSettings(**settings), unlike, without_trace)
    return overall(checks), " ".join(check.sentence for check in checks if check.status != "pass")


def floor(value):
    return {"metrics": {"correctness": {"floor": value}}}


def test_a_pass_says_what_it_could_have_missed():
    check = check_scores(scores(GOOD), scores(GOOD), GateSettings())[0]
    assert check.status == "pass"
    assert 0.03 < check.detectable < 0.04
    assert "Could have missed one of less than 0.04" in check.sentence


@pytest.mark.parametrize(
    ("lost", "allowed", "status"), [(3, 0, "pass"), (12, 0, "fail"), (12, 0.05, "pass"), (30, 0.05, "fail")]
)
def test_it_fails_on_a_demonstrated_drop_beyond_what_is_allowed(lost, allowed, status):
    assert gate(scores(losing(lost)), allowed_drop=allowed)[0] == status
    assert gate(scores(losing(lost)), metrics={"correctness": {"allowed_drop": allowed}})[0] == status


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, floor(0.1), {"allowed_drop": 0.02}])
def test_sabotage_holds_a_drop_to_the_gates_own_standard(settings):
    for lost in range(0, 20, 2):
        drops = Drops(
            pair_scores(scores(GOOD), scores(losing(lost))), ["correctness"], GateSettings(**settings)
        ).shown
        assert bool(drops) == (gate(scores(losing(lost)), **settings)[0] == "fail")


def test_an_improvement_passes():
    assert gate(scores([True] * 200)) == ("pass", "")


@pytest.mark.parametrize(("value", "status"), [(0.8, "pass"), (0.82, "undecided"), (0.9, "fail")])
def test_nothing_below_a_floor_passes(value, status):
    assert gate(scores(GOOD), **floor(value))[0] == status


def test_dropping_hard_cases_lifts_nothing_over_a_floor():
    status, why = gate(scores(GOOD[:195]), **floor(0.81))
    assert status == "undecided"
    assert "only without the cases that lack a result or are gone" in why
    assert gate(scores(GOOD[:195] + ["error"] * 5), max_error_rate=0.1, **floor(0.81))[0] == "undecided"


@pytest.mark.parametrize("how", [{"refused": True}, {"declined": True}])
def test_refusing_everything_fails_even_if_the_reference_did(how):
    refusals = scores([{"groundedness": True}] * 200, **how)
    assert gate(refusals, refusals) == ("fail", "The system declined 200 of 200 answerable questions.")


def test_more_refusals_in_the_systems_own_words_fail_though_no_judge_sees_them():
    assert gate([score(case, GOOD[case], declined=case < 20) for case in range(200)])[0] == "fail"


def test_a_system_that_is_never_right_fails():
    assert gate(scores([False] * 200), scores([False] * 200))[0] == "fail"


@pytest.mark.parametrize(("errors", "status"), [(1, "undecided"), (40, "fail")])
def test_errors_on_the_hard_cases_never_pass(errors, status):
    after = scores(GOOD)[:-errors] + [score(199 - case, "error", error="timeout") for case in range(errors)]
    assert gate(after)[0] == status
    assert gate(after, after)[0] == "undecided"


def test_cases_without_a_trace_count_as_errors():
    assert gate(scores(GOOD[:198]), without_trace=2)[0] == "undecided"


def test_tolerated_errors_count_against_the_new_run():
    assert gate(scores(losing(2, "error")), max_error_rate=0.1)[0] == "pass"
    status, why = gate(scores(losing(12, "error")), max_error_rate=0.1)
    assert status == "undecided"
    assert "could hide a drop" in why


def test_errors_in_the_reference_hide_nothing():
    assert gate(scores(losing(30)), scores(losing(30, "error")))[0] == "undecided"
    assert gate(scores(GOOD), scores(losing(30, "error")))[0] == "pass"


def test_removing_or_editing_the_cases_that_regressed_does_not_pass():
    broken = scores(losing(10))
    assert gate(scores(GOOD)[3:])[0] == "pass"
    assert gate(broken[6:])[0] == "undecided"
    assert gate([score(case, True, case_hash="edited") for case in range(6)] + broken[6:])[0] == "undecided"
    assert "Over 10%" in gate(scores(GOOD[:30])[4:], scores(GOOD[:30]))[1]


def test_a_metric_that_is_no_longer_measured_does_not_pass():
    before = scores(GOOD, retrieval=Retrieval(hit=True, recall=1, reciprocal_rank=1))
    status, why = gate(scores(GOOD), before)
    assert status == "undecided"
    assert "no case has it in both runs" in why


def test_a_changed_judge_decides_nothing_but_another_regression_still_fails():
    unlike = {"correctness": "it changed"}
    assert gate(scores(losing(100)), unlike=unlike) == ("undecided", "Not comparable: it changed.")
    assert gate([score(case, True, refused=case < 50) for case in range(200)], unlike=unlike)[0] == "fail"


def test_too_few_cases_decide_nothing():
    status, why = gate(scores([True] * 4), scores([True] * 4))
    assert status == "undecided"
    assert "Add cases" in why


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ({"corectness": {"floor": 0.5}}, "Did you mean 'correctness'"),
        ({"error_rate": {"floor": 0.5}}, "lower"),
    ],
)
def test_a_limit_that_would_guard_nothing_is_refused(metrics, message):
    with pytest.raises(RagauditError, match=message):
        gate(scores(GOOD), metrics=metrics)


@pytest.mark.slow
def test_noise_seldom_fails_and_the_stated_drop_is_caught():
    alarms, _, caught = simulate(Setting(100, 0.3), trials=150)
    assert alarms <= 0.05
    assert caught >= 0.8
