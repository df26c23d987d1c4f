"""Langfuse's traces and observations, and LangSmith's runs, as spans."""

from collections.abc import Iterator
from typing import Any

from ragaudit.core.files import Json
from ragaudit.tables.cells import as_count, as_name, as_number, as_remark
from ragaudit.tables.columns import find_columns
from ragaudit.tables.spans.span import TraceSpan, first_of, kind_of, payload, seconds, users_score

_LANGFUSE_TRACE = {"id", "timestamp", "name", "input", "output"}
_LANGFUSE_ONLY = {"sessionId", "projectId", "project_id", "htmlPath", "bookmarked", "observations"}
# With any of these a table is someone's own, and reading it as spans would lose them.
_OWN_FIELDS = {"expected_answer", "retrieved", "evidence", "label"}


def _object(value: Any) -> Json:
    value = payload(value)
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    """A list of children may hold only their ids."""
    value = payload(value)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def is_run(row: Json) -> bool:
    return "run_type" in row and "id" in row and ("inputs" in row or "trace_id" in row)


def run_trace_id(run: Json) -> Any:
    # Each part of `dotted_order` is a time, a Z and an id, and the first is the root's.
    root = str(run.get("dotted_order") or "").partition(".")[0].partition("Z")[2]
    return run.get("trace_id") or root or run.get("parent_run_id") or run["id"]


def read_run(run: Json, parent_id: str | None = None) -> Iterator[TraceSpan]:
    metadata = _object(_object(run.get("extra")).get("metadata"))
    span = TraceSpan(
        span_id=as_name(run["id"]),
        parent_id=as_name(run.get("parent_run_id")) or parent_id,
        kind=kind_of(run["run_type"]),
        name=str(run.get("name")),
        start=seconds(run.get("start_time")),
        end=seconds(run.get("end_time")),
        # LangSmith hides an input or output by leaving its object empty.
        given=payload(run.get("inputs")) or None,
        returned=payload(run.get("outputs")) or None,
        variables=payload(run.get("inputs")) if run["run_type"] == "prompt" else None,
        # The run's own `session_id` is its project.
        session=as_name(first_of(metadata, "thread_id", "session_id", "conversation_id")),
        user=as_name(first_of(metadata, "user_id", "user")),
        version=as_name(first_of(metadata, "app_version", "revision_id")),
        feedback=_object(users_score(_object(run.get("feedback_stats")))).get("avg"),
        model=as_name(metadata.get("ls_model_name")),
        tokens=as_count(run.get("total_tokens")) or None,
        cost_usd=as_number(run.get("total_cost")),
        first_token=seconds(run.get("first_token_time")),
        error=as_remark(run.get("error")),
    )
    yield span
    for child in _objects(run.get("child_runs")):
        yield from read_run(child, span.span_id)


def _is_observation(row: Json) -> bool:
    return "type" in row and (
        ("traceId" in row and "startTime" in row) or {"id", "trace_id", "start_time"} <= row.keys()
    )


def is_langfuse(row: Json) -> bool:
    if _is_observation(row) or (isinstance(row.get("trace"), dict) and "observations" in row):
        return True
    if not row.keys() >= _LANGFUSE_TRACE or _OWN_FIELDS & find_columns(tuple(row)).fields.keys():
        return False
    return bool(_LANGFUSE_ONLY & row.keys()) or isinstance(payload(row["input"]), dict | list)


def langfuse_trace_id(row: Json) -> Any:
    return first_of(row, "traceId", "trace_id") if _is_observation(row) else row.get("trace", row)["id"]


def _observation(row: Json, trace_id: Any) -> TraceSpan:
    usage = _object(first_of(row, "usageDetails", "usage_details")) or _object(row.get("usage"))
    costs = _object(first_of(row, "costDetails", "cost_details"))
    problem = as_remark(first_of(row, "statusMessage", "status_message")) or "The span ended in an error."
    parent_id = as_name(first_of(row, "parentObservationId", "parent_observation_id"))
    return TraceSpan(
        span_id=as_name(row.get("id")),
        parent_id=parent_id or f"trace {trace_id}",
        kind=kind_of(row["type"]),
        name=str(row.get("name")),
        start=seconds(first_of(row, "startTime", "start_time")),
        end=seconds(first_of(row, "endTime", "end_time")),
        given=payload(row.get("input")),
        returned=payload(row.get("output")),
        session=as_name(first_of(row, "sessionId", "session_id")),
        user=as_name(first_of(row, "userId", "user_id")),
        model=as_name(first_of(row, "model", "providedModelName", "provided_model_name")),
        tokens=as_count(usage.get("total")) or None,
        cost_usd=as_number(costs.get("total", row.get("calculatedTotalCost"))) or None,
        first_token=seconds(first_of(row, "completionStartTime", "completion_start_time")),
        error=problem if row.get("level") == "ERROR" else None,
    )


def read_langfuse(row: Json) -> Iterator[TraceSpan]:
    trace_id = langfuse_trace_id(row)
    if _is_observation(row):
        yield _observation(row, trace_id)
        return
    trace = row.get("trace", row)
    start, latency = seconds(trace.get("timestamp")), as_number(trace.get("latency"))
    yield TraceSpan(
        span_id=f"trace {trace_id}",
        parent_id=None,
        kind="chain",
        name=str(trace.get("name")),
        start=start,
        end=start + latency if start and latency else None,
        given=payload(trace.get("input")),
        returned=payload(trace.get("output")),
        session=as_name(first_of(trace, "sessionId", "session_id")),
        user=as_name(first_of(trace, "userId", "user_id")),
        version=as_name(first_of(trace, "release", "version")),
        feedback=users_score(
            trace | {each.get("name"): each.get("value") for each in _objects(trace.get("scores"))}
        ),
        cost_usd=as_number(trace.get("totalCost")) or None,
    )
    for observation in _objects(row.get("observations")):
        yield _observation(observation, trace_id)
