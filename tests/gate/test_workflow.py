import json
import os
from types import SimpleNamespace

import pytest
import yaml

from ragaudit.pipeline import workflow
from ragaudit.pipeline.workflow import create_workflow, upgrade_workflow
from tests.support.commands import commit_all, git, ragaudit, run

COMMIT = {"vcs": "git", "commit_id": "abc123"}
HOSTED = {"url": "https://git.example/team/ragaudit", "vcs_info": COMMIT}


@pytest.fixture
def installed(monkeypatch):
    def as_recorded(direct_url):
        found = SimpleNamespace(read_text=lambda name: direct_url and json.dumps(direct_url))
        monkeypatch.setattr(workflow, "distribution", lambda name: found)

    as_recorded(HOSTED)
    return as_recorded


def repository(path):
    path.mkdir(parents=True)
    git("init", "-q", cwd=path)
    return path


def job(path):
    return yaml.safe_load(path.read_text(encoding="utf-8"))["jobs"]["gate"]


def source(path):
    return job(path)["steps"][2]["env"]["RAGAUDIT_SOURCE"]


def test_each_project_of_a_repository_gets_a_workflow_at_its_root(tmp_path, installed):
    top, folders = repository(tmp_path / "app"), [".", "evals", "a/b", "a-b", "für: #1"]
    for folder in folders:
        (top / folder).mkdir(parents=True, exist_ok=True)
    made = [create_workflow(top / folder) for folder in folders]
    assert sorted((top / ".github/workflows").iterdir()) == sorted(each.path for each in made)
    assert [job(each.path)["defaults"]["run"]["working-directory"] for each in made] == folders
    assert not any(each.advice or "vars." in each.path.read_text(encoding="utf-8") for each in made)
    if actionlint := os.environ.get("RAGAUDIT_TEST_ACTIONLINT"):
        assert run(actionlint, cwd=top).output == ""


@pytest.mark.parametrize(
    ("recorded", "requirement", "advice"),
    [
        (HOSTED, "git+https://git.example/team/ragaudit@abc123", None),
        (
            {"url": "https://me:secret@git.example/r", "vcs_info": COMMIT},
            "git+https://git.example/r@abc123",
            "login",
        ),
        (
            {"url": "ssh://git@git.example/r.git", "vcs_info": COMMIT},
            "git+https://git.example/r.git@abc123",
            "login",
        ),
        ({"url": "https://files.example/r.whl?token=secret"}, "https://files.example/r.whl", "login"),
        ({"url": "http://localhost:8000/r.whl"}, "", "set RAGAUDIT_SOURCE"),
        ({"url": "file:///nowhere/r.whl"}, "", "set RAGAUDIT_SOURCE"),
        (None, "", "set RAGAUDIT_SOURCE"),
    ],
)
def test_it_installs_what_the_user_did_or_says_why_not(tmp_path, installed, recorded, requirement, advice):
    installed(recorded)
    made = create_workflow(repository(tmp_path / "app"))
    assert source(made.path) == requirement
    assert advice in made.advice if advice else made.advice is None


def test_a_committed_wheel_and_a_clone_can_both_be_reached(tmp_path, installed):
    top, clone = repository(tmp_path / "app"), repository(tmp_path / "clone")
    for folder in (top, clone):
        (folder / "r.whl").touch()
        commit_all(folder)
    (top / "evals").mkdir()
    installed({"url": (top / "r.whl").as_uri()})
    assert source(create_workflow(top / "evals").path) == "./../r.whl"
    git("remote", "add", "origin", "git@git.example:team/r.git", cwd=clone)
    installed({"url": clone.as_uri(), "dir_info": {"editable": True}})
    made, head = create_workflow(top), git("rev-parse", "HEAD", cwd=clone).stdout.strip()
    assert source(made.path) == f"git+https://git.example/team/r.git@{head}"
    assert "Push it" in made.advice


def test_an_upgrade_replaces_the_variable_and_keeps_the_users_edits(tmp_path, installed):
    top = repository(tmp_path / "app")
    (top / "evals").mkdir()
    assert upgrade_workflow(top) is None
    path = create_workflow(top).path
    edited = path.read_text().replace("15", "45").replace("working-directory: .", "working-directory: evals")
    path.write_text(edited.replace(f'"{source(path)}"', "${{ vars.RAGAUDIT_SOURCE }}"))
    installed(None)
    assert "set RAGAUDIT_SOURCE" in upgrade_workflow(top / "evals").advice
    assert "vars." in source(path)
    installed(HOSTED)
    assert upgrade_workflow(top / "evals") == (path, None)
    assert path.read_text() == edited
    assert upgrade_workflow(top / "evals") is None


def test_init_in_a_subfolder_puts_the_workflow_where_github_looks(tmp_path):
    top = repository(tmp_path / "app")
    (top / "app.py").touch()
    commit_all(top)
    said = ragaudit("init", "evals", cwd=top).stdout
    path = top / ".github/workflows/ragaudit-evals.yml"
    assert job(path)["defaults"]["run"]["working-directory"] == "evals"
    assert source(path) or "set RAGAUDIT_SOURCE" in said
    assert not (top / "evals/.github").exists()
