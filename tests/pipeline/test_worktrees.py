"""The worktrees of a repository share one store."""

import json
import shutil

import pytest

from ragaudit.storage.project import Project
from ragaudit.storage.store import Store
from tests.support.application import Application
from tests.support.commands import commit_all, dvc, git, ragaudit


def test_a_new_worktree_of_a_project_in_a_subfolder_asks_nothing_again(tmp_path):
    git("init", "-q", top := tmp_path / "main")
    commit_all(top)
    ragaudit("init", top / "eval")
    (top / "eval/data/cases.jsonl").write_text('{"question": "Where is the pier?", "split": "dev"}\n')
    with Application() as app:
        (top / "eval/params.yaml").write_text(
            json.dumps({"system": app.system(), "variants": {"baseline": {}}})
        )
        dvc("repro", cwd=top / "eval")
        commit_all(top)
        git("worktree", "add", "-q", tmp_path / "tree", cwd=top)
        dvc("repro", cwd=tmp_path / "tree/eval")
        assert len(app.asked) == 1
    assert (tmp_path / "tree/eval/results/runs/baseline/traces.jsonl").exists()


@pytest.mark.parametrize("bare", [False, True])
def test_what_a_worktree_stored_by_itself_is_kept_and_shared(project, tmp_path, bare):
    main = tmp_path / "main"
    git("clone", "-q", *["--bare"] * bare, project.root, main)
    for name in ("one", "two"):
        git("worktree", "add", "-q", tmp_path / name, cwd=main)
        with Store(tmp_path / name / ".ragaudit", "answers") as store:
            store.put_many({name: b"own", "both": name.encode()})
    assert Project.at(tmp_path / "one").local == Project.at(tmp_path / "two").local
    shutil.rmtree(tmp_path / "one")
    with Store(Project.at(tmp_path / "two").local, "answers") as store:
        assert store.get_many(["one", "two", "both"]) == {"one": b"own", "two": b"own", "both": b"one"}
