"""OpenTelemetry spans, from OTLP, the console exporter or Phoenix, in the conventions for LLM calls."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ragaudit.core.files import Json
from ragaudit.tables.cells import as_count, as_name, as_number, as_remark, as_structure
from ragaudit.tables.spans.span import TraceSpan, first_of, kind_of, payload, seconds

# The key of a row that holds one span of an OTLP request.
_OTLP = "otlp.span"
# The SDKs keep this many attributes of a span unless told otherwise.
_ATTRIBUTE_LIMIT = 128
_LISTS = "retrieval.documents reranker.output_documents llm.input_messages llm.output_messages llm.prompts"
_IN_CELLS = {"attributes", "context", *(f"attributes.{name}" for name in _LISTS.split())}
_KEPT_WHOLE = (".value", ".metadata", ".variables", "put.messages", "gen_ai.retrieval.documents", "events")
_LISTED = re.compile(r"([a-z_.]+)\.(\d+)\.(?:document\.|message\.)?(.+)")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


def _field(value: Json, name: str) -> Any:
    """OTLP's names are in camel case, and Phoenix writes them with underscores."""
    return value[name] if name in value else value.get(re.sub("([A-Z])", r"_\1", name).lower())


def otlp_spans(export: Json) -> list[Json] | None:
    """The spans of an OTLP request, each as a row. None for anything else."""
    if (resources := first_of(export, "resourceSpans", "resource_spans")) is None:
        return None
    scopes = (scope for resource in resources for scope in _field(resource, "scopeSpans") or [])
    return [{_OTLP: span} for scope in scopes for span in scope.get("spans") or []]


def is_otel(row: Json) -> bool:
    context = row.get("context")
    return _OTLP in row or "context.trace_id" in row or (isinstance(context, dict) and "trace_id" in context)


def trace_id_of(row: Json) -> Any:
    if _OTLP in row:
        return _field(row[_OTLP], "traceId")
    return row["context.trace_id"] if "context.trace_id" in row else row["context"]["trace_id"]


def _otlp_value(typed: Json) -> Any:
    for name, value in typed.items():
        if value is None:
            continue
        if name.startswith("array"):
            return [_otlp_value(item) for item in value.get("values") or []]
        return _otlp_attributes(value.get("values")) if name.startswith("kvlist") else value
    return None


def _otlp_attributes(pairs: list[Json] | None) -> Json:
    return {pair["key"]: _otlp_value(pair.get("value") or {}) for pair in pairs or []}


def _from_otlp(span: Json) -> Json:
    status = span.get("status") or {}
    return {
        "context.span_id": _field(span, "spanId"),
        "parent_id": _field(span, "parentSpanId"),
        "name": span.get("name"),
        "start_time": _field(span, "startTimeUnixNano"),
        "end_time": _field(span, "endTimeUnixNano"),
        "status_code": "ERROR" if status.get("code") in (2, "STATUS_CODE_ERROR") else "OK",
        "status_message": status.get("message"),
        "dropped": _field(span, "droppedAttributesCount"),
        "attributes": _otlp_attributes(span.get("attributes")),
        "events": [
            {"name": event.get("name"), "attributes": _otlp_attributes(event.get("attributes"))}
            for event in span.get("events") or []
        ],
    }


def _flatten(value: Any, key: str, flat: Json) -> None:
    """Exports differ in how much of a dotted name they nest."""
    if isinstance(value, dict | list) and not key.endswith(_KEPT_WHOLE):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            _flatten(inner, f"{key}.{name}", flat)
    elif value is not None and value == value and value != "":
        flat[key.removeprefix("attributes.")] = value


def _lists(flat: Json) -> dict[str, dict[int, Json]]:
    """`llm.input_messages.0.message.role` is the role of item 0 of a list."""
    lists: defaultdict[str, dict[int, Json]] = defaultdict(dict)
    for key, value in flat.items():
        if found := _LISTED.fullmatch(key):
            lists[found[1]].setdefault(int(found[2]), {})[found[3]] = value
    return lists


def _messages(listed: dict[int, Json] | None, role: str) -> list[Json]:
    return [
        {
            "role": message.get("role", role),
            "content": message.get("content")
            or [
                {"type": message.get(key.removesuffix("text") + "type"), "text": text}
                for key, text in message.items()
                if key.endswith("message_content.text")
            ],
            "tool_calls": any(key.startswith("tool_calls") for key in message),
        }
        for _, message in sorted((listed or {}).items())
    ]


def _document(fields: Json) -> Json:
    metadata = payload(fields.get("metadata"))
    spread = {key.removeprefix("metadata."): fields[key] for key in fields if key.startswith("metadata.")}
    return fields | {"metadata": metadata if isinstance(metadata, dict) else spread}


