"""The traces of the logs, each once, in a folder of Parquet files.

Text is stored as it was logged. It leaves only through `questions` and `traces`, which mask it.
"""

import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock

from ragaudit.config.production import ProductionSettings
from ragaudit.core.conversations import is_among
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import digest
from ragaudit.core.parallel import streamed
from ragaudit.core.records import Expectation, Trace
from ragaudit.evaluators.exact import DEFAULT_REFUSAL
from ragaudit.production.checks import DIMENSION, SCHEMA, Checks, check
from ragaudit.production.columns import as_time, in_zone
from ragaudit.production.files import log_files
from ragaudit.production.masking import mask, masked
from ragaudit.production.pieces import pieces
from ragaudit.production.state import FileRead, Folder, file_stamp
from ragaudit.production.writing import Writer, Written, write_table
from ragaudit.tables.source import Source

_CRASHED = "A process that reads the logs was killed or ran out of memory. Free some memory and run it again."
_BAD_ROWS_KEPT = 10_000


@dataclass(kw_only=True)
class Added:
    """What became of the rows that were read."""

    added: int = 0
    already_there: int = 0
    # Of those already there: with more to say, such as feedback that came later.
    updated: int = 0
    forgotten: int = 0
    set_aside: int = 0
    # Each with its file and place. No more than 10,000 for a file.
    bad_rows: list[str] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)
    # For people: all that was assumed or left out.
    notes: list[str] = field(default_factory=list)


def read_columns(parts: Sequence[Path], names: Sequence[str], dimensions: bool = False) -> pa.Table:
    """With `part`, the index of each row's file."""
    tables = [SCHEMA.empty_table().select(names).append_column("part", pa.array([], pa.int32()))]
    for index, part in enumerate(parts):
        with pq.ParquetFile(part) as file:
            more = [name for name in file.schema_arrow.names if dimensions and name.startswith(DIMENSION)]
            table = file.read([*names, *more], use_threads=False).combine_chunks()
        tables.append(table.append_column("part", pa.array(np.full(len(table), index, np.int32))))
    return pa.concat_tables(tables, promote_options="default")


@lru_cache(maxsize=4096)
def _ids_in(part: Path, *version: int) -> np.ndarray:
    """Kept, since a page looks up traces at every click."""
    with pq.ParquetFile(part) as file:
        ids: np.ndarray = file.read(["id"], use_threads=False)["id"].to_numpy()
    return ids


def _with(table: pa.Table, name: str, values: object) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, pa.array(values, SCHEMA.field(name).type))


def rewrite(part: Path, kept: np.ndarray, ids: np.ndarray | None = None) -> None:
    if not kept.any():
        part.unlink()
    elif ids is not None or not kept.all():
        with pq.ParquetFile(part) as file:
            table = file.read()
        write_table((table if ids is None else _with(table, "id", ids)).filter(kept), part)


