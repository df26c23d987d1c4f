import json

import pandas as pd
import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Evidence, Passage, Trace
from ragaudit.tables.cases import read_cases
from ragaudit.tables.traces import read_traces


def as_json(folder, value):
    path = folder / "export.json"
    path.write_text(json.dumps(value))
    return path


@pytest.mark.parametrize(
    ("context", "answer", "quote"),
    [
        ("It rained. Dr. J. Vane made 6.5 knots. It sank.", "6.5", "Dr. J. Vane made 6.5 knots."),
        ("It rained. It sank. Nobody saw.", "rained. It sank", "It rained. It sank."),
        ("Es regnete. Am 28. Mai sank sie. Keiner sah es.", "sank", "Am 28. Mai sank sie."),
        ("下雨了。渡轮沉没了。没人看见。", "沉没", "渡轮沉没了。"),
    ],
)
def test_squad_evidence_is_the_sentence_round_the_answer(tmp_path, context, answer, quote):
    asked = [
        {
            "id": "a",
            "question": "A?",
            "answers": [{"text": answer, "answer_start": context.index(answer)}] * 2,
        },
        {"id": "b", "question": "B?", "answers": [], "is_impossible": True},
    ]
    article = {"title": "Ferry/1", "paragraphs": [{"context": context, "qas": asked}]}
    first, second = read_cases(as_json(tmp_path, {"version": "v2.0", "data": [article]}))
    assert (first.expected_answer, first.evidence) == (answer, [Evidence(doc_id="Ferry_1.txt", quote=quote)])
    assert (second.id, second.answerable, second.evidence) == ("b", False, [])


def test_ragas_results_as_pandas_saves_them(tmp_path):
    row = {
        "user_input": "Q?",
        "retrieved_contexts": ["It's aft.", 'A "b"'],
        "retrieved_context_ids": ["a.md", 2],
        "reference_contexts": ["<1-hop>\n\nIt's aft."],
        "response": "Aft",
        "reference": "aft",
        "faithfulness": 0.5,
    }
    frame = pd.DataFrame([row])
    frame.to_csv(tmp_path / "results.csv")
    for orient in ("records", "columns", "split", "table"):
        frame.to_json(tmp_path / f"{orient}.json", orient=orient)
    expected = Trace(
        question="Q?",
        answer="Aft",
        expected_answer="aft",
        evidence=[Evidence(quote="It's aft.")],
        retrieved=[
            Passage(text="It's aft.", doc_id="a.md", id="a.md"),
            Passage(text='A "b"', doc_id="2", id="2"),
        ],
    )
    assert [list(read_traces(path)) for path in tmp_path.iterdir()] == [[expected]] * 5


def test_deepeval_goldens(tmp_path):
    path = tmp_path / "goldens.csv"
    path.write_text(
        "input,actual_output,expected_output,retrieval_context,context,source_file\n"
        'Q?,A,E,"a|deepeval_source=b.md,deepeval_context=b",c|d,c.md\nR?,B,F,,ideal,\n'
    )
    first, second = read_traces(path)
    assert first.retrieved == [Passage(text="a"), Passage(text="b", doc_id="b.md")]
    assert first.evidence == [Evidence(doc_id="c.md", quote=quote) for quote in "cd"]
    assert (second.retrieved, second.evidence) == (None, [])


def test_a_deepeval_run(tmp_path):
    test = {
        "input": "Q?",
        "actualOutput": "A",
        "expectedOutput": "E",
        "retrievalContext": ["a|b"],
        "success": True,
    }
    [trace] = read_traces(as_json(tmp_path, {"testRunData": {"testCases": [test]}}))
    assert trace == Trace(question="Q?", answer="A", expected_answer="E", retrieved=[Passage(text="a|b")])


