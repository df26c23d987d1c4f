"""What a person or a run has seen is never held out, and each use of the held-out cases is counted."""

import json
import shutil

import pytest

from ragaudit.config.dataset import SplitSettings
from ragaudit.config.params import load_config
from ragaudit.core.files import write_json, write_jsonl
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.dataset.seen import record_seen, update_seen
from ragaudit.dataset.split import store_assignments
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import entry, open_books
from ragaudit.pipeline.heldout import heldout_uses, measurements_here, take_measurements
from ragaudit.pipeline.uncounted import restore, uncounted
from ragaudit.storage.project import HELDOUT, Project
from tests.dataset.support import case, configure, dataset_of, use_own_application, write_cases
from tests.support.commands import commit_all, dvc, git, stages_run
from tests.support.labelling import ONE, add_traces, label, queue_of, reading_of, trace, write_notes

QUESTIONS = [trace(number).question for number in range(12)]


def make_cases(project, **more):
    write_cases(project, [case(f"c{n}", each.upper(), f"{n} m", **more) for n, each in enumerate(QUESTIONS)])


def split(project, *, as_last_release=False, **settings):
    """The questions on dev."""
    if not as_last_release:
        update_seen(project)
    configure(project, dataset={"split": settings})
    dataset = dataset_of(project)
    store_assignments(project, dataset.assignments, SplitSettings(**settings))
    return {each.question.capitalize() for each in dataset.cases("dev")}


def book(project):
    return open_books(project, load_judges(project))["groundedness"]


def by_label(project):
    return {offer.trace.question for offer in label(queue_of(project), 3)}


def by_imported_label(project):
    book(project).add([entry(trace(1), "pass")], ONE)
    return {QUESTIONS[1]}


def by_note(project):
    return {note.trace.question for note in write_notes(project, ["one", None])}


def by_being_shown(project):
    return {reading_of(project, ONE).next([]).trace.question}


def by_example(project):
    example = {"question": QUESTIONS[2], "answer": "Deep.", "reason": "Curt.", "result": "fail"}
    judge = {"question": "Polite?", "pass": "yes", "fail": "no", "examples": [example]}
    (project.data / "judges/polite.yaml").write_text(json.dumps(judge))
    return {QUESTIONS[2]}


def by_an_old_spike(project):
    trials = [{"trace": {"question": f"{QUESTIONS[3]} (ref 123456)"}}]
    write_json(project.root / "results/spike/baseline.json", {"fictional": False, "trials": trials})
    return {QUESTIONS[3]}


def by_a_label_on_a_deleted_branch(project):
    commit_all(project.root)
    git("checkout", "-qb", "side", cwd=project.root)
    seen = by_label(project)
    commit_all(project.root)
    git("checkout", "-q", "-", cwd=project.root)
    git("branch", "-D", "side", cwd=project.root)
    return seen


WAYS = [by_label, by_imported_label, by_note, by_being_shown, by_example, by_an_old_spike]


@pytest.mark.parametrize("see", [*WAYS, by_a_label_on_a_deleted_branch])
def test_only_what_was_seen_is_kept_from_being_held_out(project, see):
    add_traces(project, 12)
    seen = see(project)
    make_cases(project, split="heldout")
    assert split(project) == seen
    assert [each.code for each in dataset_of(project).problems] == ["split_conflict"] * len(seen)


def test_unseen_cases_make_up_the_held_out_share(project):
    record_seen(project, QUESTIONS[:8])
    make_cases(project)
    assert split(project) == set(QUESTIONS[:8])


def test_labels_that_the_last_release_hid_come_back(project):
    add_traces(project, 12)
    seen = by_label(project)
    shutil.rmtree(project.data / "seen", ignore_errors=True)
    shutil.rmtree(project.root / ".git/ragaudit/journal/seen", ignore_errors=True)
    make_cases(project, split="heldout")
    assert (split(project, as_last_release=True), book(project).labels("person")) == (set(), {})
    assert [(each.counts, each.command) for each in uncounted(project)] == [
        ({"labels": 3}, "ragaudit restore")
    ]
    assert restore(project).moved_to_dev == 3
    assert (len(book(project).labels("person")), split(project)) == (3, seen)


def test_importing_traces_or_labels_does_not_move_a_held_out_question(project):
    make_cases(project, split="heldout")
    split(project)
    add_traces(project, 12)
    by_imported_label(project)
    record_seen(project, QUESTIONS)
    assert (split(project), book(project).labels("person")) == (set(), {})
    assert [(each.counts, each.command) for each in uncounted(project)] == [({"labels": 1}, None)]


def test_what_was_on_dev_on_a_deleted_branch_is_on_dev_in_every_clone(project, tmp_path):
    make_cases(project)
    commit_all(project.root)
    git("checkout", "-qb", "side", cwd=project.root)
    theirs = split(project, seed=1, dev_share=0.5)
    commit_all(project.root)
    git("checkout", "-q", "-", cwd=project.root)
    git("branch", "-D", "side", cwd=project.root)
    assert split(project, seed=2, dev_share=0.5) == theirs
    commit_all(project.root)
    git("clone", "-q", project.root, tmp_path / "clone")
    assert heldout_questions(Project.at(tmp_path / "clone")) == heldout_questions(project)


def test_production_questions_that_a_run_judged_stay_on_dev(project):
    write_jsonl(project.data / "log.jsonl", (trace(number).to_json() for number in range(6)))
    configure(project, system={"kind": "recorded", "path": "data/log.jsonl"})
    dvc("repro", cwd=project.root)
    shutil.rmtree(project.root / "results/scores")
    make_cases(project, split="heldout")
    dvc("repro", cwd=project.root)
    held = [json.loads(line)["id"] for line in (project.root / HELDOUT).read_text().splitlines()]
    assert held == [f"c{number}" for number in range(6, 12)]
    assert stages_run(dvc("repro", cwd=project.root)) == set()


@pytest.mark.slow
def test_uses_of_the_held_out_cases_count_across_branches_worktrees_and_clones(
    project, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # the application notes its questions in the current folder

    def use(where):
        (measurement,) = take_measurements(where, load_config(where), ["baseline"])
        commit_all(where.root)
        return measurement.use

    make_cases(project)
    use_own_application(project)
    commit_all(project.root)
    git("checkout", "-qb", "side", cwd=project.root)
    assert use(project) == 1
    for command in ("checkout -q -", "branch -D side", f"worktree add -q --detach {tmp_path / 'tree'}"):
        git(*command.split(), cwd=project.root)
    assert use(Project.at(tmp_path / "tree")) == 2
    git("worktree", "remove", "--force", tmp_path / "tree", cwd=project.root)
    assert (heldout_uses(project), measurements_here(project)) == (2, [])
    assert use(project) == 3
    git("clone", "-q", project.root, tmp_path / "clone")
    clone = Project.at(tmp_path / "clone")
    assert use(clone) == 4
    assert [each.use for each in measurements_here(clone)] == [3, 4]
