from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest

from ragaudit.stats import compare_paired, rate
from ragaudit.stats.significance import Sensitivity, binomial_tail

counts = st.integers(1, 2000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


def flips(gained, lost, same):
    return [False] * gained + [True] * (lost + same), [True] * gained + [False] * lost + [True] * same


@pytest.mark.slow
@given(counts)
def test_a_rate_has_wilsons_interval(drawn):
    expected = binomtest(*drawn).proportion_ci(method="wilson")
    assert (rate(*drawn).low, rate(*drawn).high) == pytest.approx(tuple(expected))


def test_no_data_gives_no_rate():
    assert rate(0, 0) is None


@given(counts, st.floats(0, 1, allow_subnormal=False).map(lambda chance: round(chance, 6)))
def test_the_binomial_tail_is_scipys(drawn, chance):
    assert binomial_tail(*drawn, chance) == pytest.approx(binom.cdf(*drawn, chance), rel=1e-6, abs=1e-200)


@given(st.integers(0, 60), st.integers(1, 60), st.integers(0, 60))
def test_booleans_get_the_exact_mcnemar_test(gained, lost, same):
    found = compare_paired(*flips(gained, lost, same))
    assert found.p_value == pytest.approx(binomtest(gained, gained + lost).pvalue)
    assert (found.gained, found.lost) == (gained, lost)
    assert -1 <= found.low <= found.difference <= found.high <= 1


def test_scores_get_the_sign_flip_test():
    changes = np.array([-1, -0.5, -0.5, -0.25, -1, 0.5, -0.75, 0.25, -1])
    totals = np.array(list(product((-1, 1), repeat=len(changes)))) @ changes
    exact = np.mean(np.abs(totals) >= abs(changes.sum()))
    found = compare_paired(np.maximum(-changes, 0), np.maximum(changes, 0))
    assert found.p_value == pytest.approx(exact, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "gain", "loss"), [(50, 0.02, 0.02), (50, 0, 0.1), (200, 0.1, 0.25)])
def test_the_interval_of_a_difference_covers_it(n, gain, loss):
    draws = np.random.default_rng(0).multinomial(n, [gain, loss, 1 - gain - loss], 1000)
    found = [compare_paired(*flips(*drawn)) for drawn in draws]
    assert np.mean([each.low <= gain - loss <= each.high for each in found]) >= 0.93


def test_pairing_refuses_unequal_runs():
    with pytest.raises(ValueError, match="same cases"):
        compare_paired([True], [True, False])


def test_with_many_cases_the_interval_is_the_usual_normal_one():
    found, half = compare_paired(*flips(86, 150, 1364)), 1.96 * (236 - 64**2 / 1600) ** 0.5 / 1600
    assert (found.low, found.high) == pytest.approx((-0.04 - half, -0.04 + half), abs=5e-4)


def test_an_end_near_zero_shows_its_side():
    assert str(compare_paired(*flips(5, 0, 995))) == "+0.005 (+0.001 to +0.012)"


@pytest.mark.parametrize(("n", "churn"), list(product((30, 100, 1000), (0, 0.04, 0.3))))
def test_the_detectable_change_is_close_to_what_exact_sums_give(n, churn):
    def exact_power(drop):
        flipped = np.arange(n + 1)
        most_gains = binom.ppf(0.04, flipped, 0.5) - 1
        caught = binom.cdf(most_gains, flipped, churn / 2 / (churn + drop))
        return binom.pmf(flipped, n, churn + drop) @ caught

    drop = Sensitivity(churn=churn, t_needed=1.75, ties=1).detectable(n)
    assert exact_power(drop * 1.1) >= 0.8 > exact_power(drop * 0.85)


@given(st.floats(0, 0.5), st.integers(10, 500))
def test_the_cases_needed_are_the_fewest_that_detect_the_change(churn, thousandths):
    sensitivity, change = Sensitivity(churn=churn, t_needed=2.3, ties=1), thousandths / 1000
    needed = sensitivity.cases_needed(change)
    assert sensitivity.detectable(needed) <= change < sensitivity.detectable(needed - 1)


def test_a_handful_of_cases_detects_nothing():
    assert Sensitivity(churn=0, t_needed=1.75, ties=1).detectable(4) is None
