"""What `ragaudit status`, the Overview page and the report take the workspace to be."""

import json

from ragaudit.experiments.history import find_experiment
from ragaudit.experiments.results import workspace
from ragaudit.pipeline.steps import steps
from tests.support.commands import commit_all, ragaudit
from tests.support.labelling import add_traces, write_notes
from tests.support.runs import scores, store_run


def configure(project, system, variants=("baseline",)):
    params = {"system": system, "variants": {name: {} for name in variants}}
    (project.root / "params.yaml").write_text(json.dumps(params))


def test_with_no_variant_named_baseline_the_first_in_params_leads(project):
    configure(project, {}, ["production", "cheap"])
    for name in ("production", "cheap"):
        store_run(project, name, scores([True]))
    commit_all(project.root)
    for name in ("workspace", "HEAD"):
        assert list(find_experiment(project, name).runs) == ["production", "cheap"]


def test_reading_counts_without_a_new_run(project):
    add_traces(project, 3)
    write_notes(project, ["first", "second"])
    assert "2 traces read" in [step.state for step in steps(workspace(project), None)]


def test_a_file_that_is_no_manifest_is_not_called_damaged(project):
    assert "not a manifest" in ragaudit("reproduce", "params.yaml", cwd=project.root, expect=2).stderr
