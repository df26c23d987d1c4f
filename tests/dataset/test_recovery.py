"""`dvc exp apply` puts old files back. People's cases must outlast it."""

import json
import re

import pytest
from streamlit.testing.v1 import AppTest

from ragaudit.dataset.counts import DatasetChecks
from ragaudit.dataset.recovery import keep_cases
from ragaudit.pipeline.importing import import_cases, import_traces
from ragaudit.storage.project import CHECKS
from ragaudit.tables.cases import read_cases
from tests.dataset.support import use_own_application
from tests.support.commands import commit_all, dvc, git, ragaudit


def bring(project, *ids):
    file = project.root.parent / "new.csv"
    file.write_text("id,question\n" + "".join(f"{each},What is {each * 9}?\n" for each in ids))
    import_cases(project, file)


def delete(project, case_id):
    lines = project.cases.read_text().splitlines(keepends=True)
    project.cases.write_text("".join(line for line in lines if f'"id":"{case_id}"' not in line))


def apply(project, name="try"):
    dvc("exp", "apply", name, cwd=project.root)


def ids(project):
    keep_cases(project)
    return "".join(case.id for case in read_cases(project.cases))


@pytest.fixture
def tried(project):
    """With the cases a and b, and the experiment `try`. The pipeline is left out, for speed."""
    (project.root / "dvc.yaml").write_text("stages: {}\n")
    bring(project, "a", "b")
    commit_all(project.root)
    (project.root / "params.yaml").write_text((project.root / "params.yaml").read_text() + "# tried\n")
    dvc("exp", "save", "-n", "try", cwd=project.root)
    git("restore", ".", cwd=project.root)
    return project


@pytest.mark.slow
@pytest.mark.parametrize(("applies", "committed"), [(1, False), (2, False), (2, True)])
def test_imported_cases_come_back_once(tried, applies, committed):
    bring(tried, "c", "d")
    if committed:
        commit_all(tried.root)
    for _ in range(applies):
        apply(tried)
    assert len(read_cases(tried.cases)) == 2
    assert ids(tried) == "abcd"
    delete(tried, "c")
    git("clean", "-fdx", cwd=tried.root)
    assert ids(tried) == "abd"


@pytest.mark.slow
def test_running_an_experiment_is_not_taken_for_an_apply(tried, tmp_path, monkeypatch):
    bring(tried, "c")
    apply(tried)
    assert ids(tried) == "abc"
    (tried.root / "dvc.yaml").write_text("stages: {only: {cmd: echo}}\n")
    dvc("exp", "run", cwd=tried.root)
    dvc("exp", "run", "--force", cwd=tried.root)
    delete(tried, "c")
    monkeypatch.setenv("GIT_TRACE", str(trace := tmp_path / "trace"))
    assert ids(tried) == "ab"
    assert "--walk-reflogs" in trace.read_text()
    assert "--batch-all-objects" not in trace.read_text()


@pytest.mark.slow
def test_edits_that_no_command_saw_outlast_several_applies(tried):
    bring(tried, "c", "d")
    delete(tried, "c")
    apply(tried)
    delete(tried, "a")
    apply(tried)
    apply(tried)
    assert ids(tried) == "bd"


def test_the_pipeline_and_the_commands_put_cases_back(project):
    use_own_application(project)
    bring(project, "a", "b")
    commit_all(project.root)
    dvc("exp", "run", "-n", "try", cwd=project.root)
    bring(project, "c")
    apply(project)
    assert "yours are back" in dvc("repro", cwd=project.root).output
    assert DatasetChecks.load(project.root / CHECKS).cases == 3
    apply(project)
    assert "3 of 3 cases pass" in ragaudit("check", cwd=project.root).stdout


