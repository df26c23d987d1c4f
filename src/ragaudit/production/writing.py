"""One piece of a log, checked and written as a Parquet file."""

import os
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ragaudit.config.production import ProductionSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Trace
from ragaudit.production.checks import DIMENSION, SCHEMA, check, keep
from ragaudit.production.columns import log_columns, with_errors, with_metadata
from ragaudit.production.masking import mask, mask_name
from ragaudit.production.pieces import LogPiece, rows_of
from ragaudit.tables.rows import read_rows
from ragaudit.tables.source import Source
from ragaudit.tables.traces import traces_in

# Fetching a trace unpacks its group.
_GROUP_ROWS = 250


@dataclass
class Written:
    file: Path
    part: Path | None = None
    bad_rows: list[str] = field(default_factory=list)
    without_zone: int = 0
    unread_feedback: int = 0
    found: set[str] = field(default_factory=set)
    unused: dict[str, None] = field(default_factory=dict)


def write_table(table: pa.Table, path: Path) -> None:
    partial = path.with_suffix(".partial")
    repeating = [
        name for name in table.column_names if name not in ("id", "trace_id", "opening", "question", "trace")
    ]
    pq.write_table(
        table, partial, _GROUP_ROWS, compression="zstd", use_dictionary=repeating, write_statistics=["time"]
    )
    partial.replace(path)


@dataclass(frozen=True)
class Writer:
    """Checks a piece and writes it, in whichever process."""

    how: Source
    settings: ProductionSettings
    refusal: str
    folder: Path
    checked_by: str

    def __call__(self, piece: LogPiece) -> Written:
        done, how, zone = Written(piece.file, bad_rows=piece.bad_rows), self.how, self.settings.zone
        source = Source(piece.file, how.columns, hints=how.hints, optional=frozenset(how.columns.values()))
        source.bad_rows = lambda error: done.bad_rows.append(str(error))
        rows, dimensions, header = [], [], None
        try:
            for row, trace in traces_in(
                source, read_rows(source, Trace, with_errors(rows_of(piece, source), source.chosen))
            ):
                try:
                    kept, trace, naive = keep(row, trace, zone)
                except RagauditError as error:
                    source.refuse(error)
                    continue
                rows.append((*kept, *check(trace, self.refusal)))
                dimensions.append(trace.dimensions)
                done.without_zone += naive
                done.unread_feedback += trace.feedback not in (None, "0") and not (
                    kept.feedback or kept.rating_column
                )
                if row.columns is not header:
                    header = row.columns
                    used = log_columns(tuple(with_metadata(row).values), source.chosen).values()
                    for key in chain.from_iterable(used):
                        source.unused.pop(key, None)
        except RagauditError as error:
            source.refuse(error)
        done.found, done.unused = source.found, source.unused
        done.bad_rows = [
            str(piece.file).join(map(mask, each.split(str(piece.file)))) for each in done.bad_rows
        ]
        if rows:
            table = pa.table(
                list(map(list, zip(*rows, strict=True))),
                SCHEMA.with_metadata({"checked_by": self.checked_by}),
            )
            for name in dict.fromkeys(chain.from_iterable(dimensions)):
                values = [mask_name(each.get(name)) for each in dimensions]
                table = table.append_column(DIMENSION + name, pa.array(values, pa.string()))
            done.part = self.folder / f"{os.urandom(8).hex()}.parquet"
            write_table(table, done.part)
        return done
