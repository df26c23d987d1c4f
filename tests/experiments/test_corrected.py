"""From labels, through `ragaudit final judges` and the validate stage, to a corrected rate."""

import pytest

from ragaudit.config.params import load_config
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.experiments.corrected import corrected
from ragaudit.labels.book import entry, open_books
from ragaudit.labels.content import side_of
from ragaudit.labels.final import measure_judges
from ragaudit.labels.validation import validate_judges
from ragaudit.storage.project import VALIDATION
from tests.support.labelling import MODEL, ONE, trace
from tests.support.runs import store_run

JUDGE = "groundedness"
# The judge passes 80%. People fail those that it fails, and a quarter of the rest: the true rate is 0.6.
TRACES = [trace(number, grounded=number % 5 > 0) for number in range(400)]
MARKS = ["pass" if number % 5 > 1 else "fail" for number in range(400)]
DRAWN = {"draw": {"stratum": "unscored", "chance": 1 / 400, "out_of": 400}}


def label(project, marks=MARKS, author=ONE, **sampling):
    book = open_books(project, load_judges(project))[JUDGE]
    book.add([entry(each, mark, **sampling) for each, mark in zip(TRACES, marks, strict=True)], author)


def estimate(project, traces=TRACES, *, final=True, fingerprint=None):
    config = load_config(project)
    if final:
        measure_judges(project, config, [JUDGE])
    validate_judges(project, config).save(project.root / VALIDATION)
    panel = Panel.for_project(project, config)
    scored = panel.score(traces)
    fingerprint = fingerprint or panel.pins()[JUDGE].fingerprint
    return corrected(store_run(project, "baseline", scored, fingerprint=fingerprint, traces=traces), JUDGE)


def test_labels_drawn_from_this_run_are_stratified(project):
    label(project, **DRAWN)
    found = estimate(project)
    assert "stratified by verdict" in found.basis
    assert "labels by people" in found.basis
    assert 0.5 < found.estimate.low < 0.6 < found.estimate.high < 0.7


@pytest.mark.parametrize(("sampling", "traces"), [({}, TRACES), (DRAWN, TRACES[:200])])
def test_imported_labels_and_other_runs_get_rogan_gladen(project, sampling, traces):
    label(project, author=MODEL, **sampling)
    found = estimate(project, traces)
    assert "Rogan-Gladen" in found.basis
    assert "labels by a model" in found.basis
    assert found.estimate.low < 0.6 < found.estimate.high < 0.8


def test_labels_that_the_prompt_was_tuned_on_are_never_used(project):
    label(
        project,
        [
            mark if side_of(each.question) == "test" else "fail"
            for each, mark in zip(TRACES, MARKS, strict=True)
        ],
    )
    assert estimate(project, final=False).estimate is None
    assert estimate(project).estimate.value == pytest.approx(0.6, abs=0.08)


def test_another_judges_measurement_corrects_nothing(project):
    label(project)
    assert estimate(project, fingerprint="edited").estimate is None


def test_a_judge_that_is_no_better_than_chance_gets_no_correction(project):
    label(project, ["pass" if number % 2 else "fail" for number in range(400)])
    found = estimate(project)
    assert found.estimate is None
    assert "better than chance" in str(found)
