"""Finding the events of several kinds at once, wherever git has them."""

import pytest

from ragaudit.storage.journal import others
from ragaudit.storage.project import Project
from tests.support.commands import commit_all, git


@pytest.mark.parametrize("within", [".", "évaluation one"])
def test_each_absent_file_is_found_under_its_own_kind(tmp_path, within):
    root = tmp_path / within
    kinds = ["labels", "notes", "reviews"]

    def write(*names):
        for name in names:
            (root / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "data" / name).write_text(name)

    def gits(*commands):
        for command in commands:
            git(*command.split(), cwd=tmp_path)

    def absent(**options):
        found = others(Project.at(root), kinds, **options)
        assert all(text == f"{kind}/{name}".encode() for kind in kinds for name, text in found[kind].items())
        return {f"{kind}/{name}" for kind in kinds for name in found[kind]}

    gits("init -q -b trunk")
    write("labels/here.json")
    assert absent() == set()
    commit_all(tmp_path)
    for branch in ("side", "deleted"):
        gits(f"checkout -q -b {branch} trunk")
        write(f"labels/{branch}.json", f"notes/{branch}.json", f"drafts/{branch}.json")
        commit_all(tmp_path)
    gits("checkout -q trunk", "branch -D deleted")
    for name in ("notes/first.json", "reviews/second.json"):
        write(name)
        gits("stash -u")
    expected = {f"{kind}/{name}.json" for kind in ("labels", "notes") for name in ("side", "deleted")}
    assert absent() == expected | {"notes/first.json", "reviews/second.json"}

    gits("update-ref refs/remotes/origin/side side", "branch -D side", "stash clear")
    gits("reflog expire --expire=all --all")
    assert absent() == set()
    assert absent(fetched=True) == {"labels/side.json", "notes/side.json"}
