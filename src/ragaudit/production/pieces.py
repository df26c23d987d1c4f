"""A log of any format and size, a piece at a time. A bad row costs only itself."""

import gzip
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, cast

from ragaudit.core.errors import RagauditError
from ragaudit.production.files import BY_LINE, format_of
from ragaudit.tables import limits
from ragaudit.tables.json_files import line_values
from ragaudit.tables.layouts import rows_in
from ragaudit.tables.readers import assembled, placed_values
from ragaudit.tables.shapes import Placed
from ragaudit.tables.source import Source
from ragaudit.tables.spans import is_span

_PIECE_BYTES = 4 * limits.MEGABYTE
_PIECE_ROWS = 1000
_DAMAGED = (OSError, EOFError, zlib.error)


@dataclass(frozen=True)
class LogPiece:
    """Whole lines of JSON Lines from line `start` on, or rows of another format."""

    file: Path
    content: bytes | list[Placed]
    start: int = 1
    bad_rows: list[str] = field(default_factory=list)


def _open(file: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(file)) if file.suffix.lower() == ".gz" else file.open("rb")


def _blocks(file: Path) -> Iterator[LogPiece]:
    with _open(file) as stream:
        start, block = 1, bytearray()
        try:
            # In small steps, since a damaged archive gives nothing of the step that fails.
            while more := stream.read(65536):
                block += more
                if len(block) >= _PIECE_BYTES and (end := more.rfind(b"\n") + 1):
                    end += len(block) - len(more)
                    yield LogPiece(file, bytes(block[:end]), start)
                    start += block.count(b"\n", 0, end)
                    del block[:end]
                elif len(block) > limits.JSON_VALUE:
                    raise limits.too_large(f"{file}, at or after line {start},", limits.JSON_VALUE)
        except _DAMAGED:
            yield LogPiece(file, bytes(block), start)
            raise
        yield LogPiece(file, bytes(block), start)


def rows_of(piece: LogPiece, source: Source) -> Iterator[Placed]:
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


def _top_rows(piece: LogPiece, source: Source) -> list[Placed]:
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
    return list(rows_of(LogPiece(piece.file, b"\n".join(lines)), quiet))


def _in_pieces(file: Path, rows: Iterator[Placed]) -> Iterator[LogPiece]:
    batch: list[Placed] = []
    try:
        for row in rows:
            batch.append(row)
            if len(batch) == _PIECE_ROWS:
                yield LogPiece(file, batch)
                batch = []
    except (RagauditError, *_DAMAGED):
        yield LogPiece(file, batch)
        raise
    yield LogPiece(file, batch)


def _pieces(source: Source, file: Path, scratch: Path) -> Iterator[LogPiece]:
    suffix = format_of(file)
    if suffix in BY_LINE:
        blocks = _blocks(file)
        top = _top_rows(first := next(blocks), source)
        if top and not is_span(top[0][1]):
            if list(assembled(source, iter(top))) == top:
                yield from chain([first], blocks)
            else:
                rows = (row for block in chain([first], blocks) for row in rows_of(block, source))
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


def pieces(file: Path, source: Source, scratch: Path) -> Iterator[LogPiece]:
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
        yield LogPiece(file, [], bad_rows=bad)
