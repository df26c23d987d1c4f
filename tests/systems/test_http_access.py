"""Keys, tokens, proxies and certificates."""

import json
import ssl

import pytest

from ragaudit.config.systems import parse_system
from ragaudit.core.errors import RagauditError
from tests.support.application import Application, Raw, answer, replace_stored_reply, run_system
from tests.support.commands import free_port, run

KEY = "s3cr3t/key+0123456789"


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


VESSEL = "The northern-ferries vessel"


def fleet(request):
    return {"answer": VESSEL, "sources": [{"text": VESSEL, "doc": "ferry.md", "score": 1}], "debug": KEY}


@pytest.mark.parametrize(
    "sent",
    [
        {},
        {"query": {"project_key": "{{ env.JIRA_PROJECT_KEY }}"}},
        {"headers": {"X-Project-Key": "{{ env.JIRA_PROJECT_KEY }}"}},
    ],
)
def test_what_is_no_secret_of_the_request_stays_in_answers_and_passages(bare, app, monkeypatch, sent):
    monkeypatch.setenv("JIRA_PROJECT_KEY", "northern-ferries")
    monkeypatch.setenv("OTHER_API_KEY", KEY)
    app.respond = fleet
    [trace] = run_system(bare, app.system(**sent)).traces
    assert (trace.answer, trace.retrieved[0].text) == (VESSEL, VESSEL)
    assert not any(b"s3cr3t" in path.read_bytes() for path in bare.root.rglob("*") if path.is_file())
    # Another project is other data, if the request names it.
    monkeypatch.setenv("JIRA_PROJECT_KEY", "southern-ferries")
    run_system(bare, app.system(**sent))
    assert len(app.asked) == 1 + bool(sent)


@pytest.mark.parametrize(
    ("name", "value"), [("FLEET_KEY", "fl-9f8Xa71bQ2"), ("FLEET_API_KEY", "correct-horse-battery")]
)
def test_a_key_is_known_by_its_name_or_its_value(bare, app, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    app.respond = lambda request: {"answer": request.headers["X-Fleet"]}
    system = app.system(response={}, headers={"X-Fleet": f"{{{{ env.{name} }}}}"})
    assert [run_system(bare, system).traces[0].answer for _ in range(2)] == ["[hidden]"] * 2
    assert len(app.asked) == 1


def test_a_message_hides_every_key_and_the_text_is_not_lost_by_that(bare, app, monkeypatch):
    monkeypatch.setenv("JIRA_PROJECT_KEY", "northern-ferries")
    app.respond = fleet
    with pytest.raises(RagauditError, match=r'"answer":"The \[hidden\] vessel"'):
        run_system(bare, app.system(response={"answer": "reply"}))
    assert run_system(bare, app.system()).traces[0].answer == VESSEL


def test_an_answer_that_0_1_0_stored_with_text_hidden_is_asked_again(bare, app):
    app.respond = fleet
    run_system(bare, app.system())
    replace_stored_reply(bare, {"body": {"answer": "A", "sources": [{"text": "The [hidden] vessel"}]}})
    assert run_system(bare, app.system()).traces[0].retrieved[0].text == VESSEL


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
    assert run_system(bare, system, 3).manifest.errors == 0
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
