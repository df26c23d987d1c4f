"""Two people, a clone and a DVC remote: what one paid for, the other gets."""

import json
import shutil
from types import SimpleNamespace

import pytest

from ragaudit.experiments.results import workspace
from ragaudit.storage.project import Project, traces_file
from tests.support.application import DOCUMENTS, Application, answer
from tests.support.commands import commit_all, dvc, git, ragaudit, stages_run
from tests.support.model_server import ModelServer, verdict

PLACES = ("pier", "crane", "buoy", "quay", "mast", "deck")


def add_case(project, place):
    case = {"question": f"Where is the {place}?", "expected_answer": "North.", "split": "dev"}
    with project.cases.open("a") as file:
        print(json.dumps(case), file=file)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A project that was evaluated, committed and pushed, and the servers that it pays."""
    folder = tmp_path_factory.mktemp("team")
    ragaudit("init", folder / "first")
    project = Project.at(folder / "first")
    with Application() as app, ModelServer(lambda _: verdict("Pass")) as model:
        # No two answers are the same, so an answer that is asked for again needs its judges again.
        app.respond = lambda request: answer(request) | {"answer": f"By berth {len(app.asked)}."}
        params = {
            "system": app.system(concurrency=1),
            "variants": {"baseline": {}},
            "judge": {"model": "grader", "base_url": model.url},
            "dataset": {"closed_book": {"model": "writer", "base_url": model.url}},
        }
        (project.root / "params.yaml").write_text(json.dumps(params))
        (project.corpus / "ferry.md").write_text(DOCUMENTS["ferry.md"])
        for place in PLACES:
            add_case(project, place)
        dvc("remote", "add", "--default", "team", folder / "remote", cwd=project.root)
        dvc("repro", cwd=project.root)
        commit_all(project.root)
        dvc("push", cwd=project.root)
        yield SimpleNamespace(
            project=project,
            paid=lambda: (len(app.asked), len(model.calls)),
            calls_a_case=len(model.calls) // len(PLACES),
        )


def clone(shared, folder, pull=True):
    git("clone", "-q", shared.project.root, folder)
    if pull:
        dvc("pull", cwd=folder)
    return Project.at(folder)


def answers(project):
    return {trace.question: trace.answer for trace in workspace(project).run("baseline").traces().values()}


def test_a_teammate_pays_only_for_what_they_change(shared, tmp_path):
    teammate, (asked, calls) = clone(shared, tmp_path / "teammate"), shared.paid()
    add_case(teammate, "tug")
    estimate = json.loads(ragaudit("estimate", "--json", cwd=teammate.root).stdout)
    dvc("repro", cwd=teammate.root)
    assert shared.paid() == (asked + 1, calls + shared.calls_a_case)
    assert estimate["calls"] == shared.calls_a_case > 2
    assert answers(teammate).items() > answers(shared.project).items()

    shutil.rmtree(teammate.local)
    dvc("repro", "--force", cwd=teammate.root)
    assert shared.paid() == (asked + 1, calls + shared.calls_a_case)


@pytest.fixture
def diverged(shared, tmp_path):
    """Two clones that have each added a case, evaluated it and pushed."""
    one, other = clone(shared, tmp_path / "one"), clone(shared, tmp_path / "other")
    for project, place in ((one, "lock"), (other, "hold")):
        add_case(project, place)
        dvc("repro", cwd=project.root)
        commit_all(project.root)
        dvc("push", cwd=project.root)
    return one, other


def test_two_evaluated_branches_merge_without_conflict(shared, diverged):
    one, other = diverged
    git("pull", "-q", "--no-rebase", "--no-edit", other.root, cwd=one.root)
    assert "out of date" in ragaudit("gate", "--against", "HEAD~1", cwd=one.root, expect=2).stdout

    paid = shared.paid()
    dvc("repro", cwd=one.root)
    assert (len(answers(one)), shared.paid()) == (len(PLACES) + 2, paid)
    assert stages_run(dvc("repro", cwd=one.root)) == set()


def test_a_merge_without_the_driver_is_mended_as_the_manual_says(shared, diverged):
    one, other = diverged
    git("config", "--remove-section", "merge.ragaudit", cwd=one.root)
    git("pull", "-q", "--no-rebase", "--no-edit", other.root, cwd=one.root, expect=1)

    paid = shared.paid()
    git("checkout", "HEAD", "--", "dvc.lock", cwd=one.root)
    dvc("repro", cwd=one.root)
    commit_all(one.root)
    assert (len(answers(one)), shared.paid()) == (len(PLACES) + 2, paid)
    assert git("grep", "-l", "<<<<<<<", cwd=one.root, expect=1).stdout == ""


def test_forgetting_to_pull_costs_nothing(shared, tmp_path):
    teammate, paid = clone(shared, tmp_path / "teammate", pull=False), shared.paid()
    dvc("remote", "modify", "--local", "team", "url", tmp_path / "unmounted", cwd=teammate.root)
    assert "out of reach" in ragaudit("estimate", cwd=teammate.root).stderr
    (teammate.root / ".dvc/config.local").unlink()
    dvc("repro", cwd=teammate.root)
    assert (answers(teammate), shared.paid()) == (answers(shared.project), paid)


def test_a_pulled_experiment_and_a_command_outside_the_pipeline_cost_nothing(shared, tmp_path):
    one, other = clone(shared, tmp_path / "one"), clone(shared, tmp_path / "other")
    dvc("cache", "dir", "--local", tmp_path / "moved", cwd=other.root)
    change = ("-S", "+system.request.style=brief")
    dvc("exp", "run", "-n", "brief", *change, cwd=one.root)
    dvc("exp", "push", "origin", "brief", cwd=one.root)

    paid = shared.paid()
    ragaudit("score", traces_file("baseline"), "--out", tmp_path / "scores.jsonl", cwd=other.root)
    dvc("exp", "pull", "origin", "brief", cwd=other.root)
    dvc("exp", "run", "--force", *change, cwd=other.root)
    assert (answers(other), shared.paid()) == (answers(one), paid)


def test_pulled_results_take_the_place_of_ones_own_answers(shared, tmp_path):
    teammate = clone(shared, tmp_path / "teammate", pull=False)
    dvc("remote", "add", "--local", "--default", "empty", tmp_path / "empty", cwd=teammate.root)
    dvc("repro", cwd=teammate.root)
    assert answers(teammate) != answers(shared.project)

    git("checkout", "--", ".", cwd=teammate.root)
    dvc("pull", "--force", "--remote", "team", cwd=teammate.root)
    add_case(teammate, "tug")
    dvc("repro", cwd=teammate.root)
    assert answers(teammate).items() > answers(shared.project).items()
