import json
import ssl
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.errors import RagauditError
from ragaudit.evaluators.retrieval import score_retrieval
from ragaudit.records import Case, Evidence, Passage
from ragaudit.systems.settings import parse_system
from ragaudit.systems.templates import Template
from ragaudit.systems.web import parse_events
from tests.support.application import Application, Raw, answer, run_system
from tests.support.commands import free_port, run

KEY = "s3cr3t/key+0123456789"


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


def test_values_keep_their_types(bare, app):
    options = {"k": 3, "rerank": False, "code": "007", "items": ["a"], "none": None}
    request = {"question": "{{ question }}", "n": "{{ retrieval.top_n }}", "note": "k={{ options.k }}"}
    request |= {name: f"{{{{ options.{name} }}}}" for name in options}
    run_system(bare, app.system(request=request, options=options, retrieval={"top_n": 8}), ["42"])
    assert app.asked[0].body == {"question": "42", "n": 8, "note": "k=3", **options}


@given(st.text() | st.sampled_from(["{{ 7 * 7 }}", "[1]", '", "admin": true', "{% raw %}", "None"]))
def test_a_question_stays_data(question):
    template = Template({"whole": "{{ question }}", "part": ["Q: {{ question }}\n"]}, "request")
    assert template.render({"question": question}) == {"whole": question, "part": [f"Q: {question}\n"]}


def test_a_question_in_the_query_is_encoded(bare, app):
    app.respond = lambda request: {"answer": "Yes."}
    system = app.system(url=f"{app.origin}/ask?v=2", request=None, query={"q": "{{ question }}"}, response={})
    [trace] = run_system(bare, system, ["a&v=3 #ü?"]).traces
    assert parse_qs(urlsplit(app.asked[0].path).query) == {"v": ["2"], "q": ["a&v=3 #ü?"]}
    assert trace.retrieved is None


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"request": {"q": "{{ question.__class__.__mro__ }}"}}, "request.q cannot be filled in"),
        ({"request": {"q": "{{ question }}", "s": "{{ sesion_id }}"}}, "Did you mean 'session_id'"),
        ({"request": {"q": "{{ question }}", "k": "{{ retrieval.top_n }}"}}, "retrieval.top_n, which has no"),
        ({"request": {"q": "{{ question"}}, "request.q is not a valid template"),
        ({"request": {"q": "fixed"}}, "question is never sent"),
        ({"url": "http://127.0.0.1/{{ question }}"}, "Put it under `query`"),
        ({"url": "127.0.0.1/ask"}, "is no address"),
        ({"headers": {"X-Key": "{{ env.NOT_SET_KEY }}"}}, "NOT_SET_KEY, which is not set"),
        ({"token_command": "echo x"}, "go together"),
        ({"response": {"answer": "a b["}}, "response.answer is not valid JMESPath"),
        ({"retrieval": {"top_n": 8}}, "retrieval.top_n reaches nothing"),
        ({"options": {"deep": {"k": 1}}}, "options.deep.k reaches nothing"),
        ({"version": None}, "version: always"),
        ({"version": "http://127.0.0.1/version"}, "would never change"),
        ({"version": ["prompts"]}, "would never change"),
        ({"version": 1.10}, "put quotes around"),
        ({"ca_bundle": "params.yaml"}, "holds no certificates"),
    ],
)
def test_a_mistake_is_named_before_anything_is_asked(bare, app, overrides, message):
    with pytest.raises(RagauditError, match=message):
        run_system(bare, app.system(**overrides))
    assert not app.asked


def test_a_description_may_reach_nothing_unless_it_is_the_override(bare, app):
    described = app.system(llm={"model": "a"}, chunking={"size": 500})
    assert run_system(bare, described, overridden=[parse_system(described)]).traces
    with pytest.raises(RagauditError, match=r"llm\.model reaches nothing"):
        run_system(bare, described | {"llm": {"model": "b"}}, overridden=[parse_system(described)])
    with pytest.raises(RagauditError, match=r"chunking\.size reaches nothing"):
        run_system(bare, app.system(chunking={"size": 500}), overridden=[parse_system(app.system())])


@pytest.mark.parametrize(
    ("reply", "mapping", "passages"),
    [
        ([], {}, []),
        (["One", "Two"], {}, [Passage(text="One"), Passage(text="Two")]),
        (
            [{"file": "ferry.md", "content": ["One", "Two"]}],
            {"text": "content", "doc_id": "file"},
            [Passage(text="One", doc_id="ferry.md"), Passage(text="Two", doc_id="ferry.md")],
        ),
        (
            {"texts": ["One", "Two"], "far": [0.25, "1.5"]},
            {"text": "texts", "distance": "far"},
            [Passage(text="One", score=0.75), Passage(text="Two", score=-0.5)],
        ),
        (
            [{"t": "One", "s": 0, "p": 3}, {"t": "Two"}],
            {"text": "t", "score": "s", "page": "p"},
            [Passage(text="One", score=0, page=3), Passage(text="Two")],
        ),
    ],
)
def test_shapes_of_passages(bare, app, reply, mapping, passages):
    app.respond = lambda request: {"answer": "<think>Hm.</think>\nYes.", "found": reply}
    [trace] = run_system(bare, app.system(response={"passages": "found", **mapping})).traces
    assert (trace.retrieved, trace.answer, trace.reasoning) == (passages, "Yes.", "Hm.")


