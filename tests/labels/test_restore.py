"""Work that exists but is not counted: `ragaudit status` names it, with the command that brings it back."""

import json
import shlex
import shutil

import pytest

from ragaudit.config.params import load_config
from ragaudit.dataset import reviews
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import entry, open_books
from ragaudit.labels.final import measure_judges
from ragaudit.labels.notes import read_notes
from ragaudit.pipeline.uncounted import restore, restore_judge, uncounted
from ragaudit.storage.events import Events
from ragaudit.storage.journal import restore_events
from ragaudit.storage.project import Project
from tests.dataset.support import case, dataset_of, write_cases
from tests.support.commands import commit_all, git, ragaudit, run
from tests.support.labelling import ONE, add_traces, trace, write_notes


def give(project, numbers, judge="groundedness"):
    for number in numbers:
        open_books(project, load_judges(project))[judge].add([entry(trace(number), "pass")], ONE)


def counted(project, judge="groundedness"):
    return len(open_books(project, load_judges(project))[judge].labels("person"))


def named(project):
    return [(each.counts, each.command) for each in uncounted(project)]


def gits(project, *commands):
    for command in commands:
        git(*command.split(), cwd=project.root)


def work(project):
    give(project, range(3))
    write_notes(project, ["a note"])
    rejected = dataset_of(project).entries[0].edited
    reviews.decide(Events(project, reviews.Review), "reject", rejected, "", ONE)


def state(project):
    return counted(project), len(read_notes(project)), dataset_of(project).entries[0].status


NOTHING, EVERYTHING = (0, 0, "unreviewed"), (3, 1, "rejected")
WORK = {"labels": 3, "notes": 1, "reviews": 1}


@pytest.fixture
def project(project):
    add_traces(project, 4)
    write_cases(project, [case("a", "How fast was she going?", "6 knots")])
    commit_all(project.root)
    gits(project, "branch -m trunk")
    return project


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("checkout -q --detach", ["checkout -q trunk"]),
        ("checkout -q -b side", ["checkout -q trunk", "branch -D side"]),
        ("status", ["reset --hard HEAD~1"]),
        ("status", ["commit --allow-empty -m later", "rebase --onto HEAD~2 HEAD~1"]),
    ],
)
def test_work_in_a_commit_that_no_branch_has(project, before, after):
    gits(project, before)
    work(project)
    commit_all(project.root)
    gits(project, *after)
    assert (state(project), named(project)) == (NOTHING, [(WORK, "ragaudit restore")])
    restore_events(project)
    gits(project, "reflog expire --expire=all --all", "gc -q --prune=now")
    assert (state(project), named(project)) == (NOTHING, [(WORK, "ragaudit restore")])
    assert restore(project).counts == WORK
    assert (state(project), named(project)) == (EVERYTHING, [])


@pytest.mark.slow
@pytest.mark.parametrize("committed", [False, True])
def test_work_in_a_removed_worktree(project, tmp_path, committed):
    gits(project, f"worktree add -q -b side {tmp_path / 'tree'}")
    tree = Project.at(tmp_path / "tree")
    work(tree)
    if committed:
        commit_all(tree.root)
    assert (state(project), named(project)) == (NOTHING, [(WORK, f"ragaudit restore --from {tree.root}")])
    gits(project, f"worktree remove --force {tree.root}", "branch -D side")
    assert (state(project), named(project)) == (NOTHING, [(WORK, "ragaudit restore")])
    restore(project)
    assert state(project) == EVERYTHING


def test_a_worktree_of_the_last_release_is_given_a_lasting_copy(project, tmp_path):
    gits(project, f"worktree add -q -b side {tmp_path / 'tree'}")
    work(Project.at(tmp_path / "tree"))
    shutil.rmtree(project.root / ".git/ragaudit")
    restore_events(project)
    gits(project, f"worktree remove --force {tmp_path / 'tree'}")
    restore(project)
    assert state(project) == EVERYTHING


@pytest.mark.slow
def test_the_work_of_a_living_branch_comes_only_when_it_is_named(project):
    gits(project, "checkout -q -b side")
    work(project)
    commit_all(project.root)
    gits(project, "checkout -q trunk")
    assert (restore(project).counts, state(project)) == ({}, NOTHING)
    assert named(project) == [(WORK, "ragaudit restore --from side")]
    restore(project, "side")
    commit_all(project.root)
    gits(project, "merge -q --no-edit side")
    assert (state(project), named(project)) == (EVERYTHING, [])


