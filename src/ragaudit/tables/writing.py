"""CSV and xlsx that a spreadsheet opens as text, and that our reader reads back."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from ragaudit.core.files import json_bytes, write_bytes
from ragaudit.core.text import without_surrogates

# A spreadsheet's cell holds 32,767 UTF-16 units, and a character may take two.
CELL_LIMIT = 16_000
# Which XML cannot hold.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
SHEET_ERROR = re.compile(r"#(?:NAME\?|N/A|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|ERROR)!)")
# Apostrophes count, so that text which already starts with one comes back whole.
_FORMULA = re.compile(rf"'*(?:\s*[=+\-@]|[\t\r]|{SHEET_ERROR.pattern}\Z)")


def _guard(value: object) -> object:
    if isinstance(value, list | tuple | dict):
        return json_bytes(value).decode()
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def unguard(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running the cell as a formula."""
    if cell[:2] == '="' and (kept := re.fullmatch(r'="([^"]*)"', cell)):
        return kept[1]  # how exports make Excel keep the zeros of 007
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def write_csv(target: Path | TextIO, rows: Iterable[Mapping[str, object]]) -> None:
    """Lists and objects are written as JSON, and None as an empty cell."""
    table = without_surrogates([dict(row) for row in rows])
    header = list(dict.fromkeys(name for row in table for name in row))
    buffer = io.StringIO()
    # The mark makes Excel read UTF-8.
    buffer.write("\ufeff")
    # Quoted, so that no text splits into cells where the separator is a semicolon.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_guard, header))
    writer.writerows([_guard(row.get(name)) for name in header] for row in table)
    if isinstance(target, Path):
        write_bytes(target, buffer.getvalue().encode())
    else:
        target.write(buffer.getvalue())


def write_xlsx(
    path: Path, rows: Sequence[Mapping[str, object]], choices: Mapping[str, Sequence[str]]
) -> None:
    """Every cell is text. The rows have the same columns, and those in `choices` get a dropdown list."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.worksheets[0]
    table = without_surrogates([dict(row) for row in rows])
    for column, name in enumerate(table[0], 1):
        texts = [name, *(_cell_text(row[name]) for row in table)]
        for number, text in enumerate(texts, 1):
            cell = sheet.cell(number, column, text or None)
            cell.number_format, cell.alignment = "@", Alignment(wrap_text=True, vertical="top")
            if text:
                cell.data_type = "s"  # or else "=1+1" would be a formula
        sheet.cell(1, column).font = Font(bold=True)
        letter = get_column_letter(column)
        sheet.column_dimensions[letter].width = min(60, max(16, max(map(len, texts)) // 2))
        if name in choices:
            dropdown = DataValidation(
                "list", f'"{",".join(choices[name])}"', showErrorMessage=True, allow_blank=True
            )
            dropdown.add(f"{letter}2:{letter}{len(texts)}")
            sheet.add_data_validation(dropdown)
    sheet.freeze_panes, sheet.auto_filter.ref = "A2", sheet.dimensions
    content = io.BytesIO()
    book.save(content)
    write_bytes(path, content.getvalue())


def _cell_text(value: object) -> str:
    as_it_is = isinstance(value, str) and value[:1] != "'" and not SHEET_ERROR.fullmatch(value)
    return _CONTROL.sub(" ", str((value if as_it_is else _guard(value)) or ""))