@pytest.mark.parametrize(("scores", "ranks"), [({"score": "near"}, [1 / 2, 0]), ({}, [None, None])])
def test_passages_in_groups_are_ranked_by_their_scores_or_not_at_all(bare, app, scores, ranks):
    groups = [{"texts": ["First", "Third"], "near": [0.9, 0.2]}, {"texts": ["Second"], "near": [0.5]}]
    app.respond = lambda request: {"answer": "A", "found": groups * (request.body["question"] == "Some?")}
    cases = [Case(id=each, question=each, evidence=[Evidence(quote="Second")]) for each in ("Some?", "None?")]
    run = run_system(bare, app.system(response={"passages": "found", "text": "texts", **scores}), cases)
    found = list(map(score_retrieval, run.traces))
    assert ([each.hit for each in found], [each.reciprocal_rank for each in found]) == ([True, False], ranks)


def test_a_score_that_is_nan_and_half_an_emoji_do_not_lose_the_answer(bare, app):
    app.respond = lambda request: {"answer": "A", "found": [{"t": "Cut \ud83d", "s": float("nan")}]}
    [trace] = run_system(bare, app.system(response={"passages": "found", "text": "t", "page": "s"})).traces
    assert trace.retrieved == [Passage(text="Cut \ufffd")]


def test_a_streamed_reply(bare, app):
    events = [{"delta": "About "}, {"delta": "6 knots."}, {"sources": [{"text": "One"}], "used": 9}]
    stream = (
        ": ping\n\n" + "".join(f"data: {json.dumps(each)}\r\n\r\n" for each in events) + "data: [DONE]\n\n"
    )
    app.respond = lambda request: Raw(stream, kind="text/event-stream; charset=utf-8")
    mapping = {"answer": "[].data.delta", "passages": "[].data.sources[]", "text": "text"}
    run = run_system(bare, app.system(response=mapping | {"tokens": "[-1].data.used"}))
    assert (run.traces[0].answer, run.traces[0].retrieved) == ("About 6 knots.", [Passage(text="One")])
    assert (run.manifest["tokens"], run.manifest["cost_usd"]) == (9, None)
    with pytest.raises(RagauditError, match="finds nothing in any reply"):
        run_system(bare, app.system(response=mapping | {"passages": "[].data.sorces[]"}))


@given(st.lists(st.sampled_from([" 6", "1.50", " knots", "[1]", '"x"', "a\nb", "null", "速", " "])))
def test_pieces_of_a_plain_text_stream_stay_as_they_are(pieces):
    pieces = ["At", *pieces]
    stream = "".join("data: " + piece.replace("\n", "\ndata: ") + "\n\n" for piece in pieces)
    assert [event["data"] for event in parse_events(stream)] == pieces


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"answer": "reply"}, r'response.answer is `reply`, which finds no text in:\s+{"answer":"About'),
        ({"passages": "docs"}, "response.passages is `docs`, which finds nothing in any reply"),
        ({"text": "body"}, r'response.text is `body`, which finds no text in:\s+{"text"'),
        ({"score": "doc"}, "response.score is `doc`, which finds no number"),
        ({"doc_id": "file"}, "response.doc_id is `file`, which finds nothing in any passage"),
    ],
)
def test_a_wrong_path_is_shown_with_the_reply_and_mending_it_costs_no_call(bare, app, wrong, message):
    with pytest.raises(RagauditError, match=message):
        run_system(bare, app.system(response=app.system()["response"] | wrong), 3)
    run_system(bare, app.system(), 3)
    assert len(app.asked) == 3


def test_a_run_that_only_fails_stops_early(bare, app):
    with pytest.raises(RagauditError, match="failures in a row"):
        run_system(bare, app.system(response={"answer": "reply"}, concurrency=1), 500)
    assert len(app.asked) == 10


def test_document_ids_that_match_nothing_stop_the_run_until_they_are_mapped(bare, app):
    app.respond = lambda request: {"answer": "A", "sources": [{"text": "T", "doc": 17, "score": 1}]}
    case = Case(id="a", question="Q?", evidence=[Evidence(doc_id="ferry.md", quote="T")])
    for documents in ({"ferry.md": "T"}, {}):
        with pytest.raises(RagauditError, match=r"None of the system's document ids \(17"):
            run_system(bare, app.system(), [case], documents)
    assert (
        run_system(bare, app.system(documents={17: "ferry.md"})).traces[0].retrieved[0].doc_id == "ferry.md"
    )
    with pytest.raises(RagauditError, match=r"Did you mean 'ferry\.md'"):
        run_system(bare, app.system(documents={17: "fery.md"}))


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
    assert run_system(bare, system, 6).manifest["errors"] == 0
    assert questions(app) == ["Question 3?", "Question 4?", "Question 5?"]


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


