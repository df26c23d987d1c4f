"""Which questions are asked and which answers are kept, through faults and new versions."""

import json

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case
from tests.support.application import Application, Raw, answer, run_system
from tests.support.commands import free_port


def questions(app):
    return [request.body["question"] for request in app.asked]


def test_a_trace_has_the_answer_passages_and_its_case(bare, app):
    case = Case(id="a", question="Speed?", expected_answer="6", dimensions={"phrasing": "close"})
    [trace] = run_system(bare, app.system(), [case]).traces
    assert (trace.answer, trace.case_id, trace.expected_answer) == ("About Speed?", "a", "6")
    assert trace.dimensions == {"phrasing": "close"}
    assert [(each.doc_id, each.score) for each in trace.retrieved] == [("ferry.md", 0.8)]


def test_each_repeat_is_a_call_in_a_fresh_session_without_cookies(bare, app):
    app.respond = lambda request: Raw(json.dumps(answer(request)), headers={"Set-Cookie": "history=1"})
    traces = run_system(bare, app.system(repeats=3), 2).traces
    assert [(trace.case_id, trace.repeat) for trace in traces] == [
        (q, n) for q in ("q0", "q1") for n in range(3)
    ]
    assert len({request.body["session"] for request in app.asked}) == 6
    assert not any(request.headers["Cookie"] for request in app.asked)


def test_only_new_questions_are_asked_and_stored_answers_keep_their_latency(bare, app):
    [before] = run_system(bare, app.system(), [Case(id="a", question="Old?", expected_answer="1")]).traces
    edited = [Case(id="b", question="Old?", expected_answer="2"), Case(id="c", question="New?")]
    after, _ = run_system(bare, app.system(timeout_s=5, concurrency=2), edited).traces
    assert questions(app) == ["Old?", "New?"]
    assert (after.latency_s, after.answered_at) == (before.latency_s, before.answered_at)
    assert after.expected_answer == "2"


def test_a_larger_limit_keeps_the_cases_of_a_smaller(bare, app):
    assert len(run_system(bare, app.system(limit=3), 20).traces) == 3
    assert len(run_system(bare, app.system(limit=5), 20).traces) == len(app.asked) == 5


@pytest.mark.slow
def test_a_run_that_only_fails_stops_early(bare, app):
    with pytest.raises(RagauditError, match="failures in a row"):
        run_system(bare, app.system(response={"answer": "reply"}, concurrency=1), 500)
    assert len(app.asked) == 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda app, request: None, "broke"),
        (lambda app, request: Raw('{"answer": "Ab', length=99), "broke"),
        (lambda app, request: app.hang(request), "No reply within 1 s"),
        (lambda app, request: Raw("<html>Sign in</html>", kind="text/html"), "text/html that is not JSON"),
        (lambda app, request: Raw("Out of memory", 500), "answered 500: Out of memory"),
        (lambda app, request: {"answer": "", "problem": "No model"}, "reported an error: No model"),
        (lambda app, request: Raw("event: error\ndata: Oops\n\n", kind="text/event-stream"), "Oops"),
        (lambda app, request: Raw(status=302, headers={"Location": "/login"}), "redirects to /login"),
    ],
)
def test_after_a_fault_half_way_only_the_missing_are_asked(bare, app, fault, message):
    system = app.system(concurrency=1, timeout_s=1)
    system["response"]["error"] = "problem"
    app.respond = lambda request: answer(request) if len(app.asked) <= 3 else fault(app, request)
    with pytest.raises(RagauditError, match=message):
        run_system(bare, system, 6)
    app.respond, app.asked = answer, []
    assert run_system(bare, system, 6).manifest.errors == 0
    assert questions(app) == ["Question 3?", "Question 4?", "Question 5?"]