@dataclass(frozen=True)
class Logs:
    folder: Folder
    settings: ProductionSettings = field(default_factory=ProductionSettings)
    refusal: str = DEFAULT_REFUSAL
    # The held-out questions. Their traces count in the rates, and are never shown.
    hidden: Collection[str] = ()

    @contextmanager
    def changing(self) -> Iterator[None]:
        self.folder.make()
        with FileLock(self.folder.path / "lock", is_singleton=True):
            yield

    @property
    def checked_by(self) -> str:
        from ragaudit.evaluators.versions import VERSIONS

        return digest([self.refusal, self.settings.timezone, VERSIONS])[:16]

    def add(self, paths: Iterable[Path], how: Source | None = None) -> Added:
        """`how` names the columns and the sheet, if the settings' are not meant."""
        how = how or Source(Path(), self.settings.columns, self.settings.sheet, "params")
        files, scratch = log_files(paths), self.folder.path / "incoming.partial"
        with self.changing():
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                read = {file: FileRead(stamp=file_stamp(file, self.settings)) for file in files}
                added, written = self._write(read, how, scratch)
                self._settle(written, added)
            finally:
                shutil.rmtree(scratch)
            state = self.folder.state()
            state.files |= {self.folder.name_of(file): each for file, each in read.items()}
            self.folder.save(state)
        return added

    def _write(self, read: dict[Path, FileRead], how: Source, scratch: Path) -> tuple[Added, list[Written]]:
        writer = Writer(how, self.settings, self.refusal, scratch, self.checked_by)
        written, counts, unused = [], Counter[str](), dict[str, None]()
        for each in streamed(
            writer, (piece for file in read for piece in pieces(file, how, scratch)), _CRASHED
        ):
            file = read[each.file]
            file.set_aside += len(each.bad_rows)
            file.bad_rows += each.bad_rows[: _BAD_ROWS_KEPT - len(file.bad_rows)]
            counts.update(without_zone=each.without_zone, unread=each.unread_feedback)
            how.found |= each.found
            unused |= each.unused
            each.bad_rows = []
            written += [each] if each.part else []
        added = Added(
            set_aside=sum(file.set_aside for file in read.values()),
            bad_rows=[row for file in read.values() for row in file.bad_rows],
            unused_columns=list(unused),
        )
        # In the pipeline, one day's file may be spoilt or lack a column, and must not hold up the next.
        strict = how.hints != "params" or not self.folder.parts()
        if strict and not written and added.bad_rows:
            raise RagauditError(added.bad_rows[0])
        for name, column in how.chosen if strict and written else ():
            if column and column not in how.found:
                raise RagauditError(
                    f"{how.naming({name: column})}: the logs have no such column. {suggest(column, unused)}"
                )
        if added.set_aside:
            added.notes.append(f"Rows set aside: {added.set_aside:,}. The first: {added.bad_rows[0]}")
        if counts["without_zone"]:
            added.notes.append(
                f"Times that name no zone, read as {self.settings.timezone}: {counts['without_zone']:,}."
            )
        if counts["unread"]:
            added.notes.append(
                f"Feedback that is neither up, down nor a rating, left out: {counts['unread']:,}."
            )
        if unused:
            example = how.naming({f"{DIMENSION}{next(iter(unused))}": next(iter(unused))})
            added.notes.append(
                f"Columns not used: {', '.join(list(unused)[:30])}. To slice by one, add `{example}`."
            )
        return added, written

    def _settle(self, written: list[Written], added: Added) -> None:
        """Of the rows with one id the last stays, unless it says nothing new or would lose the feedback."""
        stored = self.folder.parts()
        parts = [*stored, *(each.part for each in written if each.part)]
        table = read_columns(parts, ["id", "unnamed", "checksum", "time", "user", "feedback", "rating"])
        rows = table.select(["id", "unnamed", "checksum", "part"]).to_pandas()
        new = (rows.part >= len(stored)).to_numpy()
        files = pd.factorize(np.array([""] * len(stored) + [str(each.file) for each in written], object))[0]
        rows["file"] = files[rows.part]
        again = rows[new & rows.unnamed].groupby(["file", "id"]).cumcount().reindex(rows.index, fill_value=0)
        rows["id"] += again
        rows["rated"] = pc.or_(table["feedback"].is_valid(), table["rating"].is_valid()).to_numpy()
        forgotten = self.folder.state().forgets(table)
        del table
        twice = rows[rows.id.duplicated(keep=False)]
        best = (
            twice.drop_duplicates(["id", "checksum"])
            .sort_values("rated", kind="stable")
            .drop_duplicates("id", keep="last")
        )
        kept = ~forgotten
        kept[twice.index.difference(best.index)] = False
        added.forgotten = int((new & forgotten).sum())
        added.updated = int((~new & ~kept & ~forgotten).sum())
        added.added = int((new & kept).sum()) - added.updated
        added.already_there = int(new.sum()) - added.added - added.forgotten
        bounds = np.searchsorted(rows.part, range(len(parts) + 1))
        number = int(stored[-1].stem) if stored else 0
        # The new ones first, so that a kill can leave a trace twice but cannot lose it.
        for index in [*range(len(stored), len(parts)), *range(len(stored))]:
            own = slice(bounds[index], bounds[index + 1])
            rewrite(parts[index], kept[own], rows.id.to_numpy()[own] if again.iloc[own].any() else None)
            if index >= len(stored) and kept[own].any():
                parts[index].replace(self.folder.traces / f"{(number := number + 1):08}.parquet")

    def check_again(self) -> None:
        """What was checked with another refusal, time zone or version of the rules."""
        for part in self.folder.parts():
            with pq.ParquetFile(part) as file:
                if file.schema_arrow.metadata[b"checked_by"].decode() == self.checked_by:
                    continue
                table = file.read()
            traces = list(map(Trace.model_validate_json, table["trace"].to_pylist()))
            table = _with(
                table, "time", [in_zone(as_time(each.answered_at), self.settings.zone) for each in traces]
            )
            checks = [check(each, self.refusal) for each in traces]
            for name in Checks._fields:
                table = _with(table, name, [getattr(each, name) for each in checks])
            write_table(table.replace_schema_metadata({"checked_by": self.checked_by}), part)

    def _texts(self, ids: Iterable[int], column: str) -> Iterator[tuple[int, str]]:
        wanted = np.unique(np.fromiter(ids, np.int64))
        for part in self.folder.parts() if len(wanted) else ():
            own = _ids_in(part, (stat := part.stat()).st_mtime_ns, stat.st_size)
            if not (found := np.isin(own, wanted)).any():
                continue
            with pq.ParquetFile(part) as file:
                start = 0
                for group in range(file.num_row_groups):
                    rows = slice(start, start := start + file.metadata.row_group(group).num_rows)
                    if found[rows].any():
                        texts = file.read_row_group(group, [column], use_threads=False)[column].filter(
                            found[rows]
                        )
                        yield from zip(own[rows][found[rows]].tolist(), texts.to_pylist(), strict=True)

    def unmasked(self, ids: Iterable[int]) -> Iterator[tuple[int, Trace]]:
        """Not for showing or sending. Each is a case of its own, so that every occurrence counts."""
        for number, text in self._texts(ids, "trace"):
            yield number, Trace.model_validate_json(text).model_copy(update={"case_id": f"log-{number}"})

    def traces(self, ids: Iterable[int]) -> dict[int, Trace]:
        """Masked, by the table's `id`. One that asks a held-out question is left out."""
        return {number: masked(trace) for number, trace in self.unmasked(ids) if not self._hides(trace)}

    def questions(self, ids: Iterable[int]) -> dict[int, str]:
        """Like `traces`, and much quicker."""
        asked = dict(self._texts(ids, "question"))
        shown = {
            text: mask(text) for text in set(asked.values()) if not self._hides(Expectation(question=text))
        }
        return {number: shown[text] for number, text in asked.items() if text in shown}

    def with_trace_id(self, trace_id: str) -> np.ndarray:
        table = read_columns(self.folder.parts(), ["id", "trace_id"])
        found: np.ndarray = table["id"].filter(pc.equal(table["trace_id"], trace_id)).to_numpy()
        return found

    def _hides(self, asked: Expectation) -> bool:
        return bool(self.hidden) and is_among(asked, self.hidden)
