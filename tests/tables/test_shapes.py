"""Named columns and sheets, and tables that are not one plain row for each case."""

import json
import re
import shlex
from datetime import date, time, timedelta

import pandas as pd
import pytest

from ragaudit import evaluate
from ragaudit.core.display import displayed
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Evidence, Passage
from ragaudit.pipeline.importing import import_traces
from ragaudit.tables.cases import read_cases
from ragaudit.tables.source import Source
from ragaudit.tables.traces import read_cases_for, read_traces
from tests.support.commands import ragaudit
from tests.tables.test_ordinary_files import as_xlsx, saved


def pairs(table):
    return [(case.question, case.expected_answer) for case in read_cases(table)]


def texts(trace):
    return None if trace.retrieved is None else [passage.text for passage in trace.retrieved]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Testfälle;\n\nNr;Frage;Erwartete Antwort\n1;Wer, bitte?;Ann\n"),
        ("a.jsonl", '{"spørsmål": "Wer, bitte?", "target": "Ann"}'),
        ("a.json", '{"Fälle": [{"Frage": "Wer, bitte?", "gold": "Ann"}]}'),
        ("a.json", '{"Frage": ["Wer, bitte?"], "gold": ["Ann"]}'),
        ("a.jsonl", '{"inputs": {"ask": "Wer, bitte?", "lang": "de"}, "reference": "Ann"}'),
        ("a.xlsx", as_xlsx([["Frage", "Erwartet"], ["Wer, bitte?", "Ann"]])),
    ],
    ids=range(6),
)
def test_the_flags_in_an_error_read_the_file(tmp_path, name, content):
    path = saved(tmp_path, name, content)
    with pytest.raises(RagauditError) as error:
        read_cases(path)
    flags = shlex.split(re.search("`(--column.*?)`", str(error.value))[1])
    assert pairs(Source(path, dict(flag.split("=") for flag in flags[1::2]))) == [("Wer, bitte?", "Ann")]


def test_a_named_column_wins_and_the_rest_are_listed():
    row = {"question": "Long?", "short": "Q?", "answer": "A", "context": "C", "meta": '{"area": "law"}'}
    source = Source([row], {"input": "Short", "contexts": "", "topic": "meta.area"})
    [trace] = read_traces(source)
    assert (trace.question, trace.retrieved, trace.dimensions) == ("Q?", None, {"topic": "law"})
    assert list(source.unused) == ["question", "context", "meta"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"reference": "gould"}}, "no such column.*gold"),
        ({"columns": {"anser": "gold"}}, "not a field.*answer"),
        ({"sheet": "One"}, "no sheet or run 'One'"),
    ],
)
def test_an_option_that_fits_nothing_is_refused(options, message):
    with pytest.raises(RagauditError, match=message):
        evaluate([{"question": "Q?", "answer": "A", "gold": "A"}], **options)


def test_a_named_column_may_be_in_the_cases():
    traces = Source([{"f": "Q?", "a": "A"}], {"question": "f", "answer": "a", "expected_answer": "soll"})
    [trace] = read_traces(traces, read_cases_for(traces, [{"f": "Q?", "soll": "E"}]))
    assert (trace.answer, trace.expected_answer) == ("A", "E")


