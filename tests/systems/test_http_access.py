"""Keys, tokens, proxies and certificates."""

import json
import ssl

import pytest

from ragaudit.config.systems import parse_system
from ragaudit.core.errors import RagauditError
from tests.support.application import Application, Raw, answer, run_system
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
