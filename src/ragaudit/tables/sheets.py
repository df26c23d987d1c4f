"""CSV and xlsx files as numbered rows under their header."""

import csv
import io
import logging
import math
import posixpath
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.text import encoding_of
from ragaudit.tables import limits
from ragaudit.tables.cells import NOT_WRITTEN_OUT, as_text, shown
from ragaudit.tables.columns import find_columns, header_strength, squash
from ragaudit.tables.writing import SHEET_ERROR, unguard

Cells = Iterator[tuple[int, list[str]]]

# What a spreadsheet or an export leaves of a cell whose text it lost.
_LOST = {
    **dict.fromkeys(("question", "answer", "retrieved", "evidence"), SHEET_ERROR),
    "expected_answer": re.compile(f"{SHEET_ERROR.pattern}|{NOT_WRITTEN_OUT.pattern}"),
    "case_id": re.compile(rf"{SHEET_ERROR.pattern}|\d[.,]\d+[Ee]\+\d\d"),
}
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')


def _find_header(top: Iterable[list[str]]) -> tuple[int, int, int]:
    """The strength, width and index of the row that looks most like a header."""
    ranked = ((header_strength(cells), len(cells), index) for index, cells in enumerate(top))
    return max(ranked, key=lambda rank: rank[0], default=(0, 0, 0))


def _no_header(path: Path, top: Iterable[list[str]]) -> RagauditError:
    first = next((cells for cells in top if any(cells)), None)
    return RagauditError(
        f"{path} has no header with a `question` column in its first {limits.ROWS_ABOVE_HEADER} rows "
        f"({f'it starts {shown(first)}' if first else 'it is empty'}). "
        "Name the column of questions `question`, `user_input`, `input` or `query`."
    )


def _under_header(path: Path, rows: Cells) -> Iterator[tuple[str, Json]]:
    number, header = next(rows)
    if len(header) > limits.COLUMNS:
        raise limits.too_wide(path)
    named = [(index, name.strip()) for index, name in enumerate(header) if name.strip()]
    seen: set[str] = set()
    for name in filter(squash, header):
        # Phoenix writes a span's id as the index, and again as a column.
        if squash(name) in seen and name != "context.span_id":
            raise RagauditError(f"{path}, row {number}: two columns are named {shown(name)}. Rename one.")
        seen.add(squash(name))
    columns = find_columns(tuple(name for _, name in named))
    watched = [
        (index, name, lost)
        for field, lost in _LOST.items()
        for index, name in named
        if name in columns.rivals.get(field, [columns.fields.get(field)])
    ]
    for number, cells in rows:
        # The header comes again where two files were joined.
        if any(map(str.strip, cells)) and [cell.lstrip("\ufeff") for cell in cells] != header:
            cells += [""] * (len(header) - len(cells))
            for index, name, lost in watched:
                if lost.fullmatch(cells[index]):
                    raise RagauditError(
                        f"{path}, row {number}, {shown(name)}: {shown(cells[index])} is what is left of a "
                        "value that a spreadsheet or an export lost. Restore it, in a cell formatted as text."
                    )
            yield f"row {number}", {name: unguard(cells[index]) for index, name in named}


def _aligned(path: Path, rows: Cells) -> Cells:
    """Stop at a row whose cells a stray separator or line break has shifted."""
    number, header = next(rows)
    yield number, header
    width = len(header)
    widest, narrowest = (0, 0), math.inf
    for number, cells in rows:
        # A chat model puts ``` round what it writes.
        if not any(map(str.strip, cells)) or cells == ["```"]:
            continue
        if len(cells) > widest[1]:
            widest = number, len(cells)
        narrowest = min(narrowest, len(cells))
        # Spare empty cells are harmless only when every row has them.
        spilled = widest[1] > width and (narrowest < widest[1] or any(map(str.strip, cells[width:])))
        if spilled or (len(cells) == 1 and sum(map(bool, header)) > 1):
            number, count = widest if spilled else (number, 1)
            raise RagauditError(
                f"{path}, row {number}: the header has {width} cells and this row has {count}. "
                "Put double quotes round any cell that holds a separator or a line break, name every "
                "column, and remove notes below the table."
            )
        yield number, cells


def _csv_cells(path: Path, lines: Iterable[str], separator: str, start: int) -> Cells:
    number = start
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            number += 1
            yield number, cells
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.too_large(f"{path}, row {number + 1},", limits.CSV_ROW) from None
        raise RagauditError(
            f"{path}, row {number + 1}: a double quote is not closed where its cell ends. "
            'Put quotes round the whole cell, and write each quote inside it twice ("").'
        ) from None


@cache
def _say_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def _encoding(path: Path) -> str:
    encoding = encoding_of(path.read_bytes(), path)
    if not encoding.lower().startswith("utf"):
        _say_once(
            f"{path} is not UTF-8, and is read as {encoding}. If its accents look wrong, save it as UTF-8."
        )
    return encoding


def csv_rows(path: Path) -> Iterator[tuple[str, Json]]:
    csv.field_size_limit(limits.CSV_ROW)
    with path.open(encoding=_encoding(path), newline="") as file:
        lines = limits.bounded_lines(file, path, limits.CSV_ROW)
        top = list(islice(lines, limits.ROWS_ABOVE_HEADER))
        # Tab comes first so that it wins a table of one column, whose commas are then text.
        splits = {
            separator: [next(csv.reader([line[:65536]], delimiter=separator), []) for line in top]
            for separator in "\t,;|"
        }
        headers = {separator: _find_header(rows) for separator, rows in splits.items()}
        separator = max(headers, key=lambda each: headers[each][:2])
        strength, _, index = headers[separator]
        if not strength:
            raise _no_header(path, splits[","])
        cells = _csv_cells(path, chain(top[index:], lines), separator, index)
        yield from _under_header(path, _aligned(path, cells))


