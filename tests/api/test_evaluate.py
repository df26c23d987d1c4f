import asyncio
import json
import sys
from pathlib import Path

import httpx
import numpy
import pandas
import pytest
from pydantic import ValidationError

import ragaudit
from ragaudit import RagauditError, Trace, Verdict
from tests.api.support import CASES, system, traces
from tests.support import commands
from tests.support.model_server import ModelServer, verdict


@pytest.fixture
def server():
    with ModelServer(lambda call: verdict("Fail" if "777" in call.user else "Pass")) as running:
        yield running


def test_every_form_of_data_gives_the_scores_of_the_command(capfd):
    frame = pandas.DataFrame(traces(wrong=6))
    frame.to_json("traces.jsonl", orient="records", lines=True)
    commands.ragaudit("score", "traces.jsonl", "--out", "scores.jsonl")
    wanted = ragaudit.Score.load_lines(Path("scores.jsonl"))
    run = ragaudit.evaluate("traces.jsonl")
    records = [row.trace for row in run.rows]
    for data in (
        Path("traces.jsonl"),
        frame,
        frame.set_index("id"),
        frame.to_dict("list"),
        iter(traces(6)),
        records,
    ):
        assert ragaudit.evaluate(data).scores == wanted
    answers = frame[["question", "answer", "retrieved"]]
    assert ragaudit.evaluate(answers, cases=CASES).scores == wanted
    found = run.metrics["correctness"]
    assert (found.k, found.n, found.value, round(found.low, 3), round(found.high, 3)) == (
        24,
        30,
        0.8,
        0.627,
        0.905,
    )
    assert capfd.readouterr() == ("", "")
    assert {path.name for path in Path().iterdir()} == {"traces.jsonl", "scores.jsonl"}


def test_the_result_shows_lists_saves_and_loads():
    hostile = {"id": "<img src=x>", "question": "<b>?", "answer": "<script>"}
    run = ragaudit.evaluate([*traces(wrong=2), hostile], name="first")
    assert "0.93 (0.79 to 0.98; 28/30)" in repr(run)
    assert "0.79 to 0.98" in run._repr_html_()
    assert "<img" not in run._repr_html_()
    assert [(each.case_id, each.mode) for each in run.failures] == [
        ("b0", "not_grounded"),
        ("b1", "not_grounded"),
    ]
    assert "777" in run.failures[0].reason
    frame = run.to_pandas()
    assert list(frame["correctness"][[0, 2, 30]]) == ["fail", "pass", "skip"]
    run.save("run.json")
    assert ragaudit.load("run.json").to_pandas().equals(frame)
    run.save("small.json", traces=False)
    assert ragaudit.load("small.json").metrics == run.metrics
    assert "metres deep" not in json.dumps(
        [row["trace"] for row in json.loads(Path("small.json").read_text())["rows"]]
    )


def test_own_judges_are_files_or_functions_and_each_may_name_its_model(server):
    def is_short(trace):
        return len(trace.answer) < 28

    rubric = "question: Right?\npass: It is.\nfail: It is not.\n"
    for name in ("small", "large"):
        Path(f"{name}.yaml").write_text(f"{rubric}model: {{model: {name}-model, base_url: '{server.url}'}}")
    judges = ["correctness", is_short, {"never": lambda trace: False}, "small.yaml", Path("large.yaml")]
    run = ragaudit.evaluate(traces(wrong=3), judges=judges)
    counts = {name: run.metrics[name].k for name in run.judges}
    assert counts == {"correctness": 27, "is_short": 10, "never": 0, "small": 27, "large": 27}
    assert [pin.model for pin in run.judges.values()] == [None, None, None, "small-model", "large-model"]
    assert sorted(call.body["model"] for call in server.calls) == ["large-model"] * 30 + ["small-model"] * 30


def test_it_works_inside_a_running_loop_and_pays_once(server, capfd):
    async def notebook():
        return ragaudit.evaluate(CASES, system(wrong=3), "groundedness", "stand-in", server.url)

    for _ in range(2):
        assert asyncio.run(notebook()).metrics["groundedness"].k == 27
    assert len(server.calls) == 30
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_an_async_system_runs_on_the_callers_loop():
    async def main():
        loop = asyncio.get_running_loop()

        async def ask(question, session_id):
            assert session_id and asyncio.get_running_loop() is loop
            return system()(question)

        return await ragaudit.aevaluate(CASES, ask, system_concurrency=8, repeats=2)

    run = asyncio.run(main())
    assert (len(run.scores), run.metrics["correctness"].k, run.metrics["error_rate"].k) == (60, 30, 0)


@pytest.mark.slow
def test_cancelling_stops_the_spending():
    async def main(server):
        task = asyncio.create_task(
            ragaudit.aevaluate(traces(), None, "groundedness", "m", server.url, concurrency=1)
        )
        while not server.calls:
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.sleep(1.5)

    with ModelServer(latency_s=0.3) as server:
        asyncio.run(main(server))
    assert len(server.calls) <= 3


def test_a_systems_errors_are_counted_and_never_pass_the_gate():
    def flaky(question):
        return system()(question) if "7" not in question else 1 / 0

    run = ragaudit.evaluate(CASES, flaky)
    assert (run.metrics["correctness"].n, run.metrics["correctness"].errors) == (27, 3)
    with pytest.raises(AssertionError, match="cannot decide"):
        ragaudit.assert_no_regression(ragaudit.evaluate(CASES, system()), run)


