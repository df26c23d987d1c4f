"""Reading what a model wrote. A parser raises ValueError on a reply that it cannot be sure of."""

import json
import re
from dataclasses import dataclass

import orjson

from ragaudit.calls.faults import Unreadable
from ragaudit.core.files import Json
from ragaudit.core.secrets import excerpt

_THINKING_ENDS = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THINKING_STARTS = re.compile(r"\s*<think(?:ing)?>", re.IGNORECASE)
_OBJECT_STARTS = re.compile(r'\{\s*"')


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    reasoning: str | None
    finish_reason: str
    model: str | None
    # All three are 0 when the server does not count.
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0


def split_reasoning(text: str) -> tuple[str, str | None]:
    """The reply, and the reasoning that a model put in front of it."""
    opens, closes = _THINKING_STARTS.match(text), _THINKING_ENDS.search(text)
    # Some chat templates supply the opening tag themselves. Within a line, a lone closing tag is a quotation.
    if closes and (opens or text[: closes.start()].endswith("\n")):
        return text[closes.end() :].strip(), text[opens.end() if opens else 0 : closes.start()].strip()
    return ("", text[opens.end() :].strip()) if opens else (text.strip(), None)


def _finish_reason(choice: Json) -> str:
    # litellm turns a reason that it does not know into "stop", and Gemini adds a cause after a colon.
    reason = choice.get("finish_reason")
    native = (choice.get("provider_specific_fields") or {}).get("native_finish_reason")
    return str((native if native and reason == "stop" else reason) or "").partition(":")[0].lower()


def _tokens(usage: Json) -> tuple[int, int, int]:
    if not (read := int(usage.get("prompt_tokens") or 0)):
        return 0, 0, 0
    # Some providers bill reasoning that only their total counts.
    written = max(int(usage.get("completion_tokens") or 0), int(usage.get("total_tokens") or 0) - read)
    return read, written, min(read, int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0))


def real_status(status: int, body: bytes) -> int:
    """A gateway such as OpenRouter answers 200 early, and puts the provider's status in the body."""
    if status != 200 or b'"choices"' in body:
        return status
    try:
        code = int(orjson.loads(body)["error"]["code"])
    except (ValueError, LookupError, TypeError):
        return status
    return code if 400 <= code < 600 else status


def read_completion(body: bytes) -> Completion:
    """A chat completion in OpenAI's format."""
    try:
        reply = orjson.loads(body)
        choice = reply["choices"][0]
        finish_reason = _finish_reason(choice)
        withheld = finish_reason in ("content_filter", "length") and not choice.get("message")
        message = {} if withheld else choice["message"]
        content = message.get("content") or message.get("refusal") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        text, reasoning = split_reasoning(content)
        reasoning = reasoning or message.get("reasoning_content") or message.get("reasoning")
        return Completion(
            text,
            str(reasoning) if reasoning else None,
            finish_reason,
            str(reply.get("model") or "") or None,
            *_tokens(reply.get("usage") or {}),
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Unreadable(
            f"The reply is not a chat completion: {excerpt(body.decode(errors='replace'))}"
        ) from error


def _fields(pairs: list[tuple[str, object]]) -> Json:
    fields: Json = {}
    for name, value in pairs:
        if fields.setdefault(name.strip().lower(), value) != value:
            raise ValueError(f'it gives "{name}" twice')
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_fields, strict=False)


def _squeezed(text: str) -> str:
    return re.sub(r"[\s\\]", "", text)


def last_object(text: str, key: str, material: str = "") -> Json:
    """The last JSON object in `text` that has the field `key`, with its field names in lower case.

    Code fences, prose and earlier drafts are passed over, and so is an object quoted from `material`.
    """
    found: Json | None = None
    found_end = position = broken = 0
    while start := _OBJECT_STARTS.search(text, position):
        # An object inside a broken one is a quotation that the model forgot to escape.
        between = text[position : start.start()]
        broken = max(0, broken + between.count("{") - between.count("}")) if broken else 0
        try:
            candidate, position = _DECODER.raw_decode(text, start.start())
        except (json.JSONDecodeError, RecursionError):
            position = start.start() + 1
            broken += 1
            continue
        if key not in candidate or broken:
            continue
        source = text[start.start() : position]
        if len(source) == len(text) or _squeezed(source) not in _squeezed(material):
            found, found_end = candidate, position
        elif found and not _mentions(text[found_end : start.start()], key):
            found_end = position
    if found is None:
        raise ValueError(f'it holds no JSON object with "{key}"')
    if _mentions(text[found_end:], key):
        raise ValueError(f'its last "{key}" is not in a valid JSON object')
    return found


def _mentions(text: str, key: str) -> bool:
    return bool(text and re.search(rf"""\b{re.escape(key)}["'*]*\s*:""", text, re.IGNORECASE))
