"""OpenTelemetry spans in the OpenInference convention, as one trace for each tree of spans."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.tables.cells import as_count, as_name, as_number, as_remark, as_structure, is_nothing
from ragaudit.tables.columns import find_columns

_DOCUMENT = re.compile(r"(?:retrieval\.documents|reranker\.output_documents)\.(\d+)\.document\.(.+)")
_STRUCTURED = (
    "attributes.retrieval.documents",
    "attributes.reranker.output_documents",
    "attributes",
    "context",
)


def is_span(row: Json) -> bool:
    context = row.get("context")
    return "context.trace_id" in row or (isinstance(context, dict) and "trace_id" in context)


def _otlp_value(value: Json) -> Any:
    if "arrayValue" in value:
        return [_otlp_value(item) for item in value["arrayValue"].get("values", [])]
    if "kvlistValue" in value:
        return _otlp_attributes(value["kvlistValue"].get("values", []))
    return next(iter(value.values()), None)


def _otlp_attributes(pairs: list[Json]) -> Json:
    return {pair["key"]: _otlp_value(pair.get("value", {})) for pair in pairs}


def otlp_spans(export: Json) -> Iterator[Json]:
    """An OTLP request's spans, laid out as Phoenix exports them."""
    for resource in export["resourceSpans"]:
        for scope in resource.get("scopeSpans", []):
            for span in scope.get("spans", []):
                status = span.get("status", {})
                yield {
                    "context.trace_id": span["traceId"],
                    "context.span_id": span.get("spanId"),
                    "parent_id": span.get("parentSpanId"),
                    "start_time": span.get("startTimeUnixNano"),
                    "end_time": span.get("endTimeUnixNano"),
                    "status_code": "ERROR" if status.get("code") in (2, "STATUS_CODE_ERROR") else "OK",
                    "status_message": status.get("message"),
                    "attributes": _otlp_attributes(span.get("attributes", [])),
                }


