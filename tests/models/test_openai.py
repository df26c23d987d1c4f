"""OpenAI's models by the direct route, held against what litellm sends for them."""

import os

import pytest

from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.evaluators.prompt import SCHEMA
from ragaudit.models.client import Request
from ragaudit.models.providers import endpoint_of
from tests.support.commands import free_port, ragaudit
from tests.support.model_server import Answer, ModelServer, verdict

KEY = "planted-openai-key"
THROUGH_LITELLM = {"drop_params": False}


def ask(client):
    return client.ask([Request(system="Be brief.", user="q", parse=str, schema=SCHEMA)])[0]


def headers(call):
    return {name.lower(): value for name, value in call.headers.items()}


@pytest.fixture(autouse=True)
def server(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    with ModelServer(lambda call: Answer("Six.", model="dated")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "temperature", "params"),
    [
        ("gpt-4o-mini", 0, {}),
        ("openai/gpt-4.1", 0.5, {"seed": 1, "top_p": 0.9, "stop": ["END"], "service_tier": "flex"}),
        ("gpt-4o", 0, {"max_completion_tokens": 99}),
        ("gpt-5-mini", None, {"reasoning_effort": "low", "verbosity": "low"}),
        ("gpt-5.1", 0, {}),
        ("o1", None, {}),
        ("openai/gpt-5-unlisted", None, {}),
        ("openai/ft:gpt-4o-mini-2024-07-18:team::1", 0, {}),
        ("openai/Qwen/Qwen3-8B", 0, {}),
        ("openai/openai/gpt-oss-20b", 0, {}),
    ],
)
def test_both_routes_send_the_same_request_and_read_the_same_reply(
    connect, server, monkeypatch, model, temperature, params
):
    monkeypatch.setenv("OPENAI_ORGANIZATION", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project-1")
    ours, theirs = (
        ask(connect(model=model, temperature=temperature, params=params | more))
        for more in ({}, THROUGH_LITELLM)
    )
    assert (ours.value, ours.model, ours.cost_usd) == (theirs.value, theirs.model, theirs.cost_usd)
    direct, by_litellm = server.calls
    assert "aiohttp" in headers(direct)["user-agent"]
    assert "aiohttp" not in headers(by_litellm)["user-agent"]
    assert direct.body == by_litellm.body
    assert len(direct.body.keys() & {"max_tokens", "max_completion_tokens"}) == 1
    assert server.paths == ["/v1/chat/completions"] * 2
    for name in ("authorization", "openai-organization", "openai-project"):
        assert headers(direct)[name] == headers(by_litellm)[name]


def test_a_named_model_does_not_import_litellm(server, tmp_path):
    server.respond = ModelServer().respond
    (tmp_path / "t.jsonl").write_text('{"question": "Who?", "answer": "Ann.", "retrieved": ["Bo did."]}\n')
    options = ("--out", "s.jsonl", "--judge", "groundedness", "--model", "gpt-4o-mini", "--cache", tmp_path)
    done = ragaudit("score", "t.jsonl", *options, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert len(server.calls) == 1
    assert "aiohttp" in done.stderr
    assert "litellm" not in done.stderr


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("gpt-5-pro", {}),
        ("openai/gpt-5-codex", {}),
        ("computer-use-preview", {}),
        ("openai/responses/gpt-5", {}),
        ("openai/gpt-3.5-turbo-instruct", {}),
        ("groq/llama-3.1-8b-instant", {}),
        ("unlisted", {}),
        ("gpt-4o-mini", {"custom_llm_provider": "azure"}),
        ("gpt-4o-mini", {"extra_headers": {"x-team": "a"}}),
        ("gpt-5", {"reasoning_effort": {"effort": "low", "summary": "auto"}}),
    ],
)
def test_what_only_litellm_can_do_stays_with_it(model, params):
    assert not endpoint_of(ModelSettings(model=model, params=params)).direct


