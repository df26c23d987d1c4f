"""Where the rows are in a JSON value: ours, and those of SQuAD, DeepEval, Ragas, promptfoo and pandas."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.tables.cells import shown
from ragaudit.tables.columns import find_columns
from ragaudit.tables.json_files import json_values
from ragaudit.tables.spans import is_span, otlp_spans
from ragaudit.tables.squad import is_article, squad_cases

_WRAPPERS = (
    *("testRunData", "testCases", "test_cases", "goldens", "cases", "traces", "labels", "samples"),
    *("results", "data", "rows", "records", "items", "examples", "questions", "tests", "spans", "runs"),
)


def _promptfoo(test: Json) -> Json:
    """A test, or its result. `error` is left out: promptfoo puts failed assertions there."""
    row = dict(test["vars"])
    if "response" in test or "success" in test:
        response = test.get("response") or {}
        row = {name: value for name, value in row.items() if "answer" not in find_columns((name,)).fields}
        row |= {"answer": response.get("output"), "latency_ms": test.get("latencyMs")}
    return row


def _transposed(table: Json, question: str) -> list[Json]:
    """A table saved column by column, as Ragas's examples and `DataFrame.to_json()` do."""
    columns = {
        name: dict(enumerate(cells)) if isinstance(cells, list) else cells
        for name, cells in table.items()
        if isinstance(cells, list | dict)
    }
    if any(cells.keys() != columns[question].keys() for cells in columns.values()):
        raise ValueError("its columns differ in length")
    return [{name: cells[index] for name, cells in columns.items()} for index in columns[question]]


def _inner_rows(value: Json) -> Any:
    """The rows that `value` wraps, or None if it is a row itself."""
    if isinstance(value.get("context.trace_id"), dict | list):
        return _transposed(value, "context.trace_id")
    if is_span(value):
        return None
    if question := find_columns(tuple(value)).fields.get("question"):
        cells = value[question]
        if isinstance(cells, str):
            return None
        by_column = (isinstance(cells, dict) and all(map(str.isdigit, cells))) or (
            isinstance(cells, list) and all(isinstance(cell, str) for cell in cells)
        )
        if by_column:
            return _transposed(value, question)
    if isinstance(value.get("vars"), dict):
        return [_promptfoo(value)]
    if question:
        return None
    if (spans := otlp_spans(value)) is not None:
        return spans
    if is_article(value):
        return list(squad_cases(value))
    if "columns" in value and "data" in value:
        return [dict(zip(value["columns"], cells, strict=True)) for cells in value["data"]]
    return next((value[key] for key in _WRAPPERS if isinstance(value.get(key), list | dict)), None)


def _unwrap(value: Any) -> Iterator[Json]:
    if isinstance(value, list):
        for item in value:
            yield from _unwrap(item)
    elif not isinstance(value, dict):
        raise ValueError(f"{shown(value)} is not an object")
    elif (inner := _inner_rows(value)) is not None:
        yield from _unwrap(inner)
    elif any(cell not in (None, "") for cell in value.values()):
        yield value


def json_rows(path: Path) -> Iterator[tuple[str, Json]]:
    for line, value in json_values(path):
        if type(value) is dict and type(value.get("question")) is str and value["question"]:
            yield f"line {line}", value
            continue
        start = "" if line == 1 else f"line {line}, "
        try:
            for number, row in enumerate(_unwrap(value), 1):
                yield f"line {line}" if row is value else f"{start}item {number}", row
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise RagauditError(
                f"{path}, from line {line}: this is not a table that ragaudit knows ({cause}). "
                'Give one object for each row, like {"question": "...", "answer": "..."}.'
            ) from None
