import json
import shutil

import pytest

from ragaudit.calls.sharing import sharing
from ragaudit.errors import RagauditError
from ragaudit.experiments.shared import take_in_shared
from ragaudit.models.budget import Budget, project_budget, start_budget
from ragaudit.models.client import ModelClient, Request
from ragaudit.models.families import family
from ragaudit.models.pins import identify
from ragaudit.models.settings import Caps, ModelSettings
from ragaudit.project import Project, replies_file
from ragaudit.settings import parse_settings
from tests.support.commands import free_port
from tests.support.model_server import Answer, ModelServer

PRICE = {"input": 1, "output": 2}
DIGEST = "ab" * 32


def ask(*texts, **options):
    return [Request(system="Be brief.", user=str(text), parse=str, **options) for text in texts]


def in_turn(*answers):
    remaining = list(answers)
    return lambda call: remaining.pop(0) if len(remaining) > 1 else remaining[0]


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


def test_a_reply_carries_its_tokens_cost_version_and_reasoning(either):
    answer = Answer("<think>Hm.</think> Six.", model="stand-in-2030", prompt_tokens=100, completion_tokens=10)
    with ModelServer(lambda call: answer) as server:
        client = either(server, price=PRICE)
        [reply] = client.ask(ask("How many?"))
    assert (reply.value, reply.reasoning, reply.model, reply.tokens) == ("Six.", "Hm.", "stand-in-2030", 110)
    assert reply.cost_usd == client.spend.cost_usd == pytest.approx(120e-6)
    assert [(call.system, call.user) for call in server.calls] == [("Be brief.", "How many?")]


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
    with pytest.raises(RagauditError, match="mend the address"):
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


@pytest.mark.parametrize("model", ["openai/gpt-4o-mini", "anthropic/claude-haiku-4-5", "nobody/knows"])
def test_a_missing_key_or_provider_stops_at_once(connect, monkeypatch, model):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    with ModelServer() as server, pytest.raises(RagauditError, match=r"(?i)key|provider"):
        connect(model=model, params={"api_base": server.url}).ask(ask("q"))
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


def test_identical_requests_share_a_call_and_repeats_do_not(connect):
    repeats = [request for repeat in range(5) for request in ask("q", "q", repeat=repeat)]
    with ModelServer(latency_s=0.01) as server:
        first = connect(server, concurrency=10).ask(repeats)
        again = connect(server).ask(repeats)
    assert len(server.calls) == 5
    assert again == first
    assert all(reply.latency_s >= 0.01 for reply in again)


def test_a_new_model_endpoint_digest_or_prompt_misses_the_store_and_nothing_else_does(connect):
    models = {"stand-in:latest": DIGEST, "other:latest": DIGEST}
    with ModelServer(ollama=models) as server, ModelServer(ollama=models) as elsewhere:

        def calls(server=server, text="q", **settings):
            client = connect(server, **settings)
            client.ask(ask(text))
            return client.spend.calls

        assert calls() == 1
        assert calls(concurrency=7, retries=1, timeout_s=9, price=PRICE, digest=DIGEST[:12]) == 0
        assert [calls(model="other"), calls(elsewhere), calls(text="Q"), calls(temperature=1)] == [1] * 4
        models["stand-in:latest"] = "cd" * 32
        assert calls() == 1


def test_a_stored_reply_that_the_parser_now_rejects_is_asked_again(connect):
    with ModelServer(in_turn("six", "6")) as server:
        connect(server).ask(ask("q"))
        [reply] = connect(server).ask([Request(system="Be brief.", user="q", parse=int)])
    assert reply.value == 6


def test_ollamas_digest_is_read_and_checked():
    with ModelServer(ollama={"llama3:latest": DIGEST}) as server:

        def pin(model="llama3", **settings):
            return identify(ModelSettings(model=model, base_url=server.url, **settings), "judge")

        assert pin()["digest"] == pin(digest=f"sha256:{DIGEST}")["digest"] == DIGEST
        with pytest.raises(RagauditError, match=r"judge\.digest pins llama3 to cdcdcdcdcdcd, but"):
            pin(digest="cd" * 6)
        with pytest.raises(RagauditError, match="Did you mean 'llama3:latest'"):
            pin("lama3", digest=DIGEST)
        assert pin("another-servers-model")["digest"] is None
    with pytest.raises(RagauditError, match="ollama serve"):
        pin(digest=DIGEST)


