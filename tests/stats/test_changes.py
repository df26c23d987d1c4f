from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from benchmarks import monitoring
from benchmarks.monitoring import STEADY, WORSE, Scenario
from ragaudit.stats import rate
from ragaudit.stats.changes import ChangeSearch, Slice
from ragaudit.stats.tallies import UNDECIDED, Outcomes, Share, tally
from ragaudit.stats.unpaired import TwoRates, difference, z_score


def share(state, weight=None, cluster=None):
    cluster = np.arange(len(state)) if cluster is None else cluster
    return Share.of(tally(Outcomes(np.array(state), weight), np.array(cluster)))


def counted(k, n):
    return share([1] * k + [0] * (n - k))


def watch(rates, traces=500, seed=0, dimensions=lambda day, rng: {}, **options):
    """`rates` gives the chance of a fault, from each trace's day and dimensions."""
    rng = np.random.default_rng(seed)
    day = np.repeat(np.arange(options.pop("days", 60)), traces)
    own = dimensions(day, rng)
    state = (rng.random(len(day)) < rates(day, **own)).astype(np.int8)
    return ChangeSearch(day, np.arange(len(day)), own, **options).changes({"faults": Outcomes(state)})


@pytest.mark.parametrize(("k", "n"), [(0, 1), (0, 30), (7, 30), (30, 30), (50, 1000)])
def test_single_traces_get_wilsons_interval(k, n):
    found, expected = counted(k, n), rate(k, n)
    assert (found.value, found.low, found.high) == pytest.approx(
        (expected.value, expected.low, expected.high)
    )


def test_turns_that_fail_together_count_as_one():
    turns = share(np.repeat([1] * 10 + [0] * 90, 5), cluster=np.repeat(range(100), 5))
    assert (turns.k, turns.n, turns.effective_n) == (50, 500, pytest.approx(100))


def test_weights_undo_the_sampling_and_undecided_verdicts_leave_a_range():
    assert share([1, 1, 0, 0, -1], np.array([1, 1, 9, 9, 0.0])).value == pytest.approx(0.1)
    still_open = share([1, UNDECIDED, 0, 0])
    assert (still_open.value, still_open.least, still_open.most) == (None, 0.25, 0.5)
    assert share([-1, -1]) is None


@pytest.mark.slow
@pytest.mark.parametrize("name", monitoring.INTERVALS)
def test_intervals_hold_the_true_rate(name):
    assert monitoring.coverage(*monitoring.INTERVALS[name], 200) >= 185


def test_the_unpaired_test_and_interval_agree_with_published_ones():
    expected = chi2_contingency([[25, 475], [60, 540]], lambda_="log-likelihood").statistic
    assert z_score(TwoRates(*np.array([0.05, 0.1, 500, 600])), 1, 1) ** 2 == pytest.approx(expected)
    # Newcombe 1998, example (a).
    assert difference(counted(48, 80), counted(56, 70)) == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Weekly cycle", "Conversations", "15 traces a day", "The mix changes"])
def test_a_steady_system_seldom_raises_an_alert(name):
    assert monitoring.false_alarms(STEADY[name], 10) <= 1


@pytest.mark.slow
def test_doubled_refusals_are_caught_within_three_days():
    assert monitoring.detections(WORSE["5% to 10%, after 28 days"], 20)[0] >= 17


def test_a_rise_in_one_slice_is_named_once():
    scenario = Scenario(days=50, change=30, factor=4, changed=Slice("d1", 1))
    [change] = [each for each in monitoring.changes(scenario, 0) if each.metric == "refused"]
    assert (change.where, change.since, change.mix) == (Slice("d1", 1), 30, None)


