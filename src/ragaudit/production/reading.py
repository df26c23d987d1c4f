"""Logs of any size as Parquet files, a piece at a time and on every core. A bad row costs only itself."""

import gzip
import os
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, cast

import pyarrow as pa
import pyarrow.parquet as pq

from ragaudit.config.production import ProductionSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Trace
from ragaudit.production.checks import DIMENSION, SCHEMA, check, keep, log_columns, with_metadata
from ragaudit.production.files import BY_LINE, format_of
from ragaudit.production.masking import mask, mask_name
from ragaudit.tables import limits
from ragaudit.tables.json_files import line_values
from ragaudit.tables.layouts import rows_in
from ragaudit.tables.readers import assembled, placed_values
from ragaudit.tables.rows import read_rows
from ragaudit.tables.shapes import Placed
from ragaudit.tables.source import Source
from ragaudit.tables.spans import is_span
from ragaudit.tables.traces import traces_in

_PIECE_BYTES = 4 * limits.MEGABYTE
_PIECE_ROWS = 1000
# Fetching a trace unpacks its group.
_GROUP_ROWS = 250
_DAMAGED = (OSError, EOFError, zlib.error)


@dataclass(frozen=True)
class Piece:
    """Whole lines of JSON Lines from line `start` on, or rows of another format."""

    file: Path
    content: bytes | list[Placed]
    start: int = 1
    bad_rows: list[str] = field(default_factory=list)


def _open(file: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(file)) if file.suffix.lower() == ".gz" else file.open("rb")


def _blocks(file: Path) -> Iterator[Piece]:
    with _open(file) as stream:
        start, block = 1, bytearray()
        try:
            # In small steps, since a damaged archive gives nothing of the step that fails.
            while more := stream.read(65536):
                block += more
                if len(block) >= _PIECE_BYTES and (end := more.rfind(b"\n") + 1):
                    end += len(block) - len(more)
                    yield Piece(file, bytes(block[:end]), start)
                    start += block.count(b"\n", 0, end)
                    del block[:end]
                elif len(block) > limits.JSON_VALUE:
                    raise limits.too_large(f"{file}, at or after line {start},", limits.JSON_VALUE)
        except _DAMAGED:
            yield Piece(file, bytes(block), start)
            raise
        yield Piece(file, bytes(block), start)


def _placed(piece: Piece, source: Source) -> Iterator[Placed]:
    if isinstance(piece.content, list):
        yield from piece.content
        return
    for number, line in enumerate(piece.content.split(b"\n"), piece.start):
        try:
            yield from rows_in(piece.file, line_values(piece.file, line, number), source.chosen)
        except RagauditError as error:
            source.refuse(error)
        except RecursionError:
            source.refuse(RagauditError(f"{piece.file}, line {number}: its values are nested too deeply."))


def _top_rows(piece: Piece, source: Source) -> list[Placed]:
    """The first rows if these are JSON Lines, and else none."""
    lines = cast(bytes, piece.content).split(b"\n", limits.ROWS_THAT_SHOW_A_LAYOUT)[
        : limits.ROWS_THAT_SHOW_A_LAYOUT
    ]
    start = next(filter(None, map(bytes.strip, lines)), b"").removeprefix(b"\xef\xbb\xbf")
    if (
        start in (b"{", b"[")
        or (start.startswith(b"[") and piece.file.suffix == ".json")
        or b"\0" in start[:4]
    ):
        return []
    quiet = Source(piece.file, source.columns, bad_rows=lambda _: None)
    return list(_placed(Piece(piece.file, b"\n".join(lines)), quiet))


def _in_pieces(file: Path, rows: Iterator[Placed]) -> Iterator[Piece]:
    batch: list[Placed] = []
    try:
        for row in rows:
            batch.append(row)
            if len(batch) == _PIECE_ROWS:
                yield Piece(file, batch)
                batch = []
    except (RagauditError, *_DAMAGED):
        yield Piece(file, batch)
        raise
    yield Piece(file, batch)


def _pieces(source: Source, file: Path, scratch: Path) -> Iterator[Piece]:
    suffix = format_of(file)
    if suffix in BY_LINE:
        blocks = _blocks(file)
        top = _top_rows(first := next(blocks), source)
        if top and not is_span(top[0][1]):
            if list(assembled(source, iter(top))) == top:
                yield from chain([first], blocks)
            else:
                rows = (row for block in chain([first], blocks) for row in _placed(block, source))
                yield from _in_pieces(file, assembled(source, rows))
            return
        suffix = ".json"
    if file.suffix.lower() != suffix:
        source.table = scratch / f"unpacked{suffix}"
        with _open(file) as packed, source.table.open("wb") as unpacked:
            try:
                shutil.copyfileobj(packed, unpacked)
            except _DAMAGED as error:
                source.refuse(_unreadable(file, error))
    yield from _in_pieces(file, placed_values(source))


def _unreadable(file: Path, error: Exception) -> RagauditError:
    return RagauditError(f"{file} could not be read to its end ({error}). Export or copy it again.")


def pieces(file: Path, source: Source, scratch: Path) -> Iterator[Piece]:
    """`source` says how to read. What stops the reading counts as one more bad row."""
    bad: list[str] = []
    own = Source(file, source.columns, source.sheet, source.hints)
    own.bad_rows = lambda error: bad.append(str(error).replace(str(own), str(file)))
    try:
        for piece in _pieces(own, file, scratch):
            piece.bad_rows.extend(bad)
            bad.clear()
            yield piece
    except RagauditError as error:
        own.refuse(error)
    except _DAMAGED as error:
        own.refuse(_unreadable(file, error))
    source.found |= own.found
    if bad:
        yield Piece(file, [], bad_rows=bad)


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

    def __call__(self, piece: Piece) -> Written:
        done, how, zone = Written(piece.file, bad_rows=piece.bad_rows), self.how, self.settings.zone
        source = Source(piece.file, how.columns, hints=how.hints, optional=frozenset(how.columns.values()))
        source.bad_rows = lambda error: done.bad_rows.append(str(error))
        rows, dimensions, header = [], [], None
        try:
            for row, trace in traces_in(source, read_rows(source, Trace, _placed(piece, source))):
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
