"""The logs as one table with a row a trace, which holds no text of any user."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ragaudit.production.checks import DIMENSION, Checks
from ragaudit.production.feedback import read_ratings
from ragaudit.production.sampling import strata
from ragaudit.production.store import Logs, read_columns

JUDGE = "judges."
CHECKS = Checks._fields
_FEEDBACK = pd.CategoricalDtype(["up", "neutral", "down"])
_RESULT = pd.CategoricalDtype(["pass", "fail", "undecided", "error", "skip"])


class Day(NamedTuple):
    name: str
    rows: np.ndarray
    # Changes when its traces or their strata do, and with them the sample.
    stamp: str


def _feedback(table: pa.Table) -> pd.Series:
    said: pd.Series = table["feedback"].dictionary_encode().to_pandas().astype(_FEEDBACK).copy()
    for column in pc.unique(table["rating_column"]).drop_null():
        own = pc.equal(table["rating_column"], column).fill_null(False)
        ratings = table["rating"].filter(own).to_pandas()
        said[own.to_numpy()] = ratings.map(read_ratings(set(ratings.unique()))).astype(_FEEDBACK).array
    return said


def _clusters(table: pa.Table) -> np.ndarray:
    named = table["conversation"].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    opening = table["opening"].to_numpy()
    tied = np.isin(opening, opening[table["follow_up"].to_numpy() & (named < 0)])
    return np.asarray(np.select([named >= 0, tied], [-1 - named, opening], table["id"].to_numpy()))


def checked(logs: Logs) -> pd.DataFrame:
    """The table without what the judges found."""
    plain = ["id", "trace_id", "time", "conversation", *CHECKS, "latency_s", "cost_usd"]
    more = ["version", "feedback", "rating", "rating_column", "opening", "follow_up"]
    table = read_columns(logs.folder.parts(), [*plain, *more], dimensions=True)
    frame: pd.DataFrame = table.select(plain).to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
    frame["time"] = frame.time.dt.tz_convert(logs.settings.timezone)
    frame["day"] = frame.time.dt.tz_localize(None).dt.normalize()
    frame["cluster"], frame["feedback"] = _clusters(table), _feedback(table)
    for name in ["version", *sorted(each for each in table.column_names if each.startswith(DIMENSION))]:
        frame[name] = table[name].dictionary_encode().to_pandas()
    del table
    pa.default_memory_pool().release_unused()
    # An import that was killed may have left a trace twice.
    if not frame.id.is_unique:
        frame = frame.drop_duplicates("id", keep="last")
    if not frame.time.is_monotonic_increasing:
        frame = frame.sort_values("time", kind="stable")
    return frame.reset_index(drop=True)


def days(frame: pd.DataFrame) -> Iterator[Day]:
    ids, stratum = frame.id.to_numpy(), strata(frame)
    for day, own in frame.groupby("day").indices.items():
        rows = np.asarray(own)[np.argsort(ids[own])]
        yield Day(str(day)[:10], rows, sha256(ids[rows].tobytes() + stratum[rows].tobytes()).hexdigest()[:16])


def scores_file(logs: Logs, day: str) -> Path:
    return logs.folder.scores / f"{day}.parquet"


def about(path: Path) -> dict[str, str]:
    """What a day's scores were drawn from, and by which judges."""
    metadata = pq.read_schema(path).metadata if path.exists() else {}
    return {key.decode(): value.decode() for key, value in metadata.items()}


def trace_table(logs: Logs) -> pd.DataFrame:
    """In order of time. docs/logs.md describes the columns.

    A day that has changed since it was judged has no weights and no verdicts.
    """
    frame, state = checked(logs), logs.folder.state()
    names = [JUDGE + name for name in state.judges]
    found, judged = [], np.zeros(len(frame), bool)
    for day in days(frame):
        drawn = about(path := scores_file(logs, day.name))
        if (drawn.get("stamp"), drawn.get("judges")) == (day.stamp, state.judged_by):
            with pq.ParquetFile(path) as file:
                found.append(file.read(["id", "weight", "failure", *names], use_threads=False))
            judged[day.rows] = True
    sample = (
        pa.concat_tables(found).to_pandas()
        if found
        else pd.DataFrame(columns=["id", "weight", "failure", *names])
    )
    types: dict[str, Any] = {"id": "int64", "weight": float, "failure": "category"} | dict.fromkeys(
        names, _RESULT
    )
    sample = sample.astype(types)
    sample["failure"] = sample.failure.cat.set_categories([*sample.failure.cat.categories, "system_error"])
    frame = frame.join(sample.set_index("id"), on="id")
    # No judge is needed to know these, so each stands for itself.
    frame.loc[judged & frame.error.to_numpy(bool), ["weight", "failure"]] = 1.0, "system_error"
    return frame


def dimensions(frame: pd.DataFrame) -> list[str]:
    return [name.removeprefix(DIMENSION) for name in frame.columns if name.startswith(DIMENSION)]


def judges(frame: pd.DataFrame) -> list[str]:
    return [name.removeprefix(JUDGE) for name in frame.columns if name.startswith(JUDGE)]
