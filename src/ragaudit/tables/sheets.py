"""CSV files, and any other cells, as numbered rows under their header."""

import csv
import logging
import math
import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import Json
from ragaudit.core.text import decode_as, likely_encoding
from ragaudit.tables import limits
from ragaudit.tables.cells import NOT_WRITTEN_OUT, shown
from ragaudit.tables.columns import Chosen, find_columns, header_strength, squash
from ragaudit.tables.source import Source
from ragaudit.tables.writing import SHEET_ERROR, unguard

Cells = Iterator[tuple[int, list[str]]]

# What a spreadsheet or an export leaves of a cell whose text it lost.
_LOST = {
    **dict.fromkeys(("question", "answer", "retrieved", "evidence"), SHEET_ERROR),
    "expected_answer": re.compile(f"{SHEET_ERROR.pattern}|{NOT_WRITTEN_OUT.pattern}"),
    "case_id": re.compile(rf"{SHEET_ERROR.pattern}|\d[.,]\d+[Ee]\+\d\d"),
}


def find_header(top: Iterable[list[str]], chosen: Chosen) -> tuple[int, int, int]:
    """The strength, width and index of the row that looks most like a header."""
    ranked = ((header_strength(cells, chosen), len(cells), index) for index, cells in enumerate(top))
    return max(ranked, key=lambda rank: rank[0], default=(0, 0, 0))


def widest_row(top: list[list[str]]) -> tuple[int, int]:
    """For a header of unknown names: how many cells the first full row has, and its index."""
    widths = [sum(map(bool, cells)) for cells in top]
    usual = max(set(widths) - {0}, key=lambda width: (widths.count(width), width), default=0)
    return next(((width, index) for index, width in enumerate(widths) if width >= usual), (0, 0))


def is_data(cells: list[str]) -> bool:
    """Taken for a header, this row would be lost."""
    return any(
        cell.strip().endswith(("?", "？")) or (cell.isdigit() and at == 0) for at, cell in enumerate(cells)
    )


def no_header(path: Path, top: Iterable[list[str]]) -> RagauditError:
    first = next((cells for cells in top if any(cells)), None)
    return RagauditError(
        f"{path} has no header with a `question` column in its first {limits.ROWS_ABOVE_HEADER} rows "
        f"({f'it starts {shown(first)}' if first else 'it is empty'}). "
        "Put a row of names above the questions, with `question` for their column."
    )


def under_header(path: Path, rows: Cells, source: Source) -> Iterator[tuple[str, Json]]:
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
    columns = find_columns(tuple(name for _, name in named), source.chosen)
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
                    problem = (
                        f"{path}, row {number}, {shown(name)}: {shown(cells[index])} is what is left of a "
                        "value that a spreadsheet or an export lost. Restore it, in a cell formatted as text."
                    )
                    source.refuse(RagauditError(problem))
                    break
            else:
                yield f"row {number}", {name: unguard(cells[index]) for index, name in named}


def _aligned(path: Path, rows: Cells, source: Source) -> Cells:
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
        # A person leaves out the last cells if they are empty. A program was cut short.
        short = len(cells) < width if source.bad_rows else len(cells) == 1 and sum(map(bool, header)) > 1
        if spilled or short:
            number, count = widest if spilled else (number, len(cells))
            problem = (
                f"{path}, row {number}: the header has {counted(width, 'cell')} and this row has {count}. "
                "Put double quotes round any cell that holds a separator or a line break, name every "
                "column, and remove notes below the table."
            )
            source.refuse(RagauditError(problem))
            widest, narrowest = (0, 0), math.inf
            continue
        yield number, cells


def _csv_cells(path: Path, lines: Iterator[str], separator: str, start: int, source: Source) -> Cells:
    taken: list[str] = []
    again: deque[str] = deque()

    def each_line() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    number = start
    while True:
        try:
            for cells in csv.reader(each_line(), delimiter=separator, skipinitialspace=True, strict=True):
                number += 1
                taken.clear()
                yield number, cells
            return
        except csv.Error as error:
            number += 1
            problem = RagauditError(
                f"{path}, row {number}: a double quote is not closed where its cell ends. "
                'Put quotes round the whole cell, and write each quote inside it twice ("").'
            )
            if "field limit" in str(error):
                problem = limits.too_large(f"{path}, row {number},", limits.CSV_ROW)
        source.refuse(problem)
        # The open quote has swallowed the rows below it.
        again.extendleft(reversed(taken[1:]))
        taken.clear()


@cache
def _say_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def _encoding(path: Path, source: Source) -> str:
    enough = limits.ROWS_THAT_SHOW_AN_ENCODING
    with path.open("rb", buffering=limits.MEGABYTE) as file:
        lines = iter(partial(file.readline, 65536), b"")
        telling = (line for line in lines if not line.isascii() or b"\0" in line)
        # A log may not fit in memory.
        sample = chain(islice(lines, enough), islice(telling, enough if source.bad_rows else None))
        # In UTF-16 and UTF-32 a line break has more bytes, without which the sample is neither.
        encoding = likely_encoding(b"".join(sample) + file.read(-file.tell() % 4))
    if not encoding.lower().startswith("utf"):
        _say_once(
            f"{path} is not UTF-8, and is read as {encoding}. If its accents look wrong, save it as UTF-8."
        )
    return encoding


def _lines(path: Path, source: Source) -> Generator[str, None, None]:
    encoding = _encoding(path, source)
    # A log is not refused for a stray byte.
    with path.open(encoding=encoding, errors="replace" if source.bad_rows else "strict", newline="") as file:
        try:
            yield from limits.bounded_lines(file, path, limits.CSV_ROW)
        except UnicodeError:
            decode_as(path.read_bytes(), encoding, path)  # to name the line
            raise


def csv_rows(path: Path, source: Source) -> Iterator[tuple[str, Json]]:
    chosen = source.chosen
    csv.field_size_limit(limits.CSV_ROW)
    with closing(_lines(path, source)) as lines:
        top = list(islice(lines, limits.ROWS_ABOVE_HEADER))
        # Tab comes first so that it wins a table of one column, whose commas are then text.
        splits = {
            separator: [next(csv.reader([line[:65536]], delimiter=separator), []) for line in top]
            for separator in "\t,;|"
        }
        headers = {separator: find_header(rows, chosen) for separator, rows in splits.items()}
        separator = max(headers, key=lambda each: headers[each][:2])
        strength, _, index = headers[separator]
        if not strength:
            # Its rows will show which flags could name the columns.
            widest = {separator: widest_row(rows) for separator, rows in splits.items()}
            separator = max(widest, key=lambda each: (widest[each][0] > 1, -widest[each][1], widest[each][0]))
            index = widest[separator][1]
            if not any(map(str.strip, top[index + 1 :])) or is_data(splits[separator][index]):
                raise no_header(path, splits[separator])
        cells = _csv_cells(path, chain(top[index:], lines), separator, index, source)
        yield from under_header(path, _aligned(path, cells, source), source)
