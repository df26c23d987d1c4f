import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import write_jsonl
from ragaudit.core.records import Case, Evidence, Passage, Trace
from ragaudit.tables.cases import read_cases
from ragaudit.tables.labelled import read_labelled
from ragaudit.tables.traces import attach_cases, read_traces


@pytest.fixture
def one(tmp_path):
    def read(reader, **row):
        path = tmp_path / "row.jsonl"
        path.write_text(json.dumps({"question": "Q?", **row}))
        [record] = reader(path)
        return record

    return read


@pytest.mark.parametrize(
    "row",
    [
        {"evidence": [{"doc_id": "a.md", "quote": "One."}, {"document": "b.md", "text": "Two."}]},
        {"Quotes": "['One.', 'Two.']", "Document": '["a.md", "b.md"]'},
        {"Quote 1": "One.", "Document 1": "a.md", "Quote 2": "Two.", "Document 2": "b.md", "Quote 3": ""},
    ],
)
def test_evidence(one, row):
    expected = [Evidence(doc_id="a.md", quote="One."), Evidence(doc_id="b.md", quote="Two.")]
    assert one(read_cases, **row).evidence == expected


def test_a_line_that_ragaudit_wrote_may_be_edited_with_other_names(one):
    edited = one(read_cases, format_version=1, id="a", evidence=[], reference="Aft")
    assert edited.expected_answer == "Aft"


def test_a_long_number_keeps_its_digits_or_is_refused(one):
    assert one(read_cases, id=2**63 + 1).id == str(2**63 + 1)
    with pytest.raises(RagauditError, match=r"'id'.*too long to keep all its digits"):
        one(read_cases, id=10**22 + 1)


@pytest.mark.parametrize("given", [False, "FALSE", 0, "0", "No", "", {}, [], "[]"])
def test_an_error_column_that_says_no_is_no_error(one, given):
    assert one(read_traces, answer="Aft", error=given).error is None
    assert one(read_traces, answer="", error="Failed").error == "Failed"


def test_quotes_and_documents_must_pair(one):
    with pytest.raises(RagauditError, match="2 documents do not pair with 3"):
        one(read_cases, quotes=["a", "b", "c"], doc_id=["a.md", "b.md"])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        *((text, text) for text in ("None", "N/A", "[1] says so", '["Aft" he said]', "[1, 2]", "a|b")),
        ("['aft', 'the stern']", ["aft", "the stern"]),
        ([308, "308.0"], ["308", "308.0"]),
        ({"text": ["aft", "aft"], "answer_start": [1, 9]}, ["aft"]),
        (0, "0"),
        ("", None),
    ],
)
def test_expected_answer(one, given, expected):
    assert one(read_cases, ground_truth=given).expected_answer == expected


def test_an_answer_is_the_expected_one_only_in_a_table_of_cases(one):
    assert one(read_cases, answer="Aft").expected_answer == "Aft"
    assert one(read_cases, response="Aft").expected_answer is None
    assert one(read_cases, answer="Aft", reference=None).expected_answer is None
    assert one(read_cases, answer="Aft", retrieved=["It is aft."]).expected_answer is None


def test_dimensions_and_answerability(one):
    case = one(
        read_cases, **{"Question Type": "false_premise", "dimensions.deck": 2, "dimensions": {"a": "b"}}
    )
    assert case.dimensions == {"question_type": "false_premise", "deck": "2", "a": "b"}
    assert not case.answerable
    assert not one(read_cases, answerable="No").answerable
    assert not one(read_cases, is_impossible=True).answerable


def test_split(one):
    names = ["Dev", "train", "test", "held-out", "Held_Out", ""]
    assert [one(read_cases, split=name).split for name in names] == ["dev"] * 2 + ["heldout"] * 3 + [None]
    with pytest.raises(RagauditError, match="'later' is not a split"):
        one(read_cases, split="later")


