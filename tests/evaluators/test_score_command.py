import json
import random
import subprocess
import sys
import time
from collections import Counter

import pytest

from tests.support.commands import BIN, environment, ragaudit, run
from tests.support.model_server import Answer, ModelServer, verdict

KEY = "sk-planted-0123456789abcdef"


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def traces(count):
    passages = [{"text": "The ferry made 6 knots."}]
    return [
        {
            "case_id": f"q{n}",
            "question": f"Speed {n}?",
            "retrieved": passages,
            "answer": f"{6 if n % 3 else 16} knots.",
        }
        for n in range(count)
    ]


def right(count):
    return ["pass" if n % 3 else "fail" for n in range(count)]


def judge(call):
    return verdict("Fail" if "16 knots" in call.user else "Pass")


def scored(folder, name="out.jsonl"):
    return [json.loads(line)["verdicts"]["groundedness"]["result"] for line in (folder / name).open()]


def arguments(server=None, *more, out="out.jsonl"):
    model = ["--model", "stand-in", "--base-url", server.url] if server else []
    return [
        "score",
        "traces.jsonl",
        "--out",
        out,
        "--judge",
        "groundedness",
        "--cache",
        "cache",
        *model,
        *more,
    ]


def start(folder, *given):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([BIN / "ragaudit", *given], cwd=folder, env=environment(), **quiet)


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "traces.jsonl", traces(30))
    return tmp_path


def test_offline_scores_take_their_cases_from_a_file(folder):
    case = {"question": "Speed 1?", "expected_answer": "6 knots", "evidence": [{"quote": "made 6 knots"}]}
    write(folder / "cases.jsonl", [{"id": "q1", **case}])
    done = ragaudit(
        "score", "traces.jsonl", "--cases", "cases.jsonl", "--out", "out.jsonl", "--json", cwd=folder
    )
    report, line = json.loads(done.stdout), json.loads((folder / "out.jsonl").read_text().splitlines()[1])
    assert scored(folder) == right(30)
    assert (line["case_id"], line["verdicts"]["correctness"]["result"]) == ("q1", "pass")
    assert line["retrieval"].items() >= {"hit": True, "recall": 1, "reciprocal_rank": 1}.items()
    assert report["metrics"]["groundedness"].items() >= {"k": 20, "n": 30}.items()
    assert report["judges"]["correctness"].items() >= {"skip": 29, "standing": "not validated"}.items()


def test_piped_scores_are_not_mixed_with_the_summary(folder):
    done = ragaudit(*arguments(out="-"), cwd=folder)
    assert [json.loads(line)["case_id"] for line in done.stdout.splitlines()] == [f"q{n}" for n in range(30)]
    assert "20/30" in done.stderr


def test_scores_sent_to_an_appending_redirect_keep_what_the_file_held(folder):
    (folder / "log").write_text("earlier\n")
    with (folder / "log").open("a") as log:
        command = [BIN / "ragaudit", *arguments(out="log")]
        subprocess.run(command, cwd=folder, env=environment(), stdout=log, check=True)
    first, *rest = (folder / "log").read_text().splitlines()
    assert (first, len(rest)) == ("earlier", 30)


def test_an_unchanged_rerun_makes_no_call_and_litellm_is_never_imported(folder):
    with ModelServer(judge) as server:
        first = run(sys.executable, "-X", "importtime", "-m", "ragaudit", *arguments(server), cwd=folder)
        again = ragaudit(*arguments(server), cwd=folder)
    assert scored(folder) == right(30)
    assert len(server.calls) == 30
    assert "Estimate for judge: 30 calls" in first.stderr
    assert "aiohttp" in first.stderr
    assert "litellm" not in first.stderr
    assert "0 calls" in again.stdout


def test_rate_limits_malformed_replies_and_a_kill_cost_only_the_calls_in_flight(folder):
    write(folder / "traces.jsonl", traces(600))
    chance, paid = random.Random(1), Counter()

    def respond(call):
        if chance.random() < 0.05:
            return "Looks fine to me"
        paid[call.user.splitlines()[0]] += 1
        return judge(call)

    with ModelServer(respond, latency_s=0.03, bears=16) as server:
        process = start(folder, *arguments(server, "--concurrency", "256"))
        while len(paid) < 300 and process.poll() is None:
            time.sleep(0.002)
        process.kill()
        assert process.wait() != 0
        ragaudit(*arguments(server, "--concurrency", "256"), cwd=folder)
    assert scored(folder) == right(600)
    assert len(server.calls) > len(server.answered) > paid.total()
    # At most sixteen being worked on, and as many answered but not yet read.
    assert paid.total() - 600 <= 32


