import csv
import io
import json
import os
import resource
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Passage, Trace
from ragaudit.tables import limits
from ragaudit.tables.cases import read_cases
from ragaudit.tables.labelled import read_labelled
from ragaudit.tables.traces import read_traces
from ragaudit.tables.writing import write_csv

HEADER = ["case_id", "question", "retrieved", "answer", "latency_s", "label"]
ROWS = [
    [
        "007",
        "Where’s the café, exactly?",
        ["It's aft; deck 2.", "No."],
        '[1] says "aft".\nMostly.',
        1.5,
        "pass",
    ],
    ["1e3", "Who was master?", [], "None", 0.25, "fail"],
    ["3", "Why?", None, "N/A", None, None],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CLEAN = [
    (
        Trace(
            case_id=case_id,
            question=question,
            retrieved=texts and [Passage(text=text) for text in texts],
            answer=answer,
            latency_s=latency,
        ),
        label and label == "pass",
    )
    for case_id, question, texts, answer, latency, label in ROWS
]


def cells(lists=json.dumps, change=lambda cell: cell):
    return [[lists(cell) if isinstance(cell, list) else change(cell) for cell in row] for row in ROWS]


def as_csv(rows=None, header=HEADER, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([header, *(rows or cells())])
    return buffer.getvalue()


def as_xlsx(*sheets, formats=(), merged=None):
    book = Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Sheet {number}")
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    if merged:
        sheet.merge_cells(merged)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)
FILES = {
    "plain.csv": as_csv(),
    "Prüfung für März.CSV": as_csv(),
    "fenced.csv": f"```csv\n{as_csv()}```\n",
    "fenced.jsonl": f"```json\n{JSONL}\n```\n",
    **{f"{name}.csv": as_csv().encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    **{f"{name}.jsonl": JSONL.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16")},
    "old-mac.csv": as_csv(quoting=csv.QUOTE_ALL).replace("\r\n", "\r"),
    "tabs.tsv": as_csv(delimiter="\t"),
    "semicolons.csv": "sep=;\r\n"
    + as_csv(
        cells(change=lambda cell: str(cell).replace(".", ",") if type(cell) is float else cell), delimiter=";"
    ),
    "title.csv": 'Run 4: "final, really\n\n' + as_csv() + ",,,,,\n\n",
    "other-names.csv": as_csv(
        header=[" ID", "User Input", "RETRIEVED_CONTEXTS ", "Response", "Latency (s)", "Label"]
    ),
    "python-lists.csv": as_csv(cells(repr)),
    "numpy-lists.csv": as_csv(cells(lambda texts: "[" + "\n ".join(map(repr, texts)) + "]")),
    "tuples.csv": as_csv(cells(lambda texts: repr(tuple(texts)))),
    "numpy-arrays.csv": as_csv(cells(lambda texts: repr(np.array(texts, dtype=object)))),
    "numpy-strings.csv": as_csv(cells(lambda texts: repr(list(np.array(texts))))),
    "numpy-nan.csv": as_csv(
        cells(lambda texts: repr([{"text": text, "score": np.float64("nan")} for text in texts]))
    ),
    "kept-zeros.csv": as_csv().replace("007", '="007"'),
    "powershell.csv": (
        "#TYPE System.Management.Automation.PSCustomObject\r\n" + as_csv(quoting=csv.QUOTE_ALL)
    ).encode("utf-16"),
    "yes-and-0.csv": as_csv(cells(change=lambda cell: {"pass": "Yes", "fail": 0}.get(cell, cell))),
    "true-and-false.csv": as_csv(
        cells(change=lambda cell: {"pass": "TRUE", "fail": "FALSE"}.get(cell, cell))
    ),
    "pandas-index.csv": as_csv([[index, *row] for index, row in enumerate(cells())], ["", *HEADER]),
    "spare-commas.csv": as_csv([[*row, ""] for row in cells()]),
    "joined.csv": as_csv(cells()[:1]) + "\ufeff" + as_csv(cells()[1:]),
    "crlf.jsonl": JSONL.replace("\n", "\r\n\r\n"),
    "nan.jsonl": JSONL.replace('"latency_s": null', '"latency_s": NaN'),
    "array.json": json.dumps(OBJECTS),
    "indented.json": json.dumps({"data": OBJECTS}, indent=2),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "by-column.json": json.dumps({name: [row[name] for row in OBJECTS] for name in HEADER}),
    "book.xlsx": as_xlsx(
        [["Notes"]], [["Run 4"], [], *([None, *row] for row in [HEADER, *cells()]), []], merged="A1:G2"
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_gives_the_clean_files_result(tmp_path, name):
    rows = read_labelled(saved(tmp_path, name, FILES[name]))
    assert [(row.trace, row.passed) for row in rows] == CLEAN


GOOD = '{"question": "Q?", "answer": "A", "label": 1}\n'
FAULTS = {
    "comma.csv": (
        "question,answer,label\nQ?,yes, no,pass\n",
        "row 2: the header has 3 cells and this row has 4",
    ),
    "shifted.csv": ("question,label,answer,note\nQ?,1,A,\nR?,1,B, C,\n", "row 3: the header has 4 cells"),
    "quote.csv": ('question,answer,label\nQ?,"open,1\nR?,B,1\n', "row 2: a double quote is not closed"),
    "twice.csv": ("question,answer,Answer\nQ?,A,B\n", "row 1: two columns are named 'Answer'"),
    "total.csv": ("question,answer,label\nQ?,A,1\nTotal,,1\n", "row 3: 'Total' sums up the table"),
    "label.csv": ("question,answer,label\nQ?,A,maybe\n", "row 2, 'label': 'maybe' is neither"),
    "no-label.csv": ("question,answer\nQ?,A\n", "row 2: there is no label"),
    "no-question.csv": ("question,answer,label\n\n,A,1\n", "row 3, 'question': the question is empty"),
    "number.csv": ("question;answer;latency\nQ?;A;1,234\n", "row 2, 'latency': 1,234 could be 1.234 or 1234"),
    "cut-list.csv": (
        "question,answer,contexts\nQ?,A,\"['one', 'tw\"\n",
        "row 2, 'contexts': .* starts as a list",
    ),
    "no-header.csv": ("Q?,A\n", "no header with a `question` column"),
    "cut.jsonl": (GOOD + GOOD[:20], "line 2, column .*not JSON"),
    "broken.jsonl": (GOOD + GOOD[:-2] + "\n" + GOOD, "starts on line 2: this is not JSON"),
    "comma.json": ('[\n{"question": "Q?",}\n]', "line 2, column 19: this is not JSON"),
    "newer.jsonl": ('{"question": "Q?", "answer": "A", "format_version": 2}', "line 1, has format version 2"),
    "strings.json": ('["Q?"]', "'Q\\?' is not an object"),
    "deep.json": ("[" * 100_000, "nested past the limit"),
    "deep.jsonl": (
        '{"question": "Q?", "answer": ' + "[" * 1020 + "]" * 1020 + "}",
        "line 1, 'answer': .*nested past",
    ),
    "wide.jsonl": (json.dumps(dict.fromkeys(["question", *range(1000)], "Q?")), "line 1, .*1,000 columns"),
    "deep.csv": ("question,answer,contexts\nQ?,A,[{'a':" + "[" * 100_000, "row 2, 'contexts'"),
    "long.csv": ("question,answer\nQ?," + "a" * 2**24, "line 2, is larger than the limit of 16 MB"),
    "wide.csv": ("question" + ",x" * 1000, "limit of 1,000 columns"),
    "literal.csv": ("question,answer,contexts\nQ?,A,[{'a': '" + "a" * 2**20 + "'}]", "too long for a Python"),
    "text.xlsx": ("question,answer", "not a workbook"),
    "sheets.xlsx": (as_xlsx([HEADER], [HEADER]), "--sheet 'Sheet 0'. or .--sheet 'Sheet 1'"),
    "formula.xlsx": (as_xlsx([["question", "answer"], ["Q?", "=1+1"]]), "cell B2: .* no saved result"),
    "merged.xlsx": (as_xlsx([HEADER, *cells()], merged="F2:F3"), "cell F2: it is merged down to row 3"),
    "bullet.csv": ("question,answer\nQ?,#NAME?", "row 2, 'answer': '#NAME\\?' is what is left"),
    "lookup.xlsx": (as_xlsx([["question", "reference"], ["Q?", "#N/A"]]), "row 2, 'reference': '#N/A'"),
    "rounded-id.csv": ("id,question\n1.23457E+15,Q?", "row 2, 'id': .* is what is left"),
    "export-csv.csv": (
        "question,answer,contexts\nQ?,A,System.Object[]",
        "row 2, 'contexts': .*not written out",
    ),
    "shallow.json": ('{"question": "Q?", "answer": "A", "contexts": ["@{text=a}"]}', "line 1, .*-Depth 9"),
    "objects.csv": (
        "question,answer,contexts\nQ?,A,[Node(text='a')]",
        "row 2, 'contexts': .* starts as a list",
    ),
    "table.pickle": ("", "Save it as .jsonl"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_with_its_place(tmp_path, name):
    content, message = FAULTS[name]
    with pytest.raises(RagauditError, match=f"{name}.*{message}"):
        list(read_labelled(saved(tmp_path, name, content)))


@pytest.mark.parametrize(
    ("limit", "message"), [("SHEET_ROWS", "limit of 3 rows"), ("UNPACKED_WORKBOOK", "unpacked, is larger")]
)
def test_a_workbook_past_a_limit_is_refused(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(RagauditError, match=message):
        read_cases(saved(tmp_path, "book.xlsx", as_xlsx([HEADER, *cells()])))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "problem"), [("huge.jsonl", "limit of 128 MB"), ("huge.csv", "does not fit in memory")]
)
def test_a_file_larger_than_memory_is_refused_at_its_limit(tmp_path, name, problem):
    path = saved(tmp_path, name, GOOD if name.endswith("jsonl") else "question,answer\n")
    os.truncate(path, 2**33)
    read = "import pathlib, sys, ragaudit.tables.cases as c; c.read_cases(pathlib.Path(sys.argv[1]))"
    done = subprocess.run(
        [sys.executable, "-c", read, path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert problem in done.stderr


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    rows = [["id", "question", "reference"], [7, "A?", 0.15], [8.0, "B?", datetime(2031, 4, 2)], [9, "C?", 0]]
    path = saved(tmp_path, "cases.xlsx", as_xlsx(rows, formats=[("A2", "000"), ("C2", "0%")]))
    found = [(case.id, case.expected_answer) for case in read_cases(path)]
    assert found == [("007", "15%"), ("8", "2031-04-02"), ("9", "0")]


@pytest.mark.parametrize("indent", ["", "\n"])
def test_a_key_given_twice_is_refused(tmp_path, indent):
    text = f'{GOOD}{{"question": "Q?",{indent} "answer": "Old", "answer": "New"}}'
    with pytest.raises(RagauditError, match="line 2: the key 'answer' is given twice"):
        list(read_traces(saved(tmp_path, "twice.jsonl", text)))


def test_a_cell_keeps_its_line_ends(tmp_path):
    sheet = saved(tmp_path, "a.csv", b'question,answer\r\nQ?,"a\r\nb\rc\nd"\r\n')
    book = saved(tmp_path, "a.xlsx", as_xlsx([["question", "answer"], ["Q?", "a_x000D_\nb_x000D_c\nd"]]))
    assert [each.answer for path in (sheet, book) for each in read_traces(path)] == ["a\r\nb\rc\nd"] * 2


def test_half_an_emoji_becomes_the_replacement_character(tmp_path):
    row = {"question": "Q?", "answer": "🙂 \ud83d", "contexts": '["\\ud83d"]'}
    [trace] = read_traces(saved(tmp_path, "cut.jsonl", json.dumps(row)))
    assert (trace.answer, trace.retrieved) == ("🙂 \ufffd", [Passage(text="\ufffd")])


def test_a_long_cell(tmp_path):
    [trace] = read_traces(saved(tmp_path, "long.csv", "question,answer\nQ?," + "a" * 500_000))
    assert len(trace.answer) == 500_000


def test_commas_in_a_single_column_are_text(tmp_path):
    [case] = read_cases(saved(tmp_path, "one.csv", "Question\nWho, and when?\n"))
    assert case.question == "Who, and when?"


@pytest.mark.slow
@given(
    st.lists(
        st.text("'=+-@\t\n \",;|[]aé", max_size=8) | st.sampled_from(["#REF!", '="a"']),
        min_size=1,
        max_size=4,
    )
)
def test_written_csv_holds_no_formula_and_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_csv(path, [{"answer": text, "question": "Q?", "retrieved": texts} for text in texts])
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(row[0].lstrip().startswith(tuple("=+-@")) for row in csv.reader(file))
    traces = list(read_traces(path))
    assert [trace.answer for trace in traces] == texts
    assert [passage.text for passage in traces[0].retrieved] == texts


def test_columns_that_agree_and_merged_notes_are_no_reason_to_refuse(tmp_path):
    book = Workbook()
    book.active.append(["question", "answer", "response", "ground_truth", "ground_truths", "Notes"])
    book.active.append(["Where?", "Paris\n", "Paris", "Paris", '["Paris", "City of Paris"]', "For both"])
    book.active.append(["Which tuple is empty?", "That one", "", "()", ""])
    book.active.merge_cells("F2:F3")
    book.save(tmp_path / "traces.xlsx")
    expected = [trace.expected_answer for trace in read_traces(tmp_path / "traces.xlsx")]
    assert expected == [["Paris", "City of Paris"], "()"]