@pytest.mark.slow
def test_after_the_server_dies_half_way_only_the_missing_are_asked(bare, app):
    def die_after_twenty(request):
        if len(app.asked) == 20:
            app.shutdown()
            app.socket.close()
        return answer(request)

    app.respond = die_after_twenty
    system = app.system(concurrency=1, retries=1)
    with pytest.raises(RagauditError, match=r"failed on 80 of 100 questions.*Cannot connect"):
        run_system(bare, system, 100)
    with Application(port=app.server_port) as restarted:
        run_system(bare, system, 100)
    assert len(restarted.asked) == 80


def test_a_passing_fault_is_retried(bare, app):
    app.respond = lambda r: answer(r) if len(app.asked) > 1 else Raw(status=429, headers={"Retry-After": "0"})
    assert run_system(bare, app.system(retries=1)).traces[0].error is None
    assert app.asked[0].body["session"] != app.asked[1].body["session"]


@pytest.mark.slow
@pytest.mark.parametrize("status", [403, 422, 500])
def test_tolerated_errors_are_traces_and_are_never_stored(bare, app, status):
    app.respond = lambda r: Raw("Not that one", status) if "0" in r.body["question"] else answer(r)
    for _ in range(2):
        run = run_system(bare, app.system(max_error_rate=0.25), 4)
    assert [bool(trace.error) for trace in run.traces] == [True, False, False, False]
    assert (run.manifest.errors, len(app.asked)) == (1, 5)


def test_a_server_that_is_down_is_named(bare, app):
    origin = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(RagauditError, match=f"Cannot connect to {origin}/version"):
        run_system(bare, app.system(version={"url": f"{origin}/version"}))
    with pytest.raises(RagauditError, match=f"Cannot connect to {origin}/ask"):
        run_system(bare, app.system(url=f"{origin}/ask"))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["url", "text", "command", "env", "files", "label"])
def test_answers_follow_the_version(bare, app, monkeypatch, source):
    def run_at(build):
        app.build = Raw(build, kind="text/plain") if source == "text" else build
        monkeypatch.setenv("APP_BUILD", build)
        (bare.root / "build.txt").write_text(build)
        version = {
            "url": app.system()["version"],
            "text": {"url": f"{app.origin}/version"},
            "command": {"command": "cat build.txt"},
            "env": {"env": "APP_BUILD"},
            "files": {"files": ["*.txt"]},
            "label": build,
        }
        run_system(bare, app.system(version=version[source]), 2)
        return len(app.asked)

    assert [run_at(build) for build in ("1.1", "1.1", "1.10", "1.1")] == [2, 2, 4, 4]


def test_always_asks_again(bare, app):
    for _ in range(2):
        run_system(bare, app.system(version="always"), 2)
    assert len(app.asked) == 4
    app.respond = lambda _: Raw(status=500)
    with pytest.raises(RagauditError, match="no answer is kept"):
        run_system(bare, app.system(version="always"))


def test_a_pin_that_does_not_match_stops_the_run(bare, app):
    with pytest.raises(RagauditError, match="pins the system to 2, but it is 1"):
        run_system(bare, app.system(version=app.system()["version"] | {"expect": 2}))
    with pytest.raises(RagauditError, match=r"changed \(app\) after its pins were read"):
        run_system(bare, app.system(), pinned={"app": {"url": "0"}})
    assert not app.asked


def test_answers_given_across_a_deployment_are_dropped(bare, app):
    app.respond = lambda request: setattr(app, "build", "2") or answer(request)
    with pytest.raises(RagauditError, match="changed during the run"):
        run_system(bare, app.system(), 2)
    app.respond, app.build = answer, "1"
    run_system(bare, app.system(), 2)
    assert len(app.asked) == 4


def test_a_version_from_several_addresses_needs_each_of_its_parts(bare, app):
    urls = [f"{app.origin}/version", f"{app.origin}/index/version"]
    run = run_system(bare, app.system(version={"url": urls, "path": "[[0].build, [1].[build]]"}))
    assert run.manifest.components["app"] == {"url": '["1",["1"]]'}
    with pytest.raises(RagauditError, match="nothing for one of its parts"):
        run_system(bare, app.system(version={"url": urls, "path": "[[0].build, [1].[documents]]"}))
