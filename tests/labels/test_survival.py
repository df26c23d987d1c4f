"""Every way in which git and DVC could take people's work away. The browser's ways are in test_pages.py."""

import subprocess
import time

import pytest

from ragaudit.experiments.results import workspace
from ragaudit.labels.book import LabelEvent, on_side
from ragaudit.labels.notes import read_notes
from ragaudit.labels.taxonomy import TaxonomyFile
from ragaudit.storage.events import Events
from ragaudit.storage.journal import restore_events
from ragaudit.storage.project import Project
from tests.support.commands import commit_all, dvc, environment, git, ragaudit, stages_run
from tests.support.labelling import OTHER, add_traces, group, label, queue_of, write_notes


def labelled(project):
    return set(queue_of(project).labels())


def counted_on_dev(project):
    judge = workspace(project).validation.judges["groundedness"]
    return judge.labelled_by, judge.dev_labels.passes + judge.dev_labels.fails


def test_dvc_takes_nothing_away(example):
    root, queue = example.root, queue_of(example)
    made = {offer.content for offer in label(queue, 3)}
    notes = write_notes(example, ["first", "second"])
    group(example, {"Before": notes[:1]})
    commit_all(root)

    command = ["dvc", "exp", "run", "-n", "earlier", "-S", "validation.min_tpr=0.7"]
    with subprocess.Popen(command, cwd=root, env=environment(), stdout=subprocess.DEVNULL) as experiment:
        while experiment.poll() is None:
            made |= {offer.content for offer in label(queue, 1)}
            time.sleep(0.1)
    assert experiment.returncode == 0
    assert labelled(example) == made
    assert len(made) > 5

    group(example, {"Committed": notes[1:]})
    add_traces(example, 9)
    made |= {offer.content for offer in label(queue_of(example), 2)}
    commit_all(root)
    made |= {offer.content for offer in label(queue_of(example), 2)}
    file = TaxonomyFile(example)
    file.path.write_text(file.path.read_text("utf-8").replace("name: Before", "name: By hand"), "utf-8")
    assert stages_run(dvc("repro", cwd=root)) == {"validate"}

    for command in (["exp", "apply", "earlier"], ["checkout", "--force"], ["gc", "--workspace", "--force"]):
        dvc(*command, cwd=root)
        assert labelled(example) == made
        placed = TaxonomyFile(example).load().placed
        assert [placed[note.id] for note in notes] == ["By hand", "Committed"]
    dvc("repro", cwd=root)
    assert counted_on_dev(example) == ("person", len(on_side(queue_of(example).labels(), "dev")))


@pytest.mark.parametrize("command", ["stash -u", "clean -fdx", "stash --all"])
def test_git_takes_nothing_away(project, command):
    add_traces(project, 20)
    commit_all(project.root)
    made = {offer.content for offer in label(queue_of(project), 2)}
    commit_all(project.root)
    made |= {offer.content for offer in label(queue_of(project), 2)}
    notes = write_notes(project, ["a note"])
    taxonomy = group(project, {"A mode": notes})
    git(*command.split(), cwd=project.root)
    assert len(list((project.data / "labels").glob("*.json"))) == 2
    assert (labelled(project), read_notes(project), TaxonomyFile(project).load()) == (made, notes, taxonomy)

    # The pipeline puts the files back, so that the next commit has them.
    ragaudit("stage", "pins", cwd=project.root)
    assert len(list((project.data / "labels").glob("*.json"))) == 4
    assert len(list((project.data / "groupings").glob("*.json"))) == 1


@pytest.mark.parametrize("made_on", ["tryout", "the first branch"])
def test_what_is_committed_on_a_branch_stays_there(project, made_on):
    add_traces(project, 20)
    commit_all(project.root)
    queue = queue_of(project)
    made = label(queue, 2) if made_on != "tryout" else []
    git("checkout", "-q", "-b", "tryout", cwd=project.root)
    made = {offer.content for offer in made or label(queue, 2)}
    commit_all(project.root)
    git("checkout", "-q", "-", cwd=project.root)
    ragaudit("stage", "pins", cwd=project.root)
    assert (labelled(project), queue.labels(), list(project.data.glob("labels/*"))) == (set(), {}, [])

    git("checkout", "-q", "tryout", cwd=project.root)
    assert labelled(project) == made
    git("checkout", "-q", "-", cwd=project.root)
    git("branch", "-D", "tryout", cwd=project.root)
    git("reflog", "expire", "--expire=all", "--all", cwd=project.root)
    assert labelled(project) == set()


def test_the_work_of_a_deleted_branch_does_not_come_back(project):
    add_traces(project, 20)
    commit_all(project.root)
    git("checkout", "-q", "-b", "tryout", cwd=project.root)
    label(queue_of(project), 2)
    commit_all(project.root)
    for command in ("checkout -q -", "branch -D tryout", "checkout -q -b tryout"):
        git(*command.split(), cwd=project.root)
        assert labelled(project) == set()


@pytest.mark.parametrize("command", ["checkout -q -b team/next", "branch -m renamed", "checkout -q --detach"])
def test_uncommitted_work_is_safe_whatever_the_branch_is_now(project, command):
    add_traces(project, 20)
    commit_all(project.root)
    made = {offer.content for offer in label(queue_of(project), 2)}
    git(*command.split(), cwd=project.root)
    git("clean", "-fdx", cwd=project.root)
    assert labelled(project) == made


def test_two_peoples_branches_merge_without_conflict(project, tmp_path):
    add_traces(project, 12)
    commit_all(project.root)
    git("clone", "-q", project.root, tmp_path / "clone")
    clone = Project.at(tmp_path / "clone")
    mine = {offer.content for offer in label(queue_of(project), 8, mark="pass")}
    theirs = {offer.content for offer in label(queue_of(clone, author=OTHER), 8, mark="fail")}
    for each in (project, clone):
        commit_all(each.root)
    git("pull", "-q", "--no-rebase", "--no-edit", clone.root, cwd=project.root)
    labels = queue_of(project).labels()
    assert (set(labels), len(Events(project, LabelEvent).read())) == (mine | theirs, 16)
    assert {content for content, each in labels.items() if each.disputed} == mine & theirs


def test_a_commit_that_drops_this_branchs_labels_takes_nothing_away(project):
    """As after `dvc exp apply` of an older experiment, and `git commit -a`."""
    add_traces(project, 20)
    made = {offer.content for offer in label(queue_of(project), 2)}
    commit_all(project.root)
    git("checkout", "-q", "--detach", "HEAD~1", cwd=project.root)
    restore_events(project)
    git("checkout", "-q", "-", cwd=project.root)
    restore_events(project)
    git("rm", "-rq", "data/labels", cwd=project.root)
    commit_all(project.root)
    assert labelled(project) == made
