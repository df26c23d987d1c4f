"""Replies and faults of a model server."""

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.evaluators.prompt import SCHEMA
from ragaudit.models.pins import identify
from tests.support.asking import PRICE, ask, in_turn
from tests.support.commands import free_port
from tests.support.model_server import Answer, ModelServer, verdict


@pytest.fixture(params=["direct", "litellm"])
def either(request, connect, monkeypatch):
    """A client for a server, by each route."""

    def either(server, **settings):
        if request.param == "direct":
            return connect(server, **settings)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        params = {"api_base": server.url, "drop_params": False}  # only litellm knows the second
        return connect(model="openai/stand-in", params=params, **settings)

    return either


@pytest.mark.slow
def test_a_reply_carries_its_tokens_cost_version_and_reasoning(either):
    answer = Answer("<think>Hm.</think> Six.", model="stand-in-2030", prompt_tokens=100, completion_tokens=10)
    with ModelServer(lambda call: answer) as server:
        client = either(server, price=PRICE)
        [reply] = client.ask(ask("How many?"))
    assert (reply.value, reply.reasoning, reply.model, reply.tokens) == ("Six.", "Hm.", "stand-in-2030", 110)
    assert reply.cost_usd == client.spend.cost_usd == pytest.approx(120e-6)
    assert [(call.system, call.user) for call in server.calls] == [("Be brief.", "How many?")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        Answer("Slow down.", 429, {"Retry-After": "0.2"}),
        Answer("Oops.", 500),
        Answer("Conflict.", 409),
        Answer("The model failed.", 424),
        Answer(drop=True),
    ],
)
def test_a_passing_fault_is_waited_out_and_counted(either, fault):
    with ModelServer(in_turn(fault, "Six.")) as server:
        client = either(server)
        assert client.ask(ask("q"))[0].value == "Six."
    assert len(server.calls) == client.spend.calls == 2
    assert server.calls[1].at - server.calls[0].at >= 0.14


@pytest.mark.parametrize(
    "refusal",
    [
        Answer("Incorrect API key provided.", 401),
        Answer("The model does not exist.", 404),
        Answer("Unsupported value: seed.", 400),
        Answer("insufficient_quota", 429),
    ],
)
def test_a_lasting_fault_stops_at_once_with_the_servers_message(either, refusal):
    with ModelServer(lambda call: refusal) as server, pytest.raises(RagauditError, match=refusal.text):
        either(server).ask(ask(*range(50)))
    assert len(server.calls) == 1


def test_any_parameter_can_be_left_out(either):
    with ModelServer() as server:
        either(server, temperature=None, max_tokens=None).ask(ask("q"))
    assert set(server.calls[0].body) - {"stream"} == {"model", "messages"}


def test_a_reply_that_is_cut_off_is_an_error_that_names_the_setting(either):
    with ModelServer(lambda call: Answer("Si", finish_reason="length")) as server:
        [reply] = either(server).ask(ask("q"))
    assert reply.value is None
    assert "judge.max_tokens" in reply.error


def test_raising_max_tokens_asks_only_for_what_was_cut_off(connect):
    def respond(call):
        needed, limit = int(call.user), call.body["max_tokens"]
        return Answer(
            "Six.", completion_tokens=min(needed, limit), finish_reason="length" if needed > limit else "stop"
        )

    with ModelServer(respond) as server:
        values = [
            [each.value for each in connect(server, max_tokens=n).ask(ask(10, 90))] for n in (50, 99, 50)
        ]
    assert values == [["Six.", None], ["Six.", "Six."], ["Six.", None]]
    assert [call.user for call in server.calls] == ["10", "90", "90", "90"]


def test_a_cut_answer_that_is_kept_is_reused_only_at_the_same_limit(connect):
    with ModelServer(
        lambda call: Answer(f"Cut at {call.body['max_tokens']}", finish_reason="length")
    ) as server:
        values = [connect(server, max_tokens=n).ask(ask("q", keep_cut=True))[0].value for n in (5, 5, 9)]
    assert values == ["Cut at 5", "Cut at 5", "Cut at 9"]
    assert len(server.calls) == 2


