"""Turns of conversations, and evidence and passages that are only named."""

import json

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case, Evidence, Passage, Trace, Turn, id_for
from ragaudit.tables.cases import read_cases
from ragaudit.tables.traces import attach_cases, read_traces
from ragaudit.tables.writing import write_csv


def about(ship):
    return [{"role": "user", "content": f"Who built {ship}?"}, {"role": "assistant", "content": "A yard."}]


@pytest.mark.parametrize(
    "history",
    [
        about("Ada"),
        str(about("Ada")),
        [{"role": "system", "content": "Be brief."}, *about("Ada")],
        [["Who built Ada?", "A yard."]],
        "[('human', 'Who built Ada?'), ('ai', 'A yard.')]",
        [{"question": "Who built Ada?", "answer": "A yard."}],
        [
            {"type": "human", "data": {"content": "Who built Ada?"}},
            {"role": "model", "parts": [{"text": "A yard."}]},
        ],
    ],
)
def test_history_as_programs_write_it(history):
    [case] = read_cases([{"question": "When?", "chat_history": history}])
    assert case.history == [Turn(**turn) for turn in about("Ada")]


def test_one_follow_up_in_two_conversations_is_two_cases():
    rows = [{"question": "When?", "history": about(ship), "reference": ship} for ship in ("Ada", "Bea")]
    cases = read_cases([*rows, {"question": "When?"}])
    assert len({case.id for case in cases}) == 3
    assert cases[2].id == id_for("When?")
    traces = read_traces([{"question": "When?", "history": about("Bea"), "answer": "May", "id": cases[0].id}])
    assert [trace.expected_answer for trace in attach_cases(traces, cases)] == ["Bea"]


def test_a_log_without_history_finds_its_turn_by_id():
    cases = read_cases([{"id": "2", "question": "When?", "history": about("Ada")}, {"question": "When?"}])
    [trace] = attach_cases(read_traces([{"id": "2", "question": "When?", "answer": "May"}]), cases)
    assert (trace.case_id, trace.history) == ("2", cases[0].history)


def test_records_come_back_whole():
    shared = {
        "question": "When?",
        "history": about("Ada"),
        "conversation_id": "c",
        "standalone_question": "When was Ada built?",
        "evidence": [Evidence(doc_id="a.pdf", page=3), Evidence(passage_id="p", grade=2)],
    }
    case = Case(id="1", **shared)
    passages = [Passage(text="May", id="p")]
    trace = Trace(answer="May", trace_id="t", first_token_s=0.2, retrieved=passages, **shared)
    assert read_cases([case]) == read_cases([case.to_json()]) == [case]
    assert list(read_traces([trace])) == list(read_traces([trace.to_json()])) == [trace]


@pytest.mark.parametrize(
    ("columns", "evidence"),
    [
        ({"evidence": [{"doc_id": "a.pdf"}]}, [{"doc_id": "a.pdf"}]),
        ({"doc_id": "a", "page": "3, 4"}, [{"doc_id": "a", "page": 3}, {"doc_id": "a", "page": 4}]),
        ({"source": "a.pdf"}, [{"doc_id": "a.pdf"}]),
        ({"source": "synthetic"}, []),
        ({"reference_context_ids": "[7, 8]"}, [{"passage_id": "7"}, {"passage_id": "8"}]),
        ({"relevant_doc_ids": {"a": 2}}, [{"doc_id": "a", "grade": 2}]),
        ({"evidence": [{"quote": "In May.", "page": 2}]}, [{"quote": "In May."}]),
    ],
)
def test_evidence_with_no_quote(columns, evidence):
    assert read_cases([{"question": "When?", **columns}])[0].evidence == [Evidence(**it) for it in evidence]


def test_a_quote_under_an_unknown_key_is_not_taken_for_a_whole_document():
    with pytest.raises(RagauditError, match="has no text"):
        read_cases([{"question": "When?", "evidence": [{"doc_id": "a.pdf", "zitat": "It was May."}]}])


def test_passages_and_no_answer_are_a_retriever_s():
    [trace] = read_traces([{"query": "When?", "retrieved_context_ids": [4, 2], "reference_context_ids": [2]}])
    assert (trace.retrieval_only, trace.error) == (True, None)
    assert [passage.id for passage in trace.retrieved] == ["4", "2"]
    assert trace.evidence == [Evidence(passage_id="2")]


CHAT = [*about("Ada"), {"role": "user", "content": "When?"}, {"role": "assistant", "content": "In May."}]


def test_each_turn_of_chat_messages_is_a_case_or_trace(tmp_path):
    path = tmp_path / "chats.csv"
    write_csv(path, [{"id": "c7", "messages": [{"role": "system", "content": "Be brief."}, *CHAT]}])
    cases = read_cases(path)
    assert [(it.id, it.conversation_id, it.question, it.expected_answer) for it in cases] == [
        ("c7-1", "c7", "Who built Ada?", "A yard."),
        ("c7-2", "c7", "When?", "In May."),
    ]
    assert [case.history for case in cases] == [[], [Turn(**turn) for turn in about("Ada")]]
    assert [(it.key, it.answer) for it in read_traces(path)] == [(it.key, it.expected_answer) for it in cases]


