"""Which reader a table needs, by its name and its first rows."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from ragaudit.core.errors import RagauditError
from ragaudit.tables import limits
from ragaudit.tables.columns import find_columns
from ragaudit.tables.conversations import joined_messages
from ragaudit.tables.json_files import json_values
from ragaudit.tables.layouts import rows_in
from ragaudit.tables.memory import memory_rows, parquet_rows
from ragaudit.tables.shapes import Placed, has_a_row_a_passage, joined_passages
from ragaudit.tables.sheets import csv_rows
from ragaudit.tables.source import Source
from ragaudit.tables.spans import is_span, traces_from_spans
from ragaudit.tables.trec import is_run, run_rows
from ragaudit.tables.turns import role_of
from ragaudit.tables.workbooks import xlsx_rows

T = TypeVar("T")


def _file_rows(path: Path, source: Source) -> Iterator[Placed]:
    if not path.is_file():
        raise RagauditError(
            f"{path} {'is not a file' if path.exists() else 'does not exist'}. Check the path."
        )
    match path.suffix.lower():
        case ".jsonl" | ".ndjson" | ".json":
            return rows_in(path, json_values(path), source.chosen)
        case ".yaml" | ".yml":
            from ragaudit.tables.yaml_files import yaml_values

            return rows_in(path, yaml_values(path), source.chosen)
        case ".xlsx" | ".xlsm":
            return xlsx_rows(path, source)
        case ".parquet" | ".pq":
            return parquet_rows(path)
        case _ if is_run(path):
            return run_rows(path)
        case ".csv" | ".tsv" | ".tab" | ".txt":
            return csv_rows(path, source)
    raise RagauditError(
        f"{path} is not named as a kind of table that ragaudit reads. "
        "Save it as .jsonl, .json, .csv, .tsv, .xlsx, .parquet or .yaml."
    )


def _with_top(rows: Iterator[T], count: int) -> tuple[list[T], Iterator[T]]:
    """The first rows, and all of them. A bad row still raises only when it is reached."""
    top: list[T] = []
    try:
        top.extend(islice(rows, count))
    except RagauditError as error:

        def then_raise(problem: RagauditError) -> Iterator[T]:
            yield from top
            raise problem

        return top, then_raise(error)
    return top, chain(top, rows)


def placed_values(source: Source) -> Iterator[Placed]:
    table = source.table
    return assembled(source, _file_rows(table, source) if isinstance(table, Path) else memory_rows(table))


def assembled(source: Source, rows: Iterator[Placed]) -> Iterator[Placed]:
    """Spans, passages or messages that have a row each are joined."""
    table = source.table
    for first in rows:
        if is_span(first[1]) and "question" not in dict(source.chosen):
            yield from traces_from_spans(table if isinstance(table, Path) else str(source), first, rows)
            return
        columns = find_columns(tuple(first[1]), source.chosen)
        top, rows = _with_top(
            chain([first], rows), limits.ROWS_THAT_SHOW_A_LAYOUT if columns.passage_a_row else 0
        )
        talk = columns.fields.get("conversation_id")
        if top and has_a_row_a_passage(top, columns):
            source.found.update(columns.passage_a_row.values())
            yield from joined_passages(rows, columns)
        elif talk and "question" not in columns.fields and role_of(first[1]) is not None:
            yield from joined_messages(rows, talk)
        else:
            yield from rows
        return
