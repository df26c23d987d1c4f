"""Blind sheets, for someone who labels in a spreadsheet. How each row was drawn stays in the project."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random

from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import Json
from ragaudit.core.records import Trace
from ragaudit.core.stored import Record
from ragaudit.evaluators.judges import Judge, load_judges
from ragaudit.labels.book import Draw, open_books
from ragaudit.labels.content import Blind
from ragaudit.labels.pools import Pool
from ragaudit.labels.queue import Offer
from ragaudit.storage.events import Event, Events, current_person
from ragaudit.storage.project import Project
from ragaudit.tables.cells import is_empty
from ragaudit.tables.rows import read_rows
from ragaudit.tables.writing import CELL_LIMIT, write_csv, write_xlsx

# Finds a row's trace again, whatever a spreadsheet did to its text.
ID_COLUMN = "label_id"


class SheetRow(Record):
    judge: str
    draw: Draw | None = None
    trace: Blind


class SheetEvent(Event):
    folder = "sheets"

    rows: list[SheetRow]
    pools: list[Pool] = []

    @property
    def tag(self) -> str:
        return self.id[-8:]


def row_id(content: str, sheet: SheetEvent | None = None) -> str:
    """Begins with a letter, so that no spreadsheet takes it for a number."""
    return f"L-{content[:16]}" + (f"-{sheet.tag}" if sheet else "")


def parse_row_id(text: str) -> tuple[str, str]:
    """The content, and the sheet's tag if it has one."""
    _, content, tag, *_ = (*text.strip().lower().split("-"), "", "")
    return content, tag


def _one_text(text: str) -> str | list[str]:
    """Marked where our reader would otherwise take it for a list."""
    if not text.lstrip().startswith(("[", "{", "(", "array(")):
        return text
    return [text] if len(text) < CELL_LIMIT / 2 else f"> {text}"


def _history(turns: list[Json]) -> Json:
    """A turn a line. What goes on in further cells is no JSON, and so gets a name that is not read back."""
    text = "[" + ",\n".join(json.dumps(turn, ensure_ascii=False) for turn in turns) + "]"
    return {"history" if len(text) <= CELL_LIMIT else "long history": text}


def _inputs(judge: Judge, trace: Trace) -> Json:
    """What the judge sees, in columns that a table of traces has."""
    view = judge.view(trace)
    cells: Json = _history(view["history"]) if "history" in view else {}
    cells["question"] = trace.question
    for name, column in (("passages", "passage"), ("evidence", "quote")):
        if name in view:
            cells |= {f"{column}_{n}": _one_text(text) for n, text in enumerate(view[name] or [""], 1)}
    if expected := view.get("expected_answer"):
        cells["expected_answer"] = _one_text(expected[0]) if len(expected) == 1 else expected
    if judge.applies_to == "unanswerable":
        cells["answerable"] = "no"
    cells |= {f"dimension_{name}": trace.dimensions[name] for name in judge.dimensions}
    return cells | {"answer": trace.answer}


def _in_cells(row: Json) -> Json:
    """A text that is too long for a cell goes on in the next ones."""
    cells = {}
    for name, value in row.items():
        if isinstance(value, str) and len(value) > CELL_LIMIT:
            for part, start in enumerate(range(0, len(value), CELL_LIMIT)):
                cells[f"{name} (part {part + 1})" if part else name] = value[start : start + CELL_LIMIT]
        else:
            cells[name] = value
    return cells


def _rubric(judge: Judge) -> str:
    parts = (("", judge.question), ("Label it pass: ", judge.pass_when), ("Label it fail: ", judge.fail_when))
    return "\n".join(start + text for start, text in parts if text)


def protect_labels(project: Project, path: Path) -> None:
    """Refuse to write over a sheet that someone has filled in, until it has been imported."""
    filled = set()
    with suppress(RagauditError):
        for row in read_rows(path):
            if not is_empty(row.values.get("label")):
                filled.add(parse_row_id(str(row.values.get(ID_COLUMN))))
    contents = {content for content, tag in filled if tag}
    books = open_books(project, load_judges(project)).values() if contents else ()
    if waiting := contents - {content[:16] for book in books for content, _, _ in book.entries()}:
        raise RagauditError(
            f"{path} holds {counted(len(waiting), 'label')} that the project does not have yet. "
            f"Run `ragaudit import {path}` first, or name another file."
        )


def _write(project: Project, path: Path, rows: list[SheetRow], pools: list[Pool]) -> int:
    kind = path.suffix.lower()
    if kind not in (".csv", ".xlsx"):
        raise RagauditError(f"{path}: a sheet is written as CSV or xlsx. End its name in .csv or .xlsx.")
    if not rows:
        return 0
    protect_labels(project, path)
    judges = load_judges(project)
    sheet = SheetEvent(author=current_person(project), rows=rows, pools=pools)
    # The order of drawing would give the strata away.
    rows = sorted(Random(len(rows)).sample(rows, len(rows)), key=lambda row: row.judge)
    shown = [_in_cells(_inputs(judges[row.judge], row.trace)) for row in rows]
    header = _merged_order(shown)
    table = [
        {name: cells.get(name) for name in header}
        | dict.fromkeys(("label", "comment", "author"))
        | {"rubric": _rubric(judges[row.judge]), "judge": row.judge}
        | {ID_COLUMN: row_id(judges[row.judge].content(row.trace), sheet)}
        for row, cells in zip(rows, shown, strict=True)
    ]
    if kind == ".csv":
        write_csv(path, table)
    else:
        write_xlsx(path, table, choices={"label": ["pass", "fail"]})
    Events(project, SheetEvent).append(sheet)
    return len(rows)


def _merged_order(rows: Iterable[Json]) -> list[str]:
    """Every column, each after the one that it follows in its row."""
    header: list[str] = []
    for row in rows:
        place = 0
        for name in row:
            if name not in header:
                header.insert(place, name)
            place = header.index(name) + 1
    return header


def write_drawn_sheet(project: Project, path: Path, judge: str, offers: Sequence[Offer]) -> int:
    rows = [SheetRow(judge=judge, draw=offer.draw, trace=offer.trace) for offer in offers]
    return _write(
        project, path, rows, list({each.pool.id: each.pool for each in offers if each.pool}.values())
    )


def write_sheet(project: Project, path: Path, traces: Mapping[str, Iterable[Trace]]) -> int:
    """These very traces, by judge. Their labels settle them, and speak for no other. Counts the rows."""
    judges = load_judges(project, traces)
    unique = {(name, judges[name].content(trace)): trace for name in traces for trace in traces[name]}
    return _write(
        project, path, [SheetRow(judge=name, trace=trace) for (name, _), trace in unique.items()], []
    )