def _flatten(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Exports differ in how much of a dotted name they nest."""
    if isinstance(value, dict | list) and not key.endswith((".value", ".metadata")):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(inner, f"{key}.{name}")
    elif value is not None and value == value and value != "":
        yield key.removeprefix("attributes."), value


def _seconds(moment: Any) -> float | None:
    if is_nothing(moment):
        return None
    if str(moment).isdigit():
        # OTLP counts nanoseconds, and pandas milliseconds.
        return int(moment) / (1e9 if int(moment) > 1e15 else 1e3)
    parsed = datetime.fromisoformat(moment)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


@dataclass(frozen=True, slots=True)
class _Span:
    span_id: str | None
    parent_id: str | None
    kind: str
    start: float | None
    end: float | None
    given: Any
    returned: Any
    documents: list[Json]
    model: str | None
    tokens: int | None
    error: str | None


def _payload(flat: Json, side: str) -> Any:
    value = flat.get(f"{side}.value")
    if flat.get(f"{side}.mime_type") != "text/plain":
        with suppress(ValueError):
            return as_structure(value)
    return value


def _read_span(row: Json) -> tuple[str, _Span]:
    flat: Json = {}
    for key, value in row.items():
        flat.update(_flatten(as_structure(value) if key in _STRUCTURED else value, key))
    documents: defaultdict[int, Json] = defaultdict(dict)
    for key, value in flat.items():
        if found := _DOCUMENT.fullmatch(key):
            documents[int(found[1])][found[2]] = value
    failed = flat.get("status_code", flat.get("status.status_code")) == "ERROR"
    return flat["context.trace_id"], _Span(
        span_id=flat.get("context.span_id"),
        parent_id=flat.get("parent_id"),
        kind=str(flat.get("openinference.span.kind") or flat.get("span_kind") or "").upper(),
        start=_seconds(flat.get("start_time")),
        end=_seconds(flat.get("end_time")),
        given=_payload(flat, "input"),
        returned=_payload(flat, "output"),
        documents=[documents[rank] for rank in sorted(documents)],
        model=as_name(flat.get("llm.model_name")),
        tokens=as_count(flat.get("llm.token_count.total")),
        error=(as_remark(flat.get("status_message")) or "The span ended in an error.") if failed else None,
    )


def _text_in(payload: Any, field: str) -> str | None:
    """The question or answer in a chain's input or output, which is often an object or a chat."""
    if isinstance(payload, list):
        return _text_in(payload[-1], field) if payload else None
    if not isinstance(payload, dict):
        return payload if isinstance(payload, str) else None
    named = find_columns(tuple(payload)).fields.get(field)
    for key in (named, "query_str", "result", "content", "messages", "choices", "message", "data", "kwargs"):
        if key is not None and key in payload and (text := _text_in(payload[key], field)):
            return text
    return None


def _passages(spans: list[_Span]) -> list[Json] | None:
    """What the last reranker kept, or else what the outermost retrievers found."""
    if reranked := [span for span in spans if span.kind == "RERANKER"]:
        return reranked[-1].documents
    retrievers = [span for span in spans if span.kind == "RETRIEVER"]
    parents = {span.span_id: span.parent_id for span in spans}
    ids = {span.span_id for span in retrievers if span.span_id}
    outermost = []
    for span in retrievers:
        above = span.parent_id
        for _ in spans:
            if above is None or above in ids:
                break
            above = parents.get(above)
        if above not in ids:
            outermost.append(span)
    return [document for span in outermost for document in span.documents] if retrievers else None


def _trace(spans: list[_Span]) -> Json | None:
    spans.sort(key=lambda span: span.start or 0)
    ids = {span.span_id for span in spans}
    spans_by_height = sorted(spans, key=lambda span: bool(span.parent_id) and span.parent_id in ids)
    # A web framework's span above the chain has no kind, and a lone embedding call answers nothing.
    outer = [span for span in spans_by_height if span.kind in ("CHAIN", "AGENT")][:1]
    retrievers = [span for span in spans if span.kind == "RETRIEVER"]
    models = [span for span in spans if span.kind == "LLM"]
    asked = (_text_in(span.given, "question") for span in (*outer, *retrievers, *models))
    question = next(filter(None, asked), None)
    if question is None or not (outer or models):
        return None
    top = (outer or spans_by_height)[0]
    answers = (_text_in(span.returned, "answer") for span in (*outer, *models[-1:]))
    tokens = [span.tokens for span in models if span.tokens is not None]
    return {
        "question": question,
        "answer": next(filter(None, answers), None),
        "retrieved": _passages(spans),
        "model": models[-1].model if models else None,
        "tokens": sum(tokens) if tokens else None,
        "latency_s": as_number(round(top.end - top.start, 3)) if top.start and top.end else None,
        "answered_at": top.start and datetime.fromtimestamp(top.start, UTC).isoformat(timespec="seconds"),
        "error": top.error,
    }


def traces_from_spans(
    path: Path | str, first: tuple[str, Json], others: Iterable[tuple[str, Json]]
) -> Iterator[tuple[str, Json]]:
    trees: defaultdict[str, list[_Span]] = defaultdict(list)
    for place, row in chain([first], others):
        try:
            trace_id, span = _read_span(row)
        except (ValueError, KeyError, TypeError) as error:
            raise RagauditError(
                f"{path}, {place}: this span is damaged ({error}). Export it again."
            ) from None
        trees[trace_id].append(span)
    traces = [(f"trace {trace_id}", trace) for trace_id, spans in trees.items() if (trace := _trace(spans))]
    if not traces:
        raise RagauditError(
            f"{path} holds spans, but no OpenInference CHAIN, AGENT or LLM span with a question in "
            "`input.value`. Export whole traces, from an application instrumented with OpenInference."
        )
    if skipped := len(trees) - len(traces):
        message = "%s: %d of its %d traces are left out, because they hold no question that was answered."
        logging.getLogger(__name__).warning(message, path, skipped, len(trees))
    yield from traces
