"""Each provider's own protocol, with replies in the shapes that its API documents."""

import json
import os
from dataclasses import replace

import pytest

from ragaudit.config.models import Caps
from ragaudit.core.errors import RagauditError
from ragaudit.evaluators.prompt import SCHEMA
from ragaudit.models.budget import Budget
from ragaudit.models.client import Request
from tests.support.commands import ragaudit
from tests.support.model_server import Answer, ModelServer, verdict

KEY = "planted-provider-key"
TEXT = verdict("Fail")
OUT_OF_TOKENS = "Could not finish the message because max_tokens or model output limit was reached."
MODELS = {
    "openai": "openai/gpt-4o-mini",
    "azure": "azure/gpt-4o-mini",
    "anthropic": "anthropic/claude-haiku-4-5",
    "gemini": "gemini/gemini-2.5-flash",
    "bedrock": "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0",
}
ENDINGS = {
    "openai": {"whole": "stop", "cut": "length", "filtered": "content_filter"},
    "anthropic": {"whole": "end_turn", "cut": "max_tokens", "filtered": "refusal"},
    "bedrock": {"whole": "end_turn", "cut": "max_tokens", "filtered": "guardrail_intervened"},
}


def reply(provider, ending="whole"):
    """1,000 tokens read, 800 of them from the provider's cache, and 50 written."""
    stop = ENDINGS.get(provider, ENDINGS["openai"])[ending]
    if provider == "bedrock":
        usage = {"inputTokens": 200, "cacheReadInputTokens": 800, "outputTokens": 50, "totalTokens": 1050}
        output = {"message": {"role": "assistant", "content": [{"text": TEXT}]}}
        body = {"output": output, "stopReason": stop, "usage": usage}
    elif provider == "anthropic":
        usage = {"input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 50}
        body = {"id": "a", "type": "message", "role": "assistant", "model": "m", "stop_reason": stop}
        body |= {"content": [{"type": "text", "text": TEXT}], "usage": usage}
    else:
        usage = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}
        choice = {"index": 0, "message": {"role": "assistant", "content": TEXT}, "finish_reason": stop}
        body = {"id": "a", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}
        body |= {"usage": usage | {"prompt_tokens_details": {"cached_tokens": 800}}}
    return Answer(body=body)


def ask(client, *texts):
    return client.ask([Request(system="Be brief.", user=text, parse=str, schema=SCHEMA) for text in texts])