def test_two_slices_that_rise_together_are_both_named():
    found = watch(
        lambda day, plan: np.where((day >= 30) & (plan < 2), 0.4, 0.05),
        dimensions=lambda day, rng: {"plan": rng.integers(10, size=len(day))},
    )
    assert sorted(each.where for each in found) == [Slice("plan", 0), Slice("plan", 1)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_small_slices_do_not_repeat_a_rise_weeks_later_and_can_still_have_their_own(seed):
    def dimensions(day, rng):
        return {"channel": rng.integers(3, size=len(day)), "customer": rng.integers(12, size=len(day))}

    def rates(day, channel, customer):
        return 0.05 + 0.06 * ((day >= 28) & (channel == 0)) + 0.1 * ((day >= 45) & (customer == 7))

    found = watch(rates, 6000, seed, dimensions)
    assert [each.where for each in found] == [Slice("channel", 0), Slice("customer", 7)]


def growing(day, rng):
    return {"kind": (rng.random(len(day)) < np.where(day < 30, 0.1, 0.6)).astype(int)}


def test_a_changed_mix_is_told_from_a_worse_system():
    def rates(day, kind):
        return np.where(kind, 0.3, 0.03)

    assert [(each.mix, each.since) for each in watch(rates, dimensions=growing)] == [("kind", 30)]
    assert [each.mix for each in watch(rates, dimensions=growing, of_system=["kind"])] == [None]


def test_an_easier_mix_does_not_hide_a_worse_system():
    found = watch(lambda day, kind: np.where(kind, 0.02, np.where(day < 30, 0.1, 0.2)), dimensions=growing)
    assert [(each.where, each.mix) for each in found] == [(Slice("kind", 0), None)]


def test_an_outage_ends_and_hides_no_later_rise():
    outage, later = watch(lambda day: np.select([day == 20, day >= 25], [0.6, 0.11], 0.05))
    assert (outage.since, outage.day, outage.until) == (20, 20, 21)
    assert 25 <= later.day <= 28
    assert 20 not in later.reference


def test_a_further_rise_is_a_further_alert_and_a_fall_is_none():
    assert [each.since for each in watch(lambda day: 0.05 + 0.15 * (day >= 20) + 0.2 * (day >= 40))] == [
        20,
        40,
    ]
    assert watch(lambda day: np.where(day < 30, 0.2, 0.05)) == []


def test_a_slow_drift_and_a_jump_in_the_first_week_are_caught():
    assert watch(lambda day: 0.05 + day / 1500, days=90)
    assert [each.day for each in watch(lambda day: np.where(day < 3, 0.05, 0.4), days=5)] == [3]


def test_weekends_that_always_fail_more_raise_nothing_at_any_volume():
    assert watch(lambda day: np.where(day % 7 > 4, 0.09, 0.05), traces=5000, days=40) == []


def test_looking_every_day_finds_what_one_look_finds():
    def rates(day):
        return np.where(day < 20, 0.05, 0.1)

    [change] = watch(rates)
    assert watch(rates, days=change.day) == []
    assert watch(rates, days=change.day + 1) == [change]


def test_one_long_conversation_and_undecided_verdicts_demonstrate_nothing():
    (day, cluster, _), metrics = monitoring.simulate(Scenario(days=30), 1)
    state, stuck = metrics["refused"].state, np.flatnonzero(day == 29)[:150]
    state[stuck] = UNDECIDED
    assert ChangeSearch(day, cluster, {}).changes({"refused": Outcomes(state)}) == []
    state[stuck] = 1
    assert ChangeSearch(day, cluster, {}).changes({"refused": Outcomes(state)})
    cluster[stuck] = cluster[stuck[0]]
    assert ChangeSearch(day, cluster, {}).changes({"refused": Outcomes(state)}) == []


def test_a_stray_date_changes_nothing():
    (day, cluster, _), metrics = monitoring.simulate(replace(WORSE["After 14 days"], factor=4), 0)
    day[0] = -10_000
    [change] = ChangeSearch(day, cluster, {}).changes({"refused": metrics["refused"]})
    assert (change.since, change.reference) == (14, tuple(range(14)))
