"""The manual's recipes, run against stand-ins with each project's shape of reply."""

import json
import re
from pathlib import Path

import pytest
import yaml

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case, Turn
from tests.support.application import DOCUMENTS, run_system
from tests.support.products import BEST, OTHER, PRODUCTS, dify, sse

PAGE = (Path(__file__).parents[2] / "docs/systems/recipes.md").read_text("utf-8")
HISTORY = [Turn(role="user", content="Which ferry?"), Turn(role="assistant", content="The Marlowe.")]
CASES = [Case(id="a", question="How fast?", history=HISTORY, conversation_id="c")]


def block(title, language):
    return re.search(rf"## {title}\n.*?```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def recipe(app, monkeypatch):
    def of(title):
        text = re.sub(r"http://127\.0\.0\.1(:\d+)?", app.origin, block(title, "yaml"))
        monkeypatch.setenv(re.search(r"env\.(\w+)", text)[1], "k-8f3Ja91xQ2")
        app.respond = PRODUCTS[title]
        return yaml.safe_load(text)["system"]

    return of


@pytest.mark.parametrize("title", PRODUCTS)
def test_a_recipe_reads_the_answer_and_the_ranking_of_a_follow_up(bare, app, recipe, title):
    [trace] = run_system(bare, recipe(title), CASES).traces
    assert trace.answer == "At 6 knots."
    assert "Which ferry?" in json.dumps(app.asked[0].body)
    assert app.asked[0].headers["Authorization"] == "Bearer k-8f3Ja91xQ2"
    assert (trace.first_token_s is None) == (title == "RAGFlow")
    if "OpenAI" in title:
        assert (trace.retrieved, trace.model) == (None, "my-assistant")
    else:
        found = [(each.text, each.doc_id, each.score) for each in trace.retrieved]
        assert (found, trace.ranked) == ([(BEST, "ferry.md", 0.9), (OTHER, "glass.md", 0.4)], True)


def test_dify_goes_on_in_its_own_conversation_and_may_replace_an_answer(bare, app, recipe):
    system = recipe("Dify")
    app.respond = lambda request: dify(request, {"event": "message_replace", "answer": "Withheld."})
    assert run_system(bare, system, CASES).traces[0].answer == "Withheld."
    assert [each.body["conversation_id"] for each in app.asked] == ["", "c-1"]


@pytest.mark.parametrize(
    "reply",
    [
        {"code": 102, "message": "No quota"},
        {"code": 0, "message": "success", "data": {"answer": "**ERROR**: No quota", "reference": {}}},
    ],
)
def test_ragflows_failures_are_no_answers(bare, app, recipe, reply):
    system = recipe("RAGFlow")
    app.respond = lambda _: reply
    with pytest.raises(RagauditError, match=r"reported an error: .*No quota"):
        run_system(bare, system)


def test_open_webui_sends_no_sources_when_it_finds_none(bare, app, recipe):
    system, found = recipe("Open WebUI"), app.respond
    nothing = sse({"choices": [{"delta": {"content": "No."}}]}, "[DONE]")
    app.respond = lambda request: nothing if "1" in request.body["messages"][0]["content"] else found(request)
    assert [len(trace.retrieved) for trace in run_system(bare, system, 2).traces] == [2, 0]


def test_llamaindex(bare, monkeypatch):
    core = pytest.importorskip("llama_index.core")
    core.Settings.llm, core.Settings.embed_model = core.llms.MockLLM(), core.MockEmbedding(embed_dim=4)
    (bare.root / "app.py").write_text(block("LlamaIndex", "python"))
    (bare.root / "corpus").mkdir()
    for name, text in DOCUMENTS.items():
        (bare.root / "corpus" / name).write_text(text)
    monkeypatch.chdir(bare.root)
    [trace] = run_system(bare, yaml.safe_load(block("LlamaIndex", "yaml"))["system"], CASES).traces
    # The mock model repeats its prompt.
    assert all(text in trace.answer for text in (BEST, "The Marlowe.", "How fast?"))
    assert {each.doc_id: each.text for each in trace.retrieved} == {
        name: text.strip() for name, text in DOCUMENTS.items()
    }
