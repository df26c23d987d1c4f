"""The direct route to Anthropic: OpenAI's format, translated each way."""

from contextlib import suppress

import orjson

from ragaudit.config.models import ModelSettings
from ragaudit.core.files import Json
from ragaudit.models.direct import Direct, Response, checked_address
from ragaudit.models.prices import longest_reply
from ragaudit.models.providers import Endpoint

_ROUTE = "/v1/messages"
# By OpenAI's names. Any other ending is a whole reply.
_ENDINGS = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
    "schema_enforcement_failed": "error",
}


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
            "cost": usage.get("cost"),
            "prompt_tokens_details": {"cached_tokens": cached},
        },
    }


class Anthropic(Direct):
    def __init__(self, endpoint: Endpoint, settings: ModelSettings) -> None:
        url = checked_address(endpoint.address, endpoint).removesuffix(_ROUTE) + _ROUTE
        super().__init__(url, {"x-api-key": endpoint.api_key(), "anthropic-version": "2023-06-01"})
        # The API has no default for max_tokens.
        self._fixed = {"model": endpoint.name, "max_tokens": longest_reply(settings)}

    async def post(self, body: Json) -> Response:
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
        return Response(status, wait, reply)