@pytest.mark.slow
def test_work_that_is_only_in_git_or_in_a_stash(project):
    give(project, [0, 1])
    commit_all(project.root)
    give(project, [2])
    shutil.rmtree(project.root / ".git/ragaudit")  # as if a teammate had made them
    gits(project, "stash -u", "rm -rq data/labels", "commit -qm remove")
    assert named(project) == [({"labels": 3}, "ragaudit restore")]
    restore(project)
    assert counted(project) == 3


def test_a_label_that_was_undone_stays_undone(project):
    give(project, range(3))
    book = open_books(project, load_judges(project))["groundedness"]
    book.log.undo(book.history(ONE).done[-1].id, ONE)
    commit_all(project.root)
    gits(project, "reset --hard HEAD~1")
    assert restore(project).counts == {"labels": 2}
    assert counted(project) == 2


def own_judge(project, name, question="Is the answer polite to the passenger?"):
    (project.data / "judges/own.py").write_text("def check(trace):\n    return True\n")
    (project.data / f"judges/{name}.yaml").write_text(f"question: {question}\nrule: own.py:check\n")


def remove_judge(project, name):
    (project.data / f"judges/{name}.yaml").unlink()


def test_a_renamed_judge_keeps_its_labels_and_its_uses_of_judge_test(project):
    own_judge(project, "polite")
    give(project, range(8), "polite")
    measure_judges(project, load_config(project), ["polite"])
    for old, new in (("polite", "kind"), ("kind", "polite"), ("polite", "civil")):
        (project.data / f"judges/{old}.yaml").rename(project.data / f"judges/{new}.yaml")
        assert named(project) == [({"labels": 8}, "ragaudit restore")]
        assert restore(project).judges == {old: new}
        assert (counted(project, new), named(project)) == (8, [])
    measured = json.loads(ragaudit("final", "judges", "--json", cwd=project.root, expect=1).stdout)
    assert (len(measured["judges"]["civil"]["uses"]), measured["judges"]["civil"]["new"]) == (1, False)

    own_judge(project, "polite", "Is it short?")
    assert counted(project, "polite") == 0


@pytest.mark.slow
@pytest.mark.parametrize("doubt", ["two copies", "labelled side by side", "reworded"])
def test_a_rename_is_not_guessed(project, doubt):
    own_judge(project, "polite")
    own_judge(project, "kind", *["Is the answer polite to a passenger?"] * (doubt == "reworded"))
    if doubt == "two copies":
        own_judge(project, "civil")
    give(project, [9] * (doubt == "labelled side by side"), "kind")
    give(project, range(3), "polite")
    remove_judge(project, "polite")
    before = counted(project, "kind")
    assert (restore(project).judges, counted(project, "kind")) == ({}, before)
    assert "`ragaudit restore --judge polite=kind`" in str(*uncounted(project))
    restore_judge(project, "polite", "kind")
    assert (counted(project, "kind"), named(project)) == (before + 3, [])


@pytest.mark.parametrize("committed", [False, True])
def test_a_deleted_judge_is_put_back_by_the_command_that_status_prints(project, committed):
    give(project, range(3))
    remove_judge(project, "groundedness")
    if committed:
        commit_all(project.root)
    (found,) = json.loads(ragaudit("status", "--json", cwd=project.root).stdout)["uncounted"]
    assert found["counts"] == {"labels": 3}
    assert f"`{found['command']}`" in ragaudit("status", cwd=project.root).stdout
    run(*shlex.split(found["command"]), cwd=project.root)
    assert counted(project) == 3


def test_what_is_dismissed_is_no_longer_named_nor_brought_back(project):
    work(project)
    commit_all(project.root)
    gits(project, "reset --hard HEAD~1")
    assert (
        "Dismissed 3 labels, 1 note and 1 review."
        in ragaudit("restore", "--dismiss", cwd=project.root).stdout
    )
    assert (named(project), restore(project).counts) == ([], {})


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--from nowhere", "'nowhere' is no branch"),
        ("--judge a=b", "No labels"),
        ("--from a --dismiss", "only one"),
    ],
)
def test_a_wrong_request_says_why(project, arguments, said):
    assert said in ragaudit("restore", *arguments.split(), cwd=project.root, expect=2).stderr
