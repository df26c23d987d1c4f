"""Reading a chat completion in OpenAI's format."""

from dataclasses import dataclass

import orjson

from ragaudit.calls.faults import Unreadable
from ragaudit.core.files import Json
from ragaudit.core.secrets import excerpt


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    reasoning: str | None
    # `text` came as a refusal.
    refused: bool
    finish_reason: str
    model: str | None
    # As the reply reports it.
    cost_usd: float | None
    # All three are 0 when the server does not count.
    input_tokens: int
    output_tokens: int
    cached_tokens: int


def _cost(usage: Json) -> float | None:
    """By the names of OpenRouter, DeepInfra and Perplexity."""
    cost = usage.get("cost", usage.get("estimated_cost"))
    if cost is None:
        return None
    try:
        dollars = float(cost["total_cost"] if isinstance(cost, dict) else cost)
        # With the user's own key at the provider, OpenRouter's cost is only its fee.
        if usage.get("is_byok"):
            dollars += (usage.get("cost_details") or {}).get("upstream_inference_cost") or 0
    except (ValueError, LookupError, TypeError):
        return None
    return dollars if 0 <= dollars < float("inf") else None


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
    try:
        reply = orjson.loads(body)
        choice = reply["choices"][0]
        finish_reason = _finish_reason(choice)
        withheld = finish_reason in ("content_filter", "length") and not choice.get("message")
        message = {} if withheld else choice["message"]
        content = message.get("content") or ""
        refusal = message.get("refusal") or (message.get("provider_specific_fields") or {}).get("refusal")
        if isinstance(content, list):
            refusal = refusal or "".join(part["refusal"] for part in content if part.get("type") == "refusal")
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        usage = reply.get("usage") or {}
        return Completion(
            content.strip() or str(refusal or ""),
            str(reasoning) if reasoning else None,
            bool(refusal) and not content.strip(),
            finish_reason,
            str(reply.get("model") or "") or None,
            _cost(usage),
            *_tokens(usage),
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Unreadable(
            f"The reply is not a chat completion: {excerpt(body.decode(errors='replace'))}"
        ) from error
