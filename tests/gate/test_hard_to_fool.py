import numpy as np
import pytest

from ragaudit.config.gate import GateSettings
from ragaudit.core.retrieval import Retrieval
from ragaudit.experiments.comparison import compare_runs
from ragaudit.gate.decision import decide
from ragaudit.views.comparison import comparison_text
from ragaudit.views.gate import decision_text
from tests.support.unstored import Unstored, all_judged, judged


def gate(before, after, **settings):
    return decide(Unstored(before), Unstored(after), GateSettings(**settings))


def failed(decision):
    return {check.name for check in decision.checks if check.status == "fail"}


def found(hit, document=True):
    figures = dict(zip(Retrieval.model_fields, [hit] * 3 + [document] * 3, strict=False))
    return Retrieval(**figures)


def with_unanswerable(abstains, random=None, noisy_judges=0):
    names = ["correctness", *(f"judge_{j}" for j in range(noisy_judges))]
    passes = random.random((100, len(names))) < 0.7 if random else np.ones((100, len(names)), bool)
    return [
        *all_judged([dict(zip(names, row, strict=True)) | {"abstention": "skip"} for row in passes.tolist()]),
        *(
            judged(f"u{case}", dict.fromkeys(names, "skip") | {"abstention": each}, answerable=False)
            for case, each in enumerate(abstains)
        ),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_seven_of_seven_unanswerable_questions_lost_fail_amid_any_noise(seed):
    random = np.random.default_rng(seed)
    before, after = (with_unanswerable([abstains] * 7, random, 15) for abstains in (True, False))
    assert "abstention" in failed(gate(before, after))
    assert "abstention" not in gate(before, before).too_few_cases


@pytest.mark.parametrize("unanswerable", [0, 4])
def test_the_last_line_of_a_pass_names_what_could_never_fail(unanswerable):
    same = with_unanswerable([True] * unanswerable)
    last = decision_text(gate(same, same)).splitlines()[-1]
    assert last == "Pass: run against run. Too few cases ever to fail: Abstention."


def spread(failing):
    return all_judged([{f"j{j}": case >= failing or case % 4 != j for j in range(4)} for case in range(35)])


def test_failures_spread_over_several_judges_fail():
    assert failed(gate(spread(0), spread(14))) == {"no_failure"}


def test_what_each_judge_is_allowed_is_allowed_in_the_share_with_no_failure():
    assert (
        gate(spread(0), spread(14), metrics={f"j{j}": {"allowed_drop": 0.1} for j in range(4)}).status
        == "pass"
    )
    assert (
        gate(spread(0), spread(14), metrics={f"j{j}": {"allowed_drop": 1} for j in range(3)}).status == "pass"
    )
    assert gate(spread(0), spread(14), metrics={"j0": {"allowed_drop": 1}}).status == "fail"


def test_a_new_judges_failures_are_no_regression():
    before, after = all_judged([True] * 30), all_judged([{"correctness": True, "new": False}] * 30)
    assert gate(before, after).status == "pass"
    assert compare_runs(Unstored(before), Unstored(after)).finding == "cannot tell"


def test_searching_only_one_document_fails():
    before, after = ([judged(c, True, retrieval=found(False, c < n)) for c in range(28)] for n in (23, 5))
    assert failed(gate(before, after)) == {"document_hit_rate", "document_recall", "document_mrr"}
    assert "document_mrr" not in failed(gate(before, after, metrics={"mrr": {"allowed_drop": 1}}))


def test_a_clear_improvement_on_a_reference_with_nothing_to_lose_passes():
    assert gate(all_judged([False] * 30), all_judged([True] * 30)).status == "pass"


def test_a_refusal_in_other_words_is_no_regression():
    before, after = (
        all_judged([True] * 30)
        + [judged(f"u{c}", "skip", answerable=False, declined=True, refused=fixed) for c in range(20)]
        for fixed in (True, False)
    )
    assert gate(before, after).status == "pass"
    assert (
        compare_runs(Unstored(before), Unstored(after)).metrics["refused_unanswerable"].finding
        == "cannot tell"
    )


def with_cut(cut, grounded=True, repeat=0):
    return [
        judged(case, {"correctness": True, "groundedness": "skip"}, context_cut=True, repeat=repeat)
        if case < cut
        else judged(
            case, {"correctness": True, "groundedness": grounded}, retrieval=found(True), repeat=repeat
        )
        for case in range(60)
    ]


def test_cases_that_leave_a_rate_hide_nothing():
    decision = gate(with_cut(0), with_cut(40))
    assert {"hit_rate", "groundedness"} <= {
        each.name for each in decision.checks if each.status == "undecided"
    }
    assert "only one run measured them: 40" in decision.checks[1].sentence
    assert (
        gate(with_cut(0) + with_cut(0, repeat=1), with_cut(0) + with_cut(40, repeat=1)).status == "undecided"
    )
    assert gate(with_cut(0), with_cut(3), metrics={"hit_rate": {"floor": 0.99}}).status == "undecided"
    assert gate(with_cut(40), with_cut(40)).status == gate(with_cut(40), with_cut(0)).status == "pass"


def test_being_checked_less_is_not_failing_less():
    comparison = compare_runs(Unstored(with_cut(0, grounded=False)), Unstored(with_cut(40, grounded=False)))
    assert (comparison.finding, comparison.metrics["no_failure"].improved) == ("cannot tell", [])
    assert "40 cases that only one run measured" in comparison_text(comparison)


@pytest.mark.parametrize(
    ("limit", "reported", "figure"),
    [
        ("median_latency_s", "latency_s", 2),
        ("p95_latency_s", "latency_s", 2),
        ("mean_tokens", "tokens", 500),
        ("mean_cost_usd", "cost_usd", 0.01),
    ],
)
def test_limits_on_latency_tokens_and_cost(limit, reported, figure):
    run = all_judged([True] * 30, **{reported: figure})
    assert gate(run, run, limits={limit: figure}).status == "pass"
    assert gate(run, run, limits={limit: figure * 0.9}).status == "fail"
    assert gate(run, [judged(0, True), *run[1:]], limits={limit: figure}).status == "undecided"


@pytest.mark.slow
@pytest.mark.parametrize(("n", "gain", "allowed"), [(100, 0, 0.02), (60, 0.3, 0.2)])
def test_a_drop_of_just_what_is_allowed_seldom_fails(n, gain, allowed):
    passes, fails = all_judged([True] * n), all_judged([False] * n)
    draws = np.random.default_rng(0).multinomial(n, [gain, gain + allowed, 1 - 2 * gain - allowed], 100)
    decisions = [
        gate(
            fails[:up] + passes[up:],
            passes[:up] + fails[up : up + down] + passes[up + down :],
            allowed_drop=allowed,
        )
        for up, down, _ in draws
    ]
    assert np.mean([each.status == "fail" for each in decisions]) <= 0.05