def _event_attributes(events: Any) -> Iterator[tuple[str, Any]]:
    """Some versions of the GenAI conventions put the messages in events."""
    sent = []
    for event in events if isinstance(events, list) else ():
        name, attributes = str(event.get("name")), event.get("attributes") or {}
        body = payload(first_of(attributes, "gen_ai.event.content", "message", "content"))
        if found := _MESSAGE_EVENT.fullmatch(name):
            sent.append({"role": found[1], **(body if isinstance(body, dict) else {"content": body})})
        elif name == "gen_ai.choice":
            yield "gen_ai.output.messages", body
        elif name.startswith("gen_ai."):
            yield from attributes.items()
    if sent:
        yield "gen_ai.input.messages", sent


def _side(flat: Json, side: str, *others: str) -> Any:
    if flat.get(f"{side}.mime_type") == "text/plain":
        return flat.get(f"{side}.value")
    names = (f"langfuse.observation.{side}", f"traceloop.entity.{side}", f"gen_ai.{side}.messages")
    return payload(first_of(flat, f"{side}.value", *names, *others))


def _tokens(flat: Json) -> int | None:
    if (total := first_of(flat, "llm.token_count.total", "llm.usage.total_tokens")) is not None:
        return as_count(total)
    names = [f"gen_ai.usage.{side}_tokens" for side in ("input", "output", "prompt", "completion")]
    counts = [as_count(first_of(flat, *names[side::2])) for side in (0, 1)]
    return sum(filter(None, counts)) or None


def _kind_word(flat: Json) -> Any:
    names = ("openinference.span.kind", "langfuse.observation.type", "gen_ai.operation.name")
    return first_of(flat, *names, "traceloop.span.kind", "llm.request.type", "span_kind")


def read_otel(row: Json) -> TraceSpan:
    row = _from_otlp(row[_OTLP]) if _OTLP in row else row
    flat: Json = {}
    for key, value in row.items():
        if key != "resource":
            _flatten(as_structure(value) if key in _IN_CELLS else value, key, flat)
    flat = dict(_event_attributes(payload(flat.get("events")))) | flat
    lists = _lists(flat)
    failed = first_of(flat, "status_code", "status.status_code") == "ERROR"
    problem = as_remark(first_of(flat, "status_message", "status.description", "error.type"))
    span = TraceSpan(
        span_id=as_name(flat.get("context.span_id")),
        parent_id=as_name(flat.get("parent_id")),
        kind=kind_of(_kind_word(flat)),
        name=str(flat.get("name", "")),
        start=seconds(flat.get("start_time")),
        end=seconds(flat.get("end_time")),
        given=_side(flat, "input", "gen_ai.retrieval.query.text", "gen_ai.prompt"),
        returned=_side(flat, "output", "gen_ai.tool.call.result", "gen_ai.completion"),
        lists_documents="openinference.span.kind" in flat or "span_kind" in flat,
        variables=payload(flat.get("llm.prompt_template.variables")),
        incomplete=bool(as_count(flat.get("dropped"))),
        session=as_name(first_of(flat, "session.id", "gen_ai.conversation.id", "langfuse.session.id")),
        user=as_name(first_of(flat, "user.id", "enduser.id", "langfuse.user.id")),
        version=as_name(first_of(flat, "service.version", "langfuse.release", "metadata.app_version")),
        model=as_name(first_of(flat, "llm.model_name", "gen_ai.response.model", "gen_ai.request.model")),
        tokens=_tokens(flat),
        cost_usd=as_number(flat.get("llm.cost.total")),
        error=(problem or "The span ended in an error.") if failed else None,
    )
    if isinstance(row.get("attributes"), dict) and len(row["attributes"]) == _ATTRIBUTE_LIMIT:
        span.incomplete = True
    if span.kind == "model":
        _add_messages(span, flat, lists)
    elif listed := lists.get("reranker.output_documents") or lists.get("retrieval.documents"):
        span.documents = [_document(listed[rank]) for rank in sorted(listed)]
        fields = sum(len({key.partition(".")[0] for key in each}) for each in listed.values())
        # The oldest attributes go first, and the input is the oldest.
        crowded_out = _ATTRIBUTE_LIMIT - 8 <= fields <= _ATTRIBUTE_LIMIT and span.given is None
        span.incomplete |= crowded_out or max(listed) >= len(listed)
    elif "gen_ai.retrieval.documents" in flat:
        span.returned = payload(flat["gen_ai.retrieval.documents"])
    return span


def _add_messages(span: TraceSpan, flat: Json, lists: dict[str, dict[int, Json]]) -> None:
    """The messages of a call are plainer than its raw request and reply."""
    sent = _messages(lists.get("llm.input_messages") or lists.get("gen_ai.prompt"), "user")
    if sent and not (span.incomplete and span.given):
        span.given = sent
    if apart := [value for key, value in flat.items() if key.startswith("gen_ai.system_instructions")]:
        span.given = {"system": list(map(payload, apart)), "messages": span.given}
    span.given = span.given or flat.get("llm.prompts.0")
    replies = _messages(lists.get("llm.output_messages") or lists.get("gen_ai.completion"), "assistant")
    span.returned = replies[:1] or span.returned