def test_every_command_takes_the_options_and_lists_what_it_left(project, tmp_path):
    rows = [["F", "response", "truth", "label", "mood"], ["Who?", "Ann", "Ann", "pass", "calm"]]
    rows.append(["When?", "I do not know.", "June", "fail", "calm"])
    path = saved(tmp_path, "two.xlsx", as_xlsx([["question"], ["Other?"]], rows))
    for command in (
        "import --as cases",
        "check",
        "score --out s",
        "estimate",
        "validate --judge correctness",
    ):
        options = (path, "--sheet", "sheet 1", "--column", "question=F", "--json")
        done = ragaudit(*command.split(), *options, cwd=project.root)
        of_cases = command.startswith(("import", "check"))
        assert set(json.loads(done.stdout)["unused_columns"]) == {"mood", *["label"] * of_cases}
    assert pairs(project.cases) == [("Who?", "Ann"), ("When?", "June")]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (2 / 3, "0.0%", "66.7%"),
        (0.125, "0%", "13%"),
        (time(7, 42), "h:mm", "7:42"),
        (time(19, 5), "h:mm AM/PM", "7:05 PM"),
        (time(0, 3, 9), "mm:ss", "03:09"),
        (timedelta(hours=26, minutes=5), "[h]:mm", "26:05"),
        (0.75, "# ?/?", "3/4"),
        (2.5, "#\\ ??/??", "2 1/2"),
        (date(2031, 3, 4), "m/d", "3/4"),
        (date(2031, 3, 15), "d-mmm", "15-Mar"),
        (date(2031, 3, 15), "[$-409]mmmm\\ d\\,\\ yyyy;@", "March 15, 2031"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (-1234, "#,##0_);[Red](#,##0)", "(1,234)"),
        (-9.5, "0.00\\ [$€-407]", "-9.50 €"),
        (2_400_000, '0.0,," m"', "2.4 m"),
        (12345, "0.00E+00", "1.23E+04"),
        (5551234, "000\\-0000", "555-1234"),
        (0.1 + 0.2, "General", "0.3"),
    ],
)
def test_a_cell_as_it_is_displayed(value, code, shown):
    assert displayed(value, code) == shown


def test_answers_are_read_as_displayed_and_measures_as_stored(tmp_path):
    rows = [["question", "response", "reference", "latency"], ["Q?", time(7, 42), 2 / 3, 1234.56]]
    formats = [("B2", "h:mm"), ("C2", "0.0%"), ("D2", "#,##0")]
    [trace] = read_traces(saved(tmp_path, "a.xlsx", as_xlsx(rows, formats=formats)))
    assert (trace.answer, trace.expected_answer, trace.latency_s) == ("7:42", "66.7%", 1234.56)


def test_parquet_gives_what_json_does(tmp_path):
    rows = [
        {"question": "Q?", "answer": "A", "contexts": [{"text": "T", "page": 2}], "reference": "E"},
        {"question": "R?", "answer": "B", "contexts": [], "reference": None},
    ]
    pd.DataFrame(rows, index=[7, 3]).to_parquet(tmp_path / "a.parquet")
    assert list(read_traces(tmp_path / "a.parquet")) == list(read_traces(rows))


def test_yaml_stays_as_typed(tmp_path):
    answers = ["no", "007", "7:42", "1.10", "2031-05-01"]
    text = "".join(f"- question: Q?\n  reference: {answer}\n" for answer in [*answers, "~"])
    assert pairs(saved(tmp_path, "a.yml", text)) == [("Q?", answer) for answer in [*answers, None]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "question: A?\nquestion: B?\n", "line 2: the key 'question' is given twice"),
        ("a.yaml", "- question: Note: why?\n", "line 1: this is not YAML"),
        (
            "a.yaml",
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "limit",
        ),
        ("a.parquet", "question\nQ?", "not a Parquet file"),
    ],
    ids=range(4),
)
def test_faults(tmp_path, name, text, message):
    with pytest.raises(RagauditError, match=message):
        read_cases(saved(tmp_path, name, text))


@pytest.mark.parametrize(
    "value",
    [
        {"questions": ["Q?"], "ground_truths": [["E"]], "answers": ["Wrong"]},
        {"questions": [{"question": "Q?", "reference": ["E"]}]},
        {"one": {"question": "Q?", "reference": ["E"]}},
        {"input": '{"query": "Q?"}', "expectedOutput": '{"answer": ["E"]}'},
        {"inputs": {"question": "Q?"}, "outputs": {"answer": ["E"]}, "dataset_id": "d", "created_at": "now"},
        {"input": {"question": "Q?"}, "output": {"answer": ["E"]}, "splits": []},
    ],
)
def test_cases_inside_objects(tmp_path, value):
    assert pairs(saved(tmp_path, "a.json", json.dumps(value))) == [("Q?", ["E"])]


