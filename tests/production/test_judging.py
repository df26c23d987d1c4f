import numpy as np

from ragaudit.production.sampling import allocate, draw
from ragaudit.production.table import judges, trace_table
from tests.support.logs import WRONG, judged_logs, row, write


def test_the_sample_favours_suspects_and_stands_for_the_day(tmp_path):
    rows = [row(n, day) for day in (1, 2) for n in range(300)]
    rows += [row(n, answer=WRONG, feedback="down") for n in range(300, 330)]
    rows += [row(n, answer=None, error="timeout") for n in range(330, 335)]
    with judged_logs(write(tmp_path / "log.jsonl", rows), judged_per_day=40) as logs:
        table = trace_table(logs)
    assert judges(table) == ["citations", "groundedness", "unnecessary_refusal"]
    assert table.groupby("day").weight.sum().round(6).tolist() == [335, 300]
    assert table.groupby("failure", observed=True).weight.sum().round(6).to_dict() == {
        "not_grounded": 30,
        "system_error": 5,
    }
    assert table["judges.groundedness"].value_counts()[["pass", "fail"]].tolist() == [65, 15]


def test_weighted_rates_are_unbiased():
    chance = np.random.default_rng(1)
    stratum = chance.choice(3, 600, p=[0.85, 0.1, 0.05])
    fails = chance.random(600) < np.array([0.05, 0.4, 0.8])[stratum]
    estimates = []
    for _ in range(500):
        ids = chance.integers(2**62, size=600)
        failing = set(ids[fails].tolist())
        estimates.append(
            sum(weight for number, weight in draw(ids, stratum, 60).items() if number in failing) / 600
        )
    assert abs(np.mean(estimates) - fails.mean()) < 3 * np.std(estimates) / 500**0.5


def test_every_stratum_is_covered_within_the_budget():
    chance = np.random.default_rng(2)
    for _ in range(200):
        sizes, budget = chance.integers(0, 6, 3) ** chance.integers(1, 4), int(chance.integers(3, 60))
        counts = allocate(sizes, budget)
        assert counts.sum() == min(budget, sizes.sum())
        assert (counts <= sizes).all() and ((counts > 0) == (sizes > 0)).all()
        assert (allocate(sizes, budget + 5) >= counts).all()