@pytest.mark.parametrize(("ollama", "length"), [({"stand-in:latest": DIGEST}, 17_000), (None, 60_000)])
def test_no_reply_is_taken_from_a_prompt_that_the_server_cut(connect, ollama, length):
    def respond(call):
        return Answer("Six.", prompt_tokens=min(4096, len(call.user) // 4 + 10))

    with ModelServer(respond, ollama=ollama) as server:
        whole, cut = connect(server).ask(ask("x" * 10_000, "x" * length))
    assert (whole.value, cut.value) == ("Six.", None)
    assert "context window of 4,096 tokens" in cut.error


def test_a_new_hosted_version_stops_the_run_until_it_is_accepted(connect):
    version = ["v1"]
    with ModelServer(lambda call: Answer(f"From {version[0]}.", model=version[0])) as server:
        connect(server).ask(ask(1))
        pinned = connect(server, version="v1")
        pinned.ask(ask(1))
        assert (pinned.spend.calls, pinned.spend.version) == (0, "v1")
        version[0] = "v2"
        with pytest.raises(RagauditError, match="answered by 'v2', not by 'v1'"):
            connect(server).ask(ask(1, 2))
        assert [each.value for each in connect(server, version="v2").ask(ask(1, 2))] == ["From v2."] * 2
        assert connect(server).ask(ask(1))[0].value == "From v1."


def test_a_teammates_replies_from_another_version_are_not_mixed_with_ours(tmp_path):
    ours, theirs = (Project(tmp_path / name, tmp_path / name) for name in ("ours", "theirs"))
    version = ["v1"]
    with ModelServer(lambda call: Answer(f"From {version[0]}.", model=version[0])) as server:

        def answers(project, *questions):
            settings = ModelSettings(model="alias", base_url=server.url)
            replies = ModelClient(settings, project.local, Budget(Caps()), "judge").ask(ask(*questions))
            return [each.value for each in replies]

        answers(ours, 1, 2)
        version[0] = "v2"
        with sharing(theirs, replies_file("validate")):
            answers(theirs, 1)
        shutil.copytree(theirs.root / "results", ours.root / "results")
        take_in_shared(ours)
        assert (answers(ours, 1, 2), len(server.calls)) == (["From v2."] * 2, 4)


def test_no_known_price_is_unknown_and_not_zero(connect, capsys):
    with ModelServer() as server:
        unknown, listed = connect(server), connect(server, model="gpt-4o-mini")
        assert unknown.ask(ask("q"))[0].cost_usd is None
        assert listed.ask(ask("q"))[0].cost_usd > 0
    assert unknown.spend.to_json()["cost_usd"] is None
    assert "cost unknown" in capsys.readouterr().err.splitlines()[0]


def test_an_estimate_calls_nothing_and_leaves_out_duplicates_and_what_is_stored(connect):
    with ModelServer() as server:
        client = connect(server, price=PRICE)
        client.ask(ask("stored"))
        estimate = client.estimate([ask("stored", "x" * 391), ask("x" * 391)])
    assert (estimate.calls, estimate.stored, len(server.calls)) == (1, 1, 1)
    assert estimate.cost_usd == pytest.approx((100 * 1 + 150 * 2) / 1e6)


def test_the_cost_cap_holds_at_256_in_flight_with_retries_and_the_longest_replies(connect):
    def respond(call):
        text = "{}" if len(server.answered) % 5 else "malformed"
        return Answer(
            text, prompt_tokens=len(call.system + call.user), completion_tokens=call.body["max_tokens"]
        )

    requests = [Request(system="", user=f"{number:>200}", parse=json.loads) for number in range(1000)]
    with ModelServer(respond, latency_s=0.5) as server:
        settings = {"concurrency": 256, "price": {"input": 1, "output": 10}, "max_tokens": 1000}
        with pytest.raises(RagauditError, match=r"cost cap of \$4\.00.*judge\.max_cost_usd"):
            connect(server, Budget(Caps(max_cost_usd=4)), **settings).ask(requests)
        billed = sum(len(call.user) + 10_000 for call in server.answered) / 1e6
        kept = connect(server, **settings).estimate([requests]).stored
    assert server.peak > 128
    assert 3.95 < billed <= 4
    assert kept == len(server.answered) - len(server.answered[::5])


def test_the_call_cap_counts_retries(connect):
    with ModelServer(lambda call: Answer("Oops.", 500)) as server:
        client = connect(server, Budget(Caps(max_calls=7)), concurrency=256)
        with pytest.raises(RagauditError, match=r"judge\.max_calls"):
            client.ask(ask(1, 2, 3))
    assert len(server.calls) == 7


def test_stages_share_a_budget_but_experiments_and_commands_do_not(connect, tmp_path, monkeypatch):
    project, experiment = Project(tmp_path, tmp_path), Project(tmp_path / "copy", tmp_path)
    monkeypatch.setenv("DVC_STAGE", "score")
    with ModelServer() as server:
        connect(server, project_budget(project, Caps(max_calls=10))).ask(ask(1, 2, 3))
    # Other caps stand in for another process, which has to read what was spent.
    assert project_budget(project, Caps(max_calls=11)).calls == 3
    assert project_budget(experiment, Caps(max_calls=11)).calls == 0
    monkeypatch.delenv("DVC_STAGE")
    assert project_budget(project, Caps(max_calls=12)).calls == 0
    monkeypatch.setenv("DVC_STAGE", "score")
    start_budget(project)
    assert project_budget(project, Caps(max_calls=13)).calls == 0


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"concurency": 4}, "Did you mean 'concurrency'"),
        ({"price": {"inptu": 1, "output": 1}}, "Did you mean 'input'"),
        ({"base_url": "localhost:11434"}, "whole address"),
        ({"base_url": "https://me:hunter2@example.com/v1"}, "api_key_env"),
        ({"params": {"api_key": "hunter2"}}, "api_key_env"),
        ({"params": {"extra_headers": {"Authorization": "hunter2"}}}, "api_key_env"),
        ({"api_key_env": "sk-hunter2"}, "not the key"),
    ],
)
def test_bad_settings_are_refused_without_repeating_a_secret(settings, advice):
    with pytest.raises(RagauditError, match=advice) as caught:
        parse_settings(ModelSettings, settings, "params.yaml", "judge")
    assert "hunter2" not in str(caught.value)


def test_families_follow_the_model_and_not_its_host():
    kin = [
        ["gpt-4o", "azure/o3-mini", "groq/openai/gpt-oss-20b"],
        ["claude-haiku-4-5", "bedrock/us.anthropic.claude-sonnet-4-5-v1:0"],
        ["ollama/llama3.1:8b", "meta-llama/Meta-Llama-3-70B"],
        ["gemini/gemini-2.5-pro", "gemma3:4b"],
        ["mixtral:8x7b", "mistral/mistral-large"],
        ["ollama_chat/smollm2", "HuggingFaceTB/SmolLM2-360M-Instruct"],
    ]
    families = [set(map(family, names)) for names in kin]
    assert [len(each) for each in families] == [1] * len(kin)
    assert len(set.union(*families)) == len(kin)