@pytest.mark.parametrize(
    "row",
    [
        {"inputs": {"question": "Q?"}, "outputs": {"response": "A", "contexts": ["T"]}},
        {"input": '{"args": ["Q?"], "kwargs": {}}', "output": '{"answer": "A", "contexts": ["T"]}'},
        {
            "request": {"messages": [{"role": "user", "content": "Q?"}]},
            "response": {"choices": [{"message": {"role": "assistant", "content": "A"}}]},
            "retrieved_context": [{"content": "T"}],
        },
    ],
)
def test_traces_inside_objects(row):
    [trace] = read_traces([row | {"expectations": {"expected_response": "E"}}])
    assert (trace.question, trace.answer, texts(trace), trace.expected_answer) == ("Q?", "A", ["T"], "E")


def test_an_answer_in_json_stays_text():
    assert next(read_traces([{"question": "Q?", "answer": '{"answer": 4}'}])).answer == '{"answer": 4}'


def test_a_row_for_each_passage(tmp_path):
    table = "query,rank,chunk,response\nQ?,2,b,A\nR?,1,c,B\nQ?,1,a,\nQ?,1,a,Again\n,2,d,\n"
    traces = read_traces(saved(tmp_path, "a.csv", table))
    assert [(it.answer, texts(it)) for it in traces] == [
        ("A", ["a", "b"]),
        ("B", ["c"]),
        ("Again", ["a", "d"]),
    ]


@pytest.mark.parametrize(
    "cell", [[["a b", "c d"]], "[['a b'], ['c d']]", ["['a b', 'c d']"], [("a b", 0.9), ("c d", 0.1)]]
)
def test_a_list_inside_a_list_is_passages(cell):
    assert texts(next(read_traces([{"question": "Q?", "answer": "A", "contexts": cell}]))) == ["a b", "c d"]


def test_a_markdown_table_is_one_passage():
    table = "Fares:\n| Zone | Fare |\n|---|---|\n| 1 | 3 |"
    assert texts(next(read_traces([{"input": "Q?", "actual_output": "A", "retrieval_context": table}]))) == [
        table
    ]


@pytest.mark.parametrize(("other", "empty"), [("rota.pdf", None), ("Ann has the night shift.", [])])
def test_no_sources_is_nothing_retrieved_only_where_sources_are_passages(other, empty):
    rows = [{"question": "Q?", "answer": "A", "sources": sources} for sources in ([], [other], [])]
    assert [texts(trace) for trace in read_traces(rows)][::2] == [empty, empty]


def test_file_names_are_no_passage_text():
    [trace] = read_traces([{"question": "Q?", "answer": "A", "contexts": ["rota.pdf"]}])
    assert trace.retrieved == [Passage(text="", doc_id="rota.pdf")]


def test_one_row_without_an_answer_is_not_a_retriever_s():
    with pytest.raises(RagauditError, match="index 0: there is no answer"):
        list(read_traces([{"question": "Q?", "contexts": ["T"]}, {"question": "R?", "answer": "A"}]))


@pytest.mark.parametrize(
    ("cell", "answer"), [("nan", None), ("['nan']", None), ("Nan", "Nan"), (["NaN"], ["NaN"])]
)
def test_nan_is_no_expected_answer(cell, answer):
    assert pairs([{"question": "Q?", "reference": cell}]) == [("Q?", answer)]


@pytest.mark.parametrize(
    "cell", [["<1-hop>\n\nOne.", "<2-hop>\n\nOne.", "Two."], "Document 4: One.\n\nDocument 9: Two."]
)
def test_quotes_count_once_and_without_their_tool_s_marks(cell):
    [case] = read_cases([{"question": "Q?", "reference_context": cell}])
    assert case.evidence == [Evidence(quote="One."), Evidence(quote="Two.")]