def _displayed(cell: Any) -> str:
    """What the spreadsheet shows, where that differs in meaning from what it stores."""
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if type(value) in (int, float):
        if cell.number_format.endswith("%"):
            return f"{value * 100:.12g}%"
        if re.fullmatch("00+", cell.number_format):
            return as_text(value).zfill(len(cell.number_format))
    # The format writes a carriage return this way, and openpyxl leaves it in.
    return as_text(value).replace("_x000D_", "\r")


def _top(sheet: Any) -> list[list[str]]:
    # Some programs state the wrong size, which would cut rows off.
    sheet.reset_dimensions()
    rows = sheet.iter_rows(max_row=limits.ROWS_ABOVE_HEADER, values_only=True)
    return [["" if value is None else str(value) for value in row] for row in rows]


def _sheet_cells(path: Path, sheet: Any, first: int, width: int) -> Cells:
    """A workbook gives either formulas or their saved results, so it is opened again at the first formula."""
    results = None
    for number, row in enumerate(sheet.iter_rows(min_row=first, max_col=width), first):
        if number > limits.SHEET_ROWS:
            raise RagauditError(
                f"{path} has more than the limit of {limits.SHEET_ROWS:,} rows. Save it as CSV."
            )
        if results is None and any(cell.data_type == "f" for cell in row):
            computed = _open_workbook(path, data_only=True)[sheet.title]
            computed.reset_dimensions()
            results = computed.iter_rows(min_row=number, max_col=width)
        cells = row if results is None else next(results)
        for written, cell in zip(row, cells, strict=True):
            if written.data_type == "f" and cell.value is None and cell.data_type != "str":
                raise RagauditError(
                    f"{path}, cell {written.coordinate}: {shown(written.value)} is a formula with no saved "
                    "result. Save the file from a spreadsheet program or, if it is text, export it as CSV."
                )
        yield number, [_displayed(cell) for cell in cells]


def _sheet_part(archive: zipfile.ZipFile, title: str) -> str:
    """Where in the workbook's archive a sheet is."""
    from xml.etree.ElementTree import fromstring

    def links(part: str) -> dict[str, str]:
        folder, name = posixpath.split(part)
        listed = fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
        targets = ((link.attrib, posixpath.join("/", folder, link.attrib["Target"])) for link in listed)
        return {
            key: posixpath.normpath(target).lstrip("/")
            for link, target in targets
            for key in (link["Id"], posixpath.basename(link["Type"]))
        }

    book = links("")["officeDocument"]
    sheet = next(
        each for each in fromstring(archive.read(book)).iterfind(".//{*}sheet") if each.get("name") == title
    )
    return links(book)[next(value for key, value in sheet.items() if key.endswith("}id"))]


def _refuse_merged_rows(path: Path, sheet: Any, header_row: int, header: list[str]) -> None:
    """Only the first row holds the value that all of them show. A streamed sheet does not list them."""
    from openpyxl.utils import get_column_letter

    names = [name.strip() for name in header]
    unused = {"", *find_columns(tuple(filter(None, names))).unused}
    read = {get_column_letter(at).encode() for at, name in enumerate(names, 1) if name not in unused}
    with zipfile.ZipFile(path) as archive, archive.open(_sheet_part(archive, sheet.title)) as source:
        xml = b""
        while more := source.read(limits.MEGABYTE):
            xml = xml[-50:] + more
            for column, first, last in _MERGED.findall(xml):
                if column in read and header_row < int(first) < int(last):
                    raise RagauditError(
                        f"{path}, cell {(column + first).decode()}: it is merged down to row {int(last)}. "
                        "Unmerge it, and give each row its own value."
                    )


def _open_workbook(path: Path, data_only: bool) -> Any:
    from openpyxl import load_workbook

    # They are about styles and extensions, which hold no data.
    warnings.filterwarnings("ignore", module="openpyxl")
    return load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=data_only)


def _workbook_rows(path: Path) -> Iterator[tuple[str, Json]]:
    sheets = _open_workbook(path, data_only=False).worksheets
    tops = {sheet: _top(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
    tables = [(sheet, header) for sheet, top in tops.items() if (header := _find_header(top))[0]]
    if not tables:
        raise _no_header(path, chain(*tops.values()))
    if len(tables) > 1:
        names = ", ".join(shown(sheet.title) for sheet, _ in tables)
        raise RagauditError(f"{path} has questions on several sheets: {names}. Save each as its own file.")
    sheet, (_, _, index) = tables[0]
    _refuse_merged_rows(path, sheet, index + 1, tops[sheet][index])
    width = max(column for column, name in enumerate(tops[sheet][index], 1) if name)
    yield from _under_header(path, _sheet_cells(path, sheet, index + 1, width))


def xlsx_rows(path: Path) -> Iterator[tuple[str, Json]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > limits.UNPACKED_WORKBOOK:
                raise limits.too_large(f"{path}, unpacked,", limits.UNPACKED_WORKBOOK)
        yield from _workbook_rows(path)
    except (zipfile.BadZipFile, zlib.error, LookupError, SyntaxError, ValueError, TypeError) as error:
        raise RagauditError(
            f"{path} is not a workbook that can be read ({error}). Save it again as .xlsx, with no password."
        ) from None
