"""The options with which a command reads a table."""

from pathlib import Path
from typing import Annotated

import typer

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.terminal import plain
from ragaudit.tables.source import Source

Column = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=NAME",
        help="The column that holds a field, as in question=Frage. May be repeated.",
    ),
]
Sheet = Annotated[
    str | None,
    typer.Option("--sheet", metavar="NAME", help="The workbook's sheet, or the run in promptfoo's results."),
]
Qrels = Annotated[
    Path | None,
    typer.Option(
        "--qrels", metavar="FILE", help="Relevance labels of BEIR or TREC, as each case's evidence."
    ),
]


def source(file: Path, columns: list[str] | None, sheet: str | None, qrels: Path | None = None) -> Source:
    named: dict[str, str] = {}
    for column in columns or ():
        field, equals, name = column.partition("=")
        if not equals or named.setdefault(field.strip(), name) != name:
            raise RagauditError(f"--column {column}: name one column for a field, as in question=Frage.")
    return Source(file, named, sheet, qrels=qrels)


def as_json(source: Source | None) -> Json:
    return {"unused_columns": list(source.unused), "reading_notes": source.notes()} if source else {}


def print_notes(source: Source | None) -> None:
    for note in source.notes() if source else ():
        print(plain(note))
