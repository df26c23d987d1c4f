"""Which columns of a log hold its ids, times, users, versions and feedback."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from email.utils import parsedate_to_datetime
from functools import lru_cache
from itertools import chain

from ragaudit.tables.cells import as_error, shown
from ragaudit.tables.columns import Chosen, find_columns, squash
from ragaudit.tables.rows import Row
from ragaudit.tables.shapes import Placed, structure_in

# In a log these names can mean nothing else. In another table they can.
_NAMES = {
    "trace_id": "trace_id request_id req_id message_id interaction_id event_id log_id uuid",
    "answered_at": "answered_at timestamp time ts created_at datetime start_time started_at event_time "
    "logged_at request_time created date",
    "conversation_id": "conversation_id session_id thread_id chat_id session thread",
    "user_id": "user_id user end_user_id customer_id enduser_id user_email username email",
    "app_version": "app_version version release build app_release service_version",
    "feedback": "feedback user_feedback thumbs thumb thumbs_up stars star_rating rating user_rating "
    "feedback_score helpful liked vote",
    "cost_usd": "cost_usd cost total_cost",
    "error": "error_message exception",
    "status": "status status_code http_status",
}
_FAILED = re.compile(r"[45]\d\d(?:\.0)?|error|fail(?:ed|ure)?|time[ _d]*out", re.IGNORECASE)


def as_time(value: object) -> datetime:
    """With no zone, if it names none. 03/04/2026 is refused, since it is two days."""
    text = re.sub(r"^(\d\d)\.(\d\d)\.(\d{4})\b", r"\3-\2-\1", str(value).strip())
    moment = None
    try:
        if re.fullmatch(r"\d{9,}(?:\.\d*)?|\d\.\d+e\+\d+", text) and len(text) != 14:
            number = float(text)
            moment = datetime.fromtimestamp(
                next(number / 1000**n for n in range(9) if number / 1000**n < 1e11), UTC
            )
        elif text[:4].isdigit():
            moment = datetime.fromisoformat(text.replace("/", "-").replace(" UTC", "Z").upper())
        elif re.search(r"\d (?:GMT|UTC?|[+-]\d{4})$|^\d+ [A-Za-z]+ \d{4} [\d:]+$", text):
            moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError, OSError, StopIteration):
        pass
    # Programs write 1970 or the year 1 where they have no time.
    if moment is None or not 1990 < moment.year < 2200:
        two_ways = re.match(r"\d\d?/\d\d?/", text)
        fault = "is in a form that may have the day or the month first" if two_ways else "is not a time"
        raise ValueError(f"{shown(value)} {fault}. Write it like 2026-03-04T17:30:00Z")
    return moment


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


@lru_cache(maxsize=256)
def log_columns(header: tuple[str, ...], chosen: Chosen = ()) -> dict[str, list[str]]:
    """The columns that may hold each field of a log, the likeliest first."""
    columns = find_columns(header, chosen)
    spelt = {squash(key.rpartition("metadata.")[2]): key for key in reversed(columns.unused)}
    found = {}
    for field, names in _NAMES.items():
        keys: list[str | None] = [*columns.rivals.get(field, ())] or [columns.fields.get(field)]
        if field not in dict(chosen):
            keys += map(spelt.get, map(squash, names.split()))
        found[field] = [key for key in keys if key]
    return found


def with_errors(rows: Iterable[Placed], chosen: Chosen) -> Iterator[Placed]:
    """A request that failed often has no answer, and only a status to say why."""
    for place, values in rows:
        columns = log_columns(tuple(values), chosen)
        if len(keys := columns["error"]) > ("error" in values) or columns["status"]:
            statuses = (
                f"Status {values[key]}" for key in columns["status"] if _FAILED.fullmatch(str(values[key]))
            )
            problem = next(filter(None, chain((as_error(values[key]) for key in keys), statuses)), None)
            if problem and "error" not in dict(chosen):
                values = values | {find_columns(tuple(values), chosen).fields.get("error", "error"): problem}
        yield place, values


def with_metadata(row: Row) -> Row:
    """What the row's `metadata` holds, as columns."""
    if "metadata" not in row.values or not isinstance(inner := structure_in(row.values["metadata"]), dict):
        return row
    values = row.values | {f"metadata.{name}": each for name, each in inner.items()}
    return Row(row.source, row.place, values, row.columns)
