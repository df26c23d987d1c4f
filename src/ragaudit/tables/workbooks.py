"""An xlsx workbook as numbered rows under their header."""

import io
import posixpath
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

from ragaudit.core.display import displayed
from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.files import Json
from ragaudit.tables import limits
from ragaudit.tables.cells import as_text, shown
from ragaudit.tables.columns import ASSERTION, Columns, find_columns, header_strength
from ragaudit.tables.sheets import Cells, find_header, is_data, no_header, under_header, widest_row
from ragaudit.tables.source import Source

# People read these. A latency, a cost or a time is taken as it is stored, with all its digits.
_AS_SHOWN = ("question", "answer", "expected_answer", "evidence", "retrieved", "standalone_question")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')


def _text(cell: Any, as_shown: bool) -> str:
    value = cell.value
    if as_shown and type(value) is not str and (text := displayed(value, cell.number_format or "")):
        return text
    if isinstance(value, timedelta):
        return str(value)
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


def _sheet_cells(path: Path, sheet: Any, first: int, as_shown: list[bool]) -> Cells:
    """A workbook gives either formulas or their saved results, so it is opened again at the first formula."""
    results, width = None, len(as_shown)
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
        yield number, list(map(_text, cells, as_shown))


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


def _refuse_merged_rows(path: Path, sheet: Any, header_row: int, names: list[str], columns: Columns) -> None:
    """Only the first row holds the value that all of them show. A streamed sheet does not list them."""
    from openpyxl.utils import get_column_letter

    unused = {"", *columns.unused}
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


def _candidates(path: Path, source: Source) -> list[Any]:
    sheets = _open_workbook(path, data_only=False).worksheets
    if source.sheet is not None:
        if named := [each for each in sheets if each.title.strip().lower() == source.sheet.strip().lower()]:
            source.found.add(source.sheet)
            return named[:1]
        if source.sheet not in source.optional:
            options = source.choosing(sheet.title for sheet in sheets)
            raise RagauditError(f"{path} has no sheet {shown(source.sheet)}. Give {options}.")
    return [sheet for sheet in sheets if sheet.sheet_state == "visible"]


def _workbook_rows(path: Path, source: Source) -> Iterator[tuple[str, Json]]:
    tops = {sheet: _top(sheet) for sheet in _candidates(path, source)}
    tables = [(sheet, at[2]) for sheet, top in tops.items() if (at := find_header(top, source.chosen))[0]]
    tables = tables or [(sheet, widest_row(top)[1]) for sheet, top in tops.items() if sum(map(any, top)) > 1]
    tables = [
        (sheet, at)
        for sheet, at in tables
        if header_strength(tops[sheet][at], source.chosen) or not is_data(tops[sheet][at])
    ]
    if not tables:
        raise no_header(path, chain(*tops.values()))
    if len(tables) > 1:
        options = source.choosing(sheet.title for sheet, _ in tables)
        raise RagauditError(f"{path} has tables on several sheets. Choose one with {options}.")
    sheet, index = tables[0]
    if others := [each.title for each, top in tops.items() if each is not sheet and any(map(any, top))]:
        source.remarks[f"The sheet {shown(sheet.title)} was read, and not {some_of(map(shown, others))}."] = (
            None
        )
    names = [name.strip() for name in tops[sheet][index]]
    names = names[: max((column for column, name in enumerate(names, 1) if name), default=1)]
    columns = find_columns(tuple(filter(None, names)), source.chosen)
    _refuse_merged_rows(path, sheet, index + 1, names, columns)
    read = {key for name in _AS_SHOWN for key in columns.rivals.get(name, [columns.fields.get(name)])}
    read |= {*columns.passages, *(quote for quote, _ in columns.quotes), *filter(ASSERTION.fullmatch, names)}
    cells = _sheet_cells(path, sheet, index + 1, [name in read for name in names])
    yield from under_header(path, cells, source)


def xlsx_rows(path: Path, source: Source) -> Iterator[tuple[str, Json]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > limits.UNPACKED_WORKBOOK:
                raise limits.too_large(f"{path}, unpacked,", limits.UNPACKED_WORKBOOK)
        yield from _workbook_rows(path, source)
    except (zipfile.BadZipFile, zlib.error, LookupError, SyntaxError, ValueError, TypeError) as error:
        raise RagauditError(
            f"{path} is not a workbook that can be read ({error}). Save it again as .xlsx, with no password."
        ) from None
