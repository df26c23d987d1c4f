"""Blind sheets, and labels whose text went through a spreadsheet."""

import csv
import shutil

import openpyxl
import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Passage
from ragaudit.core.stored import save_lines
from ragaudit.labels.book import entry
from ragaudit.labels.exchange import export_labels
from ragaudit.labels.sheets import write_sheet
from ragaudit.pipeline.importing import import_labelled
from ragaudit.storage.project import Project
from ragaudit.tables.writing import write_csv
from tests.support.commands import ragaudit
from tests.support.labelling import ONE, add_traces, queue_of, trace

# A text, and what a spreadsheet saves of it.
ALTERED = {
    "Two\r\nlines": "Two\nlines",
    "Padded  \r\n": "Padded",
    "=SUM(A1)": "=SUM(A1)",
    "007": "7",
    "1.50": "1.5",
    "1/2": "02-Jan",
    "true": "TRUE",
    "深さ is 12 m": "?? is 12 m",
    "Bell\x07 rang": "Bell rang",
    "#N/A": "'#N/A",
    "word " * 9000: ("word " * 9000)[:32767],
}
AWKWARD = [trace(number, answer=text) for number, text in enumerate(ALTERED)] + [
    trace(
        90, question=" Why?\r\n", retrieved=[Passage(text='["cut'), Passage(text=""), Passage(text="a\r\nb")]
    )
]


def read(path):
    csv.field_size_limit(10**6)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def export(project, name, count):
    ragaudit("export", name, "--judge", "groundedness", "--to-label", count, cwd=project.root)
    return project.root / name


def test_a_sheet_is_blind_and_comes_back_partly_filled_and_sorted_with_weights_and_comments(project):
    add_traces(project, 200)
    sheet = export(project, "sheet.csv", 60)
    rows = sorted(read(sheet), key=lambda row: row["question"])
    passages = [f"passage_{number}" for number in range(1, 5)]
    assert list(rows[0]) == [
        "question",
        *passages,
        "answer",
        "label",
        "comment",
        "author",
        "rubric",
        "judge",
        "label_id",
    ]
    assert {row["label"] for row in rows} == {""}
    assert "supported by the passages" in rows[0]["rubric"]

    for row in rows[:50]:
        row["label"] = "fail" if "777" in row["answer"] else "pass"
    rows[0]["comment"], rows[59]["comment"] = "=wrong unit", "Cannot tell."
    save(sheet, rows)
    refused = ragaudit(
        "export", sheet, "--judge", "groundedness", "--to-label", 5, cwd=project.root, expect=2
    )
    assert "50 labels that the project does not have" in refused.stderr
    assert [import_labelled(project, sheet, None).added for _ in range(2)] == [50, 0]

    labels = {each.first.trace.question: each for each in queue_of(project).labels().values()}
    assert labels[rows[0]["question"]].reason == "=wrong unit"
    assert (labels[rows[59]["question"]].passed, *labels[rows[59]["question"]].reasons.values()) == (
        None,
        "Cannot tell.",
    )
    assert sum(each.weight for each in labels.values() if each.passed is False) == pytest.approx(50 / 5)
    assert not labels.keys() & {row["question"] for row in read(export(project, "sheet.csv", 60))}


@pytest.mark.slow
def test_a_sheet_cut_down_to_three_columns_keeps_its_draws(project):
    add_traces(project, 50)
    sheet = export(project, "sheet.csv", 12)
    save(
        sheet,
        [{"question": row["question"], "answer": row["answer"], "label": "pass"} for row in read(sheet)],
    )
    import_labelled(project, sheet, "groundedness")
    assert [bool(each.pool_id) for each in queue_of(project).labels().values()] == [True] * 12


@pytest.mark.parametrize("name", ["groundedness", "correctness"])
def test_an_xlsx_sheet_has_a_dropdown_and_no_formula_and_gives_back_the_very_content(project, name):
    path = project.root / "sheet.xlsx"
    assert write_sheet(project, path, {name: AWKWARD * 2}) == len(AWKWARD)
    workbook = openpyxl.load_workbook(path)
    [sheet] = workbook.worksheets
    [dropdown] = sheet.data_validations.dataValidation
    column = next(cell for cell in sheet[1] if cell.value == "label").column_letter
    assert (dropdown.formula1, str(dropdown.sqref)) == (
        '"pass,fail"',
        f"{column}2:{column}{len(AWKWARD) + 1}",
    )
    assert "f" not in {cell.data_type for row in sheet.rows for cell in row}
    for cell in sheet[column][1:]:
        cell.value = "fail"
    workbook.save(path)
    import_labelled(project, path, None)
    book = queue_of(project, name).book
    assert {key: each.first.draw for key, each in book.labels("person").items()} == dict.fromkeys(
        map(book.judge.content, AWKWARD)
    )


def test_exported_labels_keep_their_content_whatever_a_spreadsheet_makes_of_the_text(project):
    book, table = queue_of(project).book, project.root / "labels.csv"
    book.add([entry(each, "pass", reason="Fine.") for each in AWKWARD], ONE)
    write_csv(table, export_labels([book]))
    assert import_labelled(project, table, None).added == 0
    rows = [row | {"answer": ALTERED.get(row["answer"].lstrip("'"), row["answer"])} for row in read(table)]
    save(table, rows)
    assert import_labelled(project, table, None).added == 0
    save(table, [row | {"label": "fail"} for row in rows])
    import_labelled(project, table, None)
    assert {key: each.passed for key, each in book.labels("person").items()} == dict.fromkeys(
        map(book.judge.content, AWKWARD), False
    )

    save(table, [rows[0] | {"answer": "Something else."}])
    with pytest.raises(RagauditError, match="no longer has the text"):
        import_labelled(project, table, None)


def test_a_table_with_no_ids_labels_the_projects_own_trace_despite_its_line_ends(project):
    known, table = trace(1, answer="Two\r\nlines "), project.root / "mine.csv"
    save_lines(project.data / "traces" / "production.jsonl", [known])
    save(
        table,
        [
            {
                "question": known.question,
                "context": known.retrieved[0].text,
                "answer": "Two\nlines",
                "label": 1,
            }
        ],
    )
    import_labelled(project, table, "groundedness")
    queue = queue_of(project)
    assert list(queue.labels()) == [queue.book.judge.content(known)]


def test_a_sheet_that_was_written_in_another_clone_is_read_by_its_text(project, tmp_path):
    other, sheet = Project.at(shutil.copytree(project.root, tmp_path / "other")), tmp_path / "sheet.csv"
    asked = {
        "correctness": [trace(1, expected_answer=["a", "b"])],
        "abstention": [trace(2, answerable=False)],
    }
    write_sheet(other, sheet, asked)
    save(sheet, [row | {"label": "pass"} for row in read(sheet)])
    import_labelled(project, sheet, None)
    for name, traces in asked.items():
        queue = queue_of(project, name)
        assert list(queue.labels()) == [queue.book.judge.content(traces[0])]
