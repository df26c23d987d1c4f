from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from ragaudit.stats.joint import JointTest


def as_changes(table):
    return {str(j): {str(i): each for i, each in enumerate(row) if each} for j, row in enumerate(table)}


def test_it_is_the_step_down_test_written_out():
    table = np.array(
        [[-1, -1, -1, -1, -1, -1, 0, 0, 1], [-1, -0.5, 0, 0, 0.5, -1, -1, -1, 0], [1, -1] * 4 + [0]]
    )
    t = -(np.array(list(product((1, -1), repeat=9))) @ table.T) / np.linalg.norm(table, axis=1)
    order = np.argsort(-t[0])
    tails = [np.mean(t[:, order[step:]].max(axis=1) >= t[0, j] - 1e-9) for step, j in enumerate(order)]
    found = JointTest(as_changes(table), 0.05, drops_only=True).p_values
    assert [found[str(j)] for j in order] == pytest.approx(np.maximum.accumulate(tails))


def test_metrics_that_move_together_or_not_at_all_cost_nothing():
    lost = [-1] * 6 + [0] * 10
    found = JointTest(as_changes([lost] * 9 + [[0] * 16, [0] * 13 + [1, -1, 1]]), 0.05, drops_only=True)
    assert found.p_values["0"] == found.p_values["8"] == 2**-6


def test_many_cases_give_the_binomial_tail():
    found = JointTest(as_changes([[-1] * 1045 + [1] * 955]), 0.05, drops_only=True)
    assert found.p_values["0"] == pytest.approx(binom.cdf(955, 2000, 0.5), abs=0.004)


def test_the_order_of_the_cases_changes_nothing():
    random = np.random.default_rng(0)
    table = random.choice([-1, 0, 0, 0.5, 1], (4, 400))
    shuffled = table[:, random.permutation(400)]
    assert JointTest(as_changes(table), 0.05).p_values == JointTest(as_changes(shuffled), 0.05).p_values
