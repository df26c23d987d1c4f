"""OpenAI's chat models by the direct route: the request that litellm would send, without its CPU time."""

import os
import re

from ragaudit.config.models import ModelSettings, plain_address
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.models.direct import Direct, needs_litellm
from ragaudit.models.headers import from_environment
from ragaudit.models.prices import listing_of

_CHAT = "/v1/chat/completions"
# litellm passes these on as they are. Any other parameter may be its own, or one that it translates.
_PLAIN_PARAMETERS = {
    "frequency_penalty",
    "max_completion_tokens",
    "presence_penalty",
    "prompt_cache_key",
    "prompt_cache_retention",
    "reasoning_effort",
    "safety_identifier",
    "seed",
    "service_tier",
    "stop",
    "store",
    "top_p",
    "user",
    "verbosity",
}
_LITELLM_VARIABLES = (
    "LITELLM_ROUTE_ALL_CHAT_OPENAI_TO_RESPONSES",
    "OPENAI_CUSTOM_HEADERS",
    "OPENAI_IDENTITY_TOKEN_FILE",
)


def _name(settings: ModelSettings) -> str:
    return (settings.model or "").removeprefix("openai/")


def _address(settings: ModelSettings) -> str:
    return str(
        settings.params.get("api_base")
        or os.environ.get("OPENAI_BASE_URL")
        or os.environ.get("OPENAI_API_BASE")
        or "https://api.openai.com/v1"
    )


def is_plain_openai(settings: ModelSettings) -> bool:
    """Whether this is one of OpenAI's chat models, with no setting that only litellm can honour."""
    name = _name(settings)
    listing = listing_of(name)
    prefixed = name != settings.model
    return (
        (prefixed or listing.get("litellm_provider") == "openai")
        and not name.startswith("responses/")
        and listing.get("mode", "chat") == "chat"
        and _CHAT in listing.get("supported_endpoints", [_CHAT])
        and settings.params.keys() - {"api_base"} <= _PLAIN_PARAMETERS
        and not any(isinstance(value, dict) for value in settings.params.values())
        and not needs_litellm(_address(settings), *_LITELLM_VARIABLES)
    )


class OpenAI(Direct):
    def __init__(self, settings: ModelSettings, key: str, api_key: str | None) -> None:
        if not api_key:
            raise RagauditError(
                f"{key}.model '{settings.model}' needs a key. Export OPENAI_API_KEY, "
                f"or name another variable in {key}.api_key_env."
            )
        try:
            address = plain_address(_address(settings))
        except ValueError as error:
            raise RagauditError(
                f"{key}.params.api_base, OPENAI_BASE_URL or OPENAI_API_BASE is not an address: {error}"
            ) from error
        organisation = from_environment("OPENAI_ORGANIZATION") or from_environment("OPENAI_ORG_ID")
        headers = {
            "OpenAI-Organization": organisation,
            "OpenAI-Project": from_environment("OPENAI_PROJECT_ID"),
        }
        super().__init__(address, api_key, {name: value for name, value in headers.items() if value})
        self._model = name = _name(settings)
        listing = listing_of(name)
        reasons = listing.get("litellm_provider") == "openai" and listing.get("supports_reasoning")
        # Reasoning models reject max_tokens, and some compatible servers know nothing else.
        self._renames_limit = reasons or re.search(r"gpt-[5-9]", name)
        # As litellm does, so that a judge has one prompt by either route.
        self._no_system = reasons and re.match(r"o\d", name) and not listing.get("supports_system_messages")

    async def post(self, body: Json) -> tuple[int, str | None, bytes]:
        body = body | {"model": self._model}
        body.pop("api_base", None)
        if self._renames_limit and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if self._no_system:
            body["messages"] = [message | {"role": "user"} for message in body["messages"]]
        return await super().post(body)
