import json

import pandas as pd
import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.tables.source import Source
from ragaudit.tables.traces import read_traces

ASKED, SAID = "When does the lock open?", "The lock opens at dawn."
TEXTS = [
    "The lock opens at dawn on weekdays.",
    "Barges pay a toll of four crowns.",
    "Dogs must be on a lead.",
]
PROMPT = f"Use only this.\n{TEXTS[0]}\n{TEXTS[1]}\n{TEXTS[2]}\nQuestion: {ASKED}"


def span(name, parent, kind, given=None, returned=None, trace="t", at=0, **attributes):
    sides = {"input.value": given, "output.value": returned}
    attributes |= {k: v if isinstance(v, str) else json.dumps(v) for k, v in sides.items() if v is not None}
    return {
        "name": name,
        "context": {"trace_id": trace, "span_id": name},
        "parent_id": parent,
        "start_time": f"2030-05-01T08:00:{at:02}Z",
        "end_time": f"2030-05-01T08:00:{at + 1:02}Z",
        "attributes": attributes | ({"openinference.span.kind": kind} if kind else {}),
    }


def search(texts=TEXTS, given=ASKED, returned=None, first=0, metadata=None, **more):
    listed = {}
    for rank, text in enumerate(texts, first):
        fields = {"id": f"c{rank}", "content": text, "score": 0.5}
        fields["metadata"] = json.dumps(metadata or {"source": "canal.pdf", "page": rank + 1})
        listed |= {f"retrieval.documents.{rank}.document.{k}": v for k, v in fields.items() if v}
    return span("search", "app", "RETRIEVER", given, returned, at=1, **listed, **more)