@pytest.mark.parametrize("restored_meanwhile", [False, True])
def test_an_experiment_in_a_copy_runs_on_the_cases_that_were_put_back(tried, restored_meanwhile):
    script = (
        "from ragaudit.storage.project import Project\nfrom ragaudit.dataset.recovery import keep_cases\n"
    )
    (tried.root / "keep.py").write_text(f"{script}keep_cases(Project.find())\n")
    # The first stage stands for a command that is run in the workspace while the experiment waits.
    meanwhile = f"cd {tried.root} && python keep.py" if restored_meanwhile else "python -V"
    stages = {"stages": {"keep": {"cmd": [meanwhile, "python keep.py"]}}}
    (tried.root / "dvc.yaml").write_text(json.dumps(stages))
    commit_all(tried.root)
    (tried.root / "keep.py").write_text((tried.root / "keep.py").read_text() + "# changed\n")
    dvc("exp", "save", "-n", "first", cwd=tried.root)
    bring(tried, "c")
    apply(tried, "first")
    dvc("exp", "run", "--temp", "-n", "second", cwd=tried.root)
    ref = git("for-each-ref", "--format=%(refname)", "refs/exps/*/*/second", cwd=tried.root).stdout.strip()
    assert len(git("show", f"{ref}:data/cases.jsonl", cwd=tried.root).stdout.splitlines()) == 3
    assert len(read_cases(tried.cases)) == 3


@pytest.mark.slow
def test_an_open_dashboard_puts_cases_back(tried, monkeypatch):
    monkeypatch.chdir(tried.root)
    page = AppTest.from_string("from dashboard.parts.frame import start_page\nstart_page('A page', '')")
    page.run(timeout=60)
    bring(tried, "c")
    apply(tried)
    page.run(timeout=60)
    assert len(read_cases(tried.cases)) == 3
    assert any("yours are back" in each.proto.body for each in page.get("html"))


@pytest.mark.slow
def test_edits_by_hand_before_and_after_the_apply_all_count(tried, caplog):
    bring(tried, "c")
    delete(tried, "a")
    tried.cases.write_text(tried.cases.read_text() + '{"id": "d", "question": "By hand?"}\n')
    apply(tried)
    delete(tried, "b")
    commit_all(tried.root)
    assert ids(tried) == "cd"
    assert "yours are back" in caplog.text


@pytest.mark.slow
def test_an_import_that_was_deleted_stays_deleted(tried):
    bring(tried, "c")
    delete(tried, "c")
    apply(tried)
    assert ids(tried) == "ab"


@pytest.mark.parametrize("committed", [False, True])
def test_a_deleted_case_stays_deleted_though_the_experiment_has_it(tried, committed):
    bring(tried, "c")
    (tried.root / "result.txt").write_text("A run leaves files.")
    dvc("exp", "save", "-n", "more", cwd=tried.root)
    delete(tried, "c")
    if committed:
        commit_all(tried.root)
    apply(tried, "more")
    assert ids(tried) == "ab"


@pytest.mark.slow
def test_another_branchs_import_stays_there(tried):
    git("branch", "first", cwd=tried.root)
    git("checkout", "-b", "other", cwd=tried.root)
    bring(tried, "c")
    commit_all(tried.root)
    apply(tried)
    git("checkout", "--force", "first", cwd=tried.root)
    assert ids(tried) == "ab"
    apply(tried)
    assert ids(tried) == "ab"


@pytest.mark.slow
def test_cases_come_back_however_long_the_apply_took(tried):
    bring(tried, "c")
    apply(tried)
    log = tried.root / ".git/logs/HEAD"
    *earlier, checkout, back = log.read_text().splitlines(keepends=True)
    late = re.sub(r"> (\d+) ", lambda time: f"> {int(time[1]) + 600} ", checkout + back)
    log.write_text("".join(earlier) + late)
    assert ids(tried) == "abc"


def test_an_experiment_on_the_cases_can_be_applied(tried):
    delete(tried, "b")
    dvc("exp", "save", "-n", "fewer", cwd=tried.root)
    git("restore", ".", cwd=tried.root)
    apply(tried, "fewer")
    assert ids(tried) == "a"


@pytest.mark.slow
@pytest.mark.parametrize("committed", [False, True])
def test_imported_traces_and_documents_come_back(tried, tmp_path, committed):
    (tmp_path / "log.csv").write_text("question,response\nQ?,A\n")
    files = [tried.root / import_traces(tried, tmp_path / "log.csv").file, tried.corpus / "Café.txt"]
    files[1].write_text("A document.")
    contents = [path.read_bytes() for path in files]
    if committed:
        commit_all(tried.root)
    apply(tried)
    keep_cases(tried)
    assert [path.read_bytes() for path in files] == contents