def test_the_schema_is_sent_until_the_server_rejects_it(either):
    def respond(call):
        return Answer("response_format is unsupported", 400) if "response_format" in call.body else "Six."

    with ModelServer(respond) as server:
        replies = either(server).ask(ask(1, 2, 3, schema={"type": "object"}))
    assert [reply.value for reply in replies] == ["Six."] * 3
    assert ["response_format" in call.body for call in server.calls] == [True, False, False, False]


def test_one_prompt_that_is_too_long_spares_the_rest(either):
    too_long = Answer("This model's maximum context length is 8192 tokens.", 400)
    with ModelServer(lambda call: too_long if call.user == "1" else "Six.") as server:
        replies = either(server).ask(ask(0, 1, 2))
    assert [reply.value for reply in replies] == ["Six.", None, "Six."]
    assert "larger context window" in replies[1].error


@pytest.mark.parametrize(
    "refusal",
    [
        Answer("Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 36278.", 429),
        Answer("This model requires moderation. Your input was flagged.", 403),
        Answer("Input tokens exceed the configured limit of 272000 tokens.", 400),
        Answer("Invalid prompt: we've limited access to this content for safety reasons.", 400),
        Answer("The response was filtered due to the prompt triggering a content management policy.", 400),
    ],
)
def test_a_prompt_that_can_never_pass_is_sent_once_and_spares_the_rest(either, refusal):
    with ModelServer(lambda call: refusal if call.user == "1" else "Six.") as server:
        replies = either(server, retries=0).ask(ask(0, 1, 2))
    assert [reply.value for reply in replies] == ["Six.", None, "Six."]
    assert refusal.text in replies[1].error
    assert "rate limit" in replies[1].error or refusal.status != 429


def test_a_reply_that_broke_off_with_an_error_is_asked_again(either):
    with ModelServer(in_turn(Answer("Si", finish_reason="error"), "Six.")) as server:
        assert either(server).ask(ask("q"))[0].value == "Six."


def test_reasoning_that_only_the_total_counts_is_paid_for(connect):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 515}
    body = {"choices": [{"message": {"content": "Six."}, "finish_reason": "stop"}], "usage": usage}
    with ModelServer(lambda call: Answer(body=body)) as server:
        [reply] = connect(server, price=PRICE).ask(ask("q"))
    assert (reply.tokens, reply.cost_usd) == (515, pytest.approx(1020e-6))


def test_a_filtered_reply_with_no_message_is_not_asked_again(connect):
    body = {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}
    with ModelServer(lambda call: Answer(body=body)) as server:
        [reply] = connect(server).ask(ask("q"))
    assert "content filter" in reply.error
    assert len(server.calls) == 1


def test_an_error_inside_a_200_is_that_error(connect):
    body = {"error": {"code": 402, "message": "Add credits."}}
    with ModelServer(lambda call: Answer(body=body)) as server, pytest.raises(RagauditError, match="402"):
        connect(server).ask(ask(1, 2))
    assert len(server.calls) == 1


def test_a_mistyped_ollama_address_is_explained(connect, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_BASE", "http://127.0.0.1:port")
    with pytest.raises(RagauditError, match="fix the address"):
        connect(model="ollama_chat/llama3")


def test_a_server_that_is_not_running_stops_at_once(either):
    with ModelServer() as server:
        pass
    with pytest.raises(RagauditError, match="Cannot connect"):
        either(server).ask(ask("q"))


def test_an_anthropic_model_is_retried_priced_and_pinned_to_its_address(connect, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "planted-anthropic-key")
    answers = in_turn(Answer("Overloaded", 529, {"Retry-After": "0"}), Answer("Six.", model="claude-dated"))
    with ModelServer(answers) as server:
        monkeypatch.setenv("ANTHROPIC_API_BASE", server.origin)
        client = connect(model="anthropic/claude-haiku-4-5")
        [reply] = client.ask(ask("q"))
    assert (reply.value, reply.model) == ("Six.", "claude-dated")
    assert reply.cost_usd > 0
    assert {name.lower(): value for name, value in server.calls[0].headers.items()}["x-api-key"].startswith(
        "planted"
    )
    monkeypatch.setenv("ANTHROPIC_API_BASE", "http://127.0.0.1:1")
    assert identify(client.settings) != client.identity


@pytest.mark.slow
@pytest.mark.parametrize("model", ["openai/gpt-4o-mini", "anthropic/claude-haiku-4-5", "nobody/knows"])
def test_a_missing_key_or_provider_stops_at_once(connect, monkeypatch, model):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    with ModelServer() as server:
        for name in ("OPENAI_BASE_URL", "ANTHROPIC_API_BASE"):
            monkeypatch.setenv(name, server.url)
        with pytest.raises(RagauditError, match=r"_API_KEY, or name another variable|Provider NOT provided"):
            connect(model=model).ask(ask("q"))
    assert not server.calls


@pytest.mark.parametrize("left_out", ["", "http://"])
def test_a_proxy_in_the_environment_is_used(connect, monkeypatch, left_out):
    with ModelServer() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.origin.removeprefix(left_out))
        [reply] = connect(base_url=f"http://127.0.0.1:{free_port()}/v1").ask(ask("q"))
    assert reply.error is None
    assert len(proxy.calls) == 1