@pytest.mark.parametrize(
    ("cells", "answer", "unread"),
    [
        (["https://example.org/a"], "https://example.org/a", []),
        (["note: bring a coat"], "note: bring a coat", []),
        (["contains-all: tug,barge"], "tug, barge", []),
        (["icontains-any:tug, barge"], ["tug", "barge"], []),
        (
            ["contains: 4", "similar(0.8): Four tugs", "not-contains: 14"],
            "Four tugs",
            ["contains", "not-contains"],
        ),
        (
            ["moderation", "context-relevance(0.5)", "file://check.py"],
            None,
            ["moderation", "context-relevance", "file"],
        ),
    ],
)
def test_promptfoo_assertions(cells, answer, unread):
    source = Source([{"question": "Q?"} | {f"__expected{at}": cell for at, cell in enumerate(cells, 1)}])
    assert (pairs(source), list(source.unread_assertions)) == ([("Q?", answer)], unread)


def test_a_promptfoo_config(tmp_path):
    text = "defaultTest:\n  assert: [{type: factuality, value: '{{ gold }}'}]\n"
    text += "tests:\n- vars: {query: 'Q?', gold: E}\n"
    assert pairs(saved(tmp_path, "promptfooconfig.yaml", text)) == [("Q?", "E")]


def test_promptfoo_results_are_a_run_for_each_provider_and_prompt(project, tmp_path):
    test = {
        "vars": {"query": "Q?", "context": "file://find.py"},
        "testCase": {"assert": [{"type": "equals", "value": 4}]},
    }
    results = [
        test | {"provider": {"id": name}, "promptIdx": at, "response": {"output": f"{name}{at}"}}
        for name, at in (("x", 0), ("x", 1), ("y", 2))
    ]
    path = saved(tmp_path, "out.json", json.dumps({"results": {"results": results}}))
    runs = [list(read_traces(project.root / file)) for file in import_traces(project, path).files]
    assert [[(it.answer, it.expected_answer, it.retrieved) for it in run] for run in runs] == [
        [(answer, "4", None)] for answer in ("x0", "x1", "y2")
    ]
    with pytest.raises(RagauditError, match=r"3 runs.*--sheet 'x prompt 2'"):
        list(read_traces(path))
    assert list(read_traces(Source(path, sheet="x prompt 2"))) == runs[1]
    assert pairs(path) == [("Q?", "4")]


@pytest.mark.parametrize(
    ("source", "is_text"),
    [
        ("Staff Handbook", False),
        ("rota 2.pdf (p. 3)", False),
        ({"url": "https://a.example"}, False),
        ("仓库于五月开业。", True),
    ],
)
def test_names_of_sources(source, is_text):
    empty, named = read_traces([{"question": "Q?", "answer": "A", "sources": it} for it in ([], [source])])
    assert (empty.retrieved == [], any(texts(named) or ())) == (is_text, is_text)


def test_rows_that_only_add_a_passage(tmp_path):
    traces = read_traces(saved(tmp_path, "a.csv", "question,context,response\nQ?,a b,A\nQ?,c d,\nR?,e f,B\n"))
    assert [texts(trace) for trace in traces] == [["a b", "c d"], ["e f"]]


def test_a_first_row_of_data_is_not_offered_as_a_header(tmp_path):
    with pytest.raises(RagauditError, match="has no header"):
        read_cases(saved(tmp_path, "a.tsv", "1\twho is it\n2\twhat is it\n"))


def test_columns_that_a_case_or_trace_has_no_place_for_are_listed():
    row = {"question": "Q?", "answer": "A", "context": "T", "page": 3}
    cases, traces = Source([row]), Source([row])
    assert read_cases(cases)[0].evidence == next(read_traces(traces)).evidence == []
    assert (list(cases.unused), list(traces.unused)) == (["context"], ["page"])
