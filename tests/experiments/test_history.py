import json
import random
import shutil

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Trace
from ragaudit.experiments import kept
from ragaudit.experiments.listing import list_runs
from ragaudit.experiments.naming import name_run
from ragaudit.experiments.pairing import find_run
from ragaudit.experiments.results import archive_path
from ragaudit.storage.events import Author
from ragaudit.storage.project import Project, metrics_file, scoring_file
from ragaudit.views.runs import parameter_table
from tests.support.commands import commit_all, git, ragaudit
from tests.support.history import repro
from tests.support.runs import scores, store_run

TESTER = Author(name="tester", kind="person")


def labels(project):
    return [each.label for each in list_runs(project).runs.values()]


def latest_pair(project):
    latest = list_runs(project).latest()
    return latest.origin.label, latest.label


def edit_settings(project):
    with (project.root / "params.yaml").open("a") as params:
        params.write("# edited\n")


def test_each_repro_came_from_the_one_before_also_when_it_goes_back(project):
    repro(project, top_n=4)
    repro(project, top_n=8)
    assert latest_pair(project) == ("baseline", "top_n 8")
    repro(project, top_n=1)
    assert latest_pair(project) == ("top_n 8", "top_n 1")
    repro(project, top_n=4)
    assert latest_pair(project) == ("top_n 1", "baseline")
    assert labels(project) == ["baseline", "top_n 1", "top_n 8"]


def test_an_experiment_came_from_the_last_one_only_if_it_kept_its_change(project):
    repro(project, top_n=4, chunking={"size": 1000})
    repro(project, experiment=True, top_n=8, chunking={"size": 1000})
    repro(project, experiment=True, top_n=2, chunking={"size": 1000})
    assert latest_pair(project) == ("baseline", "top_n 2")
    repro(project, experiment=True, top_n=2, chunking={"size": 500})
    assert latest_pair(project) == ("top_n 2", "top_n 2, chunking.size 500")
    repro(project, experiment=True, top_n=4, chunking={"size": 200})
    assert latest_pair(project) == ("baseline", "chunking.size 200")


def test_a_run_that_changed_no_setting_keeps_the_name_of_its_settings(project):
    repro(project, top_n=4)
    repro(project, top_n=8)
    repro(project, [False], top_n=8)
    repro(project, [False, True], top_n=8)
    assert [label[:20] for label in labels(project)[:2]] == ["top_n 8, run again (", "top_n 8, run again"]


def test_a_rerun_that_differs_only_in_its_timings_is_the_same_run(project):
    repro(project, top_n=4)
    for seconds in (1, 2):
        repro(project, scored=scores([True], latency_s=seconds, first_token_s=seconds / 2), top_n=8)
    assert (labels(project), latest_pair(project)) == (["top_n 8", "baseline"], ("baseline", "top_n 8"))
    assert list_runs(project).latest().run.scores[0].latency_s == 2


def test_a_run_is_listed_once_with_every_place_that_holds_it(project):
    run = repro(project, top_n=4)
    commit_all(project.root)
    head = git("rev-parse", "HEAD", cwd=project.root).stdout.strip()
    git("update-ref", f"refs/exps/{head[:2]}/{head[2:]}/same", head, cwd=project.root)
    (listed,) = list_runs(project).runs.values()
    assert (listed.id, listed.places) == (run.id, ["workspace", "same", head[:7]])


def test_runs_that_differ_only_in_which_cases_failed_are_two(project):
    repro(project, [True, False])
    repro(project, [False, True])
    assert len(labels(project)) == 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_run_is_lost_or_doubled_whatever_the_order(project, seed):
    chance, made = random.Random(seed), []
    for _ in range(12):
        settings = {"top_n": chance.randrange(3), "size": chance.randrange(2)}
        run = repro(project, experiment=chance.random() < 0.5, **settings)
        made += [run.id] * (made[-1:] != [run.id])
        if chance.random() < 0.2:
            commit_all(project.root)
    listing = list_runs(project)
    assert list(listing.runs) == list(dict.fromkeys(reversed(made)))
    assert len(set(labels(project))) == len(listing.runs)
    for each in listing.runs.values():
        assert each.origin is not each and find_run(project, each.id).id == each.id


def test_a_clone_knows_where_commits_and_experiments_came_from(project, tmp_path):
    for top_n in (4, 8):
        store_run(project, "baseline", scores([True]), config={"top_n": top_n})
        git("add", "-A", cwd=project.root)
        git(
            "commit",
            "-qm",
            "Run",
            cwd=project.root,
            env={"GIT_COMMITTER_DATE": f"2020-01-0{top_n}T00:00:00Z"},
        )
    git("clone", "-q", project.root, tmp_path / "clone")
    clone = Project.at(tmp_path / "clone")
    assert latest_pair(clone) == ("baseline", "top_n 8")
    base = git("rev-parse", "HEAD~", cwd=clone.root).stdout.strip()
    store_run(clone, "baseline", scores([True]), config={"top_n": 1})
    tried = git("stash", "create", cwd=clone.root).stdout.strip()
    git("update-ref", f"refs/exps/{base[:2]}/{base[2:]}/pulled", tried, cwd=clone.root)
    assert latest_pair(clone) == ("baseline", "top_n 1")


