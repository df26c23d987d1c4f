"""Anthropic's models by the direct route, which spares litellm's CPU time."""

import os
from contextlib import suppress

import orjson

from ragaudit.config.models import ModelSettings
from ragaudit.core.files import Json
from ragaudit.models.direct import Direct, needs_litellm
from ragaudit.models.headers import from_environment
from ragaudit.models.prices import listing_of, longest_reply

_ROUTE = "/v1/messages"
# By OpenAI's names. Any other ending is a whole reply.
_ENDINGS = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
    "schema_enforcement_failed": "error",
}


def _name(settings: ModelSettings) -> str:
    return (settings.model or "").removeprefix("anthropic/")


def _address() -> str:
    given = os.environ.get("ANTHROPIC_API_BASE") or os.environ.get("ANTHROPIC_BASE_URL")
    return (given or "https://api.anthropic.com").rstrip("/").removesuffix(_ROUTE)


def _api_key(settings: ModelSettings) -> str:
    return from_environment(settings.api_key_env or "ANTHROPIC_API_KEY") or ""


def is_plain_anthropic(settings: ModelSettings) -> bool:
    """Whether this is one of Anthropic's models, with an ordinary key and nothing that litellm translates."""
    listing = listing_of(_name(settings))
    return (
        listing.get("litellm_provider") == "anthropic"
        and bool(listing.get("supports_native_structured_output"))
        and not settings.params
        and bool(key := _api_key(settings))
        and not key.startswith("sk-ant-oat")  # an OAuth token
        and _address().startswith(("http://", "https://"))
        and not needs_litellm(_address(), "ANTHROPIC_AUTH_TOKEN", "LITELLM_ANTHROPIC_DISABLE_URL_SUFFIX")
    )


def _as_completion(reply: Json) -> Json:
    def joined(kind: str) -> str:
        return "".join(block[kind] for block in reply["content"] if block["type"] == kind)

    usage = reply["usage"]
    cached = usage.get("cache_read_input_tokens") or 0
    message = {"content": joined("text"), "reasoning_content": joined("thinking")}
    return {
        "model": reply["model"],
        "choices": [{"message": message, "finish_reason": _ENDINGS.get(reply["stop_reason"], "stop")}],
        "usage": {
            "prompt_tokens": usage["input_tokens"] + cached + (usage.get("cache_creation_input_tokens") or 0),
            "completion_tokens": usage["output_tokens"],
            "prompt_tokens_details": {"cached_tokens": cached},
        },
    }


class Anthropic(Direct):
    def __init__(self, settings: ModelSettings) -> None:
        headers = {"x-api-key": _api_key(settings), "anthropic-version": "2023-06-01"}
        super().__init__(_address(), None, headers, _ROUTE)
        # The API has no default for max_tokens.
        self._fixed = {"model": _name(settings), "max_tokens": longest_reply(settings)}

    async def post(self, body: Json) -> tuple[int, str | None, bytes]:
        request: Json = self._fixed | {"messages": []}
        for message in body["messages"]:
            content = [{"type": "text", "text": message["content"]}]
            if message["role"] == "system":
                request["system"] = content
            else:
                request["messages"].append(message | {"content": content})
        if "temperature" in body:
            request["temperature"] = body["temperature"]
        if "response_format" in body:
            schema = body["response_format"]["json_schema"]["schema"]
            request["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        status, wait, reply = await super().post(request)
        # An error, or a reply in another shape, is quoted as it came.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            reply = orjson.dumps(_as_completion(orjson.loads(reply)))
        return status, wait, reply
