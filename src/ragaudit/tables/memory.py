"""Rows that a program holds, with their cells as a JSON file would give them."""

import dataclasses
import sys
from collections.abc import Iterable, Iterator, Mapping, MappingView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.stored import Record
from ragaudit.core.text import without_surrogates
from ragaudit.tables.cells import shown
from ragaudit.tables.columns import PART_NAMES

SOURCE = "The data"
_PART_ATTRIBUTES = [*" ".join(PART_NAMES.values()).split(), "role", "type", "retrieval_context"]


def _plain(value: Any) -> Any:
    """An object of no known kind stays as it is, and is an error only in a column that is read."""
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return str(value) if value.isascii() else without_surrogates(value)
    if value is None or type(value) in (bool, int):
        return value
    if type(value) is float:
        return value if value == value else None
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | MappingView) and not hasattr(value, "_asdict"):
        return [_plain(each) for each in value]  # type: ignore[union-attr]
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=str)
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "dtype"):
        # NumPy gives a time in nanoseconds as a bare number.
        unit = {"M": "datetime64[us]", "m": "timedelta64[us]"}.get(getattr(value.dtype, "kind", ""))
        listed = (value.astype(unit) if unit else value).tolist()
        return float(value) if type(listed) is type(value) else _plain(listed)
    # A passage or a message, as LangChain, LlamaIndex, Haystack, Ragas, DeepEval or we hold one.
    named = {name: getattr(value, name, None) for name in _PART_ATTRIBUTES}
    part = {name: _plain(each) for name, each in named.items() if each is not None and not callable(each)}
    return part or value


def _cells(row: Any) -> Mapping[Any, Any] | None:
    if isinstance(row, Mapping):
        return row
    if isinstance(row, BaseModel):
        return dict(row)
    if dataclasses.is_dataclass(row):
        return {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    return row._asdict() if hasattr(row, "_asdict") else None


def memory_rows(rows: Iterable[object]) -> Iterator[tuple[str, Json]]:
    """Rows are counted from 0, as Python does."""
    for index, row in enumerate(rows):
        place = f"the row at index {index}"
        if isinstance(row, Record):
            yield place, row.to_json() | {"format_version": len(row.upgrades) + 1}
            continue
        if (cells := _cells(row)) is None:
            raise RagauditError(
                f"{SOURCE}, {place}: {shown(row)} is not a row. "
                'Give a dict for each row, like {"question": "...", "answer": "..."}.'
            )
        values = _plain(cells)
        if any(cell not in (None, "") for cell in values.values()):
            yield place, values


def parquet_rows(path: Path) -> Iterator[tuple[str, Json]]:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        with path.open("rb") as file:
            table = ParquetFile(file)
            names = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
            batches = table.iter_batches(1000, columns=names, use_threads=False)
            rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
            for number, values in enumerate(map(_plain, rows), 1):
                if any(cell not in (None, "") for cell in values.values()):
                    yield f"row {number}", values
    except (ArrowException, OSError, KeyError, ValueError) as error:
        raise RagauditError(
            f"{path} is not a Parquet file that can be read ({error}). Export or download it again."
        ) from None