@pytest.mark.parametrize(
    ("complaint", "status"),
    [
        ("System role not supported", 400),
        ("jinja error: System role not supported", 500),
        ("Unsupported value: 'messages[0].role' does not support 'system' with this model.", 400),
        ("Developer instruction is not enabled for models/gemma-3-27b-it", 400),
        ("Conversation roles must alternate user/assistant/user/assistant/...", 400),
        ("Only user and assistant roles are supported!", 400),
        ("This model doesn't support system messages.", 400),
        ("messages.0.role: Input should be 'user' or 'assistant'", 422),
    ],
)
def test_instructions_move_to_the_users_turn_where_the_system_role_is_rejected(connect, complaint, status):
    with ModelServer(lambda call: Answer(complaint, status) if call.system else call.user) as server:
        replies = connect(server, concurrency=8).ask(ask(*range(8)))
    assert [reply.value for reply in replies] == [f"Be brief.\n\n{number}" for number in range(8)]
    assert len(server.calls) == 9


@pytest.mark.slow
@pytest.mark.parametrize(
    "complaint",
    [
        "invalid temperature: only 1 is allowed for this model",
        "temperature: only 1 is allowed",
        "Unsupported value: 'temperature' does not support 0 with this model.",
        "`temperature` may only be set to 1 when thinking is enabled.",
        "`temperature` is deprecated for this model.",
        "temperature must be greater than 0",
    ],
)
def test_a_judge_does_without_a_temperature_but_a_system_is_never_misrecorded(connect, complaint):
    with ModelServer(lambda call: Answer(complaint, 400) if "temperature" in call.body else "Six.") as server:
        assert {reply.value for reply in connect(server, concurrency=8).ask(ask(*range(8)))} == {"Six."}
        assert len(server.calls) == 9
        with pytest.raises(RagauditError, match=r"`temperature: null` under system\.llm"):
            connect(server, key="system.llm").ask(ask("q"))
        assert connect(server, key="system.llm", temperature=None).ask(ask("q"))[0].value == "Six."


def message(**fields):
    return Answer(body={"choices": [{"message": {"role": "assistant", **fields}, "finish_reason": "stop"}]})


def test_json_that_is_filed_as_reasoning_is_the_reply_and_is_stored(either):
    with ModelServer(lambda call: message(content="", reasoning_content=verdict("Fail"))) as server:
        for _ in range(2):
            [reply] = either(server).ask(ask("q", schema=SCHEMA))
            assert (reply.value, reply.reasoning) == (verdict("Fail"), None)
    assert len(server.calls) == 1


def test_a_refusal_is_one_call_and_an_error_unless_free_text_was_asked_for(either):
    with ModelServer(lambda call: message(content=None, refusal="I cannot help with that.")) as server:
        assert (
            either(server).ask(ask("q", schema=SCHEMA))[0].error
            == "The model refused: I cannot help with that."
        )
        assert len(server.calls) == 1
        assert either(server).ask(ask("q"))[0].value == "I cannot help with that."
