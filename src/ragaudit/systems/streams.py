"""Streamed replies: reading their events, and telling a finished answer from one that failed half-way."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import httpx
from httpx_sse import EventSource

from ragaudit.core.files import Json
from ragaudit.core.secrets import excerpt
from ragaudit.tables.cells import whole_characters

EVENT_STREAM = "text/event-stream"

_DONE = "[DONE]"
_FIRST_FIELD = re.compile(r"\s*(:.*\s+)*(data|event):")
_ANY_FIELD = re.compile(r"^(data|event|id|retry)?:", re.MULTILINE)
_MARKUP = re.compile(r"\s*<(?!think>)")
_FAILURE = re.compile(r"error|abort|response\.(failed|incomplete)", re.IGNORECASE)
_CLOSING = re.compile(r"((stream|message)[-_.])?(end|done|finish(ed)?|completed?)", re.IGNORECASE)
_STOP_FIELDS = ("finish_reason", "finishReason", "stop_reason", "done_reason")
_LENGTH_LIMITS = ("length", "max_tokens", "MAX_TOKENS", "model_context_window_exceeded")


def load_json(text: str) -> Any:
    """Real servers also send NaN for a score, and half an emoji where they cut a passage."""
    return whole_characters(json.loads(text, parse_constant=lambda _: None, parse_int=_integer), text)


def _integer(digits: str) -> int | str:
    """One that is too long for the store is an id."""
    return int(digits) if len(digits) < 19 else digits


def _structure(data: str) -> Any:
    try:
        value = load_json(data)
    except (ValueError, RecursionError):
        return None
    # A bare number is a piece of the answer, whose spaces and zeros matter.
    return value if isinstance(value, dict | list | str) else None


def _is_object(value: object) -> bool:
    return isinstance(value, dict) and bool(value)


class Stream(list[Any]):
    """A reply's events or lines. `closed` is whether it said that it had ended, as with [DONE]."""

    closed = False
    # For each, the line of the reply with which it was complete.
    lines: Sequence[int] = ()


def parse_lines(text: str) -> Stream:
    lines = {at: line for at, line in enumerate(text.split("\n")) if line.strip()}
    stream = Stream(map(load_json, lines.values()))
    stream.lines = list(lines)
    stream.closed = _is_closed(stream)
    return stream


def parse_events(text: str) -> Stream:
    """Server-sent events as {"event", "data"}. Among plain-text pieces, only an object is read as JSON."""
    line = -1

    def blocks() -> Iterator[bytes]:
        nonlocal line
        # Many servers leave out the blank line after their last event.
        for block in re.split(r"(?<=\n\n)|(?<=\n\r\n)", f"{text}\n\n"):
            line += block.count("\n")
            yield block.encode()

    response = httpx.Response(200, headers={"content-type": EVENT_STREAM}, content=blocks())
    sent = [(each.event.strip(), each.data, line) for each in EventSource(response).iter_sse()]
    kept = [
        (name, data, _structure(data), at)
        for name, data, at in sent
        if data not in ("", _DONE) or _FAILURE.fullmatch(name)
    ]
    plain = {name for name, data, value, _ in kept if value is None and data.strip()}
    stream = Stream(
        {"event": name, "data": data if value is None or (name in plain and not _is_object(value)) else value}
        for name, data, value, _ in kept
    )
    stream.lines = [at for *_, at in kept]
    said_so = any(data == _DONE or _CLOSING.fullmatch(name) for name, data, _ in sent)
    stream.closed = said_so or _is_closed(stream)
    return stream


def parse_reply(text: str, kind: str, may_be_text: bool) -> Any:
    """JSON, a Stream or plain text, by what it holds: servers often name the wrong content type."""
    is_object = text.lstrip().startswith("{")
    if _FIRST_FIELD.match(text) or (kind == EVENT_STREAM and _ANY_FIELD.search(text)):
        return parse_events(text)
    if kind.endswith(("ndjson", "jsonl")) or (kind == EVENT_STREAM and is_object):
        return parse_lines(text)
    is_page = kind == "text/html" and _MARKUP.match(text)
    if may_be_text and kind.startswith("text/") and text.strip() and not (is_object or is_page):
        value = _structure(text)
        return value if isinstance(value, list) and any(map(_is_object, value)) else text
    try:
        return load_json(text)
    except ValueError:
        if not is_object:
            raise
    return parse_lines(text)


class _Event(NamedTuple):
    """Servers name an event in its `event:` line, or in a field of its data."""

    names: frozenset[str]
    fields: Json
    data: Any


