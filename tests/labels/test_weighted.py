from fractions import Fraction
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, binom

from ragaudit.stats import rate
from ragaudit.stats.beta import beta_quantile
from ragaudit.stats.weighted import Observation, draw_weights, weighted_rate


def apart(hits, weight=1.0):
    return [Observation(hit, weight, f"question {number}") for number, hit in enumerate(hits)]


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 9)), min_size=2, max_size=5), st.integers(1, 5))
def test_over_every_possible_sample_the_weighted_mean_is_the_true_mean(items, count):
    count = min(count, len(items))
    expected = 0.0
    for order in permutations(range(len(items)), count):
        left, draws, chance = set(range(len(items))), [], Fraction(1)
        for turn, index in enumerate(order):
            # What makes an item likely changes from draw to draw, as when the judge is edited.
            appeal = {each: items[each][1] if turn % 2 else 10 - items[each][1] for each in left}
            step = Fraction(appeal[index], sum(appeal.values()))
            draws.append((float(step), len(left)))
            chance *= step
            left.remove(index)
        weights = draw_weights(draws)
        assert min(weights) > 0
        if count == len(items):
            assert weights == pytest.approx([1] * count)
        expected += chance * sum(w * items[index][0] for w, index in zip(weights, order, strict=True)) / count
    assert expected == pytest.approx(sum(hit for hit, _ in items) / len(items))


def test_a_pool_that_grows_after_it_was_used_up_still_gives_every_label_weight():
    weights = draw_weights([(0.5, 2), (1, 1), (0.01, 100), (1 / 99, 99)])
    assert weights == pytest.approx([1, 1, 1, 1], abs=0.03)


def test_no_data_gives_no_rate():
    assert weighted_rate([]) is None


@given(st.lists(st.booleans(), min_size=1))
def test_equal_weights_and_separate_questions_give_the_plain_rate(hits):
    found = weighted_rate(apart(hits))
    assert dict(found) == vars(rate(sum(hits), len(hits))) | {"weighted": False, "effective_n": len(hits)}


def test_repeating_each_answer_adds_no_certainty():
    found = weighted_rate(apart([True] * 16 + [False] * 4) * 5)
    assert (found.k, found.n, found.effective_n) == (80, 100, pytest.approx(20))
    assert [found.low, found.high] == pytest.approx(beta.interval(0.95, 16.5, 4.5))


def test_heavy_misses_that_the_sample_lacks_still_widen_the_interval():
    sample = apart([True] * 30, weight=0.3)
    assert weighted_rate(sample, hit_weight=0.3, miss_weight=0.3).low > 0.88
    found = weighted_rate(sample, hit_weight=0.3, miss_weight=1.7)
    assert found.weighted
    assert found.low < 0.7
    assert found.effective_n < 10


@given(
    st.lists(st.builds(Observation, st.booleans(), st.floats(0.01, 100), st.sampled_from("abcd")), min_size=1)
)
def test_the_interval_holds_the_value(sample):
    found = weighted_rate(sample)
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert 1 <= found.effective_n <= len(sample)


@pytest.mark.parametrize("hit_weight", [0.1, 2, 10])
@pytest.mark.parametrize("count", [1, 2, 3, 5, 10])
def test_the_interval_holds_every_true_rate_at_tiny_counts(count, hit_weight):
    samples = (
        [
            Observation(number < hits, hit_weight if number < hits else 1, str(number))
            for number in range(count)
        ]
        for hits in range(count + 1)
    )
    found = [weighted_rate(sample, hit_weight=hit_weight) for sample in samples]
    for truth in (percent / 100 for percent in range(1, 100)):
        # What weighs ten times as much was drawn a tenth as often.
        chances = binom.pmf(range(count + 1), count, truth / (truth + hit_weight * (1 - truth)))
        assert chances @ [each.low <= truth <= each.high for each in found] > 0.93


@given(st.sampled_from([0.025, 0.5, 0.975]), st.floats(0.5, 1e5), st.floats(0.5, 1e5))
def test_beta_quantiles_are_scipys(share, a, b):
    assert beta_quantile(share, a, b) == pytest.approx(beta.ppf(share, a, b), abs=1e-8)
