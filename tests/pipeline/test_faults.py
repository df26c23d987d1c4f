"""Kills, a full disk, a damaged store and parallel experiments: the next run ends with the same results."""

import json
import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from ragaudit.experiments.history import find_experiment
from ragaudit.experiments.results import workspace
from ragaudit.storage.events import Events, current_person
from ragaudit.storage.project import Project
from tests.support.commands import commit_all, dvc, ending_queue_workers, environment, ragaudit, run
from tests.support.events import Remark
from tests.support.model_server import ModelServer, verdict

CASES = 24
CONCURRENCY = 2
STAGES = [
    "pins",
    "corpus",
    "draft",
    "dataset",
    "closed_book",
    "run@baseline",
    "score@baseline",
    "validate",
    "production",
    "report",
]


def respond(call):
    if "Pass" in call.system:
        return verdict("Fail" if "7 knots" in call.user else "Pass")
    return f"She made {len(call.user) % 9} knots."


@pytest.fixture(scope="module")
def server():
    with ModelServer(respond, latency_s=0.02) as running:
        yield running


def paid_project(root, server):
    """The system and the judges both call a model."""
    ragaudit("init", root)
    quotes = [f"Ferry number {number} made {number + 3} knots at the pier." for number in range(CASES)]
    for number, quote in enumerate(quotes):
        (root / f"corpus/{number}.txt").write_text(quote)
    cases = (
        {
            "question": f"How fast was ferry number {number}?",
            "expected_answer": f"{number + 3} knots",
            "evidence": [{"doc_id": f"{number}.txt", "quote": quote}],
        }
        for number, quote in enumerate(quotes)
    )
    (root / "data/cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    model = {"base_url": server.url, "concurrency": CONCURRENCY}
    params = {
        "system": {"kind": "builtin", "llm": model | {"model": "writer"}, "retrieval": {"top_n": 2}},
        "variants": {"baseline": {}},
        "judge": model | {"model": "grader"},
    }
    (root / "params.yaml").write_text(json.dumps(params))
    commit_all(root)
    return Project.at(root)


def results(experiment):
    scores = experiment.run("baseline").scores
    return [score.model_dump(exclude={"latency_s"}) for score in scores]


@pytest.fixture(scope="module")
def undisturbed(server, tmp_path_factory):
    """The results of a run that nothing interrupted, and how many calls it made."""
    project = paid_project(tmp_path_factory.mktemp("undisturbed") / "project", server)
    dvc("repro", cwd=project.root)
    return results(workspace(project)), len(server.calls)


def kill_during(stage, project, delay):
    options = {"cwd": project.root, "env": environment(PYTHONUNBUFFERED="1"), "start_new_session": True}
    with subprocess.Popen(["dvc", "repro"], stdout=subprocess.PIPE, text=True, **options) as running:
        for line in running.stdout:
            if line.startswith(f"Running stage '{stage}'"):
                time.sleep(delay)
                os.killpg(running.pid, signal.SIGKILL)
    # A kill while DVC rewrites one of its own files needs the remedy that the next test covers.
    for path in (project.root / "dvc.lock", project.root / ".dvc/tmp/rwlock"):
        if path.exists() and not path.stat().st_size:
            path.unlink()


def test_a_kill_in_every_stage_loses_nothing(server, undisturbed, tmp_path):
    expected, calls = undisturbed
    project, before, chance = paid_project(tmp_path / "project", server), len(server.calls), random.Random(0)
    review = Events(project, Remark).append(Remark(author=current_person(project), text="kept"))
    for stage in STAGES:
        kill_during(stage, project, chance.uniform(0.1, 1.2 if "@" in stage else 0.4))
    dvc("repro", cwd=project.root)
    assert results(workspace(project)) == expected
    assert len(server.calls) - before <= calls + CONCURRENCY * len(STAGES)
    assert Events(project, Remark).read() == [review]


def test_deleting_a_lock_file_that_dvc_left_cut_costs_nothing(server, undisturbed, tmp_path):
    project = paid_project(tmp_path / "project", server)
    dvc("repro", cwd=project.root)
    calls = len(server.calls)
    (project.root / "dvc.lock").write_text("")
    assert dvc("repro", cwd=project.root, expect=None).returncode
    (project.root / "dvc.lock").unlink()
    dvc("repro", cwd=project.root)
    assert (results(workspace(project)), len(server.calls)) == (undisturbed[0], calls)


def test_a_damaged_store_and_dvc_cache_give_the_same_results(server, undisturbed, tmp_path):
    project = paid_project(tmp_path / "project", server)
    dvc("repro", cwd=project.root)
    for path in (*project.local.glob("*.sqlite"), *(project.root / ".dvc/cache/files").glob("*/*/*")):
        content = path.read_bytes()
        path.unlink()
        path.write_bytes(b"damaged" * 10 + content[70 : len(content) // 2])
    shutil.rmtree(project.root / "results")
    assert workspace(project).runs == {}
    dvc("repro", cwd=project.root)
    assert results(workspace(project)) == undisturbed[0]
    assert len(workspace(project).run("baseline").traces().values()) == len(undisturbed[0])


def test_two_experiments_at_once_pay_once(server, undisturbed, tmp_path):
    expected, calls = undisturbed
    project, before = paid_project(tmp_path / "project", server), len(server.calls)
    for name, cap in (("one", 1000), ("two", 2000)):
        dvc("exp", "run", "--queue", "-n", name, "-S", f"+judge.max_calls={cap}", cwd=project.root)
    with ending_queue_workers(project.root):
        dvc("exp", "run", "--run-all", "--jobs", "2", cwd=project.root)
    assert results(find_experiment(project, "one")) == results(find_experiment(project, "two")) == expected
    assert len(server.calls) - before == calls


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if (
        not shutil.which("mount")
        or run("mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk, expect=None).returncode
    ):
        pytest.skip("filling a disk needs the right to mount a tmpfs")
    yield disk
    run("umount", "--lazy", disk)


def test_a_full_disk_stops_the_run_and_loses_nothing(server, undisturbed, small_disk):
    expected, calls = undisturbed
    project, before = paid_project(small_disk / "project", server), len(server.calls)

    def fill_half_way(call):
        if len(server.calls) - before >= calls // 2 and not (small_disk / "filler").exists():
            (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free))
        return respond(call)

    server.respond = fill_half_way
    try:
        stopped = dvc("repro", cwd=project.root, expect=None)
    finally:
        server.respond = respond
    assert stopped.returncode and ("disk is full" in stopped.output or "No space" in stopped.output)
    (small_disk / "filler").unlink()
    dvc("repro", cwd=project.root)
    assert results(workspace(project)) == expected
    assert len(server.calls) - before <= calls + 2 * CONCURRENCY
