"""Where the rows are in a JSON value: ours, and those of SQuAD, DeepEval, Ragas, promptfoo and pandas."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.tables import promptfoo
from ragaudit.tables.cells import shown
from ragaudit.tables.columns import Chosen, find_columns
from ragaudit.tables.conversations import are_messages, as_messages
from ragaudit.tables.spans import is_span, otlp_spans
from ragaudit.tables.squad import is_article, squad_cases
from ragaudit.tables.trec import run_row

_WRAPPERS = (
    *("testRunData", "testCases", "test_cases", "goldens", "cases", "traces", "labels", "samples"),
    *("results", "data", "rows", "records", "items", "examples", "questions", "tests", "spans"),
    *("conversationalTestCases", "conversations", "queries", "runs"),
)


def _transposed(table: Json, question: str) -> list[Json]:
    """A table saved column by column, as Ragas's examples and `DataFrame.to_json()` do."""
    columns = {
        name: dict(enumerate(cells)) if isinstance(cells, list) else cells
        for name, cells in table.items()
        if isinstance(cells, list | dict)
    }
    if any(cells.keys() != columns[question].keys() for cells in columns.values()):
        raise ValueError("its columns differ in length")
    # Beside the right answers under another name, these are the system's.
    if "answers" in columns and "expected_answer" in find_columns(tuple(columns)).rivals:
        columns["answer"] = columns.pop("answers")
    return [{name: cells[index] for name, cells in columns.items()} for index in columns[question]]


def _is_row(value: object, chosen: Chosen) -> bool:
    if not isinstance(value, dict):
        return False
    fields = find_columns(tuple(value), chosen).fields
    paths = (name.partition(".")[0] for field, name in chosen if field == "question" and "." in name)
    turns = value.get(key := fields.get("messages"))
    # Under `conversations` there may be many, or the turns of one.
    talks = are_messages(as_messages(turns) if key == "turns" else turns)
    return "question" in fields or talks or any(map(value.get, paths))


def _are_scores(passages: Json) -> bool:
    """As BEIR, pytrec_eval and ranx save one query of a run."""
    return all(type(score) in (int, float) for score in passages.values())


def _unnamed_rows(value: Json, chosen: Chosen) -> Any:
    """Rows under keys that we do not know: in lists, by their ids, or column by column."""
    lists = [each for each in value.values() if isinstance(each, list) and each]
    if tables := [each for each in lists if _is_row(each[0], chosen)]:
        return tables[0] if len(tables) == 1 else None
    if value and all(_is_row(each, chosen) for each in value.values()):
        return [{"id": name} | row for name, row in value.items()]
    if value and all(isinstance(each, dict) and _are_scores(each) for each in value.values()):
        return [run_row(query, scores) for query, scores in value.items()]
    if not lists or len(lists) < len(value):
        return None
    return (
        lists[0]
        if len(lists) == 1 and isinstance(lists[0][0], dict)
        else _transposed(value, next(iter(value)))
    )


def _inner_rows(value: Json, chosen: Chosen) -> Any:
    """The rows that `value` wraps, or None if it is a row itself."""
    if isinstance(value.get("context.trace_id"), dict | list):
        return _transposed(value, "context.trace_id")
    if is_span(value):
        return None
    if question := find_columns(tuple(value), chosen).fields.get("question"):
        cells = value[question]
        if question == "questions" and isinstance(cells, list) and all(isinstance(it, dict) for it in cells):
            return cells
        if isinstance(cells, str):
            return None
        by_column = (isinstance(cells, dict) and all(map(str.isdigit, cells))) or (
            isinstance(cells, list) and all(isinstance(cell, str) for cell in cells)
        )
        if by_column:
            return _transposed(value, question)
    if isinstance(value.get("vars"), dict):
        return [promptfoo.row_of(value)]
    if isinstance(value.get("defaultTest"), dict) and isinstance(value.get("tests"), list):
        return promptfoo.with_defaults(value)
    if _is_row(value, chosen):
        return None
    if (spans := otlp_spans(value)) is not None:
        return spans
    if is_article(value):
        return list(squad_cases(value))
    if "columns" in value and "data" in value:
        return [dict(zip(value["columns"], cells, strict=True)) for cells in value["data"]]
    if value.get("testCases") and value.get("conversationalTestCases"):
        return [value["testCases"], value["conversationalTestCases"]]
    wrapped = [value[key] for key in _WRAPPERS if isinstance(value.get(key), list | dict)]
    return next(filter(None, wrapped), []) if wrapped else _unnamed_rows(value, chosen)


def _unwrap(value: Any, chosen: Chosen) -> Iterator[Json]:
    if are_messages(value):
        yield {"messages": value}
    elif isinstance(value, list):
        for item in value:
            yield from _unwrap(item, chosen)
    elif not isinstance(value, dict):
        raise ValueError(f"{shown(value)} is not an object")
    elif (inner := _inner_rows(value, chosen)) is not None:
        yield from _unwrap(inner, chosen)
    elif any(cell not in (None, "") for cell in value.values()):
        yield value


def rows_in(path: Path, values: Iterable[tuple[int, Any]], chosen: Chosen) -> Iterator[tuple[str, Json]]:
    """From the values of a JSON or YAML file, each with its line."""
    for line, value in values:
        if type(value) is dict and type(value.get("question")) is str and value["question"]:
            yield f"line {line}", value
            continue
        start = "" if line == 1 else f"line {line}, "
        try:
            for number, row in enumerate(_unwrap(value, chosen), 1):
                yield f"line {line}" if row is value else f"{start}item {number}", row
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise RagauditError(
                f"{path}, from line {line}: this is not a table that ragaudit knows ({cause}). "
                'Give one object for each row, like {"question": "...", "answer": "..."}.'
            ) from None
