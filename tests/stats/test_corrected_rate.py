import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.corrected_rates import Setting, coverage, intervals
from ragaudit.stats import corrected_rate
from ragaudit.stats.corrected import Part, PassCounts, combine, rogan_gladen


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
