"""A table, what its user said about reading it, and what the reading left out."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from shlex import quote
from typing import Literal

from ragaudit.core.errors import RagauditError, some_of, suggest
from ragaudit.tables.columns import NAMES, Chosen, field_named, guess_columns


@dataclass
class Source:
    # A file, or rows in memory: dicts, dataclasses or pydantic models.
    table: Path | Iterable[object]
    # The column for a field. A dot leads into a cell that holds an object, and no name means no column.
    columns: Mapping[str, str] = field(default_factory=dict)
    # A workbook's sheet, or one of the runs in promptfoo's results.
    sheet: str | None = None
    # Where the user gives those two, for messages.
    hints: Literal["flags", "params", "python"] = "flags"
    qrels: Path | None = None
    # Names of columns or a sheet that this table may lack, because they go with another one too.
    optional: frozenset[str] = frozenset()
    # Is told of each bad row, which is then left out. With none, the first stops the reading.
    bad_rows: Callable[[RagauditError], object] | None = None

    # The rest is filled in by reading.
    found: set[str] = field(default_factory=set, init=False)
    fields: set[str] = field(default_factory=set, init=False)
    unused: dict[str, None] = field(default_factory=dict, init=False)
    unread_assertions: Counter[str] = field(default_factory=Counter, init=False)
    remarks: dict[str, None] = field(default_factory=dict, init=False)

    def __str__(self) -> str:
        return str(self.table) if isinstance(self.table, Path) else "The data"

    def refuse(self, bad_row: RagauditError) -> None:
        if self.bad_rows is None:
            raise bad_row
        self.bad_rows(bad_row)

    @cached_property
    def chosen(self) -> Chosen:
        chosen = {}
        for name, column in self.columns.items():
            if (known := field_named(name)) is None:
                raise RagauditError(
                    f"{self.naming({name: column})}: '{name}' is not a field. {suggest(name, NAMES)}"
                )
            chosen[known] = column.strip()
        return tuple(chosen.items())

    def naming(self, columns: Mapping[str, str]) -> str:
        if self.hints == "flags":
            return " ".join(f"--column {quote(f'{name}={column}')}" for name, column in columns.items())
        return f"columns{'=' if self.hints == 'python' else ': '}{dict(columns)}"

    def choosing(self, sheets: Iterable[str]) -> str:
        start = {"flags": "--sheet ", "python": "sheet=", "params": "sheet: "}[self.hints]
        return " or ".join(f"`{start}{quote(it) if self.hints == 'flags' else repr(it)}`" for it in sheets)

    def notes(self) -> list[str]:
        """Said so that nothing is left out unseen."""
        notes = list(self.remarks)
        if "conversation_id" in self.fields and "history" not in self.fields:
            notes.append("No column holds a `history`, so the earlier turns of a conversation are not read.")
        if unused := list(self.unused):
            guessed = guess_columns(unused).items()
            example = {name: key for name, key in guessed if name not in self.fields} or {"FIELD": "NAME"}
            notes.append(
                f"Columns not used: {', '.join(unused[:30])}{' and more' * (len(unused) > 30)}. "
                f"To use one, say what it holds, as in `{self.naming(example)}`."
            )
        if self.unread_assertions:
            kinds = some_of(f"{kind} ({count:,})" for kind, count in self.unread_assertions.most_common())
            notes.append(f"Assertions not read, because they are not the expected answer: {kinds}.")
        return notes


Table = Source | Path | Iterable[object]


def source_of(table: Table) -> Source:
    return table if isinstance(table, Source) else Source(table)
