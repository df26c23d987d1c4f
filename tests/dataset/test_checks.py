import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import nearest
from ragaudit.core.records import Evidence
from ragaudit.corpus.chunking import chunk_spans
from ragaudit.corpus.documents import Document
from ragaudit.corpus.evidence import Span
from ragaudit.dataset.checks import check_cases, problem_reports
from ragaudit.dataset.keywords import PassageSearch
from ragaudit.dataset.locating import Locator
from ragaudit.dataset.measures import crosses_boundary
from tests.dataset.support import COVER, PILOT, REPORT, STRUCK, case, corpus_of
from tests.support.commands import ragaudit

CORPUS = corpus_of(
    report=REPORT,
    other="The tug capsized at noon. 渡轮于下午撞上北码头，船长张伟和大副李明都是1980年出生的。",
)
SPEED = "What speed was the ferry making when it hit the pier?"
BORN = "船长张伟和大副李明都是1980年出生的"


def problems(*cases, corpus=CORPUS):
    locator = Locator(corpus)
    return [each.to_json() for each in problem_reports(check_cases(cases, locator), locator)]


def codes(*cases, corpus=CORPUS):
    return [(each["case_id"], each["code"]) for each in problems(*cases, corpus=corpus)]


@pytest.mark.parametrize(
    ("quote", "meant"),
    [
        ("At 14:32 the ferry struck the north pier while knots.", STRUCK),
        ("At struck the north pier while making about 6 knots.", STRUCK),
        ("At 14:32 the ferry struck ... making about 16 knots.", STRUCK),
        ("At 14:32 the ferry struck the north pier while making about 6 mph", STRUCK),
        (f"{STRUCK} No pilot was awake for nineteen hours.", f"{STRUCK} {PILOT}"),
        ("| Length | 87.4 m |", "Length overall | 87.4 m"),
    ],
)
def test_the_nearest_text_runs_from_the_quotes_first_word_to_its_last(quote, meant):
    [problem] = problems(case("a", SPEED, "6 knots", quote))
    assert problem["nearest"]["quote"] == meant


def test_the_nearest_text_is_whole_in_a_script_without_spaces():
    meant = "渡轮于十四时三十二分以大约六节的航速撞上了北侧码头。"
    corpus = corpus_of(report=f"当天天气晴朗。{meant}船上没有引航员。")
    [problem] = problems(case("a", SPEED, "六节", meant.replace("的航速撞上", "")), corpus=corpus)
    assert problem["nearest"]["quote"] == meant


def test_the_nearest_text_restores_the_examples_quotes_with_three_words_left_out():
    counts = nearest.measure(3, everywhere=False)
    assert counts["restored"] == counts["quotes"] > 200


def test_an_answerable_case_of_an_unanswerable_type_is_pointed_out():
    assert codes(case("a", SPEED, dimensions={"question_type": "out_of_corpus"})) == [("a", "type_conflict")]


def test_a_changed_quote_is_shown_with_the_nearest_text():
    [problem] = problems(case("a", SPEED, "6 knots", STRUCK.replace("6 knots", "16 knots")))
    assert problem["code"] == "quote_not_found"
    assert problem["nearest"]["quote"].rstrip(".") == STRUCK.rstrip(".")
    assert codes(case("a", SPEED, "6 knots", problem["nearest"]["quote"])) == []


@pytest.mark.parametrize(
    ("doc_id", "code"), [("other.md", "quote_not_found"), ("lost.md", "unknown_document")]
)
def test_a_quote_under_the_wrong_document_points_to_the_right_one(doc_id, code):
    [problem] = problems(case("a", SPEED, "6 knots", STRUCK, doc_id))
    assert (problem["code"], problem["nearest"]) == (code, {"doc_id": "report.md", "quote": STRUCK})


@pytest.mark.parametrize("doc_id", [None, "corpus/Report.md", "report"])
def test_evidence_gets_the_corpus_name_of_its_document(doc_id):
    [checked] = check_cases([case("a", SPEED, "6 knots", STRUCK, doc_id)], Locator(CORPUS))
    assert checked.case.evidence[0].doc_id == "report.md"


def test_with_no_corpus_a_quote_does_not_fail():
    assert codes(case("a", SPEED, "6 knots", "Never written."), corpus={}) == []