def test_a_commit_without_results_stands_for_the_run_made_on_it(project):
    with pytest.raises(RagauditError, match="HEAD holds no results"):
        find_run(project, "HEAD")
    first = repro(project, top_n=4)
    edit_settings(project)
    repro(project, top_n=8)
    second = repro(project, top_n=1)
    assert find_run(project, "HEAD").id == find_run(project, "HEAD:baseline").id == first.id
    git("commit", "-qam", "Only the settings", cwd=project.root)
    repro(project, experiment=True, top_n=2)
    assert (find_run(project, "HEAD").id, find_run(project, "HEAD~").id) == (second.id, first.id)


def test_settings_that_were_never_committed_still_give_a_baseline(project):
    edit_settings(project)
    repro(project, top_n=3)
    meant = repro(project, top_n=4)
    repro(project, experiment=True, top_n=8)
    assert find_run(project, "HEAD").id == meant.id


def test_the_history_is_bounded_and_spares_the_baseline_and_named_runs(project, monkeypatch):
    monkeypatch.setattr(kept, "MAX_KEPT", 3)
    answer = Trace(case_id="q0", question="?", answer="Kept.")
    baseline = repro(project, top_n=0, traces=[answer])
    repro(project, experiment=True, top_n=1)
    name_run(list_runs(project).latest(), "promising", TESTER)
    for top_n in range(2, 9):
        repro(project, experiment=True, top_n=top_n)
    assert labels(project) == ["top_n 8", "top_n 7", "top_n 6", "promising", "baseline"]
    assert len(list(archive_path(project, "").parent.glob("*.zip"))) == 5
    assert find_run(project, baseline.id).trace(answer.id) == answer


def test_a_damaged_or_deleted_history_costs_only_itself(project):
    first = repro(project, top_n=4)
    repro(project, top_n=8)
    archive_path(project, first.id).write_bytes(b"cut")
    (archive_path(project, "").parent / "log/0.json").write_text("{")
    assert len(labels(project)) == 1
    shutil.rmtree(project.local)
    repro(project, top_n=1)
    assert latest_pair(project) == ("baseline", "top_n 1")


def test_a_commit_that_cannot_be_read_is_named_and_stops_no_other(project):
    repro(project, top_n=4)
    (project.root / scoring_file("baseline")).write_text("<<<<<<< HEAD")
    commit_all(project.root)
    repro(project, top_n=8)
    assert latest_pair(project) == ("baseline", "top_n 8")
    (reason,) = list_runs(project).left_out
    assert "scoring.json in" in reason and "is damaged" in reason


def test_a_name_must_not_stand_for_anything_else(project):
    repro(project, top_n=4)
    run = repro(project, top_n=8)
    for name in ("baseline", "HEAD", "workspace", "a:b", "x" * 61, "\x1b[2J"):
        with pytest.raises(RagauditError):
            name_run(list_runs(project).latest(), name, TESTER)
    name_run(list_runs(project).latest(), " wide  net ", TESTER)
    repro(project, top_n=1)
    assert find_run(project, "wide net").id == run.id
    with pytest.raises(RagauditError, match="already stands for"):
        name_run(list_runs(project).latest(), "wide net", TESTER)
    name_run(list_runs(project).of(run), "", TESTER)
    assert labels(project) == ["top_n 1", "top_n 8", "baseline"]


def test_what_differs_marks_the_changed_words_and_cuts_hashes(project):
    rules = " ".join(f"Rule {number}." for number in range(50))
    runs = [repro(project, top_n=4, kind="same", prompt=f"{rules} Be <b>{how}") for how in ("brief", "kind")]
    runs[1].manifest.components["llm"] = {"digest": "ab" * 32}
    shown = parameter_table(runs, ["A", "B"])
    assert '<mark class="">&lt;b&gt;brief</mark>' in shown and '<mark class="">&lt;b&gt;kind</mark>' in shown
    assert "top_n" not in shown and "Rule 25." not in shown and "ab" * 5 not in shown
    assert shown.index("prompt") < shown.index("<details") < shown.index("ab" * 4)


def test_the_commands_list_name_and_compare_runs(project):
    assert "no runs yet" in ragaudit("compare", cwd=project.root, expect=2).stderr
    first = repro(project, [True] * 30, top_n=4)
    assert "came from no earlier one" in ragaudit("compare", cwd=project.root, expect=2).stderr
    repro(project, [False] * 30, top_n=1)
    (named,) = json.loads(ragaudit("runs", "--name", "narrow", "--json", cwd=project.root).stdout)["runs"]
    assert (named["name"], named["came_from"], named["held_by"]) == ("narrow", first.id, ["workspace"])
    shown = ragaudit("compare", "baseline", "narrow", cwd=project.root, expect=2).stdout
    assert f"For the earlier run of that name, write {first.id}" in shown and "the same run" in shown


def test_runs_keep_their_labels_while_dvc_makes_the_baselines_results_anew(project):
    repro(project, variant="other", top_n=1)
    repro(project, top_n=4)
    repro(project, top_n=8)
    before = labels(project)
    (project.root / metrics_file("baseline")).unlink()
    assert labels(project) == before
    assert "top_n 8" in before
