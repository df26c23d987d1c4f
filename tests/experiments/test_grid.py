import random

import pytest

from ragaudit.experiments.comparison import compare_runs
from ragaudit.experiments.grid import case_grid, telling_repeats
from ragaudit.views.against_reference import Summaries
from tests.support.runs import score, scores, store_run


def grid(project, before, after):
    comparison = compare_runs(store_run(project, "a", before), store_run(project, "b", after))
    return case_grid(before, [(after, comparison)], "correctness")


@pytest.mark.parametrize("seed", range(3))
def test_a_case_that_moved_shows_two_repeats_that_moved_that_way(project, seed):
    chance = random.Random(seed)
    before, after = (
        [score(case, chance.random() < 0.7, repeat=repeat) for case in range(60) for repeat in range(repeats)]
        for repeats in (3, chance.randint(1, 4))
    )
    shown = {"worse": ["pass", "fail"], "better": ["fail", "pass"]}
    moved = [row for row in grid(project, before, after) if row.moves]
    assert {row.cells[1].move for row in moved} == set(shown)
    for row in moved:
        results = [each.verdicts["correctness"].result for each in telling_repeats(row, "correctness")]
        assert results == shown[row.cells[1].move]


def test_added_removed_and_edited_cases_are_in_the_grid_and_did_not_flip(project):
    after = [score(0, False, case_hash="edited"), score(2, False), score(3, False)]
    rows = {row.case_id: row for row in grid(project, scores([True] * 3), after)}
    assert {case: row.moves for case, row in rows.items() if row.moves} == {"q2": {"worse"}}
    assert next(iter(rows)) == "q2" and rows["q0"].cells[1].edited
    assert (
        telling_repeats(rows["q1"], "correctness")[1] is telling_repeats(rows["q3"], "correctness")[0] is None
    )


def test_a_stored_verdict_is_reused_only_for_the_same_runs_metric_and_labels(project):
    reference, run = (
        store_run(project, "a", scores([True] * 30)),
        store_run(project, "b", scores([False] * 30)),
    )
    summary = Summaries(reference, "correctness", {}).work_out(run)
    assert summary.finding == "worse"
    assert Summaries(reference, "correctness", {}).known([run, reference]) == {run.id: summary}
    assert not Summaries(reference, "error_rate", {}).known([run])
    assert not Summaries(reference, "correctness", {"correctness": {"content": True}}).known([run])
    assert not Summaries(reference, "correctness", {}).known([store_run(project, "b", scores([True] * 30))])
    assert Summaries(reference, "no_such_judge", {}).work_out(run).finding == "not comparable"
