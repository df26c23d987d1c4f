"""The direct route to OpenAI-compatible servers: one POST a call."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson

from ragaudit.calls.faults import Retry, Unreachable
from ragaudit.config.models import ModelSettings, plain_address
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.models.providers import PROVIDERS, Endpoint, from_environment


class Response(NamedTuple):
    status: int
    retry_after: str | None
    body: bytes


def retry_after(headers: Mapping[str, str]) -> str | None:
    """OpenAI and Azure also give the wait in milliseconds, and their own client prefers that."""
    milliseconds = headers.get("Retry-After-Ms", "")
    if re.fullmatch(r"\d+(\.\d+)?", milliseconds):
        return f"{float(milliseconds) / 1000:f}"
    return headers.get("Retry-After")


def checked_address(address: str, endpoint: Endpoint) -> str:
    try:
        return plain_address(address)
    except ValueError as error:
        variables = PROVIDERS[endpoint.provider].address_variables if endpoint.provider else ()
        raise RagauditError(
            f"The address in {' or '.join(('params.api_base', *variables))}: {error}"
        ) from None


class Direct:
    def __init__(self, url: str, headers: Mapping[str, str | None]) -> None:
        self._url = url
        # Messages leave out the path, in which a gateway may keep a token.
        self._server = urlsplit(url).netloc
        self._headers = {"Content-Type": "application/json"} | {
            name: value for name, value in headers.items() if value
        }

    async def __aenter__(self) -> None:
        address = urlsplit(self._url)
        if address.scheme == "https":
            # The same trust as for systems under test: SSL_CERT_FILE, SSL_CERT_DIR or certifi.
            from httpx import create_ssl_context

            connector = aiohttp.TCPConnector(limit=0, ssl=create_ssl_context())
        else:
            connector = aiohttp.TCPConnector(limit=0)
        # Looked up once: aiohttp's trust_env does so in a thread for every request.
        proxy = None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)
        self._proxy = f"http://{proxy}" if proxy and "://" not in proxy else proxy
        self._session = aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def post(self, body: Json) -> Response:
        try:
            async with self._session.post(
                self._url,
                data=orjson.dumps(body),
                headers=self._headers,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                wait = None if response.status == 200 else retry_after(response.headers)
                return Response(response.status, wait, await response.read())
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise Unreachable(
                f"Cannot connect to {self._server}: {getattr(error, 'os_error', error)}."
            ) from error
        except aiohttp.ClientError as error:
            raise Retry(f"The connection to {self._server} broke ({type(error).__name__}).") from error


def openai_compatible(endpoint: Endpoint, settings: ModelSettings) -> Direct:
    if endpoint.provider == "azure":
        return _azure(endpoint, settings)
    address, key = checked_address(endpoint.address, endpoint), endpoint.api_key()
    headers = {"Authorization": key and f"Bearer {key}"}
    if endpoint.provider == "gemini":
        address = f"{address.removesuffix('/openai')}/openai"
    if endpoint.provider == "openai" and not endpoint.foreign:
        headers["OpenAI-Organization"] = from_environment("OPENAI_ORGANIZATION", "OPENAI_ORG_ID")
        headers["OpenAI-Project"] = from_environment("OPENAI_PROJECT_ID")
    return Direct(f"{address}/chat/completions", headers)


def _azure(endpoint: Endpoint, settings: ModelSettings) -> Direct:
    """Azure's OpenAI-compatible address, or the deployment's own for those who name it or a dated version."""
    address, _, query = endpoint.address.partition("?")
    address = checked_address(address, endpoint)
    version = str(settings.params.get("api_version") or from_environment("AZURE_API_VERSION") or "")
    dated = urlencode({"api-version": version}) if version[:1].isdigit() else ""
    if "/openai/deployments/" in address:
        url = f"{address}/chat/completions?{query or dated or 'api-version=2024-10-21'}"
    elif dated and not address.endswith("/openai/v1"):
        url = f"{address.removesuffix('/openai')}/openai/deployments/{endpoint.name}/chat/completions?{dated}"
    else:
        url = f"{address.removesuffix('/openai/v1').removesuffix('/openai')}/openai/v1/chat/completions"
    return Direct(url, {"api-key": endpoint.api_key()})
