"""The path to a real Ollama. Its model is too small to judge well, so no test relies on what it decides."""

import os

import httpx
import pytest

from ragaudit.config.judge import JudgeSettings
from ragaudit.core.records import Trace
from ragaudit.evaluators.judges import parse_judge
from ragaudit.evaluators.panel import Panel
from ragaudit.models.client import Request
from ragaudit.storage.project import Project
from tests.support.application import run_system
from tests.support.asking import ask

OLLAMA = os.environ.get("RAGAUDIT_TEST_OLLAMA", "").rstrip("/")
DIRECT = {"model": "smollm2", "base_url": f"{OLLAMA}/v1"}
LITELLM = {"model": "ollama_chat/smollm2", "params": {"api_base": OLLAMA}}

pytestmark = pytest.mark.skipif(
    not OLLAMA, reason="set RAGAUDIT_TEST_OLLAMA to the address from .ci/ollama.sh"
)


@pytest.mark.slow
@pytest.mark.parametrize("route", [DIRECT, LITELLM], ids=["direct", "litellm"])
def test_a_real_model_gives_a_verdict_once(route, tmp_path, connect):
    judges = {"polite": parse_judge("{question: Is it polite?, pass: It is., fail: It is rude.}", "polite")}
    traces = [Trace(question="What time is it?", answer="It is noon, thank you for asking.")]
    first, again = (Panel(judges, JudgeSettings(**route, max_tokens=400), tmp_path) for _ in range(2))
    [row] = first.judge(traces)
    assert row["polite"].result in ("pass", "fail"), row
    assert again.judge(traces) == [row]
    assert (first.spend.calls, again.spend.calls) == (1, 0)
    assert first.spend.tokens > 0
    assert len(connect(**route).identity["digest"]) == 64


@pytest.mark.slow
@pytest.mark.parametrize("route", [DIRECT, LITELLM], ids=["direct", "litellm"])
def test_a_real_model_answers_for_the_built_in_system(route, tmp_path):
    (tmp_path / "params.yaml").write_text("system: {}\nvariants: {baseline: {}}\n")
    system = {"llm": route | {"max_tokens": 8}, "generation": {"system_prompt": "Answer in a few words."}}
    documents = {"ferry.md": "The ferry leaves at noon."}
    run = run_system(Project.at(tmp_path), system, ["When does the ferry leave?"], documents)
    [trace] = run.traces
    assert (bool(trace.answer), trace.error, len(trace.retrieved)) == (True, None, 1)
    assert trace.tokens > 0
    assert len(run.manifest.components["llm"]["digest"]) == 64


def test_ollama_is_told_to_refuse_a_prompt_that_it_would_cut(connect):
    [reply] = connect(**LITELLM).ask([Request(system="", user="one two three " * 4000, parse=str)])
    assert "judge.context_window" in reply.error


@pytest.fixture
def small_window():
    """The same model with a window of 256 tokens, which is quick to fill."""
    name = f"smollm2-small-{os.getpid()}"
    fields = {"model": name, "from": "smollm2", "parameters": {"num_ctx": 256}, "stream": False}
    httpx.post(f"{OLLAMA}/api/create", json=fields, timeout=120).raise_for_status()
    yield name
    httpx.request("DELETE", f"{OLLAMA}/api/delete", json={"model": name}, timeout=120)


@pytest.mark.slow
def test_a_prompt_that_ollama_cuts_is_an_error(connect, small_window):
    client = connect(**DIRECT | {"model": small_window}, max_tokens=2)
    whole, cut = client.ask(ask("one two three", "one two three " * 300, keep_cut=True))
    assert (whole.error, whole.cost_usd, cut.value) == (None, 0, None)
    assert "context window of 256 tokens" in cut.error