def test_a_missing_id_follows_from_the_question(one):
    ids = [
        one(read_cases, question=question).id for question in ("Who is it?", " who  is it?", "Who was it?")
    ]
    assert ids[0] == ids[1] != ids[2]
    assert one(read_cases, id=17.0).id == "17"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({}, None),
        ({"retrieved": None}, None),
        ({"retrieved": []}, []),
        ({"sources": ["report 4.pdf", "https://example.org/a"]}, None),
        ({"context": "[1] a | b"}, [Passage(text="[1] a | b")]),
        ({"context": "('Aft', he said)"}, [Passage(text="('Aft', he said)")]),
        ({"context_2": "b", "context_1": "a", "context_3": ""}, [Passage(text="a"), Passage(text="b")]),
        (
            {"contexts": [{"page_content": "a", "score": "0,5", "metadata": {"source": "a.pdf", "page": 3}}]},
            [Passage(text="a", doc_id="a.pdf", score=0.5, page=3)],
        ),
    ],
)
def test_passages(one, row, expected):
    assert one(read_traces, answer="A", **row).retrieved == expected


def test_no_answer_is_an_error_and_an_empty_answer_is_not(one):
    assert one(read_traces, answer=None).error == "No answer was recorded."
    assert one(read_traces, error="timed out").error == "timed out"
    assert one(read_traces, answer="", error="None").error is None


def test_a_labelled_row_keeps_its_other_columns(one):
    row = one(read_labelled, answer="A", label=False, **{"Author Kind": "model", "split": "test"})
    assert (row.passed, row.fields) == (False, {"author_kind": "model", "split": "test"})


TEXT = st.sampled_from(["None", " padded ", "['a']", "", "e\u0301"]) | st.text(max_size=5)


@pytest.mark.slow
@given(
    st.builds(
        Trace,
        question=TEXT,
        answer=TEXT,
        expected_answer=TEXT | st.lists(TEXT),
        error=st.none() | TEXT,
        retrieved=st.none() | st.lists(st.builds(Passage, text=TEXT, doc_id=TEXT)),
    )
)
def test_our_own_files_read_back_exactly(tmp_path_factory, trace):
    path = tmp_path_factory.getbasetemp() / "own.jsonl"
    write_jsonl(path, [trace.to_json(), trace.model_dump(exclude_defaults=True)])
    assert list(read_traces(path)) == [trace, trace]


def test_traces_find_their_case_by_id_or_else_by_question():
    cases = [Case(id="1", question="Who?", expected_answer="Ann"), Case(id="2", question="When?")]
    asked = [("1", "Who was it?"), (None, " WHO?"), ("9", "When?"), ("1", "When?"), (None, "Why?")]
    traces = [Trace(case_id=case_id, question=question, answer="A") for case_id, question in asked]
    assert [(each.case_id, each.question, each.expected_answer) for each in attach_cases(traces, cases)] == [
        ("1", "Who was it?", "Ann"),
        ("1", "Who?", "Ann"),
        ("2", "When?", None),
        ("2", "When?", None),
        (None, "Why?", None),
    ]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("Factual", "factual"),
        ("False premise", "false_premise"),
        ("multi-document", "multi_document"),
        ("My own", "My own"),
    ],
)
def test_a_dimensions_value_gets_the_plans_spelling(one, typed, read):
    assert one(read_cases, **{"Question Type": typed}).dimensions == {"question_type": read}


@pytest.mark.parametrize("empty", ["", " ", None, float("nan")])
@pytest.mark.parametrize(
    ("first", "second", "value"),
    [
        ("question", "input", "Who?"),
        ("answer", "response", "Aft"),
        ("answer", "Answer", "Aft"),
        ("expected_answer", "reference", "Stern"),
        ("case_id", "id", "007"),
        ("retrieved", "contexts", ["It is aft."]),
        ("evidence", "quote", "It is aft."),
        ("doc_id", "document", "b.md"),
        ("label", "human_label", "fail"),
    ],
)
def test_of_two_columns_for_a_field_the_filled_one_counts(one, first, second, value, empty):
    row = {"answer": "A", "label": "pass", "evidence": "Quoted."}
    clean = one(read_labelled, **row | {first: value})
    assert one(read_labelled, **row | {first: empty, second: value}) == clean
    assert one(read_labelled, **row | {first: value, second: empty}) == clean
    assert one(read_labelled, **row | {first: value, second: value}) == clean


