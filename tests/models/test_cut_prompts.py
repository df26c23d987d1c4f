"""Servers that cut a long prompt and answer anyway."""

import pytest

from ragaudit.models import exchange
from tests.support.asking import DIGEST, ask
from tests.support.model_server import Answer, ModelServer

OLLAMA = {"stand-in:latest": DIGEST}


def cutting(kept, bytes_a_token=4):
    def respond(call):
        tokens = len(call.user) // bytes_a_token
        return Answer("Six.", prompt_tokens=tokens if tokens < 4096 else kept)

    return respond


@pytest.mark.parametrize("ollama", [OLLAMA, None])
@pytest.mark.parametrize("kept", [4096, 2050, 2051])
def test_a_prompt_that_is_far_too_long_costs_one_call_and_is_an_error(connect, ollama, kept):
    with ModelServer(cutting(kept), ollama=ollama) as server:
        whole, cut = connect(server).ask(ask("x" * 10_000, "x" * 60_000))
    assert (whole.value, cut.value, len(server.calls)) == ("Six.", None, 2)
    assert f"only {kept:,} tokens of it were read" in cut.error


@pytest.mark.parametrize(
    ("ollama", "kept", "bytes_a_token"),
    [(OLLAMA, 2050, 4), (OLLAMA, 2051, 1), (OLLAMA, 2060, 2), (None, 2050, 4), (None, 2050, 7)],
)
def test_a_cut_prompt_is_told_from_a_whole_one_with_the_same_count(connect, ollama, kept, bytes_a_token):
    with ModelServer(cutting(kept, bytes_a_token), ollama=ollama) as server:
        whole, cut = connect(server).ask(ask("x" * kept * bytes_a_token, "x" * 4100 * bytes_a_token))
    assert (whole.value, cut.value) == ("Six.", None)


def test_a_reply_to_a_cut_prompt_that_an_earlier_version_stored_is_not_used(connect, monkeypatch):
    async def never(*_):
        return False

    with ModelServer(cutting(2050), ollama=OLLAMA) as server:
        with monkeypatch.context() as earlier:
            earlier.setattr(exchange.Exchange, "_was_cut", never)
            assert connect(server).ask(ask("x" * 37_200))[0].value == "Six."
        assert "context window" in connect(server).ask(ask("x" * 37_200))[0].error
