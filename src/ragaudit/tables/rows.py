"""Any table as rows that know where they came from."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json, upgraded
from ragaudit.core.records import Case
from ragaudit.core.stored import Record
from ragaudit.tables import limits
from ragaudit.tables.cells import is_empty, shown
from ragaudit.tables.columns import Columns, column_named, find_columns, guess_columns, may_differ
from ragaudit.tables.conversations import are_messages, as_messages, turn_rows
from ragaudit.tables.promptfoo import with_expected_answer
from ragaudit.tables.readers import placed_values
from ragaudit.tables.shapes import Placed, at_path, opened, structure_in
from ragaudit.tables.source import Source, Table, source_of

T = TypeVar("T")
R = TypeVar("R", bound=Record)
_TOO_DEEP = "values are nested past the limit of about 1,000 levels. Keep only the fields of a case or trace"


def _covers(one: object, other: object) -> bool:
    """A text covers itself however it is padded, and a list covers each of its items."""
    one, other = (each.strip() if isinstance(each, str) else each for each in (one, other))
    return other in (one, [one]) or (isinstance(one, list) and other in one)


@dataclass(slots=True)
class Row:
    source: Source | Path
    place: str
    values: Json
    columns: Columns

    def error(self, problem: str, key: str | None = None) -> RagauditError:
        return RagauditError(f"{self.source}, {self.place}{f', {shown(key)}' if key else ''}: {problem}.")

    def naming(self, columns: dict[str, str]) -> str:
        """The options that would read these columns, with those that were given."""
        source = source_of(self.source)
        return f"`{source.naming(dict(source.chosen) | columns)}`"

    def missing(self, field: str) -> RagauditError:
        key = self.columns.fields.get(field)
        if key and not isinstance(self.values[key], dict):
            return self.error(f"the {field} is empty. Fill it in, or remove the row", key)
        cells = {name: self.values[name] for name in ([key] if key else self.columns.unused)}
        for name, cell in list(cells.items()):
            if isinstance(inner := structure_in(cell), dict):
                cells |= {f"{name}.{part}": each for part, each in inner.items()}
                del cells[name]
        guessed = {it: name for it, name in guess_columns(cells).items() if it not in self.columns.fields}
        texts = [
            name for name, cell in cells.items() if isinstance(cell, str) and name not in guessed.values()
        ]
        asking = (name for name in texts if cells[name].rstrip().endswith(("?", "？")))
        longest = max(
            texts, key=lambda name: len(cells[name]), default=guessed.get("expected_answer", "NAME")
        )
        column = guessed.pop(field, None) or (next(asking, longest) if field == "question" else longest)
        flags = self.naming({field: column} | {it: name for it, name in guessed.items() if name != column})
        found = ", ".join(map(shown, list(cells if key else self.values)[:12]))
        return self.error(f"there is no {field} among {found}. Say which column holds what, as in {flags}")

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
                    f"Choose with {self.naming({field: first})} or {self.naming({field: other})}, or rename "
                    "one after what it holds (the right answer is `expected_answer`)"
                )
            first = other
        return first

    def get(self, field: str, convert: Callable[[Any], T]) -> T | None:
        key = self.key(field, convert) if field in self.columns.rivals else self.columns.fields.get(field)
        return None if key is None else self.cell(key, convert)

    def stored(self, record: type[R]) -> R | None:
        """The record exactly as ragaudit wrote it. None if it did not, or a person has changed its form."""
        fields = self.values.copy()
        if type(fields.pop("format_version", None)) is not int:
            return None
        try:
            return record.model_validate(fields)
        except ValidationError:
            return None

    def build(self, record: type[R], fields: Json) -> R:
        try:
            return record.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise self.error(f"{first['msg']}. Correct it", str(first["loc"][0])) from None


def _is_plain(values: Json, fields: dict[str, str]) -> bool:
    """Most rows are, and are spared the search for objects and messages in their cells."""
    for name in ("question", "answer", "expected_answer"):
        if name in fields:
            cell = values[fields[name]]
            if type(cell) is dict or (cell[:1] in "{[" if type(cell) is str else name != "expected_answer"):
                return False
    return "question" in fields


def _reshaped(row: Row, source: Source) -> Iterator[Row]:
    def again(values: Json, place: str = row.place) -> Row:
        return Row(source, place, values, find_columns(tuple(values), source.chosen))

    try:
        if row.columns.has_assertions:
            has_one = not is_empty(row.values.get(row.columns.fields.get("expected_answer", "")))
            row = again(with_expected_answer(row.values, has_one, source.unread_assertions))
        row = again(opened(row.values, row.columns, source.chosen))
        key = row.columns.fields.get("messages") or row.columns.fields.get("question")
        messages: Any = structure_in(row.values[key]) if key else None
        if "messages" in row.columns.fields:
            messages = as_messages(messages)
        if key is None or not are_messages(messages):
            yield row
            return
        for number, turn in enumerate(turn_rows(row.values, key, messages, row.columns), 1):
            source.found.add(key)
            yield again(turn, f"{row.place}, turn {number}")
    except ValueError as error:
        raise row.error(str(error)) from None
    except (LookupError, TypeError, AttributeError) as error:
        raise row.error(f"these are not messages as ragaudit knows them ({error!r}). Check the row") from None


def _rows(source: Source, record: type[Record] | None, placed: Iterable[Placed] | None) -> Iterator[Row]:
    chosen = source.chosen
    paths = [name for _, name in chosen if "." in name]
    place, where = "the start", str(source)
    try:
        for place, values in placed_values(source) if placed is None else placed:
            if record and (version := values.get("format_version")):
                values = upgraded(values, version, record.upgrades, f"{where}, {place},")
            if len(values) > limits.COLUMNS:
                source.refuse(limits.too_wide(f"{source}, {place},"))
                continue
            for path in paths:
                if path not in values and (inner := at_path(values, path))[0]:
                    values = values | {path: inner[1]}
            row = Row(source, place, values, columns := find_columns(tuple(values), chosen))
            if "format_version" in values or (
                _is_plain(values, columns.fields) and not columns.has_assertions
            ):
                yield row
                continue
            try:
                yield from _reshaped(row, source)
            except RagauditError as error:
                source.refuse(error)
        return
    except RecursionError:
        problem = _TOO_DEEP
    except MemoryError:
        problem = "this does not fit in memory. Save it as JSON Lines, one row a line"
    # Out here, the memory that the reader held is free again.
    raise RagauditError(f"{source}, after {place}: {problem}.")


def _one_run(rows: list[Row], source: Source, record: type[Record] | None) -> list[Row]:
    """promptfoo's results hold a run for each provider and prompt. Mixed, they would measure none."""
    runs: dict[str, list[Row]] = {}
    for row in rows:
        runs.setdefault(row.values.get("promptfoo_run") or "", []).append(row)
    if source.sheet in runs:
        source.found.add(source.sheet)
        return runs[source.sheet]
    if record is Case:
        return max(runs.values(), key=len)
    if record and len(runs) > 1:
        raise RagauditError(
            f"{source} holds {len(runs)} runs, one for each provider and prompt. Choose one with "
            f"{source.choosing(runs)}. `ragaudit import` stores them all, each on its own."
        )
    return rows