def test_a_litellm_proxy_is_not_bypassed(connect, server, monkeypatch):
    with ModelServer() as proxy:
        monkeypatch.setenv("USE_LITELLM_PROXY", "True")
        monkeypatch.setenv("LITELLM_PROXY_API_BASE", proxy.url)
        monkeypatch.setenv("LITELLM_PROXY_API_KEY", "none")
        ask(connect(model="gpt-4o-mini"))
    assert (len(proxy.calls), len(server.calls)) == (1, 0)


def test_the_address_is_api_base_then_base_url_then_the_older_variable(connect, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", f"{server.origin}/older/")
    ask(connect(model="gpt-4o-mini", params={"api_base": f"{server.origin}/given"}))
    ask(connect(model="gpt-4o-mini"))
    monkeypatch.setenv("OPENAI_BASE_URL", "")
    ask(connect(model="gpt-4o-mini"))
    assert server.paths == [f"/{start}/chat/completions" for start in ("given", "v1", "older")]
    assert "api_base" not in server.calls[0].body


def test_a_named_key_is_used_and_a_base_url_learns_nothing_of_the_account(connect, server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("JUDGE_KEY", "another")
    ask(connect(model="gpt-4o-mini", api_key_env="JUDGE_KEY"))
    ask(connect(server, model="gpt-4o-mini"))
    named, other = map(headers, server.calls)
    assert (named["authorization"], named["openai-organization"]) == ("Bearer another", "org-1")
    assert "openai-organization" not in other


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("OPENAI_API_KEY", "", "Export a valid key as OPENAI_API_KEY"),
        ("OPENAI_PROJECT_ID", "a\nb", "OPENAI_PROJECT_ID holds a line break"),
        ("OPENAI_BASE_URL", "127.0.0.1/v1", "OPENAI_BASE_URL .*: write a whole address"),
    ],
)
def test_a_bad_variable_stops_the_run_before_any_call(connect, server, monkeypatch, name, value, said):
    monkeypatch.setenv(name, value)
    with pytest.raises(RagauditError, match=said):
        ask(connect(model="gpt-4o-mini"))
    assert not server.paths


def test_a_token_in_the_address_stays_out_of_messages(connect, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port()}/planted-token/v1")
    with pytest.raises(RagauditError, match="Cannot connect") as caught:
        ask(connect(model="gpt-4o-mini"))
    assert "planted-token" not in str(caught.value)


def test_a_rejected_temperature_says_how_to_leave_it_out(connect, server):
    server.respond = lambda call: Answer("Unsupported value: 'temperature' does not support 0.", 400)
    with pytest.raises(RagauditError, match="temperature: null"):
        ask(connect(model="gpt-5-mini", temperature=0))
    assert len(server.calls) == 1


def test_an_error_that_only_mentions_a_temperature_changes_no_request(connect, server):
    failed = Answer("Could not process: What was the water temperature?", 500)
    server.respond = lambda call: failed if len(server.calls) == 1 else "Six."
    assert ask(connect(model="gpt-4o-mini")).value == "Six."
    assert [call.body["temperature"] for call in server.calls] == [0, 0]


def test_a_reasoning_model_is_a_judge_with_no_setting_at_all(server, tmp_path):
    def respond(call):
        if "max_tokens" in call.body:
            return Answer("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", 400)
        refused = Answer("Unsupported value: 'temperature' does not support 0 with this model.", 400)
        return refused if "temperature" in call.body else verdict("Pass")

    server.respond = respond
    rows = (f"Which deck?,Deck {number}.,Deck 1." for number in range(20))
    (tmp_path / "traces.csv").write_text("\n".join(["question,answer,reference", *rows]))
    options = ["--judge", "correctness", "--model", "reasoner", "--base-url", server.url, "--cache", tmp_path]
    done = ragaudit("score", "traces.csv", "--out", "-", *options, "--concurrency", 8, cwd=tmp_path)
    assert (done.stdout.count('"result":"pass"'), done.stderr.count("takes no temperature")) == (20, 1)
    assert server.calls[-1].body["max_completion_tokens"] == 2048
