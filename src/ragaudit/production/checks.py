"""What is kept of each row of a log: its trace, who asked when, and what the exact checks find."""

from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints
from zlib import crc32

import pyarrow as pa

from ragaudit.core.files import Json
from ragaudit.core.records import Trace
from ragaudit.evaluators.citations import markers_are_valid
from ragaudit.evaluators.exact import is_refusal
from ragaudit.evaluators.rules.declining import declines
from ragaudit.production.columns import as_time, in_zone, log_columns, with_metadata
from ragaudit.production.feedback import read_feedback
from ragaudit.production.masking import mask_name
from ragaudit.tables.cells import as_feedback, as_name, as_number, is_nothing
from ragaudit.tables.rows import Row
from ragaudit.tables.source import source_of

DIMENSION = "dimensions."
_UNIQUE_ID = 16


class Checks(NamedTuple):
    """None where a check does not apply."""

    error: bool
    refusal: bool | None
    empty_retrieval: bool | None
    broken_citation: bool | None


class Kept(NamedTuple):
    """A row of the store, without its checks and dimensions."""

    id: int
    # The log gave it no id, so a row that is just like it is another occurrence.
    unnamed: bool
    # Differs if a later export has more to say of the trace.
    checksum: int
    trace_id: str
    time: datetime
    conversation: str | None
    # The same for a first turn and its follow-ups, where no id ties them together.
    opening: int
    follow_up: bool
    user: int | None
    version: str | None
    feedback: str | None
    rating: float | None
    rating_column: str | None
    latency_s: float | None
    cost_usd: float | None
    question: str
    trace: str


_TYPES = {
    int: pa.int64(),
    bool: pa.bool_(),
    str: pa.string(),
    float: pa.float64(),
    datetime: pa.timestamp("us", "UTC"),
}
_COLUMNS = get_type_hints(Kept) | get_type_hints(Checks)
# `str | None` is stored as `str`: any column may be null.
SCHEMA = pa.schema({name: _TYPES[(get_args(kind) or [kind])[0]] for name, kind in _COLUMNS.items()})
_declines = lru_cache(maxsize=2048)(declines)


def number_for(*parts: object) -> int:
    """A hash that fits a column of whole numbers, with room to count on from it."""
    content = "\0".join(map(str, parts)).encode(errors="replace")
    return int.from_bytes(blake2b(content, digest_size=8).digest()) >> 2


def user_number(user: str) -> int:
    return number_for(user.strip().casefold())


def check(trace: Trace, refusal: str) -> Checks:
    """As a trace's score has them: `refusal` is its `declined`."""
    if trace.error:
        return Checks(True, None, None, None)
    answer, valid = trace.answer, markers_are_valid(trace)
    return Checks(
        False,
        None
        if trace.retrieval_only
        else not answer.strip() or is_refusal(answer, refusal) or _declines(answer),
        None if trace.retrieved is None else not trace.retrieved,
        None if valid is None else not valid,
    )


def _id_in(value: Any) -> str | None:
    if type(value) is str and value.isascii():
        return value.strip() or None
    if isinstance(value, dict):
        value = value.get("id") or value.get("email")
    return as_name(value)


def keep(row: Row, trace: Trace, zone: tzinfo) -> tuple[Kept, Trace, bool]:
    """Also the trace as it is stored, and whether its time named no zone."""
    row = with_metadata(row)
    columns, values = log_columns(tuple(row.values), source_of(row.source).chosen), row.values

    def first(field: str, convert: Callable[[Any], Any]) -> Any:
        for key in columns[field]:
            if (cell := values[key]) is not None and not is_nothing(cell):
                return row.cell(key, convert)
        return None

    if (moment := first("answered_at", as_time)) is None:
        raise row.error(
            f"it has no time. Say which column holds that, as in {row.naming({'answered_at': 'NAME'})}"
        )
    user, conversation = first("user_id", _id_in), first("conversation_id", _id_in)
    given, turn = first("trace_id", _id_in), len(trace.history)
    second = int(in_zone(moment, UTC).timestamp())
    # A bare `id` that is a number may only count the rows of one export.
    given = given or (trace.case_id if not str(trace.case_id).isdigit() else None)
    if given:
        # A short id may be used again, as when a server restarts.
        identity = number_for(given, trace.question, turn, len(given) < _UNIQUE_ID and second // 86400)
    else:
        identity = number_for(second, user, conversation, trace.question, turn, trace.answer)
    feedback, rating, rated_in = read_feedback({key: values[key] for key in columns["feedback"]})
    details: Json = {
        "trace_id": given or trace.case_id or f"{Path(str(row.source)).name}, {row.place}",
        "case_id": None,
        "answered_at": moment.isoformat(),
        "conversation_id": conversation,
        "feedback": first("feedback", as_feedback),
    }
    if trace.cost_usd is None:
        details["cost_usd"] = first(
            "cost_usd", lambda cell: None if isinstance(cell, dict) else as_number(cell)
        )
    trace = trace.model_copy(update=details)
    version = first("app_version", _id_in)
    opening = next((each.content for each in trace.history if each.role == "user"), trace.question)
    kept = Kept(
        id=identity,
        unnamed=not given,
        checksum=crc32(
            repr(
                (
                    feedback,
                    rating,
                    user,
                    conversation,
                    version,
                    trace.dimensions,
                    second,
                    trace.error,
                    len(trace.answer),
                    len(trace.retrieved or ()),
                    trace.latency_s,
                    trace.cost_usd,
                )
            ).encode()
        ),
        trace_id=mask_name(trace.trace_id) or "",
        time=in_zone(moment, zone),
        conversation=mask_name(conversation),
        opening=number_for(user, opening),
        follow_up=bool(turn),
        user=user_number(user) if user else None,
        version=version,
        feedback=feedback,
        rating=rating,
        rating_column=rated_in,
        latency_s=trace.latency_s,
        cost_usd=trace.cost_usd,
        question=trace.question,
        trace=trace.model_dump_json(exclude_defaults=True),
    )
    return kept, trace, moment.tzinfo is None
