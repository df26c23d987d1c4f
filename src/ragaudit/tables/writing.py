"""CSV that a spreadsheet opens as text, and that our reader reads back."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TextIO

from ragaudit.core.files import json_bytes, write_bytes
from ragaudit.core.text import without_surrogates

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