def test_repeated_ids_and_empty_questions_fail():
    assert codes(case("a", SPEED), case("a", "Who was aboard?"), case("b", "??")) == [
        ("a", "duplicate_id"),
        ("a", "duplicate_id"),
        ("b", "empty_question"),
    ]


def test_a_question_that_copies_its_evidence_is_flagged_but_kept():
    copied = case("a", "When the ferry struck the north pier while making about 6 knots?", "14:32", STRUCK)
    [checked] = check_cases([copied], Locator(CORPUS))
    assert [each.code for each in checked.problems] == ["too_easy"]
    assert checked.passed
    assert codes(case("b", "渡轮于下午撞上北码头吗？", "是", "渡轮于下午撞上北码头", "other.md")) == [
        ("b", "too_easy")
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SPEED, "what speed was the ferry making, when it hit the pier"),
        ("What is the ferry's length?", "What's the ferry's length, exactly?"),
        ("How many passengers were hurt?", "How many pasengers were hurt?"),
        ("渡轮的速度是多少？", "请问渡轮速度是多少?"),
    ],
)
def test_the_same_question_retyped_is_removed(first, second):
    assert codes(case("a", first, answerable=False), case("b", second, answerable=False)) == [
        ("b", "near_duplicate")
    ]


def test_a_rewording_is_removed_when_it_expects_the_same_answer_from_the_same_quote():
    reworded = "At what speed was the ferry going when it hit the pier?"
    assert codes(case("a", SPEED, "6 knots", STRUCK), case("b", reworded, "6 knots.", STRUCK)) == [
        ("b", "near_duplicate")
    ]


@pytest.mark.parametrize(
    ("first", "second", "quote"),
    [
        (
            "What happened to the ferry at berth 12 that day?",
            "What happened to the ferry at berth 13 that day?",
            STRUCK,
        ),
        (
            "What happened to the ferry at berth A that day?",
            "What happened to the ferry at berth that day?",
            STRUCK,
        ),
        (
            "How fast was Selka going at the time of impact?",
            "How fast was Selke going at the time of impact?",
            STRUCK,
        ),
        (
            "Selka was going how fast at the time of impact?",
            "Selke was going how fast at the time of impact?",
            STRUCK,
        ),
        (
            "Did Selka hit Harrow before the pier was struck?",
            "Did Harrow hit Selka before the pier was struck?",
            STRUCK,
        ),
        (
            "Who was aboard when the ferry left harbour?",
            "Who was not aboard when the ferry left harbour?",
            PILOT,
        ),
        ("Does the ferry's policy cover fire damage?", "Does the ferry's policy cover flood damage?", COVER),
        ("Which compiler does the C project use?", "Which compiler does the C# project use?", COVER),
        ("What happens to the fuel oil at 5 degrees?", "What happens to the fuel oil at -5 degrees?", COVER),
        ("渡轮上的张伟是哪一年出生的？", "渡轮上的王伟是哪一年出生的？", BORN),
    ],
)
def test_questions_that_differ_in_a_particular_stay_even_with_the_same_answer(first, second, quote):
    assert codes(case("a", first, "Yes", quote, None), case("b", second, "Yes", quote, None)) == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "Which crew were employed on the ferry that year?",
            "Which crew were unemployed on the ferry that year?",
        ),
        (
            "What made the ferry's speed increase near the pier?",
            "What made the ferry's speed decrease near the pier?",
        ),
        ("When was the ferry owner's contact made?", "When was the ferry owner's contract made?"),
    ],
)
def test_twins_one_word_apart_stay(first, second):
    assert codes(case("a", first, "Some", PILOT), case("b", second, answerable=False)) == []
    assert codes(case("a", first, answerable=False), case("b", second, answerable=False)) == []


def test_a_case_that_fails_does_not_push_out_its_twin():
    assert codes(case("a", SPEED, "6", "Never written."), case("b", SPEED, "6", STRUCK)) == [
        ("a", "quote_not_found")
    ]


@pytest.mark.parametrize(
    ("quote", "location"),
    [
        (STRUCK, "narrative"),
        ("Length overall | 87.4 m", "table"),
        ("The rudder had jammed to port.", "conclusions"),
        ("The contract was signed", "narrative"),
    ],
)
def test_location_is_measured_whatever_the_case_says(quote, location):
    stated = case("a", "Well?", "So.", quote, dimensions={"evidence_location": "table"})
    [checked] = check_cases([stated], Locator(CORPUS))
    assert checked.case.dimensions == {"evidence_location": location}