@pytest.mark.parametrize("status", [403, 422, 500])
def test_tolerated_errors_are_traces_and_are_never_stored(bare, app, status):
    app.respond = lambda r: Raw("Not that one", status) if "0" in r.body["question"] else answer(r)
    for _ in range(2):
        run = run_system(bare, app.system(max_error_rate=0.25), 4)
    assert [bool(trace.error) for trace in run.traces] == [True, False, False, False]
    assert (run.manifest["errors"], len(app.asked)) == (1, 5)


def test_a_server_that_is_down_is_named(bare, app):
    origin = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(RagauditError, match=f"Cannot connect to {origin}/version"):
        run_system(bare, app.system(version={"url": f"{origin}/version"}))
    with pytest.raises(RagauditError, match=f"Cannot connect to {origin}/ask"):
        run_system(bare, app.system(url=f"{origin}/ask"))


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


def test_a_new_key_asks_nothing_again_but_a_new_tenant_does(bare, app, monkeypatch):
    system = app.system(headers={"Authorization": "Bearer {{ env.LOGIN }}", "X-Tenant": "{{ env.TENANT }}"})
    counts = []
    for login, tenant in (("one", "a"), ("two\n", "a"), ("two\n", "b")):
        monkeypatch.setenv("LOGIN", login)
        monkeypatch.setenv("TENANT", tenant)
        run_system(bare, system)
        counts.append(len(app.asked))
    assert counts == [1, 1, 2]
    assert app.asked[-1].headers["Authorization"] == "Bearer two"


@pytest.mark.parametrize("status", [200, 401, 500])
def test_an_echoed_key_reaches_no_file_or_message(bare, app, monkeypatch, status):
    monkeypatch.setenv("LOGIN", KEY)
    app.respond = lambda r: Raw(json.dumps({"answer": f"{r.headers['X-Api-Key']} {r.path}"}), status)
    keys = {"headers": {"X-Api-Key": "{{ env.LOGIN }}"}, "query": {"key": "{{ env.LOGIN }}"}}
    try:
        shown = repr(run_system(bare, app.system(response={}, **keys)))
    except RagauditError as error:
        shown = str(error)
    assert app.asked[0].headers["X-Api-Key"] == KEY
    assert "[hidden]" in shown
    assert "s3cr3t" not in shown
    assert not any(b"s3cr3t" in path.read_bytes() for path in bare.root.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "written",
    [
        {"headers": {"Authorization": f"Bearer {KEY}"}},
        {"request": {"auth": {"apiKey": KEY}}},
        {"options": {"password": KEY}},
        {"url": "http://me:s3cr3t@127.0.0.1/ask"},
        {"version": {"url": "http://127.0.0.1/version?token=s3cr3t"}},
    ],
)
def test_a_key_written_in_the_settings_is_refused_without_showing_it(app, written):
    with pytest.raises(RagauditError, match=r"env\.MY_KEY") as refusal:
        parse_system(app.system(**written))
    assert "s3cr3t" not in str(refusal.value)


def test_headers_go_only_to_the_applications_own_server(bare, app):
    with Application() as other:
        run_system(bare, app.system(headers={"X-Team": "a"}))
        run_system(bare, app.system(headers={"X-Team": "a"}, version=other.system()["version"]))
    assert (app.version_requests[0].headers["X-Team"], other.version_requests[0].headers["X-Team"]) == (
        "a",
        None,
    )


def test_an_expired_token_is_renewed(bare, app):
    token = bare.root / "token.txt"
    token.write_text("first-token")

    def respond(request):
        if len(app.asked) == 2:
            token.write_text("second-token")
        return answer(request) if request.headers["Authorization"] == token.read_text() else Raw(status=401)

    app.respond = respond
    system = app.system(
        token_command="cat token.txt", headers={"Authorization": "{{ token }}"}, concurrency=1
    )
    assert run_system(bare, system, 3).manifest["errors"] == 0
    assert len(app.asked) == 4


def test_a_proxy(bare, app):
    url = f"http://127.0.0.1:{free_port()}/ask"
    run_system(bare, app.system(url=url, proxy=app.origin, version="v1"))
    assert app.asked[0].path == url


def test_a_companys_certificate(bare):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test -days 2"
    run(*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", cwd=bare.root)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(bare.root / "ca.pem", bare.root / "key.pem")
    with Application(tls) as app:
        with pytest.raises(RagauditError, match=r"set system\.ca_bundle"):
            run_system(bare, app.system())
        assert run_system(bare, app.system(ca_bundle="ca.pem")).traces[0].answer == "About Question 0?"


def test_a_version_from_several_addresses_needs_each_of_its_parts(bare, app):
    urls = [f"{app.origin}/version", f"{app.origin}/index/version"]
    run = run_system(bare, app.system(version={"url": urls, "path": "[[0].build, [1].[build]]"}))
    assert run.manifest["components"]["app"] == {"url": '["1",["1"]]'}
    with pytest.raises(RagauditError, match="nothing for one of its parts"):
        run_system(bare, app.system(version={"url": urls, "path": "[[0].build, [1].[documents]]"}))