@pytest.mark.slow
def test_comparing_and_the_gate():
    good, bad = (ragaudit.evaluate(CASES, system(wrong)) for wrong in (0, 12))
    assert ragaudit.compare(good, bad).metrics["correctness"].finding == "worse"
    assert ragaudit.compare(bad, good).finding == "better"
    assert ragaudit.compare(good, good).finding == "cannot tell"
    assert "worse" in ragaudit.compare(good, bad)._repr_html_().lower()
    ragaudit.assert_no_regression(good, good)
    ragaudit.assert_no_regression(good, bad, allowed_drop=0.5)
    with pytest.raises(AssertionError, match=r'(?s)It got worse.*b0: "How deep is berth 0\?".*777'):
        ragaudit.assert_no_regression(good, bad)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[]], {}, "no rows"),
        ([7], {}, "Give a path"),
        (["absent.csv"], {}, "does not exist"),
        ([CASES], {}, "answer"),
        ([CASES * 2, system()], {}, "appear twice: b0"),
        ([CASES, lambda question: 1 / 0], {}, "failed on every question.*ZeroDivisionError"),
        ([traces()], {"judges": ["corectness"]}, "Did you mean 'correctness'"),
        ([traces()], {"judges": lambda trace: True}, "no name"),
        ([traces()], {"base_url": "http://127.0.0.1:1"}, "name of the model"),
        ([traces()], {"repeats": 2}, "Give `system`"),
    ],
)
def test_a_mistake_says_how_to_fix_it(arguments, options, message):
    with pytest.raises(RagauditError, match=message):
        ragaudit.evaluate(*arguments, **options)


def test_records_and_options_are_strict():
    with pytest.raises(ValidationError, match="retreived"):
        Trace(question="?", answer="!", retreived=[])
    with pytest.raises(ValidationError, match="by"):
        Verdict(result="pass", reason="")
    with pytest.raises(TypeError, match="Did you mean 'max_calls'"):
        ragaudit.evaluate(traces(), max_call=1)


def test_a_projects_runs_load_and_its_heldout_cases_stay_unasked(shared_example, monkeypatch):
    monkeypatch.chdir(shared_example.root)
    stored = ragaudit.load("HEAD:baseline")
    assert isinstance(stored, ragaudit.Evaluation)
    assert stored.to_pandas()["answer"].notna().sum() == 142
    assert ragaudit.compare(stored, "one_passage").metrics["hit_rate"].finding == "worse"
    asked = []
    run = ragaudit.evaluate(
        "data/cases.jsonl", lambda question, history: asked.append(question) or "No.", "abstention"
    )
    assert {score.question for score in stored.scores} <= set(asked)
    assert len(run.scores) == 142
    assert "Not asked: 57 cases" in str(run)


def test_importing_the_package_or_the_plugin_imports_nothing_else():
    code = "import sys, pytest; a = {*sys.modules}; import ragaudit.pytest_plugin; print(*{*sys.modules} - a)"
    assert set(commands.run(sys.executable, "-c", code).stdout.split()) == {
        "ragaudit",
        "ragaudit.pytest_plugin",
    }


def test_a_trace_that_is_undecided_or_not_judged_never_reads_as_fine():
    def polite(trace):
        return {"Rome": True, "Milan": False, "": None}[trace.answer]

    rows = [{"question": f"Capital {n}?", "answer": a} for n, a in enumerate(["Rome", "Milan", "", "Turin"])]
    run = ragaudit.evaluate(rows, judges=[polite])
    assert list(run.to_pandas()["no_failure"]) == ["pass", "fail", "skip", "error"]
    assert "1 of 4 traces fails; 2 could not be judged." in str(run)

    broken = str(ragaudit.evaluate(rows[3:], judges=[polite]))
    assert "None of 1 trace is known to fail; 1 could not be judged." in broken
    assert "The first error of polite: test_evaluate.py" in broken
    assert "KeyError: 'Turin'" in broken

    reworded = {"question": "Who won?", "answer": "The home side", "expected_answer": "the local team"}
    assert list(ragaudit.evaluate([reworded]).to_pandas()["no_failure"]) == ["undecided"]
    both = ragaudit.evaluate([reworded], judges=["correctness", polite])
    assert "None of 1 trace is known to fail; 1 could not be judged." in str(both)


def test_a_judge_may_return_numpys_bool():
    def short(trace):
        return numpy.float64(len(trace.answer)) < 5

    rows = [{"question": "Which city?", "answer": answer} for answer in ("Rome", "Milan")]
    found = ragaudit.evaluate(
        rows, judges={"bare": short, "with_reason": lambda t: (short(t), "Its length.")}
    )
    assert found.to_pandas()[["bare", "with_reason"]].values.tolist() == [["pass"] * 2, ["fail"] * 2]


@pytest.mark.slow
def test_an_async_system_and_rule_keep_their_client_from_one_evaluation_to_the_next(server):
    client = httpx.AsyncClient(base_url=server.url)

    async def reachable(trace):
        body = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
        return (await client.post("/chat/completions", json=body)).is_success

    async def ask(question):
        assert await reachable(None)
        return system()(question)

    for _ in range(2):
        run = ragaudit.evaluate(CASES[:3], ask, judges=[reachable])
        assert (run.metrics["error_rate"].k, run.metrics["reachable"].k) == (0, 3)


def test_an_async_rule_is_awaited_on_one_loop_also_inside_a_running_one():
    loops = set()

    async def short(trace):
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return {"a": True, "long": False}[trace.answer]

    async def in_a_notebook():
        return ragaudit.evaluate(
            [{"question": f"Is it {a}?", "answer": a} for a in ("a", "long", "!")], judges=[short]
        )

    assert list(asyncio.run(in_a_notebook()).to_pandas()["short"]) == ["pass", "fail", "error"]
    assert len(loops) == 1