@pytest.fixture
def server(monkeypatch):
    """Every provider's address and key lead to this stand-in."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "LITELLM_"))]:
        monkeypatch.delenv(name)
    with ModelServer() as server:
        addresses = ["AWS_BEDROCK_RUNTIME_ENDPOINT"]
        keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
        for provider in ("OPENAI", "AZURE", "ANTHROPIC", "GEMINI"):
            addresses.append(f"{provider}_API_BASE")
            keys.append(f"{provider}_API_KEY")
        environment = dict.fromkeys(addresses, server.origin) | dict.fromkeys(keys, KEY)
        environment |= {
            "OPENAI_BASE_URL": server.origin,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "LITELLM_ANTHROPIC_BETA_HEADERS_URL": f"{server.origin}/beta-headers.json",
        }
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.mark.slow
@pytest.mark.parametrize(
    ("provider", "cost_usd"),
    [("openai", 120), ("azure", 120), ("anthropic", 530), ("gemini", 209), ("bedrock", 583)],
)
def test_a_reply_is_read_and_cached_tokens_cost_less(connect, server, provider, cost_usd):
    server.respond = lambda call: reply(provider)
    [answer] = ask(connect(model=MODELS[provider]), "q")
    assert (answer.value, answer.tokens) == (TEXT, 1050)
    assert answer.cost_usd == pytest.approx(cost_usd / 1e6)
    [call] = server.calls
    assert "Pass" in json.dumps(call.body)


@pytest.mark.parametrize("provider", MODELS)
@pytest.mark.parametrize(("ending", "said"), [("cut", "max_tokens"), ("filtered", "content filter")])
def test_a_cut_or_filtered_reply_is_an_error_and_is_paid_for_once(connect, server, provider, ending, said):
    server.respond = lambda call: reply(provider, ending)
    [answer] = ask(connect(model=MODELS[provider]), "q")
    assert said in answer.error
    assert len(server.calls) == 1


@pytest.mark.parametrize("provider", MODELS)
def test_retry_after_is_read_and_litellm_does_not_retry(connect, server, provider):
    server.respond = lambda call: Answer("Slow down.", 429, {"Retry-After": "3600"})
    with pytest.raises(RagauditError, match="wait of 60 minutes"):
        ask(connect(model=MODELS[provider], retries=0), "q")
    assert len(server.calls) == 1


@pytest.mark.parametrize("provider", MODELS)
def test_a_bad_key_stops_the_run_and_is_not_repeated(connect, server, provider):
    server.respond = lambda call: Answer(f"No such key: {KEY}", 403)
    with pytest.raises(RagauditError, match="No such key") as caught:
        ask(connect(model=MODELS[provider]), "1", "2")
    assert KEY not in str(caught.value)
    assert len(server.calls) == 1


def test_a_prompt_that_gemini_blocks_is_an_error(connect, server):
    usage = {"promptTokenCount": 9, "totalTokenCount": 9}
    server.respond = lambda call: Answer(
        body={"promptFeedback": {"blockReason": "OTHER"}, "usageMetadata": usage}
    )
    [answer] = ask(connect(model=MODELS["gemini"], params={"drop_params": False}), "q")
    assert "content filter" in answer.error


@pytest.mark.parametrize(
    ("provider", "base", "version", "path"),
    [
        ("gemini", "/v1beta", "", "/v1beta/openai/chat/completions"),
        ("azure", "/", "", "/openai/v1/chat/completions"),
        ("azure", "/openai/v1/", "2024-10-21", "/openai/v1/chat/completions"),
        (
            "azure",
            "",
            "2024-10-21",
            "/openai/deployments/gpt-4o-mini/chat/completions?api-version=2024-10-21",
        ),
        (
            "azure",
            "/openai/deployments/d/chat/completions?api-version=1",
            "",
            "/openai/deployments/d/chat/completions?api-version=1",
        ),
    ],
)
def test_azure_and_gemini_are_called_directly(connect, server, monkeypatch, provider, base, version, path):
    monkeypatch.setenv(f"{provider.upper()}_API_BASE", server.origin + base)
    monkeypatch.setenv("AZURE_API_VERSION", version)
    ask(connect(model=MODELS[provider]), "q")
    [call] = server.calls
    assert (server.paths, call.body["model"]) == ([path], MODELS[provider].partition("/")[2])
    assert "aiohttp" in call.headers["User-Agent"]
    sent = (call.headers.get("api-key"), call.headers.get("Authorization"))
    assert sent == ((KEY, None) if provider == "azure" else (None, f"Bearer {KEY}"))


def test_gemini_repeating_the_name_asked_for_is_no_new_version(connect, server):
    for text, version in enumerate(["gemini-2.5-flash-001", "gemini-2.5-flash"]):
        server.respond = lambda call, version=version: Answer(TEXT, model=version)
        assert ask(connect(model=MODELS["gemini"]), str(text))[0].value == TEXT


def test_a_new_bedrock_endpoint_misses_the_store(connect, server, monkeypatch):
    before = connect(model=MODELS["bedrock"]).identity
    monkeypatch.setenv("AWS_BEDROCK_RUNTIME_ENDPOINT", server.url)
    assert connect(model=MODELS["bedrock"]).identity != before


@pytest.mark.parametrize("settings", [{}, {"temperature": None, "max_tokens": None}])
@pytest.mark.parametrize("model", [MODELS["anthropic"], "claude-opus-4-6"])
def test_anthropic_gets_directly_what_litellm_would_send(connect, server, model, settings):
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    body = reply("anthropic").body
    server.respond = lambda call: Answer(body=body | {"content": [thought, *body["content"]]})
    ours, theirs = (
        ask(connect(model=model, params=params, **settings), "q")[0]
        for params in ({}, {"drop_params": False})
    )
    assert replace(ours, latency_s=0, answered_at="") == replace(theirs, latency_s=0, answered_at="")
    assert (ours.value, ours.reasoning, server.paths) == (TEXT, "Hm.", ["/v1/messages"] * 2)

    direct, by_litellm = server.calls
    # litellm still sends the schema under its name of the beta.
    assert direct.body.pop("output_config") == {"format": by_litellm.body.pop("output_format")}
    assert direct.body == by_litellm.body
    for name in ("x-api-key", "anthropic-version"):
        assert direct.headers[name] == by_litellm.headers[name]
    assert "Authorization" not in direct.headers


def test_litellm_fetches_nothing_of_its_own(server, tmp_path, monkeypatch):
    # A new process, since litellm keeps what it has fetched. With no API key, the model goes through it.
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    server.respond = lambda call: reply("anthropic")
    (tmp_path / "t.jsonl").write_text('{"question": "Who?", "answer": "Ann.", "retrieved": ["Bo did."]}\n')
    options = ("--judge", "groundedness", "--model", MODELS["anthropic"], "--cache", tmp_path)
    ragaudit("score", "t.jsonl", "--out", "s.jsonl", *options, cwd=tmp_path)
    assert server.paths == ["/v1/messages"]


@pytest.mark.parametrize("provider", ["openai", "azure"])
def test_a_wait_in_milliseconds_is_read(connect, server, provider):
    server.respond = lambda call: Answer("Slow down.", 429, {"retry-after-ms": "3600000"})
    with pytest.raises(RagauditError, match="wait of 60 minutes"):
        ask(connect(model=MODELS[provider], retries=0), "q")


@pytest.mark.parametrize(
    ("provider", "status", "error"),
    [
        ("openai", 429, {"message": "No.", "code": "insufficient_quota"}),
        ("openai", 429, {"message": "No.", "code": "project_spend_limit_exceeded"}),
        ("openai", 429, {"message": "No.", "code": "organization_usage_limit_exceeded"}),
        ("openai", 429, {"message": "No.", "code": "credit_balance_exhausted"}),
        ("openai", 429, {"message": "No.", "code": "billing_not_active"}),
        ("anthropic", 429, {"message": "No.", "details": {"error_code": "enforced_spend_limit_reached"}}),
        ("anthropic", 400, {"message": "You have reached your specified API usage limits."}),
    ],
)
def test_a_spending_limit_is_not_waited_out(connect, server, provider, status, error):
    server.respond = lambda call: Answer(status=status, headers={"Retry-After": "0"}, body={"error": error})
    with pytest.raises(RagauditError, match="Add credit"):
        ask(connect(model=MODELS[provider]), "1", "2")
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("provider", "refusal", "advice"),
    [
        ("openai", OUT_OF_TOKENS, "Raise judge.max_tokens"),
        ("anthropic", "prompt is too long: 200001 tokens > 200000 maximum", "larger context window"),
        ("anthropic", "Output blocked by content filtering policy", "Output blocked"),
    ],
)
def test_a_400_about_one_prompt_spares_the_rest(connect, server, provider, refusal, advice):
    server.respond = lambda call: Answer(refusal, 400) if call.user == "1" else reply(provider)
    refused, answered = ask(connect(model=MODELS[provider]), "1", "2")
    assert advice in refused.error
    assert (answered.value, len(server.calls)) == (TEXT, 2)


def test_tokens_that_ended_in_a_400_count_against_the_cap(connect, server):
    server.respond = lambda call: Answer(OUT_OF_TOKENS, 400)
    budget = Budget(Caps())
    ask(connect(model=MODELS["openai"], budget=budget, price={"input": 0, "output": 1}), "q")
    assert budget.cost_usd == pytest.approx(2048e-6)


def test_a_reply_that_filled_the_window_is_an_error(connect, server):
    stop = {"stop_reason": "model_context_window_exceeded"}
    server.respond = lambda call: Answer(body=reply("anthropic").body | stop)
    [answer] = ask(connect(model=MODELS["anthropic"]), "q")
    assert "cut off" in answer.error
    assert len(server.calls) == 1


def test_the_schema_is_dropped_when_anthropics_name_for_it_is_rejected(connect, server):
    rejected = Answer("output_config: Extra inputs are not permitted", 400)
    server.respond = lambda call: rejected if "Pass" in json.dumps(call.body) else reply("anthropic")
    [answer] = ask(connect(model=MODELS["anthropic"]), "q")
    assert (answer.value, len(server.calls)) == (TEXT, 2)


@pytest.mark.parametrize(
    ("provider", "empty"),
    [
        ("anthropic", {"content": []}),
        ("openai", {"choices": [{"message": {"content": None}, "finish_reason": "stop"}]}),
        ("openai", {"choices": []}),
    ],
)
def test_an_empty_reply_is_asked_again(connect, server, provider, empty):
    whole = reply(provider)
    server.respond = lambda call: Answer(body=whole.body | empty) if len(server.calls) == 1 else whole
    [answer] = connect(model=MODELS[provider]).ask([Request(system="", user="q", parse=json.loads)])
    assert (answer.value["result"], len(server.calls)) == ("Fail", 2)
