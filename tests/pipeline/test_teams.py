"""Two people, a clone and a DVC remote: what one paid for, the other gets."""

import json
import shutil
from types import SimpleNamespace

import pytest

from ragaudit.experiments.results import workspace
from ragaudit.project import Project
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


def clone(shared, folder):
    git("clone", "-q", shared.project.root, folder)
    dvc("pull", cwd=folder)
    return Project.at(folder)


def answers(project):
    return {trace.question: trace.answer for trace in workspace(project).run("baseline").traces()}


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


def test_two_evaluated_branches_merge_without_conflict(shared, tmp_path):
    one, other = clone(shared, tmp_path / "one"), clone(shared, tmp_path / "other")
    for project, place in ((one, "lock"), (other, "hold")):
        add_case(project, place)
        dvc("repro", cwd=project.root)
        commit_all(project.root)
    git("pull", "-q", "--no-rebase", "--no-edit", other.root, cwd=one.root)
    assert "out of date" in ragaudit("gate", "--against", "HEAD~1", cwd=one.root, expect=2).stdout

    asked, _ = shared.paid()
    dvc("repro", cwd=one.root)
    assert (len(answers(one)), shared.paid()[0]) == (len(PLACES) + 2, asked + 1)
    assert stages_run(dvc("repro", cwd=one.root)) == set()


def test_pulled_results_take_the_place_of_ones_own_answers(shared, tmp_path):
    git("clone", "-q", shared.project.root, tmp_path / "teammate")
    teammate = Project.at(tmp_path / "teammate")
    dvc("repro", cwd=teammate.root)
    assert answers(teammate) != answers(shared.project)

    git("checkout", "--", ".", cwd=teammate.root)
    dvc("pull", "--force", cwd=teammate.root)
    add_case(teammate, "tug")
    dvc("repro", cwd=teammate.root)
    assert answers(teammate).items() > answers(shared.project).items()