def test_messages_that_end_in_the_question_are_one_case():
    [case] = read_cases([{"input": CHAT[:3], "ideal": "In May"}])
    assert (case.question, len(case.history), case.expected_answer) == ("When?", 2, "In May")


@pytest.mark.parametrize("history", [CHAT[:3], CHAT, "User: Who built Ada?\nAssistant: A yard."])
def test_history_never_holds_the_turn_itself(history):
    [trace] = read_traces([{"question": "When?", "answer": "In May.", "history": history}])
    assert trace.history == [Turn(**turn) for turn in about("Ada")]


def test_a_ragas_sample_has_its_reference_on_the_last_turn_and_no_tool_in_its_history():
    said = [
        ("human", "Who?"),
        ("ai", "Looking."),
        ("tool", "{}"),
        ("ai", "Ann."),
        ("human", "When?"),
        ("ai", "May"),
    ]
    sample = {"user_input": [{"type": who, "content": text} for who, text in said], "reference": "June"}
    first, last = read_traces([sample])
    assert [(it.answer, it.expected_answer) for it in (first, last)] == [("Ann.", None), ("May", "June")]
    assert [turn.content for turn in last.history] == ["Who?", "Ann."]
    assert first.conversation_id == last.conversation_id is not None
    assert [case.expected_answer for case in read_cases([sample])] == [None, "June"]


def test_deepeval_turns_keep_their_own_passages(tmp_path):
    turns = [*CHAT[:3], CHAT[3] | {"retrievalContext": ["Launched in May."]}]
    path = tmp_path / "run.json"
    path.write_text(
        json.dumps({"testCases": [], "conversationalTestCases": [{"turns": turns, "context": ["x"]}]})
    )
    assert [trace.retrieved for trace in read_traces(path)] == [None, [Passage(text="Launched in May.")]]


def test_an_mtrag_task_is_its_last_turn():
    task = {
        "conversation_id": "c",
        "task_id": "c<::>2",
        "input": [
            {"speaker": it["role"].replace("assistant", "agent"), "text": it["content"]} for it in CHAT[:3]
        ],
        "targets": [{"speaker": "agent", "text": "In May."}],
        "contexts": [{"document_id": "p1", "text": "Launched in May."}],
        "answerability": ["PARTIAL"],
    }
    case, refused = read_cases([task, task | {"answerability": ["UNANSWERABLE"]}])
    assert case == Case(
        id="c<::>2",
        conversation_id="c",
        question="When?",
        history=about("Ada"),
        expected_answer="In May.",
        evidence=[Evidence(passage_id="p1")],
        dimensions={"answerability": "PARTIAL"},
    )
    assert (refused.answerable, refused.expected_answer, refused.evidence) == (False, None, [])
    [trace] = read_traces([task | {"predictions": [{"text": "June"}]}])
    assert (trace.answer, trace.retrieved, trace.evidence) == (
        "June",
        [Passage(text="Launched in May.", id="p1")],
        [],
    )


@pytest.mark.parametrize(
    "rows",
    [
        [
            {
                "turns": [
                    {"question": "Who built Ada?", "reference": "A yard."},
                    {"question": "When?", "reference": "In May."},
                ]
            }
        ],
        [
            {
                "turns": [
                    {"user": "Who built Ada?", "assistant": "A yard."},
                    {"user": "When?", "assistant": "In May."},
                ]
            }
        ],
        [
            {"conversation_id": "c", "turn": 10, "question": "When?", "reference": "In May."},
            {"conversation_id": "c", "turn": 9, "question": "Who built Ada?", "reference": "A yard."},
        ],
    ],
)
def test_scripts_of_questions_keep_their_history(tmp_path, rows):
    path = tmp_path / "script.json"
    path.write_text(json.dumps(rows))
    [case] = [case for case in read_cases(path) if case.history]
    history = [Turn(**turn) for turn in about("Ada")]
    assert (case.id, case.history, case.expected_answer) == (id_for("When?", history), history, "In May.")


def test_a_row_for_each_message():
    rows = [{"conversation_id": name, **message} for message in CHAT for name in "ab"]
    turns = [(it.conversation_id, len(it.history), it.answer) for it in read_traces(rows)]
    assert turns == [("a", 0, "A yard."), ("a", 2, "In May."), ("b", 0, "A yard."), ("b", 2, "In May.")]


def test_a_session_with_replies_of_its_own_pairs_with_its_case():
    [case] = read_cases([{"question": "When?", "history": about("Ada"), "reference": "May"}])
    row = {"question": "When?", "history": [["Who built Ada?", "No idea."]], "answer": "May"}
    assert [trace.case_hash for trace in read_traces([row], [case])] == [case.case_hash]
