"""Finding the answer and its passages in a reply."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case, Evidence, Passage
from ragaudit.evaluators.retrieval import score_retrieval
from ragaudit.systems.streams import parse_events
from tests.support.application import Raw, run_system


@pytest.mark.parametrize(
    ("reply", "mapping", "passages"),
    [
        ([], {}, []),
        (["One", "Two"], {}, [Passage(text="One"), Passage(text="Two")]),
        (
            [{"file": "ferry.md", "content": ["One", "Two"]}],
            {"text": "content", "doc_id": "file"},
            [Passage(text="One", doc_id="ferry.md"), Passage(text="Two", doc_id="ferry.md")],
        ),
        (
            {"texts": ["One", "Two"], "far": [0.25, "1.5"]},
            {"text": "texts", "distance": "far"},
            [Passage(text="One", score=0.75), Passage(text="Two", score=-0.5)],
        ),
        (
            [{"t": "One", "s": 0, "p": 3}, {"t": "Two"}],
            {"text": "t", "score": "s", "page": "p"},
            [Passage(text="One", score=0, page=3), Passage(text="Two")],
        ),
    ],
)
def test_shapes_of_passages(bare, app, reply, mapping, passages):
    app.respond = lambda request: {"answer": "<think>Hm.</think>\nYes.", "found": reply}
    [trace] = run_system(bare, app.system(response={"passages": "found", **mapping})).traces
    assert (trace.retrieved, trace.answer, trace.reasoning) == (passages, "Yes.", "Hm.")


@pytest.mark.parametrize(("scores", "ranks"), [({"score": "near"}, [1 / 2, 0]), ({}, [None, None])])
def test_passages_in_groups_are_ranked_by_their_scores_or_not_at_all(bare, app, scores, ranks):
    groups = [{"texts": ["First", "Third"], "near": [0.9, 0.2]}, {"texts": ["Second"], "near": [0.5]}]
    app.respond = lambda request: {"answer": "A", "found": groups * (request.body["question"] == "Some?")}
    cases = [Case(id=each, question=each, evidence=[Evidence(quote="Second")]) for each in ("Some?", "None?")]
    run = run_system(bare, app.system(response={"passages": "found", "text": "texts", **scores}), cases)
    found = list(map(score_retrieval, run.traces))
    assert ([each.hit for each in found], [each.reciprocal_rank for each in found]) == ([True, False], ranks)


def test_a_score_that_is_nan_and_half_an_emoji_do_not_lose_the_answer(bare, app):
    app.respond = lambda request: {"answer": "A", "found": [{"t": "Cut \ud83d", "s": float("nan")}]}
    [trace] = run_system(bare, app.system(response={"passages": "found", "text": "t", "page": "s"})).traces
    assert trace.retrieved == [Passage(text="Cut \ufffd")]


def test_a_streamed_reply(bare, app):
    events = [{"delta": "About "}, {"delta": "6 knots."}, {"sources": [{"text": "One"}], "used": 9}]
    stream = (
        ": ping\n\n" + "".join(f"data: {json.dumps(each)}\r\n\r\n" for each in events) + "data: [DONE]\n\n"
    )
    app.respond = lambda request: Raw(stream, kind="text/event-stream; charset=utf-8")
    mapping = {"answer": "[].data.delta", "passages": "[].data.sources[]", "text": "text"}
    run = run_system(bare, app.system(response=mapping | {"tokens": "[-1].data.used"}))
    assert (run.traces[0].answer, run.traces[0].retrieved) == ("About 6 knots.", [Passage(text="One")])
    assert (run.manifest.tokens, run.manifest.cost_usd) == (9, None)
    with pytest.raises(RagauditError, match="finds nothing in any reply"):
        run_system(bare, app.system(response=mapping | {"passages": "[].data.sorces[]"}))


@given(st.lists(st.sampled_from([" 6", "1.50", " knots", "[1]", '"x"', "a\nb", "null", "速", " "])))
def test_pieces_of_a_plain_text_stream_stay_as_they_are(pieces):
    pieces = ["At", *pieces]
    stream = "".join("data: " + piece.replace("\n", "\ndata: ") + "\n\n" for piece in pieces)
    assert [event["data"] for event in parse_events(stream)] == pieces


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"answer": "reply"}, r'response.answer is `reply`, which finds no text in:\s+{"answer":"About'),
        ({"passages": "docs"}, "response.passages is `docs`, which finds nothing in any reply"),
        ({"text": "body"}, r'response.text is `body`, which finds no text in:\s+{"text"'),
        ({"score": "doc"}, "response.score is `doc`, which finds no number"),
        ({"doc_id": "file"}, "response.doc_id is `file`, which finds nothing in any passage"),
    ],
)
def test_a_wrong_path_is_shown_with_the_reply_and_mending_it_costs_no_call(bare, app, wrong, message):
    with pytest.raises(RagauditError, match=message):
        run_system(bare, app.system(response=app.system()["response"] | wrong), 3)
    run_system(bare, app.system(), 3)
    assert len(app.asked) == 3


def test_document_ids_that_match_nothing_stop_the_run_until_they_are_mapped(bare, app):
    app.respond = lambda request: {"answer": "A", "sources": [{"text": "T", "doc": 17, "score": 1}]}
    case = Case(id="a", question="Q?", evidence=[Evidence(doc_id="ferry.md", quote="T")])
    for documents in ({"ferry.md": "T"}, {}):
        with pytest.raises(RagauditError, match=r"None of the system's document ids \(17"):
            run_system(bare, app.system(), [case], documents)
    assert (
        run_system(bare, app.system(documents={17: "ferry.md"})).traces[0].retrieved[0].doc_id == "ferry.md"
    )
    with pytest.raises(RagauditError, match=r"Did you mean 'ferry\.md'"):
        run_system(bare, app.system(documents={17: "fery.md"}))
