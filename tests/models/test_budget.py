"""Prices, estimates and caps."""

import json
from contextlib import nullcontext

import pytest

from ragaudit.config.judge import JudgeSettings
from ragaudit.config.models import Caps
from ragaudit.core.errors import RagauditError
from ragaudit.models.budget import Budget, project_budget, start_budget
from ragaudit.models.client import Request
from ragaudit.storage.project import Project
from tests.support.asking import DIGEST, PRICE, ask, through_proxy
from tests.support.model_server import Answer, ModelServer


def test_no_known_price_is_unknown_and_not_zero(connect, caplog):
    caplog.set_level("INFO")
    with ModelServer() as server:
        unknown, listed = connect(server), connect(server, model="gpt-4o-mini")
        assert unknown.ask(ask("q"))[0].cost_usd is None
        assert listed.ask(ask("q"))[0].cost_usd > 0
    assert unknown.spend.to_json()["cost_usd"] is None
    assert "cost unknown" in caplog.messages[0]


def test_an_estimate_calls_nothing_and_leaves_out_duplicates_and_what_is_stored(connect):
    with ModelServer() as server:
        client = connect(server, price=PRICE)
        client.ask(ask("stored"))
        estimate = client.estimate([ask("stored", "x" * 391), ask("x" * 391)])
    assert (estimate.calls, estimate.stored, len(server.calls)) == (1, 1, 1)
    assert estimate.cost_usd == pytest.approx((100 * 1 + 150 * 2) / 1e6)


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{}, {"price": PRICE}, {"price": {"input": 0, "output": 0}}, {"model": "gpt-4o-mini"}]
)
@pytest.mark.parametrize(("caps", "calls"), [({"max_cost_usd": 1}, 2), ({}, 10)])
def test_the_cost_that_replies_report_counts_at_any_concurrency(connect, settings, caps, calls):
    with ModelServer(lambda call: Answer("Six.", cost_usd=0.5), latency_s=0.01) as server:
        client = connect(server, Budget(Caps(**caps)), concurrency=256, **settings)
        with pytest.raises(RagauditError, match="cost cap"):
            client.ask(ask(*range(20)))
    assert (len(server.calls), client.spend.cost_usd) == (calls, calls / 2)


def test_the_cap_holds_when_later_replies_report_far_more_than_the_first(connect):
    def respond(call):
        written = 2000 if server.answered else 10
        return Answer("Six.", completion_tokens=written, cost_usd=written * 1e-5)

    with ModelServer(respond, latency_s=0.05) as server:
        client = connect(server, Budget(Caps(max_cost_usd=1)), concurrency=256)
        with pytest.raises(RagauditError, match="cost cap"):
            client.ask(ask(*range(300)))
    assert server.peak > 10
    assert 0.97 < client.spend.cost_usd <= 1


def test_a_far_longer_prompt_is_expected_to_cost_more(connect):
    with ModelServer(lambda call: Answer("Six.", cost_usd=len(call.user) / 1000)) as server:
        client = connect(server, Budget(Caps(max_cost_usd=1)))
        with pytest.raises(RagauditError, match="cost cap"):
            client.ask(ask("x" * 100, "x" * 2000))
    assert client.spend.cost_usd == 0.1


def test_a_cost_is_also_read_through_litellm(connect, monkeypatch):
    with ModelServer(lambda call: Answer("Six.", cost_usd=0.5)) as server:
        [reply] = connect(model="openrouter/some/model", params={"api_base": server.url}).ask(ask("q"))
    assert reply.cost_usd == 0.5


@pytest.mark.parametrize(
    ("on_this_machine", "caps", "settings", "stops"),
    [
        (True, {}, {}, False),
        (True, {"max_cost_usd": 5}, {}, True),
        (True, {"max_cost_usd": 5}, {"price": {"input": 0, "output": 0}}, False),
        (False, {}, {}, True),
        (False, {"max_cost_usd": None}, {}, False),
        (False, {"max_calls": 9}, {}, False),
    ],
)
def test_an_unknown_cost_stops_after_one_call(
    connect, tmp_path, monkeypatch, on_this_machine, caps, settings, stops
):
    budget = project_budget(
        Project(tmp_path, tmp_path), JudgeSettings(**caps).overridden("options", model="m")
    )
    with ModelServer() as server:
        if not on_this_machine:
            settings = settings | {"base_url": through_proxy(server, monkeypatch)}
        client = connect(server, budget, concurrency=9, **settings)
        with pytest.raises(RagauditError, match=r"price: .*max_calls") if stops else nullcontext() as caught:
            client.ask(ask(*range(9)))
    assert len(server.calls) == (1 if stops else 9)
    assert not stops or ("remove max_cost_usd" in str(caught.value)) == on_this_machine


def test_a_cap_of_nothing_allows_no_call_of_unknown_cost(connect):
    with ModelServer() as server, pytest.raises(RagauditError, match="no known price"):
        connect(server, Budget(Caps(max_cost_usd=0))).ask(ask("q"))
    assert not server.calls


def test_ollama_on_this_machine_is_free(connect):
    with ModelServer(ollama={"stand-in:latest": DIGEST}) as server:
        client = connect(server, Budget(Caps(max_cost_usd=0)))
        assert [reply.cost_usd for reply in client.ask(ask(1, 2))] == [0, 0]


@pytest.mark.slow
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
