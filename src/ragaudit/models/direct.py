"""The direct route: one POST a call, in OpenAI's protocol unless a subclass translates it."""

import os
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson

from ragaudit.calls.faults import Retry, Unreachable
from ragaudit.core.files import Json
from ragaudit.models.headers import retry_after

# Each changes where litellm sends a request, or how.
_LITELLM_VARIABLES = ("LITELLM_DROP_PARAMS", "SSL_CERTIFICATE", "SSL_VERIFY", "USE_LITELLM_PROXY")


def needs_litellm(address: str, *variables: str) -> bool:
    """Whether the address has a password or a query, or a variable is set that only litellm honours."""
    return "@" in address or "?" in address or any(map(os.environ.get, (*_LITELLM_VARIABLES, *variables)))


class Direct:
    def __init__(
        self,
        base_url: str,
        api_key: str | None,
        headers: dict[str, str] | None = None,
        route: str = "/chat/completions",
    ) -> None:
        self._url = base_url + route
        # Messages leave out the path, in which a gateway may keep a token.
        self._server = urlsplit(base_url).netloc
        self._headers = {"Content-Type": "application/json"} | (headers or {})
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key}"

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

    async def post(self, body: Json) -> tuple[int, str | None, bytes]:
        try:
            async with self._session.post(
                self._url,
                data=orjson.dumps(body),
                headers=self._headers,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                return response.status, retry_after(response.headers), await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise Unreachable(
                f"Cannot connect to {self._server}: {getattr(error, 'os_error', error)}."
            ) from error
        except aiohttp.ClientError as error:
            raise Retry(f"The connection to {self._server} broke ({type(error).__name__}).") from error
