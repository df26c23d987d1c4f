"""`ragaudit sweep` as a user runs it, with real DVC and an application that counts its calls."""

import json
import os
import signal
import subprocess
import threading
from collections import Counter

import pytest

from ragaudit.config.params import load_config
from ragaudit.experiments.listing import list_runs
from ragaudit.experiments.pairing import find_run
from ragaudit.experiments.results import workspace
from ragaudit.pipeline.staleness import staleness
from tests.support import tunable
from tests.support.anythingllm import KEY, AnythingLLM
from tests.support.application import Application, Raw
from tests.support.commands import commit_all, dvc, environment, git, ragaudit
from tests.support.model_server import Answer, ModelServer, verdict
from tests.support.tunable import CASES, fill, http_system, number_in

pytestmark = pytest.mark.slow

TOP_N = "system.retrieval.top_n"


@pytest.fixture
def application():
    with Application() as running:
        running.respond = tunable.respond
        yield running


def sweep(project, values, *options, metric="hit_rate", expect=0):
    grid = ["-S", f"{TOP_N}={values}"] if values else []
    done = ragaudit("sweep", *grid, "--metric", metric, "--json", *options, cwd=project.root, expect=expect)
    return json.loads(done.stdout) if done.stdout else done.stderr


def race(project, values, *options, **more):
    return sweep(project, values, "--finalists", 0, *options, **more)


def standings(found):
    return {each["values"][TOP_N]: each["standing"] for each in found["settings"]}


def asked(application):
    return Counter((each.body["top_n"], number_in(each.body["question"])) for each in application.asked)


def state(project):
    questions = (["status", "--porcelain"], ["diff"], ["diff", "--cached"], ["branch"], ["stash", "list"])
    return [git(*each, cwd=project.root).stdout for each in questions]


def judge_at(server, **more):
    return {"model": "stand-in", "base_url": server.url, "price": {"input": 0, "output": 50}, **more}


def test_finalists_become_experiments_for_no_further_call(project, application):
    fill(project, http_system(application))
    dvc("repro", cwd=project.root)
    commit_all(project.root)
    (project.root / "params.yaml").write_text((project.root / "params.yaml").read_text() + "# Mine.\n")
    before = state(project)

    found = sweep(project, "1,2,5,3")

    assert found["best"] == found["cheapest"] == {TOP_N: 3}
    assert found["tied"] == [{TOP_N: 5}]
    assert standings(found) == {3: "best", 5: "tied", 2: "behind", 1: "behind"}
    assert found["estimate"]["low"] < found["estimate"]["value"] == 0.75 < found["estimate"]["high"]
    calls = asked(application)
    assert set(calls.values()) == {1}
    assert max(number for _, number in calls) < CASES
    assert sum(top_n == 2 for top_n, _ in calls) < CASES
    assert (
        found["calls"] == sum(each["cases"] for each in found["settings"]) < found["grid_calls"] == 4 * CASES
    )
    assert state(project) == before

    best, other = found["experiments"]
    assert {best, other} <= set(dvc("exp", "list", "--name-only", cwd=project.root).stdout.split())
    assert find_run(project, best).metrics["hit_rate"].to_json() == found["settings"][0]["measured"]
    listed = {each.run.manifest.config["retrieval"]["top_n"] for each in list_runs(project).runs.values()}
    assert listed == {1, 3, 5}
    compared = ragaudit("compare", "workspace", best, "--metric", "hit_rate", cwd=project.root, expect=None)
    assert compared.stdout.startswith("Better: Hit rate was 0.25 and is 0.75")

    assert sweep(project, "1,2,5,3")["experiments"] == [best, other]
    dvc("exp", "apply", best, cwd=project.root)
    assert load_config(project).system("baseline").retrieval.top_n == 3
    assert staleness(workspace(project)) is None
    assert asked(application) == calls