def _check_choices(top: list[Row], source: Source) -> None:
    """A name that fits nothing would otherwise change nothing, unseen."""
    header = list(dict.fromkeys(key for row in top for key in row.values))
    for field, name in source.chosen:
        if column_named(name, [*header, *source.found]):
            source.found.add(name)
        elif name and name not in source.optional and not (field == "retrieved" and field in header):
            raise RagauditError(
                f"{source.naming({field: name})}: {source} has no such column. {suggest(name, header)}"
            )
    if source.sheet is not None and source.sheet not in source.found | source.optional:
        raise RagauditError(f"{source} has no sheet or run {shown(source.sheet)}. Leave that option out.")


def _unused(row: Row, record: type[Record] | None) -> list[str]:
    """With the columns that only the other kind of record has a place for."""
    columns = row.columns
    others: list[str | None] = []
    if record is Case:
        others = [*map(columns.fields.get, ("retrieved", "retrieved_ids", "label")), *columns.passages]
    elif record:
        quoted = columns.quotes or columns.fields.keys() & {"evidence", "ideal_context"}
        others = [*map(columns.fields.get, ("passage_id", "page", *([] if quoted else ["doc_id"])))]
    others += map(columns.fields.get, ("user_id", "app_version", *["feedback"] * (record is Case)))
    read = record.model_fields if record and row.stored(record) else ()
    return [key for key in row.values if (key in columns.unused or key in others) and key not in read]


def read_rows(
    table: Table, record: type[Record] | None = None, placed: Iterable[Placed] | None = None
) -> Iterator[Row]:
    """Rows that ragaudit stored as that kind of `record` are upgraded. `placed` is a part of the table."""
    source = source_of(table)
    source.unread_assertions.clear()
    rows = _rows(source, record, placed)
    top = list(islice(rows, limits.ROWS_WITH_EVERY_COLUMN if source.columns else 1))
    if top and "promptfoo_run" in top[0].values:
        top = _one_run([*top, *rows], source, record)
    if top:
        _check_choices(top, source)
    columns = None
    for row in chain(top, rows):
        if row.columns is not columns:
            columns = row.columns
            source.fields.update(columns.fields)
            source.unused |= dict.fromkeys(_unused(row, record))
        if columns.misspelt and source.bad_rows is None:
            key, name = columns.misspelt
            raise row.error(
                f"this is nearly `{name}`. Spell it so, or add `{source.naming({name: key})}` to read it, "
                f"or `{source.naming({name: ''})}` to leave it out",
                key,
            )
        yield row