def call(prompt=PROMPT, reply=SAID, name="write", parent="app", at=3, **more):
    sent = {"messages": [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt}
    returned = {"choices": [{"message": {"role": "assistant", "content": reply}}]}
    return span(name, parent, "LLM", sent, returned, at=at, **more)


def app(given=ASKED, returned=SAID, **more):
    return span("app", None, "CHAIN", given, returned, **more)


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        path = tmp_path / "spans.jsonl"
        path.write_text("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))
        return list(read_traces(path))

    return read


def texts(trace):
    return [passage.text for passage in trace.retrieved]


def turns(trace):
    return [turn.content for turn in trace.history]


def test_calls_recorded_again_outside_the_request_are_no_traces(read, caplog):
    strays = [call(parent=None, trace="a"), call("Name this chat", "Lock hours", parent=None, trace="b")]
    [trace] = read(*strays, app(), search(), call())
    assert (trace.question, trace.answer, texts(trace), trace.trace_id) == (ASKED, SAID, TEXTS, "t")
    assert trace.answered_at == "2030-05-01T08:00:00+00:00"
    assert "2 of its 3 traces are left out" in caplog.text


BLOCKS = [{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": SAID}]
PRINTED = f"content={ASKED!r} additional_kwargs={{}} response_metadata={{}}"


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        ({"q": ASKED, "k": 3}, {"reply": SAID}),
        ({"frage": ASKED, "k": 3}, {"antwort": SAID, "note": "from the cache"}),
        ({"args": [ASKED], "kwargs": {}}, {"question": "lock hours", "generation": SAID, "grade": "yes"}),
        ({"messages": [["user", ASKED]]}, {"messages": [{"type": "ai", "data": {"content": BLOCKS}}]}),
        ({"messages": [PRINTED]}, {"messages": [["ai", SAID], ["ai", "yes"]]}),
        (ASKED, None),
        (ASKED, "<generator object stream at 0x7f>"),
        (None, SAID),
        (PROMPT, SAID),
    ],
)
def test_neither_a_prompt_nor_a_grade_is_taken(read, given, returned):
    grader = call(f"{PROMPT}\nIs this grounded? {SAID}", '{"binary_score": "yes"}', name="grade", at=5)
    rewriter = call(f"Reword: {ASKED}", "lock hours", name="reword", at=2)
    [trace] = read(app(given, returned), rewriter, search(), call(), grader)
    assert (trace.question, trace.answer, trace.error) == (ASKED, SAID, None)


def test_a_bare_no_is_the_answer_and_a_reworded_question_is_not(read):
    rewriter = call(f"Reword: {ASKED}", "lock opening hours", name="reword", at=0)
    assert read(app(returned=None), rewriter, search(), call(reply="No."))[0].answer == "No."


def test_a_named_column_makes_an_export_a_plain_table():
    row = {"id": "t", "timestamp": "", "name": "rag", "input": {"a": ASKED, "b": "In town"}, "output": SAID}
    [trace] = read_traces(Source([row], {"question": "input.a"}))
    assert (trace.question, trace.answer) == (ASKED, SAID)


def test_two_replies_that_could_be_the_answer_are_not_guessed_between(read, caplog):
    critic = call(f"{PROMPT}\nCriticise: {SAID}", "It leaves out the weekdays.", name="critic", at=5)
    [trace] = read(app(returned=None), search(), call(), critic)
    assert (trace.answer, trace.retrieval_only) == ("", True)
    assert "do not say which" in caplog.text


def test_with_only_calls_the_question_is_taken_out_of_the_prompt(read):
    prompts = {PROMPT: SAID, f"Check this: {SAID}": "It holds up.", f"Sum up:\n{TEXTS[1]}": "A toll."}
    rows = [call(*each, parent=None, trace=f"t{at}", at=at) for at, each in enumerate(prompts.items())]
    assert [(trace.question, trace.answer) for trace in read(*rows)] == [(ASKED, SAID)]


def test_a_grader_that_is_a_chain_of_its_own_is_no_trace(read):
    assert len(read(app(), app({"question": ASKED, "answer": SAID}, "Well supported.", trace="g"))) == 1


def test_a_sentence_is_recorded_as_the_window_that_the_model_saw(read):
    window = " ".join(TEXTS)
    found = search(TEXTS[1:2], metadata={"file_name": "canal.pdf", "page_label": "2", "window": window})
    [trace] = read(app(), found, call(f"{window}\n{ASKED}"))
    assert [(each.text, each.doc_id, each.page) for each in trace.retrieved] == [(window, "canal.pdf", 2)]
    assert texts(read(app(), found, call(f"{TEXTS[1]}\n{ASKED}"))[0]) == TEXTS[1:2]


def test_passages_that_a_grader_threw_out_are_not_recorded(read):
    graders = [call(f"Relevant? {text}", "no", name=text, at=2) for text in TEXTS]
    kept = ['The "Écluse"\nopens at dawn.', TEXTS[2]]
    [trace] = read(app(), search([kept[0], *TEXTS[1:]]), *graders, call(json.dumps(kept) + ASKED))
    assert (texts(trace), trace.context_cut) == (kept, False)


def test_passages_read_over_several_calls_are_all_kept(read):
    first = call(TEXTS[0], "It opens early in the day.", name="first", at=2)
    [trace] = read(app(), search(TEXTS[:2]), first, call(f"It opens early in the day. Refine: {TEXTS[1]}"))
    assert texts(trace) == TEXTS[:2]


def test_a_prompt_that_ends_inside_a_passage_settles_nothing(read):
    [trace] = read(app(), search(), call(f"{TEXTS[0]}\n{TEXTS[1][:-6]}"))
    assert (texts(trace), trace.context_cut) == (TEXTS, True)


def test_a_graph_with_no_retriever_gives_its_documents_or_its_search_tool(read):
    state = {"answer": SAID, "documents": [{"page_content": TEXTS[0], "metadata": {"source": "a.md"}}]}
    assert [each.doc_id for each in read(app(returned=state))[0].retrieved] == ["a.md"]
    tool = span("search_rules", "app", "TOOL", "lock", {"type": "tool", "data": {"content": TEXTS[0]}})
    assert texts(read(app(), tool, call())[0]) == TEXTS[:1]


def test_hidden_text_is_not_judged(read, caplog):
    with pytest.raises(RagauditError, match=r"1 have a hidden \(redacted\) answer"):
        read(app(returned="__REDACTED__"))
    hidden = [app("__REDACTED__", trace="q"), app(returned="[REDACTED]", trace="a")]
    [trace] = read(*hidden, app(), search(["__REDACTED__"]))
    assert (trace.answer, trace.retrieved) == (SAID, None)
    for said in ("(redacted) question", "(redacted) answer", "passages are hidden"):
        assert said in caplog.text


@pytest.mark.parametrize(
    "found",
    [
        search(first=8),
        search(returned=[f"<NodeWithScore({number})>" for number in range(4)]),
        search([f"Rule {number}." for number in range(31)], given=None),
    ],
)
def test_a_list_of_passages_that_lost_some_is_not_judged(read, caplog, found):
    assert read(app(), found)[0].retrieved is None
    assert "incomplete" in caplog.text


def test_lost_passages_are_taken_from_the_output_and_an_empty_one_keeps_its_rank(read):
    whole = {"documents": [{"page_content": text} for text in TEXTS]}
    assert texts(read(app(), search(TEXTS[1:], first=1, returned=whole))[0]) == TEXTS
    assert texts(read(app(), search(["", TEXTS[0]]), call())[0]) == ["", TEXTS[0]]
    assert read(app(), search([]))[0].retrieved == []


@pytest.mark.parametrize(
    "broken", [search(trace="b") | {"start_time": "soon"}, json.dumps(search(trace="b"))[:99]]
)
def test_an_unreadable_span_costs_only_its_own_trace(read, caplog, broken):
    assert [each.trace_id for each in read(app(), app(trace="b"), broken, app(trace="c"))] == ["t", "c"]
    assert (
        "1 of its 3 traces are left out, because they have a span that cannot be read (first at line 3"
        in (caplog.text)
    )


def test_earlier_turns_are_kept(read):
    chat = [["system", "Be brief."], ["human", "Is there a lock?"], ["ai", "One."], ["human", ASKED]]
    for given, returned in [
        ({"messages": chat}, SAID),
        ({"input": ASKED, "chat_history": [["Is there a lock?", "One."]]}, SAID),
        ({"messages": chat[-1:]}, {"messages": [*chat, ["ai", SAID]]}),
    ]:
        [trace] = read(app(given, returned, **{"session.id": "s"}))
        assert (trace.question, turns(trace), trace.conversation_id) == (
            ASKED,
            ["Is there a lock?", "One."],
            "s",
        )


@pytest.mark.parametrize(
    ("sent", "history"), [(f"User: {ASKED}\nAnd shut?", [ASKED, SAID]), ("And shut?", [])]
)
def test_a_session_is_a_history_if_the_model_was_sent_it(read, sent, history):
    session = {"session.id": "s"}
    later = [
        app("And shut?", "At dusk.", trace="u", at=9, **session),
        call(sent, "At dusk.", trace="u", at=9),
    ]
    assert [turns(trace) for trace in read(*later, app(**session))] == [history, []]


def test_phoenix_by_column_as_csv_and_as_otlp(tmp_path, read):
    listed = [
        {"document.content": TEXTS[0], "document.id": "c0", "document.metadata": {"source": "a", "page": 4}}
    ]
    frame = pd.json_normalize([app(), search([])]).set_index("context.span_id", drop=False)
    frame["attributes.retrieval.documents"] = [None, listed]
    frame.to_csv(tmp_path / "a.csv")
    frame.to_json(tmp_path / "a.json")
    spread = {"content": TEXTS[0], "id": "c0", "metadata.source": "a", "metadata.page": 4}
    rows = [app(), search([], **{f"retrieval.documents.0.document.{k}": v for k, v in spread.items()})]
    encoded = [
        {
            "trace_id": "t",
            "span_id": row["name"],
            "parent_span_id": row["parent_id"],
            "attributes": [
                {"key": key, "value": {"array_value": None, "string_value": value}}
                for key, value in row["attributes"].items()
            ],
        }
        for row in rows
    ]
    exports = [read(*rows), read({"resource_spans": [{"scope_spans": [{"spans": encoded}]}]})]
    for [trace] in [*exports, read_traces(tmp_path / "a.csv"), read_traces(tmp_path / "a.json")]:
        assert [(each.text, each.id, each.doc_id, each.page) for each in trace.retrieved] == [
            (TEXTS[0], "c0", "a", 4)
        ]


def test_the_genai_conventions(read):
    def said(role, text):
        return {"role": role, "parts": [{"type": "text", "content": text}]}

    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": "s",
        "gen_ai.request.model": "m",
        "gen_ai.usage.input_tokens": 30,
        "gen_ai.usage.output_tokens": 5,
        "gen_ai.input.messages": json.dumps(
            [said("user", "Hello"), said("assistant", "Hi"), said("user", PROMPT)]
        ),
        "gen_ai.output.messages": [said("assistant", SAID)],
    }
    retrieval = {
        "gen_ai.operation.name": "retrieval",
        "gen_ai.retrieval.query.text": ASKED,
        "gen_ai.retrieval.documents": json.dumps([{"id": "c7", "score": 0.9}]),
    }
    [trace] = read(span("r", "web", None, **retrieval), span("c", "web", None, at=2, **chat))
    assert (trace.question, trace.answer, trace.model, trace.tokens) == (ASKED, SAID, "m", 35)
    assert (turns(trace), trace.conversation_id, trace.latency_s) == (["Hello", "Hi"], "s", 3)
    assert [(each.id, each.score) for each in trace.retrieved] == [("c7", 0.9)]


def test_langfuse_traces_with_and_without_their_observations(tmp_path, read):
    def observation(name, kind, given, returned, **more):
        common = {"traceId": "t", "startTime": "2030-05-01T08:00:01Z", "parentObservationId": None}
        return {"id": name, "name": name, "type": kind, "input": given, "output": returned, **common, **more}

    trace = {"id": "t", "timestamp": "2030-05-01T08:00:00Z", "name": "rag", "output": json.dumps(SAID)}
    trace["input"] = json.dumps({"args": [], "kwargs": {"question": ASKED}})
    steps = [
        observation("retrieve", "SPAN", ASKED, TEXTS),
        observation("write", "GENERATION", PROMPT, SAID, usageDetails={"total": 9}),
    ]
    [whole] = read(trace | {"observations": steps, "sessionId": "s", "latency": 2.5})
    assert (texts(whole), whole.tokens, whole.conversation_id, whole.latency_s) == (TEXTS, 9, "s", 2.5)
    [apart] = read({"data": [observation("rag", "CHAIN", ASKED, SAID)], "meta": {"page": 1}})
    pd.DataFrame([trace]).to_csv(tmp_path / "a.csv", index=False)
    for each in (
        whole,
        apart,
        *read({"trace": trace, "observations": steps}),
        *read_traces(tmp_path / "a.csv"),
    ):
        assert (each.question, each.answer, each.trace_id) == (ASKED, SAID, "t")


def test_langsmith_runs_listed_or_nested(read):
    def run(name, kind, inputs, outputs, **more):
        common = {"trace_id": "app", "start_time": "2030-05-01T08:00:00", "session_id": "the project"}
        parent = {"parent_run_id": None if name == "app" else "app"}
        return {
            "id": name,
            "run_type": kind,
            "inputs": inputs,
            "outputs": outputs,
            **common,
            **parent,
            **more,
        }

    root = run("app", "chain", {"input": ASKED}, None, extra={"metadata": {"thread_id": "s"}}, total_tokens=9)
    message = {"lc": 1, "id": ["langchain", "AIMessage"], "kwargs": {"content": BLOCKS}}
    written = {"generations": [[{"text": "", "message": message}]]}
    children = [
        run("r", "retriever", {"query": ASKED}, {"documents": [{"page_content": text} for text in TEXTS]}),
        run(
            "m", "llm", {"prompts": [PROMPT]}, written, total_tokens=9, first_token_time="2030-05-01T08:00:02"
        ),
    ]
    for [trace] in (read(*children, root), read(root | {"child_runs": children})):
        assert (trace.question, trace.answer, texts(trace)) == (ASKED, SAID, TEXTS)
        assert (trace.conversation_id, trace.tokens, trace.first_token_s) == ("s", 9, 2)
