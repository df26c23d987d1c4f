"""Any table as rows that know where they came from."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, upgraded
from ragaudit.core.stored import Record
from ragaudit.tables import limits
from ragaudit.tables.cells import is_empty, shown
from ragaudit.tables.columns import NAMES, Columns, find_columns, may_differ
from ragaudit.tables.layouts import json_rows
from ragaudit.tables.memory import SOURCE, memory_rows
from ragaudit.tables.sheets import csv_rows, xlsx_rows
from ragaudit.tables.spans import is_span, traces_from_spans

T = TypeVar("T")
R = TypeVar("R", bound=Record)
# A file, or rows in memory: dicts, dataclasses or pydantic models.
Table = Path | Iterable[object]

_READERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), json_rows),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), csv_rows),
    **dict.fromkeys((".xlsx", ".xlsm"), xlsx_rows),
}
_TOO_DEEP = "values are nested past the limit of about 1,000 levels. Keep only the fields of a case or trace"


def _covers(one: object, other: object) -> bool:
    """A text covers itself however it is padded, and a list covers each of its items."""
    one, other = (each.strip() if isinstance(each, str) else each for each in (one, other))
    return other in (one, [one]) or (isinstance(one, list) and other in one)


@dataclass(slots=True)
class Row:
    source: Path | str
    place: str
    values: Json
    columns: Columns

    def error(self, problem: str, key: str | None = None) -> RagauditError:
        return RagauditError(f"{self.source}, {self.place}{f', {shown(key)}' if key else ''}: {problem}.")

    def missing(self, field: str) -> RagauditError:
        if key := self.columns.fields.get(field):
            return self.error(f"the {field} is empty. Fill it in, or remove the row", key)
        found = ", ".join(map(shown, list(self.values)[:12]))
        names = ", ".join(f"`{name}`" for name in NAMES[field].split()[:3])
        return self.error(f"there is no {field} among {found}. Give it one of the names {names}")

    def cell(self, key: str, convert: Callable[[Any], T]) -> T:
        try:
            return convert(self.values[key])
        except ValueError as error:
            raise self.error(str(error), key) from None
        except RecursionError:
            raise self.error(_TOO_DEEP, key) from None

    def key(self, field: str, convert: Callable[[Any], object]) -> str | None:
        """The column that holds the field in this row: of several, the one that is filled in."""
        if field not in self.columns.rivals:
            return self.columns.fields.get(field)
        keys = self.columns.rivals[field]
        first, *others = [key for key in keys if not is_empty(self.values[key])] or keys[:1]
        for other in others:
            # An object beside the text is the request or reply that the text came from.
            if may_differ(field, other) or isinstance(self.values[other], dict):
                continue
            one, another = self.cell(first, convert), self.cell(other, convert)
            if _covers(one, another):
                continue
            if not _covers(another, one):
                raise self.error(
                    f"{shown(first)} and {shown(other)} are both names for the {field}, and they differ. "
                    "Remove one, or rename it after what it holds (the right answer is `expected_answer`)"
                )
            first = other
        return first

    def get(self, field: str, convert: Callable[[Any], T]) -> T | None:
        key = self.key(field, convert)
        return None if key is None else self.cell(key, convert)

    def stored(self, record: type[R]) -> R | None:
        """The record exactly as ragaudit wrote it. None if it did not, or a person has changed its form."""
        if type(self.values.get("format_version")) is not int:
            return None
        try:
            return record.model_validate({k: v for k, v in self.values.items() if k != "format_version"})
        except ValidationError:
            return None

    def build(self, record: type[R], fields: Json) -> R:
        try:
            return record.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise self.error(f"{first['msg']}. Correct it", str(first["loc"][0])) from None


def _file_rows(path: Path) -> Iterator[tuple[str, Json]]:
    if not path.is_file():
        raise RagauditError(
            f"{path} {'is not a file' if path.exists() else 'does not exist'}. Check the path."
        )
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise RagauditError(
            f"{path} is not named as a kind of table that ragaudit reads. "
            "Save it as .jsonl, .json, .csv, .tsv or .xlsx."
        )
    return reader(path)


def _placed_values(table: Table, source: Path | str) -> Iterator[tuple[str, Json]]:
    rows = _file_rows(table) if isinstance(table, Path) else memory_rows(table)
    for first in rows:
        if is_span(first[1]):
            yield from traces_from_spans(source, first, rows)
        else:
            yield first
            yield from rows


def read_rows(table: Table, record: type[Record] | None = None) -> Iterator[Row]:
    """Rows that ragaudit stored as that kind of `record` are upgraded."""
    source = table if isinstance(table, Path) else SOURCE
    place = "the start"
    try:
        for place, values in _placed_values(table, source):
            if record and (version := values.get("format_version")):
                values = upgraded(values, version, record.upgrades, f"{source}, {place},")
            if len(values) > limits.COLUMNS:
                raise limits.too_wide(f"{source}, {place},")
            row = Row(source, place, values, find_columns(tuple(values)))
            if row.columns.misspelt:
                key, name = row.columns.misspelt
                raise row.error(f"this is nearly `{name}`. Spell it so, or else name it less like that", key)
            yield row
        return
    except RecursionError:
        problem = _TOO_DEEP
    except MemoryError:
        problem = "this does not fit in memory. Save it as JSON Lines, one row a line"
    # Out here, the memory that the reader held is free again.
    raise RagauditError(f"{source}, after {place}: {problem}.")