@pytest.mark.slow
def test_two_processes_at_once_pay_for_each_verdict_once(folder):
    with ModelServer(judge, latency_s=0.3) as server:
        processes = [start(folder, *arguments(server, "--concurrency", "4", out=out)) for out in "ab"]
        assert [process.wait() for process in processes] == [0, 0]
    assert scored(folder, "a") == scored(folder, "b") == right(30)
    assert len(server.calls) == 30


def test_a_slow_server_that_takes_one_request_at_a_time_needs_no_settings(folder):
    with ModelServer(judge, latency_s=0.08, serial=True) as server:
        ragaudit(*arguments(server), cwd=folder)
    assert scored(folder) == right(30)
    assert len(server.calls) == 30


def test_at_the_cap_it_keeps_what_it_has_exits_2_and_can_go_on(folder):
    with ModelServer(judge) as server:
        done = ragaudit(*arguments(server, "--max-calls", "12"), cwd=folder, expect=2)
        assert scored(folder) == right(12) + ["error"] * 18
        assert "run it again to go on" in done.stderr
        ragaudit(*arguments(server, "--max-calls", "18"), cwd=folder)
    assert scored(folder) == right(30)


def test_errors_are_counted_beside_the_rate_and_exit_2(folder):
    with ModelServer(lambda call: "I decline." if "Speed 4?" in call.user else judge(call)) as server:
        done = ragaudit(*arguments(server), cwd=folder, expect=2)
    assert "19/29), 1 error" in done.stdout
    assert scored(folder)[4] == "error"


def test_the_scores_before_a_bad_row_are_written(folder):
    write(folder / "traces.jsonl", [*traces(5), {"question": "Speed?", "answer": "6", "latency_s": "slow"}])
    assert "line 6" in ragaudit(*arguments(), cwd=folder, expect=2).stderr
    assert scored(folder) == right(5)


def test_a_long_file_is_estimated_whole_before_the_first_call(folder):
    write(folder / "traces.jsonl", traces(10_001))
    with ModelServer() as server:
        done = ragaudit(*arguments(server, "--max-calls", "0"), cwd=folder, expect=2)
    assert "Estimate for judge: 10,001 calls" in done.stderr
    assert not server.calls


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (arguments(out="traces.jsonl"), "would overwrite an input"),
        (arguments(None, "--judge", "corectness"), "Did you mean 'correctness'"),
        (arguments(None, "--base-url", "http://127.0.0.1:1/v1"), "needs the name of the model"),
        (arguments(None, "--concurrency", "0"), "greater than 0"),
        (["score", "missing.jsonl", "--out", "out.jsonl"], "missing.jsonl"),
    ],
)
def test_a_mistake_is_explained_and_loses_nothing(folder, given, advice):
    (folder / "out.jsonl").write_text("earlier")
    assert advice in ragaudit(*given, cwd=folder, expect=2).stderr
    assert (folder / "out.jsonl").read_text() == "earlier"
    assert len((folder / "traces.jsonl").read_text().splitlines()) == 30


@pytest.mark.parametrize("route", ["direct", "litellm"])
def test_a_key_that_the_server_echoes_reaches_no_file_or_output(folder, route):
    def echo(call):
        said = f"You sent {call.headers['Authorization']}"
        replies = [verdict("Pass", said), Answer(said, 500), said, verdict("Pass"), Answer(said, 401)]
        return replies[min(len(server.calls), 5) - 1]

    with ModelServer(echo) as server:
        direct = arguments(server, "--api-key-env", "DEEPINFRA_API_KEY")
        given = direct if route == "direct" else arguments(None, "--model", "deepinfra/stand-in")
        env = {"DEEPINFRA_API_KEY": KEY, "DEEPINFRA_API_BASE": server.url}
        done = ragaudit(*given, cwd=folder, env=env, expect=2)
    assert server.calls[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "You sent Bearer" in done.stderr
    assert "You sent Bearer" in (folder / "out.jsonl").read_text()
    assert KEY not in done.output
    assert [path for path in folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()] == []


def test_without_out_it_gives_the_rates_and_writes_no_file(tmp_path):
    write(tmp_path / "traces.jsonl", traces(6))
    done = ragaudit("score", "traces.jsonl", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["metrics"]["groundedness"]["k"] == 4
    assert [each.name for each in tmp_path.iterdir()] == ["traces.jsonl"]
