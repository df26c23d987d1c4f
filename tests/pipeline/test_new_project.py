import json
import os
import sys
import sysconfig
import zipfile

from ragaudit.core.bundle import BUNDLE
from ragaudit.core.files import read_jsonl, write_json
from ragaudit.experiments.history import find_experiment
from ragaudit.experiments.results import workspace
from ragaudit.pipeline.steps import next_advice, steps
from ragaudit.storage.project import CHECKS, Project
from tests.support.commands import commit_all, dvc, git, ragaudit, run

QUOTE = "The ferry struck the north pier at 6 knots."


def add_document(project):
    (project.corpus / "rapport été.txt").write_text(f"Fog lay over the harbour. {QUOTE} Nobody was hurt.")


def add_cases(project):
    case = {"question": "How fast did the ferry hit the pier?", "expected_answer": "6 knots", "split": "dev"}
    project.cases.write_text(json.dumps(case | {"evidence": [{"doc_id": "rapport été.txt", "quote": QUOTE}]}))


def test_each_step_says_what_is_needed_next(project):
    empty = dvc("repro", cwd=project.root, expect=None)
    assert empty.returncode and "corpus/" in empty.stderr

    add_document(project)
    no_cases = dvc("repro", cwd=project.root, expect=None)
    assert no_cases.returncode and "ragaudit import" in no_cases.stderr

    add_cases(project)
    assert "Next: Review the cases" in dvc("repro", cwd=project.root).stdout
    assert workspace(project).run("baseline").metrics["correctness"].rate.k == 1


def test_a_project_inside_an_application_joins_its_repository(tmp_path):
    git("init", "-q", tmp_path)
    commit_all(tmp_path, "The application")
    ragaudit("init", tmp_path / "evals")
    project = Project.at(tmp_path / "evals")
    assert git("log", "--format=%s", cwd=project.root).stdout == "The application\n"
    add_document(project)
    add_cases(project)
    commit_all(tmp_path)
    dvc("exp", "run", "--temp", "-n", "trial", cwd=project.root)
    assert len(find_experiment(project, "trial").run("baseline").traces().values()) == 1
    assert (project.root / ".ragaudit").is_dir()


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "params.yaml").write_text("mine: 1")
    assert "params.yaml exists" in ragaudit("init", tmp_path, expect=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["params.yaml"]


def test_init_commits_only_its_own_files(tmp_path):
    (tmp_path / "secret.txt").write_text("private")
    ragaudit("init", tmp_path, env={"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull})
    assert git("status", "--porcelain", cwd=tmp_path).stdout == "?? secret.txt\n"
    assert dvc("config", "core.analytics", cwd=tmp_path).stdout.strip() == "false"


def test_a_pipeline_from_another_version_is_told_how_to_upgrade(project):
    pipeline = project.root / "dvc.yaml"
    current = pipeline.read_text()
    other = current.replace("# ragaudit pipeline ", "# ragaudit pipeline 99")
    pipeline.write_text(other)
    assert "ragaudit upgrade" in dvc("repro", cwd=project.root, expect=None).stderr
    ragaudit("upgrade", cwd=project.root)
    assert (pipeline.read_text(), (project.root / "dvc.yaml.old1").read_text()) == (current, other)


def test_a_mistyped_command_gets_the_nearest(tmp_path):
    assert "Did you mean 'compare'?" in ragaudit("compair", expect=2).stderr
    assert "ragaudit init" in ragaudit("status", cwd=tmp_path, expect=2).stderr


def test_the_wheel_runs_the_example_outside_the_checkout(shared_example, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=BUNDLE)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    # With -S the checkout's editable install is out of reach, while its dependencies are not.
    launcher = tmp_path / "bin/ragaudit"
    launcher.parent.mkdir()
    paths = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    launcher.write_text(f'#!/bin/sh\nPYTHONPATH="{paths}" exec "{sys.executable}" -S -m ragaudit "$@"\n')
    launcher.chmod(0o755)
    env = {"PATH": f"{launcher.parent}{os.pathsep}{os.environ['PATH']}"}

    run(launcher, "init", tmp_path / "demo", "--example", env=env)
    assert not list((tmp_path / "demo").rglob("*.py"))
    run(sys.executable, "-m", "dvc", "repro", cwd=tmp_path / "demo", env=env)
    ours, theirs = (
        workspace(each).run("baseline") for each in (shared_example, Project.at(tmp_path / "demo"))
    )
    assert theirs.metrics == ours.metrics


def test_cases_that_may_have_been_mended_call_for_a_new_run(project):
    add_document(project)
    add_cases(project)
    write_json(project.root / CHECKS, {"dev": 1, "heldout": 0, "left_out": 1})
    assert next_advice(steps(workspace(project), None)).startswith("Fix")
    assert next_advice(steps(workspace(project), "Reviews changed.")) == "Run `dvc repro`."


def test_two_branches_that_add_cases_merge(project):
    git("branch", "other", cwd=project.root)
    for question in ("Who steered?", "Who kept watch?"):
        project.cases.write_text(json.dumps({"question": question}) + "\n")
        commit_all(project.root, question)
        git("checkout", "-q", "other" if question == "Who steered?" else "-", cwd=project.root)
    git("merge", "--no-edit", "other", cwd=project.root)
    assert [case["question"] for case in read_jsonl(project.cases)] == ["Who steered?", "Who kept watch?"]