def test_a_retrieval_metric_calls_no_judge_and_no_other_variant(project, application):
    with ModelServer() as server:
        variants = {"baseline": {}, "terse": {"options": {"style": "terse"}}}
        fill(project, http_system(application), 50, judge=judge_at(server), variants=variants)
        found = sweep(project, "1,3")
        [name] = found["experiments"]
        assert not server.calls
        assert {each.body["style"] for each in application.asked} == {"plain"}
        assert set(asked(application).values()) == {1}
        run = find_run(project, name)
        assert run.metrics["hit_rate"].n == 50
        assert (run.metrics["groundedness"].n, run.metrics["groundedness"].errors) == (0, 50)

        assert "will miss the results of terse" in " ".join(found["notes"])
        dvc("exp", "apply", name, cwd=project.root, expect=None)
        dvc("repro", cwd=project.root)
        assert load_config(project).system("terse").retrieval.top_n == 3
        assert find_run(project, "baseline").metrics["groundedness"].n == 50


def test_one_cap_covers_the_race_and_the_experiments(project, application):
    def judge(call):
        return Answer(verdict("Fail" if "harbour" in call.user else "Pass"))

    with ModelServer(judge) as server:
        fill(project, http_system(application), 50, judge=judge_at(server, max_tokens=20, max_cost_usd=0.03))
        assert "cost cap of $0.03" in sweep(project, "1,2,3", metric="groundedness", expect=2)
        assert 25 <= len(server.calls) <= 30

        paid = len(server.calls)
        found = sweep(project, "1,2,3", "--max-cost-usd", 1, "--finalists", 1, metric="groundedness")
        assert found["best"] == {TOP_N: 3}
        assert found["model_calls"] == len(server.calls) - paid
        assert found["cost_usd"] == pytest.approx(found["model_calls"] / 1000)
        assert len({(call.system, call.user) for call in server.calls}) == len(server.calls)
        assert find_run(project, found["experiments"][0]).scoring.spend.calls == 0


def test_it_resumes_after_a_kill(project, application):
    fill(project, http_system(application, concurrency=1))
    far_enough = threading.Event()

    def respond(request):
        if len(application.asked) == 100:
            far_enough.set()
            application.hang(request)
        return tunable.respond(request)

    application.respond = respond
    command = ["ragaudit", "sweep", "-S", f"{TOP_N}=1,2,3", "--metric", "hit_rate"]
    with subprocess.Popen(command, cwd=project.root, env=environment(), stderr=subprocess.PIPE) as first:
        assert far_enough.wait(600)
        os.kill(first.pid, signal.SIGKILL)
        assert b"0 calls so far" in first.stderr.read()

    assert race(project, "1,2,3")["best"] == {TOP_N: 3}
    assert sum(asked(application).values()) - len(asked(application)) <= 1


def test_a_kill_while_an_experiment_is_made_loses_nothing(project, application):
    fill(project, http_system(application), 50)
    dvc("repro", cwd=project.root)
    before, in_experiment = state(project), threading.Event()
    reply_to = application.reply_to

    def watch(request):
        if any(project.root.glob(".dvc/tmp/exps/standalone/tmp*")):
            in_experiment.set()
        return reply_to(request)

    application.reply_to = watch
    command = ["ragaudit", "sweep", "-S", f"{TOP_N}=1,3", "--metric", "hit_rate"]
    with subprocess.Popen(command, cwd=project.root, env=environment(), start_new_session=True) as first:
        assert in_experiment.wait(600)
        os.killpg(first.pid, signal.SIGKILL)

    [name] = sweep(project, "1,3")["experiments"]
    assert dvc("exp", "list", "--name-only", cwd=project.root).stdout.split() == [name]
    assert state(project) == before
    assert set(asked(application).values()) == {1}
    # Nothing of this project was ever committed.
    dvc("exp", "apply", name, cwd=project.root)
    assert find_run(project, "baseline").metrics["hit_rate"].value == pytest.approx(0.76)


def test_limits_are_constraints(project, application):
    fill(project, http_system(application), gate={"limits": {"mean_cost_usd": 0.0025}})
    found = race(project, "1,2,3")
    assert standings(found) == {2: "best", 1: "behind", 3: "over a limit"}
    assert found["settings"][-1]["cases"] == 40
    assert race(project, "1,2,3", "--limit", "mean_cost_usd=0.0001", expect=1)["best"] is None
    assert "not reported" in race(project, "1,2,3", "--limit", "mean_tokens=5", expect=2)