@pytest.mark.parametrize(
    ("first", "second"),
    [("answer", "response"), ("reference", "ground_truth"), ("label", "human_label"), ("evidence", "quote")],
)
def test_two_columns_that_disagree_are_both_named(one, first, second):
    with pytest.raises(RagauditError, match=f"line 1: '{first}' and '{second}' are both names"):
        one(read_labelled, **{"answer": "A", "label": 1, first: "yes", second: "no"})


def test_names_that_other_tools_use_for_other_things_do_not_clash(one):
    plain = {"case_id": "a", "answer": "Aft", "ground_truth": "Aft", "contexts": None, "label": None}
    others = {"id": 1, "prompt": "Answer: Q?", "response": {"status": 200}, "ground_truths": ["Aft"]}
    row = one(read_labelled, **plain, **others, context="The ideal one.", verdict="pass")
    assert (row.trace, row.passed) == (one(read_traces, **plain), None)
    assert row.fields["verdict"] == "pass"


def test_the_systems_response_is_never_a_cases_expected_answer(one):
    assert one(read_cases, answer="Aft", response="Forward").expected_answer == "Aft"
    assert one(read_cases, answer="", response="Forward").expected_answer is None


def test_an_empty_key_of_a_passage_hides_no_filled_one(one):
    passage = {"text": "", "content": "a", "doc_id": None, "metadata": {"source": "a.md"}}
    assert one(read_traces, answer="A", contexts=[passage]).retrieved == [Passage(text="a", doc_id="a.md")]


def test_passages_may_be_unranked(one):
    assert [one(read_traces, answer="A", Ranked=cell).ranked for cell in ("no", "", 1)] == [False, True, True]


STORED = Case(id="a", question="Q?").to_json() | {"format_version": 1}


@pytest.mark.parametrize(
    ("edit", "meant"),
    [
        ({"id": " a "}, {}),
        ({"id": 7}, {"id": "7"}),
        ({"answerable": "no"}, {"answerable": False}),
        ({"split": "Held out"}, {"split": "heldout"}),
        ({"expected_answer": " "}, {}),
        ({"note": "Ask again"}, {}),
        (
            {"evidence": [{"document": "a.md", "quote": " Aft. "}]},
            {"evidence": [{"doc_id": "a.md", "quote": "Aft."}]},
        ),
        ({"dimensions": {"question_type": "Factual"}}, {"dimensions": {"question_type": "Factual"}}),
    ],
)
def test_a_stored_case_may_be_edited_by_hand(one, edit, meant):
    assert one(read_cases, **STORED | edit) == Case.parse(json.dumps(STORED | meant).encode(), "")


def test_a_stored_case_with_a_blank_question_is_refused(one):
    with pytest.raises(RagauditError, match="line 1, 'question': the question is empty"):
        one(read_cases, **STORED | {"question": " "})


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("answerble", "answerable"),
        ("Expected Anwser", "expected_answer"),
        ("spilt", "split"),
        ("evidense", "evidence"),
    ],
)
def test_a_misspelt_name_is_refused(one, typed, name):
    row = {key: value for key, value in STORED.items() if key != name}
    with pytest.raises(RagauditError, match=f"line 1, '{typed}': this is nearly `{name}`"):
        one(read_cases, **row, **{typed: "no"})


def test_other_words_are_no_misspellings(one):
    others = ["retriever", "preference", "Dimension", "incorrect_answer", "n_retrieved_chunks", "answered"]
    assert one(read_cases, **dict.fromkeys(others, "x")) == one(read_cases)
