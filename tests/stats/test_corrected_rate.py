import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import labels_needed
from benchmarks.corrected_rates import Setting, coverage, intervals
from benchmarks.labels_needed_hard import sure_passes
from ragaudit.stats import corrected_rate, rate
from ragaudit.stats.corrected import Part, PassCounts, Sampled, combine, rogan_gladen, sampled_parts


@pytest.mark.slow
@pytest.mark.parametrize("setting", [Setting(100, 50, 0.7, 0.95, 0.6), Setting(1000, 100, 0.9, 0.9, 0.7)])
def test_corrected_intervals_hold_the_true_rate_where_the_raw_one_does_not(setting):
    covered = {name: coverage(found, setting.truth) for name, found in intervals(setting, 300).items()}
    assert covered["Raw judge rate"] < 0.9
    assert min(covered["Rogan-Gladen"], covered["Stratified"]) >= 0.92


def test_stratified_by_hand():
    verdicts = [True] * 80 + [False] * 20
    labels = [True] * 9 + [False] + [None] * 70 + [True] * 2 + [False] * 8 + [None] * 10
    assert corrected_rate(verdicts, labels).value == pytest.approx(0.8 * 0.9 + 0.2 * 0.2)


def test_rogan_gladen_by_hand():
    found = rogan_gladen(PassCounts(84, 16), on_passes=PassCounts(95, 5), on_fails=PassCounts(40, 60))
    assert found.value == pytest.approx(0.8)
    assert vars(combine([Part.scaled(found, 100)])) == pytest.approx(vars(found))


@pytest.mark.parametrize("on_fails", [PassCounts(12, 8), PassCounts(19, 1), PassCounts(0, 0)])
def test_a_judge_that_may_be_guessing_gets_no_correction(on_fails):
    assert rogan_gladen(PassCounts(70, 30), PassCounts(15, 5), on_fails) is None


@settings(max_examples=40)
@given(st.lists(st.tuples(st.booleans(), st.none() | st.booleans())), st.booleans())
def test_an_estimate_is_a_share_inside_its_interval(rows, first):
    found = corrected_rate(*zip((first, True), *rows, strict=True))
    assert 0 <= found.low <= found.value <= found.high <= 1


@pytest.mark.parametrize("labels", [[None, None], [True]])
def test_labels_must_exist_and_match(labels):
    with pytest.raises(ValueError, match="label"):
        corrected_rate([True, False], labels)


def strata(*kinds):
    """Each is a number of unlabelled answers, their guessed chance, and the passes and fails drawn."""
    return [
        Sampled([1] * size, [(True, 1)] * passes + [(False, 1)] * fails, chance)
        for size, chance, passes, fails in kinds
    ]


def test_a_large_group_with_no_fail_seen_leaves_room_below_it():
    # A group that passes 0.85 shows no fail in 20 labels once in 25 times.
    found = combine(sampled_parts(strata((700, 0.97, 20, 0), (300, 0.5, 15, 15))))
    assert found.value - found.low > 1.5 * (found.high - found.value)
    assert found.low < 0.7 * 0.88 + 0.3 * 0.5


@pytest.mark.parametrize("passed", [True, False])
def test_labels_that_all_agree_say_about_as_much_as_plain_ones(passed):
    count = 50 * passed
    kinds = (900, 0.97, 0.9), (100, 0.5, 0.1)
    drawn = [
        (size, chance if passed else 1 - chance, round(count * share), round((50 - count) * share))
        for size, chance, share in kinds
    ]
    found, plain = combine(sampled_parts(strata(*drawn))), rate(count, 50)
    assert (found.low, found.high) == pytest.approx((plain.low, plain.high), abs=0.01)


@given(
    st.lists(
        st.tuples(st.integers(1, 999), st.floats(0, 1), st.integers(0, 30), st.integers(0, 30)), min_size=1
    )
)
def test_passes_and_fails_are_treated_alike(kinds):
    found = combine(sampled_parts(strata(*kinds)))
    other = combine(sampled_parts(strata(*((size, 1 - chance, b, a) for size, chance, a, b in kinds))))
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert (found.low, found.high) == pytest.approx((1 - other.high, 1 - other.low), abs=1e-6)


@pytest.mark.slow
def test_who_stops_early_is_not_misled_by_a_judge_that_is_too_sure():
    rows = sure_passes(70, 0.9)
    replays = [labels_needed.replay(rows, seed) for seed in range(300)]
    stopped = labels_needed.on_stopping(0.15, replays)
    assert labels_needed.coverage(stopped, labels_needed.people_pass(rows)) >= 0.93
