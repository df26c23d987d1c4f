"""People's labels count in every summary at once, with no `dvc repro`."""

import pytest

from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.metrics import measure_metric
from ragaudit.experiments.corrected import corrected
from ragaudit.experiments.pairing import labels_for, scores_of
from ragaudit.experiments.results import workspace
from ragaudit.labels.book import entry, open_books
from ragaudit.report.document import render_report
from ragaudit.views.summary import summary, summary_text
from tests.support.commands import dvc
from tests.support.labelling import MODEL, ONE, label_undecided


@pytest.mark.parametrize("mark", ["pass", "fail"])
def test_status_the_report_and_compare_agree(example, mark):
    run = workspace(example).run("baseline")
    failing, undecided = sum(run.scoring.failures.values()), run.scoring.undecided
    label_undecided(run, mark, 5)

    now = summary(example)["variants"]["baseline"]
    failing += 5 * (mark == "fail")
    assert (sum(now["failures"].values()), now["undecided"]) == (failing, undecided - 5)
    compared = scores_of(run, labels_for(run))
    for name in ("no_failure", "correctness"):
        assert measure_metric(compared, name).to_json().items() <= now["metrics"][name].items()
    sentence = f"{failing} of {run.scoring.traces} traces fail, and {undecided - 5} more may"
    assert sentence in summary_text(example) and sentence in render_report(run, None, None)


def test_a_corrected_rate_starts_from_the_judges_own_verdicts(example):
    run = workspace(example).run("baseline")
    label_undecided(run, "pass", 100)
    now = summary(example)["variants"]["baseline"]["metrics"]["correctness"]
    assert now["corrected"] == corrected(run, "correctness").to_json() is not None
    assert f"judge: {run.metrics['correctness'].figure}" in summary_text(example)


def test_a_models_labels_settle_nothing(example):
    before = summary(example)["variants"]
    label_undecided(workspace(example).run("baseline"), "fail", 5, MODEL)
    assert summary(example)["variants"] == before


def test_a_judges_standing_is_what_the_next_repro_says(example):
    def standing():
        return summary(example)["variants"]["baseline"]["metrics"]["correctness"]["footing"]

    traces = list(workspace(example).run("baseline").traces().values())[:20]
    book = open_books(example, load_judges(example))["correctness"]
    book.add([entry(each, "pass") for each in traces if each.answerable], ONE)
    at_once = standing()
    assert "too few labels" in at_once
    dvc("repro", cwd=example.root)
    assert standing() == at_once
