"""How large a table may be. JSON Lines and CSV are read row by row, so only their rows have a limit."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, AnyStr

from ragaudit.core.errors import RagauditError

MEGABYTE = 2**20
JSON_VALUE = 128 * MEGABYTE
CSV_ROW = 16 * MEGABYTE
UNPACKED_WORKBOOK = 512 * MEGABYTE
# Parsing one takes several hundred times its size.
PYTHON_LITERAL = MEGABYTE
COLUMNS = 1000
# Excel's own limit. The empty rows before a higher number would be walked one by one.
SHEET_ROWS = 2**20
ROWS_ABOVE_HEADER = 20
ROWS_THAT_SHOW_A_LAYOUT = 200
# The first so many and, of a log, as many later ones that are more than ASCII.
ROWS_THAT_SHOW_AN_ENCODING = 1000
# JSON rows may leave out empty cells. A column that the user names must be in one of the first so many.
ROWS_WITH_EVERY_COLUMN = 1000


def too_large(what: str, limit: int) -> RagauditError:
    return RagauditError(
        f"{what} is larger than the limit of {limit // MEGABYTE} MB. "
        "Split it, or save it as JSON Lines with one case or trace a line."
    )


def too_wide(what: object) -> RagauditError:
    return RagauditError(f"{what} has more than the limit of {COLUMNS:,} columns. Remove some.")


def bounded_lines(file: IO[AnyStr], path: Path, limit: int) -> Iterator[AnyStr]:
    """The file's lines, never holding more than `limit` of one."""
    number = 0
    while line := file.readline(limit + 1):
        number += 1
        if len(line) > limit:
            raise too_large(f"{path}, line {number},", limit)
        yield line
