"""A project that ragaudit 0.1.0 (commit 597dcb0) made opens whole. The archive is never made again.

Its content is fiction, and a script gave its reviews, notes and labels. The tag `rules` was scored by the
offline rules, HEAD and the experiment `worse` by a stand-in model at PORT.
"""

import csv
import json
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from ragaudit.config.params import load_config
from ragaudit.corpus.extract import project_corpus
from ragaudit.dataset.assembly import load_dataset
from ragaudit.dataset.locating import Locator
from ragaudit.experiments.history import list_experiments
from ragaudit.labels.notes import read_notes
from ragaudit.labels.taxonomy import TaxonomyFile
from ragaudit.pipeline.heldout import measurements_here
from ragaudit.sabotage.matrix import load_matrix
from ragaudit.spike.findings import load_spikes
from ragaudit.storage.project import Project
from tests.support.commands import dvc, ragaudit
from tests.support.model_server import ModelServer

PORT = 18731


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("project-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    with ModelServer(port=PORT) as server:
        yield Project.at(tmp_path / "project")
    assert server.calls == []


def report(project, *arguments, expect=0):
    return json.loads(ragaudit(*arguments, "--json", cwd=project.root, expect=expect).stdout)


def assert_whole(project):
    dataset = load_dataset(project, Locator(project_corpus(project)), load_config(project).dataset)
    cases = {case.id: case for side in ("dev", "heldout") for case in dataset.cases(side)}
    assert (len(dataset.cases("dev")), len(dataset.cases("heldout"))) == (45, 19)
    assert "b6" not in cases and "b8" in cases
    assert cases["b7"].expected_answer == ["107 metres", "107 m"]
    assert dataset.counts.unreviewed == 59

    notes = read_notes(project)
    assert [note.text for note in notes][2:] == ["Straße und Tiefe: falsch.", None]
    assert TaxonomyFile(project).load().notes_of("Wrong figure") == [note.id for note in notes[:2]]
    ragaudit("export", "labels.csv", cwd=project.root)
    with (project.root / "labels.csv").open(encoding="utf-8-sig") as file:
        assert Counter(row["judge"] for row in csv.DictReader(file)) == {
            "correctness": 50,
            "groundedness": 49,
            "has_unit": 3,
        }
    (project.root / "labels.csv").unlink()

    metrics = report(project, "status")["variants"]["baseline"]["metrics"]
    assert (metrics["correctness"]["k"], metrics["correctness"]["n"]) == (33, 42)
    assert metrics["correctness"]["footing"] == metrics["groundedness"]["footing"] == "stand-in; validated"
    assert len(measurements_here(project)) == 1
    assert load_matrix(project).cases == 10
    assert [spike.variant for spike in load_spikes(project)] == ["baseline"]
    for experiment in list_experiments(project):
        counts = {name: (len(run.scores), len(run.traces())) for name, run in experiment.runs.items()}
        assert counts == {"baseline": (45, 45), "traffic": (6, 6), "weak": (45, 45)}
    assert (
        report(project, "compare", "HEAD", "worse", expect=1)["metrics"]["correctness"]["finding"] == "worse"
    )
    by_rules = report(project, "compare", "rules:baseline", "rules:weak", expect=None)["metrics"][
        "correctness"
    ]
    assert (by_rules["before"]["k"], by_rules["after"]["k"]) == (33, 20)
    ragaudit("report", cwd=project.root, expect=None)
    assert "How deep is berth" in (project.root / "report.html").read_text()


@pytest.mark.slow
def test_it_opens_as_it_is(old):
    assert_whole(old)


def test_it_runs_again_with_no_call_and_the_same_judges(old):
    ragaudit("upgrade", cwd=old.root)
    dvc("repro", cwd=old.root)
    assert_whole(old)
    assert report(old, "gate", "--against", "HEAD")["status"] == "pass"
    ragaudit("final", "judges", "--judge", "correctness", cwd=old.root)
