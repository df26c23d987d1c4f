"""A provider's key goes to that provider, or where api_key_env says."""

import os

import pytest

from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.models.providers import endpoint_of, is_on_this_machine
from tests.support.asking import ask
from tests.support.model_server import Answer, ModelServer

PROVIDERS = ("OPENAI", "AZURE", "GEMINI", "ANTHROPIC", "GROQ")


@pytest.fixture(autouse=True)
def server(monkeypatch):
    for name in [name for name in os.environ if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL"))]:
        monkeypatch.delenv(name)
    for provider in PROVIDERS:
        monkeypatch.setenv(f"{provider}_API_KEY", f"planted-{provider}-key")
    with ModelServer(lambda call: "Six.") as server:
        yield server


def sent(server):
    return str([call.headers for call in server.calls] + server.paths)


def test_a_base_url_gets_only_the_key_that_is_named(connect, server):
    connect(server, model="gpt-4o-mini").ask(ask(1))
    connect(server, api_key_env="OPENAI_API_KEY").ask(ask(2))
    assert [call.headers.get("Authorization") for call in server.calls] == [None, "Bearer planted-OPENAI-key"]


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"drop_params": False}], ids=["direct", "litellm"])
@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_address_in_params_gets_only_the_key_that_is_named(connect, server, provider, more):
    server.respond = lambda call: Answer("Who are you?", 401)
    settings = {"model": f"{provider.lower()}/some-model", "params": {"api_base": server.origin} | more}
    with pytest.raises(RagauditError, match=r"No key was sent.*judge\.api_key_env"):
        connect(**settings).ask(ask("q"))
    assert len(server.calls) == 1
    assert "planted" not in sent(server)
    with pytest.raises(RagauditError, match=rf"Check the key in {provider}_API_KEY.*judge\.api_key_env"):
        connect(**settings, api_key_env=f"{provider}_API_KEY").ask(ask("q"))
    assert f"planted-{provider}-key" in sent(server)


def test_litellm_does_not_give_openais_key_to_a_provider_that_has_none(connect, server, monkeypatch):
    monkeypatch.setenv("DEEPINFRA_API_BASE", server.url)
    connect(model="deepinfra/some-model").ask(ask(1))
    assert len(server.calls) == 1
    assert "planted" not in sent(server)
    monkeypatch.setenv("DEEPINFRA_API_KEY", "its-own")
    connect(model="deepinfra/some-model").ask(ask(2))
    assert server.calls[1].headers["Authorization"] == "Bearer its-own"


@pytest.mark.parametrize(
    ("settings", "provider"),
    [
        ({"model": "gpt-4o-mini"}, "OPENAI"),
        ({"model": "gemini/gemini-2.5-flash"}, "GEMINI"),
        ({"model": "m", "base_url": "https://api.openai.com/v1"}, "OPENAI"),
        ({"model": "m", "base_url": "https://generativelanguage.googleapis.com/v1beta/openai"}, "GEMINI"),
        ({"model": "azure/m", "params": {"api_base": "https://team.openai.azure.com"}}, "AZURE"),
        ({"model": "openai/m", "params": {"api_base": "https://team.openai.azure.com"}}, None),
        ({"model": "m", "base_url": "https://api.openai.com.example.org/v1"}, None),
        ({"model": "m", "base_url": "http://api.openai.com/v1"}, None),
    ],
)
def test_a_providers_own_address_gets_its_key(settings, provider):
    assert endpoint_of(ModelSettings(**settings)).api_key() == (provider and f"planted-{provider}-key")


def test_only_the_key_that_was_sent_is_hidden_in_a_reply(connect, server, monkeypatch):
    monkeypatch.setenv("JIRA_PROJECT_KEY", "northern-ferries")
    server.respond = lambda call: "The northern-ferries key is planted-GROQ-key."
    for _ in range(2):
        [reply] = connect(server, api_key_env="GROQ_API_KEY").ask(ask("q"))
        assert reply.value == "The northern-ferries key is [hidden]."
    assert len(server.calls) == 1


def test_this_machine_is_its_loopback_addresses():
    here = ["localhost", "127.0.0.1", "127.1.2.3", "[::1]", "0.0.0.0", "model.localhost"]
    elsewhere = ["192.0.2.1", "localhost.example.org", "127.0.0.1.example.org", ""]
    assert [host for host in here + elsewhere if is_on_this_machine(f"http://{host}:1/v1")] == here