def _events(body: Any) -> list[_Event]:
    """A reply that is no stream is one event."""
    events = []
    for item in body if isinstance(body, list) else [body]:
        wrapped = isinstance(item, dict) and item.keys() == {"event", "data"}
        data = item["data"] if wrapped else item
        fields = data if isinstance(data, dict) else {}
        names = (item["event"] if wrapped else None, fields.get("event"), fields.get("type"))
        events.append(_Event(frozenset(each for each in names if isinstance(each, str)), fields, data))
    return events


def _closes(event: _Event) -> bool:
    return event.fields.get("done") is True or any(map(_CLOSING.fullmatch, event.names))


def _stop_reasons(event: _Event) -> list[Any]:
    places = [event.fields, event.fields.get("delta")]
    for name in ("choices", "candidates"):
        # Any further choice is another answer.
        places += listed[:1] if isinstance(listed := event.fields.get(name), list) else []
    return [
        each[name] for each in places if isinstance(each, dict) for name in _STOP_FIELDS if each.get(name)
    ]


def _failure(event: _Event, error_field: bool) -> object:
    match event.fields:
        case {"error": error} if error and error_field:
            return error
        case {"event": "workflow_finished", "data": {"status": "failed" | "stopped"} as outcome}:  # Dify
            return outcome.get("error") or outcome["status"]
        case {"code": int(code), "message": message} if 400 <= code < 600:  # RAGFlow
            return message or code
        case {"object": "error"} | {"object": "response", "status": "failed" | "incomplete"}:
            return event.data
    if any(map(_FAILURE.fullmatch, event.names)) or "error" in _stop_reasons(event):
        return event.data or "it gave no reason"
    return None


_Test = Callable[[_Event], object]


def _named(*names: str) -> _Test:
    return lambda event: event.names.intersection(names)


# What marks a stream as of a known protocol, and the event with which that protocol ends.
_PROTOCOLS: dict[str, tuple[_Test, _Test]] = {
    "a finish_reason or [DONE]": (lambda e: "choices" in e.fields, _stop_reasons),  # OpenAI
    "response.completed": (_named("response.output_text.delta"), _named("response.completed")),
    "message_stop": (_named("content_block_delta"), _named("message_stop")),  # Anthropic
    "a finishReason": (lambda e: "candidates" in e.fields and "modelVersion" in e.fields, _stop_reasons),
    "done: true": (lambda e: e.fields.get("done") is False, _closes),  # Ollama
    "message_end": (  # Dify
        lambda e: e.fields.get("event") in ("message", "agent_message") and "answer" in e.fields,
        _named("message_end", "workflow_finished"),
    ),
    "workflow_finished": (_named("workflow_started"), _named("message_end", "workflow_finished")),
    "the event `end`": (
        lambda e: e.fields.get("event") == "token" and "data" in e.fields,
        _closes,
    ),  # Flowise
    "the event `finish`": (_named("text-delta"), _closes),  # Vercel's AI SDK
    "data: true": (  # RAGFlow
        lambda e: e.fields.get("code") == 0 and isinstance(e.fields.get("data"), dict),
        lambda e: e.fields.get("data") is True,
    ),
}


def _is_closed(stream: Stream) -> bool:
    ends = [_closes, *(is_end for _, is_end in _PROTOCOLS.values())]
    return any(is_end(event) for event in reversed(_events(stream)) for is_end in ends)


def _missing_end(events: Sequence[_Event]) -> str | None:
    last = events[-1].data if events else None
    if isinstance(last, str) and last.startswith("{") and any(each.fields for each in events):
        return "the rest of its last event"
    for end, (is_of, is_end) in _PROTOCOLS.items():
        if any(map(is_of, events)) and not any(map(is_end, events)):
            return end
    return None


def unfinished(body: Any, closed: bool, error_is_mapped: bool) -> str | None:
    """Why a reply that came with status 200 is no whole answer, if it is none."""
    events, streamed = _events(body), isinstance(body, list)
    for event in events:
        if failure := _failure(event, error_field=streamed or not error_is_mapped):
            return f"The system reported an error: {excerpt(str(failure))}"
        if any(reason in _LENGTH_LIMITS for reason in _stop_reasons(event)):
            return "The answer was cut off at the model's length limit. Raise that limit in the application."
        if "content_filter" in _stop_reasons(event):
            return "The answer was cut off by the model provider's content filter."
    if streamed and not closed and (end := _missing_end(events)):
        return broke_off(end)
    return None


def broke_off(end: str) -> str:
    return f"The reply's stream broke off before {end}, so the answer is incomplete. Read the server's log."
