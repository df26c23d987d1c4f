import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.config.systems import parse_system
from ragaudit.corpus.documents import Document
from ragaudit.systems.anythingllm.records import ChatModel
from ragaudit.systems.anythingllm.replies import read_reply
from ragaudit.systems.run import run_cases
from tests.support.anythingllm import Down
from tests.support.application import cases_of, run_system

FERRY = ["Which pier did the ferry strike?"]
SETTINGS = parse_system({"kind": "anythingllm"})
HEADER = "<document_metadata>\nsourceDocument: a.txt\n</document_metadata>\n\n"


def read(texts, window=None, provider="generic-openai", **metrics):
    body = {"textResponse": "Yes.", "sources": [{"text": text} for text in texts], "metrics": metrics}
    llm = ChatModel(provider=provider, name="m", context_window=window, settings="", version=None)
    return read_reply("Why?", body, SETTINGS, llm)


def test_a_trace_has_clean_passages_our_ids_and_the_reasoning_apart(bare, server):
    server.env["GenericOpenAiEmbeddingPassagePrefix"] = "passage: "
    server.model = lambda *_: "<think>Hm.</think>The north pier."
    documents = {"2031/Färja_Report v1.2.md": "The ferry struck the north pier.", "blank.md": " \n"}
    system = server.system(llm={"price": {"input": 1e6, "output": 1e6}})
    (trace,) = run_system(bare, system, FERRY, documents).traces
    assert [(each.doc_id, each.text) for each in trace.retrieved] == list(documents.items())[:1]
    assert (trace.answer, trace.reasoning, trace.model) == ("The north pier.", "Hm.", "small")
    assert trace.cost_usd == trace.tokens > 0 and not trace.context_cut


@given(st.sampled_from(["", "passage: "]), st.lists(st.one_of(st.text(), st.just(HEADER))).map("".join))
def test_only_the_header_that_anythingllm_added_is_removed(prefix, text):
    assert read([prefix + HEADER + text]).retrieved[0].text == text


def test_a_passage_gets_its_page(bare, server):
    text = "Glass is annealed overnight.\n\nThe ferry struck the north pier."
    settings = parse_system(server.system(chunking={"size": 35, "overlap": 0}, borrow_chunking=True))
    corpus = {"a.pdf": Document("a.pdf", text, "0", (0, 30))}
    assert run_cases(bare, settings, cases_of(FERRY), corpus, "v").traces[0].retrieved[0].page == 2


def test_an_unrelated_passage_does_not_score_one(bare, server):
    server.distance = lambda *_: 1.2
    (trace,) = run_system(bare, server.system(), FERRY).traces
    assert [each.score for each in trace.retrieved] == [-0.2, -0.2]


def test_the_fixed_refusal(bare, server):
    (trace,) = run_system(bare, server.system(), ["Zebras?"]).traces
    assert (trace.answer, trace.retrieved, trace.tokens) == ("NO_RELEVANT_CONTEXT", [], 0)


def test_a_question_stays_text(bare, server):
    traces = run_system(bare, server.system(), ["@agent ferry pier?", "/reset the ferry a/b pier"]).traces
    assert all(trace.retrieved for trace in traces) and traces[0].question == "@agent ferry pier?"
    assert "\N{WORD JOINER}/reset the ferry a/b pier" in [chat["message"] for chat in server.chats]


def down(*_):
    raise Down("No such model.")


@pytest.mark.parametrize(("model", "message"), [(lambda *_: "", "No completion"), (down, "No such model")])
def test_a_failure_is_an_error_and_is_asked_again(bare, server, model, message):
    working, server.model = server.model, model
    assert message in run_system(bare, server.system(max_error_rate=1), FERRY).traces[0].error
    server.model = working
    assert "pier" in run_system(bare, server.system(), FERRY).traces[0].answer


def test_passages_that_overflow_the_window_are_flagged(bare, server):
    documents = {"log.md": "The ferry lay at the pier all day. " * 700}
    system = server.system(retrieval={"top_n": 20})
    assert run_system(bare, system, FERRY, documents).traces[0].context_cut
    server.env["GenericOpenAiTokenLimit"] = "32000"
    assert not run_system(bare, system, FERRY, documents).traces[0].context_cut


@pytest.mark.parametrize(
    ("words", "facts", "cut"),
    [
        (3400, {"window": 4096}, False),
        (3500, {"window": 4096}, True),
        (3500, {"prompt_tokens": 3600}, False),
        (3500, {"prompt_tokens": 560}, True),
        (3400, {"window": 4096, "prompt_tokens": 4096}, True),
        (3500, {"prompt_tokens": 9, "provider": "anthropic"}, False),
    ],
)
def test_either_sign_of_a_cut_is_enough(words, facts, cut):
    assert read([" word" * words], **facts).context_cut is cut