def test_a_table_that_a_pdf_does_not_mark_is_taken_on_trust():
    pdf = {"a.pdf": Document("a.pdf", "Seats: 4 Engines: 1", "", (0,))}
    stated = case("a", "Well?", "4", "Seats: 4", "a.pdf", dimensions={"evidence_location": "table"})
    assert check_cases([stated], Locator(pdf))[0].case.dimensions == {"evidence_location": "table"}


@given(st.integers(10, 200), st.integers(0, 9), st.integers(0, len(REPORT) - 2), st.integers(1, 120))
def test_a_span_crosses_when_no_chunk_holds_it(size, overlap, start, length):
    chunks, span = chunk_spans(REPORT, size, overlap), Span(start, start + length)
    assert crosses_boundary(span, chunks) != any(c.start <= span.start and span.end <= c.end for c in chunks)


def test_the_passage_that_answers_an_unanswerable_question_comes_first():
    search = PassageSearch(CORPUS)
    assert search.likeliest("When did the tug capsize?")[0].doc_id == "other.md"
    assert search.likeliest("张伟是哪年出生的")[0].doc_id == "other.md"
    assert search.likeliest("Why had the rudder jammed?")[0].doc_id == "report.md"
    assert search.likeliest("Who composed Aida?") == []


def test_check_outside_a_project(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "report.md").write_text(REPORT)
    good = f"id,question,quote,document\na,How fast?,{STRUCK},report.md\n"
    (tmp_path / "good.csv").write_text(good)
    (tmp_path / "bad.csv").write_text(good + "b,Who steered?,The cook steered.,report.md\n")

    assert "1 of 1 case passes" in ragaudit("check", "good.csv", "--corpus", "docs", cwd=tmp_path).stdout
    report = json.loads(
        ragaudit("check", "bad.csv", "--corpus", "docs", "--json", cwd=tmp_path, expect=1).stdout
    )
    assert report["cases"] == 2
    assert [(each["case_id"], each["code"]) for each in report["problems"]] == [("b", "quote_not_found")]
    assert "not checked" in ragaudit("check", "good.csv", cwd=tmp_path, expect=2).stderr
    assert "not a folder" in ragaudit("check", "good.csv", "--corpus", "dogs", cwd=tmp_path, expect=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.csv", "docs", "good.csv"]


def test_the_report_is_utf8_whatever_the_pipe_is_set_to(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/a.txt").write_text("The ferry struck the pier.")
    (tmp_path / "cases.csv").write_text("id,question,quote\n渡轮,What happened?,Nothing like it")
    arguments = ("check", "cases.csv", "--corpus", "corpus", "--json")
    done = ragaudit(*arguments, cwd=tmp_path, env={"PYTHONIOENCODING": "cp1252"}, expect=1)
    assert json.loads(done.stdout)["problems"][0]["case_id"] == "渡轮"


def test_evidence_needs_no_quote():
    corpus = CORPUS | {"two.pdf": Document("two.pdf", "One. Two.", "two", (0, 5))}

    def found(corpus=corpus, **evidence):
        labelled = case("a", SPEED, "6 knots").model_copy(update={"evidence": [Evidence(**evidence)]})
        return [code for _, code in codes(labelled, corpus=corpus)]

    assert found(doc_id="report") == found(doc_id="two.pdf", page=2) == found(passage_id="17") == []
    assert found(doc_id="three.pdf") == ["unknown_document"]
    assert found(doc_id="two.pdf", page=3) == found(doc_id="two.pdf", page=0) == ["unknown_page"]
    assert found({}, doc_id="three.pdf", page=3) == []


def test_a_quote_keeps_its_grade_beside_a_label():
    evidence = [Evidence(passage_id="17"), Evidence(quote=STRUCK, grade=2)]
    [checked] = check_cases([case("a", SPEED).model_copy(update={"evidence": evidence})], Locator(CORPUS))
    assert checked.case.evidence == [evidence[0], Evidence(doc_id="report.md", quote=STRUCK, grade=2)]