def test_promptfoo(tmp_path):
    path = tmp_path / "tests.csv"
    path.write_text("question,__expected\nA?,aft\nB?,icontains: aft\nC?,llm-rubric:Is polite\nD?,is-json\n")
    assert [case.expected_answer for case in read_cases(path)] == ["aft", "aft", None, None]
    result = {
        "vars": {"query": "Q?", "context": "a", "output": "JSON"},
        "response": {"output": "A"},
        "error": "Expected aft",
    }
    [trace] = read_traces(as_json(tmp_path, {"results": {"version": 3, "results": [result]}}))
    assert trace == Trace(question="Q?", answer="A", retrieved=[Passage(text="a")])


DOCUMENT = {"document.content": "It's aft.", "document.score": 0.5, "document.metadata": {"source": "a.md"}}
FOUND = {
    f"retrieval.documents.0.{key}": json.dumps(value) if isinstance(value, dict) else value
    for key, value in DOCUMENT.items()
}
SPANS = [
    ("inner", "outer", "RETRIEVER", FOUND),
    ("outer", "chain", "RETRIEVER", FOUND),
    ("model", "chain", "LLM", {"llm.model_name": "m", "llm.token_count.total": 12, "output.value": "raw"}),
    ("chain", "web", "CHAIN", {"input.value": '{"question": "Q?"}', "output.value": '{"answer": "[1] Aft"}'}),
    ("web", None, "", {}),
]
FROM_SPANS = Trace(
    question="Q?",
    answer="[1] Aft",
    retrieved=[Passage(text="It's aft.", doc_id="a.md", score=0.5)],
    model="m",
    tokens=12,
    latency_s=1.5,
    answered_at="2023-11-14T22:13:20+00:00",
    trace_id="t",
)


def otlp(spans, **more):
    def typed(value):
        return {str: {"stringValue": value}, int: {"intValue": str(value)}, float: {"doubleValue": value}}[
            type(value)
        ]

    encoded = [
        {
            "traceId": "t",
            "spanId": name,
            "parentSpanId": parent or "",
            "startTimeUnixNano": "1700000000000000000",
            "endTimeUnixNano": "1700000001500000000",
            "attributes": [
                {"key": key, "value": typed(value)}
                for key, value in {"openinference.span.kind": kind, **rest}.items()
            ],
            **more,
        }
        for name, parent, kind, rest in spans
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": encoded}]}]}


def test_otlp_spans_of_one_trace_may_come_in_several_batches(tmp_path):
    path = tmp_path / "spans.jsonl"
    path.write_text(f"{json.dumps(otlp(SPANS[:2]))}\n{json.dumps(otlp(SPANS[2:]))}\n")
    assert list(read_traces(path)) == [FROM_SPANS]


def test_a_reranker_decides_the_passages_and_a_failed_span_is_an_error(tmp_path):
    reranker = ("rerank", "chain", "RERANKER", {"reranker.output_documents.0.document.content": "Kept."})
    [trace] = read_traces(as_json(tmp_path, otlp([*SPANS, reranker], status={"code": 2, "message": "Boom"})))
    assert (trace.retrieved, trace.error) == ([Passage(text="Kept.")], "Boom")


def test_spans_with_no_question(tmp_path):
    with pytest.raises(RagauditError, match="1 hold no user's question"):
        list(read_traces(as_json(tmp_path, otlp(SPANS[-1:]))))


def test_a_phoenix_data_frame(tmp_path):
    frame = pd.DataFrame(
        {
            "context.trace_id": "t",
            "context.span_id": name,
            "parent_id": parent,
            "span_kind": kind,
            "start_time": pd.Timestamp(1700000000, unit="s", tz="UTC"),
            "end_time": pd.Timestamp(1700000001.5, unit="s", tz="UTC"),
            **{
                f"attributes.{key}": value
                for key, value in ({"retrieval.documents": [DOCUMENT]} if rest is FOUND else rest).items()
            },
        }
        for name, parent, kind, rest in SPANS
    )
    frame.to_csv(tmp_path / "spans.csv")
    frame.to_json(tmp_path / "spans.jsonl", orient="records", lines=True, date_format="iso")
    assert [list(read_traces(path)) for path in tmp_path.iterdir()] == [[FROM_SPANS]] * 2
