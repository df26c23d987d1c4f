"""The route through litellm, which speaks each provider's own protocol."""

import logging
import os
import warnings
from collections.abc import Iterator
from typing import Any

import aiohttp
import httpx

from ragaudit.calls.faults import Retry, Unreachable
from ragaudit.config.models import ModelSettings
from ragaudit.core.files import Json
from ragaudit.core.secrets import excerpt
from ragaudit.models.direct import Response, retry_after
from ragaudit.models.providers import Endpoint

# Given in place of a key, so that litellm does not look for one itself.
_NO_KEY = "none"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen: list[BaseException] = []
    while error and error not in seen:
        seen.append(error)
        yield error
        error = error.__cause__ or error.__context__


class ViaLitellm:
    def __init__(self, endpoint: Endpoint, settings: ModelSettings) -> None:
        self._is_openai = endpoint.provider in ("openai", "text-completion-openai")
        # Retries and time limits are the engine's, for all routes alike.
        self._options: Json = {"num_retries": 0, "max_retries": 0, "timeout": settings.timeout_s + 5}
        if settings.api_key_env or endpoint.foreign:
            self._options["api_key"] = endpoint.api_key() or _NO_KEY

    async def __aenter__(self) -> None:
        # Otherwise litellm downloads prices, headers and tokenizers, and reads whichever .env file it finds.
        os.environ.update(LITELLM_OFFLINE_MODE="True", LITELLM_MODE="PRODUCTION")
        import litellm

        self._litellm: Any = litellm
        litellm.suppress_debug_info = True
        # For many providers whose key is not set, litellm would send OPENAI_API_KEY. It tries this first.
        self._openai_key = litellm.openai_key
        if not self._is_openai:
            litellm.openai_key = _NO_KEY
        # Its log lines quote servers' replies, with any key in them.
        logging.getLogger("LiteLLM").disabled = True
        warnings.filterwarnings("ignore", message="coroutine 'Logging.* was never awaited")
        warnings.filterwarnings("ignore", message=".* using the `ReadOnly` qualifier")

    async def __aexit__(self, *_: object) -> None:
        self._litellm.openai_key = self._openai_key
        await self._litellm.close_litellm_async_clients()
        self._litellm.in_memory_llm_clients_cache.flush_cache()

    async def post(self, body: Json) -> Response:
        try:
            response = await self._litellm.acompletion(**self._options | body)
        except Exception as error:
            return self._as_response(error, body["model"])
        return Response(200, None, response.model_dump_json(warnings=False).encode())

    def _as_response(self, error: Exception, model: str) -> Response:
        """litellm calls nearly every fault a 500, so look at what lies beneath."""
        for cause in _causes(error):
            if isinstance(cause, httpx.HTTPStatusError) and cause.response.status_code >= 300:
                return Response(
                    cause.response.status_code, retry_after(cause.response.headers), str(error).encode()
                )
            if isinstance(cause, httpx.ConnectError | aiohttp.ClientConnectorError):
                raise Unreachable(
                    f"Cannot connect to the provider of {model}: {excerpt(str(cause))}."
                ) from error
            if isinstance(cause, httpx.TransportError | aiohttp.ClientError):
                raise Retry(f"The connection to the provider of {model} broke.") from error
        status = getattr(error, "status_code", 400)
        # No server was involved, so a key or a setting is missing, unless the reply itself was garbled.
        if status >= 500 and "key" in str(error).lower():
            status = 401
        return Response(status, None, str(error).encode())