def test_errors_are_neither_passes_nor_fails(project, application):
    def respond(request):
        hard = number_in(request.body["question"]) % 4 > 0
        return Raw("No.", 400) if request.body["top_n"] == 1 and hard else tunable.respond(request)

    application.respond = respond
    fill(project, http_system(application))
    assert standings(race(project, "1,2", expect=2)) == {2: "best", 1: "failed"}

    # All that it does answer is right.
    tunable.write_params(project, http_system(application, max_error_rate=0.8))
    found = race(project, "1,2")
    assert standings(found) == {2: "best", 1: "tied"}
    assert found["settings"][1]["measured"].items() >= {"k": 30, "n": 30, "errors": 90}.items()


def test_a_metric_where_lower_is_better(project, application):
    def respond(request):
        found = tunable.respond(request)
        return found | {"answer": "NO_RELEVANT_CONTEXT"} if "harbour" in found["answer"] else found

    application.respond = respond
    fill(project, http_system(application))
    found = race(project, "1,3", metric="refused_answerable")
    assert (found["best"], found["estimate"]["value"]) == ({TOP_N: 3}, 0.25)
    assert found["settings"][1]["gap"]["low"] > 0


def test_a_function_that_git_does_not_track_yet(project):
    log = project.root.parent / "calls.txt"
    (project.root / "app.py").write_text(
        "import os\n"
        "def ask(question, top_n):\n"
        "    print('Asked.')\n"
        f"    os.write(log := os.open({str(log)!r}, os.O_APPEND | os.O_CREAT | os.O_WRONLY), b'.')\n"
        "    os.close(log)\n"
        "    n = int(question.split()[3])\n"
        "    text = f'Lighthouse {n} was painted in the year {1800 + n}.' if n % 4 < top_n else 'Fog.'\n"
        "    return text, [text]\n"
    )
    fill(project, {"kind": "python", "function": "app.py:ask"})
    found = sweep(project, "1,4", metric="correctness")
    assert found["best"] == {TOP_N: 4}
    assert find_run(project, found["experiments"][0]).metrics["correctness"].value == 1
    assert log.stat().st_size == found["calls"]
    assert not (project.root / "results").exists()
    sha = find_run(project, found["experiments"][0]).experiment.sha
    assert "app.py" not in git("ls-tree", "--name-only", sha, cwd=project.root).stdout


def test_recordings(project):
    for name, right in (("old", 20), ("new", 100)):
        rows = [
            {"question": f"When was lighthouse {n} painted?", "answer": str(1800 + n if n < right else 1066)}
            for n in range(CASES - 5)
        ]
        (project.data / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    fill(project, {"kind": "recorded", "path": "data/old.jsonl"})
    found = race(project, "", "-S", "system.path=data/old.jsonl,data/new.jsonl", metric="correctness")
    assert found["best"] == {"system.path": "data/new.jsonl"}
    assert found["settings"][0]["measured"].items() >= {"k": 100, "n": CASES - 5}.items()


def test_anythingllm_lends_its_chunking_and_gets_it_back(project, monkeypatch, tmp_path):
    monkeypatch.setenv("ANYTHINGLLM_API_KEY", KEY)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with AnythingLLM() as server:
        server.preferences |= {"text_splitter_chunk_size": 900, "text_splitter_chunk_overlap": 20}
        theirs = dict(server.preferences)
        fill(project, server.system(), 30)
        sizes = ["-S", "system.chunking.size=30,500"]
        assert "borrow_chunking" in sweep(project, "", *sizes, expect=2)
        assert not server.writes

        found = sweep(project, "", *sizes, "-S", "system.borrow_chunking=true", "--finalists", 1)
        assert found["best"] == {"system.chunking.size": 500, "system.borrow_chunking": True}
        assert len(found["experiments"]) == 1
        assert len(server.chats) == found["calls"]
        assert {key: int(value) for key, value in server.preferences.items()} == theirs
