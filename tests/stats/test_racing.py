from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.stats.optimism import optimism
from ragaudit.stats.racing import CaseResults, Race, round_sizes, seeded_order, usual_budget
from ragaudit.stats.rates import wilson


def drawn(rates, cases, seed, shared=0.7):
    """Passes and fails of settings that find the same cases hard."""
    rng = np.random.default_rng(seed)
    noise = shared**0.5 * rng.standard_normal(cases) + (1 - shared) ** 0.5 * rng.normal(
        size=(len(rates), cases)
    )
    return (noise < np.array([[NormalDist().inv_cdf(rate)] for rate in rates])).astype(float)


def run(least, most=None, *, clusters=None, budget=None, costs=None, latencies=None, out=lambda *_: False):
    least = np.array(least, float)
    most = least if most is None else np.array(most, float)
    count, cases = least.shape
    clusters = np.arange(cases) if clusters is None else clusters
    sizes = round_sizes(clusters, [True] * cases)
    race = Race(clusters, sizes, budget or usual_budget(count, sizes))

    def measure(at, size):
        usage = (costs[at] if costs else 0,), latencies[at] if latencies else 1
        return (
            None
            if out(at, size)
            else CaseResults(least[at, :size], most[at, :size], np.full(size, at), *usage)
        )

    race.run(count, measure)
    return race


def spent(race):
    return sum(map(len, race.outcomes.values()))


@pytest.mark.parametrize("lowest", [0.4, 0.75, 0.8])
def test_24_settings_take_a_quarter_of_the_calls_and_end_near_the_best(lowest):
    rates = np.linspace(lowest, 0.8, 24)
    races = [run(drawn(rates, 1000, seed)) for seed in range(40)]
    assert max(map(spent, races)) <= 6000
    assert np.mean([rates[race.best] >= 0.78 for race in races]) >= 0.95


@given(st.integers(2, 40), st.integers(1, 700))
def test_the_budget_is_kept_and_the_best_has_had_every_case(settings, cases):
    race = run(drawn([0.7] * settings, cases, 0))
    assert spent(race) <= race.budget
    assert len(race.outcomes[race.best]) == cases
    assert len(race.standings) == settings


def test_the_estimate_allows_for_choosing_among_equal_settings():
    plain, held, errors = [], [], []
    for seed in range(100):
        race = run(drawn([0.6] * 24, 200, seed, shared=0))
        seen, shift = race.outcomes[race.best].rates[0], optimism(race)
        low, high = wilson(seen, 200)
        plain.append(low <= 0.6)
        held.append(low - shift <= 0.6 <= high)
        errors.append(seen - shift - 0.6)
    assert np.mean(plain) < 0.7
    assert np.mean(held) >= 0.95
    assert abs(np.mean(errors)) < 0.02


def test_a_clear_winner_keeps_its_rate():
    race = run(drawn([0.3, 0.9, 0.4], 500, 0))
    assert race.standings == {0: "behind", 1: "best", 2: "behind"}
    assert optimism(race) == 0
    assert race.gap(0, 1).high < 0


@pytest.mark.parametrize("settings", [2, 6, 24])
def test_a_setting_as_good_as_any_is_seldom_called_behind(settings):
    races = [run(drawn([0.7] * settings, 1000, seed), budget=24_000) for seed in range(600 // settings)]
    standings = [each for race in races for each in race.standings.values()]
    assert "stopped" not in standings
    assert standings.count("behind") / len(standings) <= 0.05


def test_a_conversation_is_one_piece_of_evidence():
    # Twenty turns are lost, but all in two conversations.
    table = np.ones((2, 200))
    table[1, :20] = 0
    assert run(table).standings[1] == "behind"
    assert run(table, clusters=np.arange(200) // 10).standings[1] == "tied"


def test_an_unknown_result_is_neither_a_pass_nor_a_fail():
    half = np.arange(400) % 2
    race = run([half, np.zeros(400)], [half, np.ones(400)])
    assert race.standings == {0: "best", 1: "tied"}
    assert race.gap(1, 0).value is None


def test_the_same_undecided_answer_is_no_difference():
    least, most = (
        np.array([[0, 1.0], [0, 0]]).repeat(50, axis=1),
        np.array([[1, 1.0], [1, 0]]).repeat(50, axis=1),
    )
    race = Race(np.arange(100), [100])
    race.run(2, lambda at, _: CaseResults(least[at], most[at], np.array([7, at]).repeat(50)))
    assert race.standings[1] == "behind"
    assert race.gap(1, 0).value == -0.5


def test_the_cheapest_and_the_fastest_of_equal_settings_reach_the_end():
    table = np.tile(drawn([0.7], 1000, 0), (24, 1))
    race = run(table, costs=[2] * 17 + [1] + [2] * 6, latencies=[2] * 20 + [1] + [2] * 3)
    assert (race.best, race.standings[20]) == (17, "tied")


def test_settings_that_are_disqualified_at_once_count_against_the_budget():
    race = run(drawn([0.7] * 24, 1000, 0), out=lambda at, _: at < 8)
    assert spent(race) + 8 * 40 <= 6000


def test_what_a_disqualified_leader_had_beaten_gets_another_chance():
    race = run(drawn([0.3, 0.6, 0.95], 600, 0), out=lambda at, size: at == 2 and size == 600)
    assert race.standings == {0: "behind", 1: "best"}
    assert len(race.outcomes[1]) == 600
    assert run(drawn([0.3, 0.6], 100, 0), out=lambda *_: True).best is None


@given(st.lists(st.tuples(st.integers(0, 80), st.booleans()), min_size=1, max_size=300), st.integers())
def test_rounds_cover_every_case_and_cut_no_cluster(cases, seed):
    names, applies = [str(name) for name, _ in cases], [each for _, each in cases]
    order = seeded_order(names, applies, seed)
    assert sorted(order) == list(range(len(cases)))
    ordered = [names[place] for place in order]
    sizes = round_sizes(ordered, [applies[place] for place in order])
    assert sizes == sorted(set(sizes))
    assert sizes[-1] == len(cases)
    assert all(set(ordered[:size]).isdisjoint(ordered[size:]) for size in sizes)


def test_the_order_depends_on_the_seed_and_not_on_the_file():
    names, applies = list("abcdefghij"), [False, *[True] * 9]

    def order(names, applies, seed):
        return [names[place] for place in seeded_order(names, applies, seed)]

    assert order(names, applies, 0) == order(names[::-1], applies[::-1], 0) != order(names, applies, 1)
    assert order(names, applies, 0)[-1] == "a"
