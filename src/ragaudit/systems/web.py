"""JSON over HTTP to a system under test. A key that is sent never comes back in a reply or a message."""

import json
import re
import ssl
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, quote_plus, urlsplit

import httpx

from ragaudit.calls.faults import Failed, Retry, Unreachable, check_status
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.secrets import excerpt, given_keys, redact, redact_json, secrets
from ragaudit.systems.sent import RequestAndReply
from ragaudit.systems.streams import Stream, parse_reply

MAX_REPLY_BYTES = 32_000_000


def _forms(key: str) -> list[str]:
    """As a key may be written in an address or in JSON."""
    return [key, quote(key, safe=""), quote_plus(key), json.dumps(key)[1:-1], key.replace("/", "\\/")]


def arrival_times(response: httpx.Response, body: object) -> list[float]:
    """Seconds from the request to each event of a stream, or to the start of a text that was streamed."""
    lines: list[float] = response.extensions["lines_s"]
    if isinstance(body, Stream):
        return [lines[min(at, len(lines) - 1)] for at in body.lines]
    is_streamed = isinstance(body, str) and "content-length" not in response.headers
    return [response.extensions["start_s"]] if is_streamed else []


class Web:
    """An async context manager. Set `exchanges` to a list, and each request and its reply is added to it."""

    def __init__(
        self, keys: Iterable[str] = (), ca_bundle: Path | None = None, proxy: str | None = None
    ) -> None:
        self.exchanges: list[RequestAndReply] | None = None
        self._keys: list[list[str]] = []
        self._hidden: list[str] = []
        self.hide(*keys, urlsplit(proxy or "").password)
        self._ca_bundle = ca_bundle
        self._proxy = proxy
        self._tls: ssl.SSLContext | None = None
        # A client for each call in flight: one large httpx pool costs ten times the CPU a call.
        self._idle: list[httpx.AsyncClient] = []

    def hide(self, *keys: str | None) -> None:
        self._keys += [_forms(key) for key in keys if key]
        self._hidden = secrets(*(form for forms in self._keys for form in forms))

    def _keys_in(self, *request: object) -> list[str]:
        sent = json.dumps([*request, self._proxy])
        return given_keys(*(form for forms in self._keys if any(f in sent for f in forms) for form in forms))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    def _client(self) -> httpx.AsyncClient:
        if self._idle:
            return self._idle.pop()
        try:
            if self._tls is None:
                self._tls = httpx.create_ssl_context()
                if self._ca_bundle:
                    self._tls.load_verify_locations(self._ca_bundle)
            # The engine keeps the time limit, over the whole of a streamed reply.
            return httpx.AsyncClient(verify=self._tls, proxy=self._proxy, timeout=None)
        except ssl.SSLError:
            raise RagauditError(f"ca_bundle: {self._ca_bundle} holds no certificates in PEM form.") from None
        except (ValueError, ImportError, httpx.InvalidURL):
            raise RagauditError(
                "The proxy, in params.yaml or the environment, cannot be used. Write it as http://HOST:PORT."
            ) from None

    async def exchange(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        query: Json | None = None,
        body: object = None,
    ) -> tuple[httpx.Response, str]:
        """The response, whatever its status, and its text."""
        client = self._client()
        for value in (headers or {}).values():
            # A password in another form.
            if value.startswith("Basic ") and _forms(value[6:]) not in self._keys:
                self.hide(value[6:])
        started, first, now, lines = time.perf_counter(), 0.0, 0.0, list[float]()
        try:
            # A cookie would carry one case's session over to the next.
            client.cookies.clear()
            address = self.address(url).copy_merge_params(query) if query else self.address(url)
            encoded = {name.encode(): value.encode() for name, value in (headers or {}).items()}
            async with client.stream(method, address, headers=encoded, json=body) as response:
                content = bytearray()
                async for part in response.aiter_bytes():
                    now = round(time.perf_counter() - started, 3)
                    first = first if content else now
                    lines += [now] * part.count(b"\n")
                    content += part
                    if len(content) > MAX_REPLY_BYTES:
                        raise Failed(f"{self.name(url)} sent over the limit of {MAX_REPLY_BYTES:,} bytes.")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._fault(error, url) from None
        finally:
            self._idle.append(client)
        response.extensions = {**response.extensions, "start_s": first, "lines_s": [*lines, now]}
        try:
            # An error page only goes into a message, so a bad byte in it must not hide its status.
            text = content.decode(response.encoding or "", "strict" if response.is_success else "replace")
        except UnicodeDecodeError as error:
            raise Failed(
                f"Byte {error.start:,} of the reply from {self.name(url)} is not {error.encoding}. Have the "
                "server send UTF-8, or name its charset in Content-Type."
            ) from None
        hidden = self._keys_in(url, headers, query, body) if response.is_success else self._hidden
        text = redact(text.removeprefix("\N{BYTE ORDER MARK}"), hidden)
        if self.exchanges is not None:
            request = {"method": method, "url": self.name(url), "query": query, "json": body}
            record = {"request": request, "status": response.status_code, "reply": text}
            self.exchanges.append(RequestAndReply(**redact_json(record, self._hidden)))
        return response, text

    def parse(self, url: str, response: httpx.Response, text: str, may_be_text: bool = False) -> Any:
        """The JSON of an `exchange` that went well, a Stream, or if it may be, its text."""
        if response.is_redirect:
            raise RagauditError(
                f"{self.name(url)} redirects to {self.name(response.headers.get('location', '?'))}. Keys are "
                "sent only where you say: use that address, or if it is a login page, check the key."
            )
        if not response.is_success:
            check_status(response.status_code, response.headers.get("retry-after"), text, self.name(url))
        kind = response.headers.get("content-type", "no content type").partition(";")[0]
        try:
            return parse_reply(text, kind, may_be_text)
        except (ValueError, RecursionError):
            raise Failed(
                f"{self.name(url)} answered {response.status_code} with {excerpt(kind)} that is not JSON: "
                f"{excerpt(text) or '(empty)'} Check that this is the API's address, and that no login or "
                "maintenance page stands in front of it."
            ) from None

    def address(self, url: str) -> httpx.URL:
        with suppress(httpx.InvalidURL):
            address = httpx.URL(url)
            if address.scheme in ("http", "https") and address.host and 0 <= (address.port or 0) < 2**16:
                return address
        raise RagauditError(f"'{self.name(url)}' is no address. Write it as http://HOST:PORT/PATH.")

    def name(self, url: str) -> str:
        """An address fit for a message."""
        return excerpt(re.sub(r"(?<=//)[^/]*@|[?#].*", "", url), *self._hidden)

    def _fault(self, error: Exception, url: str) -> Exception:
        said = excerpt(str(error), *self._hidden) or type(error).__name__
        if isinstance(error, httpx.InvalidURL):
            return Failed(f"The request does not fit into the address {self.name(url)}: {said}.")
        if isinstance(error, httpx.LocalProtocolError):
            return RagauditError(
                "A header holds a line break or another character that HTTP forbids. Remove it."
            )
        if "CERTIFICATE_VERIFY_FAILED" in said:
            return RagauditError(
                f"The certificate of {self.name(url)} is not trusted: {said}. If your company issued it, "
                "set system.ca_bundle to the company's CA file."
            )
        if isinstance(error, httpx.ConnectError | httpx.ProxyError):
            return Unreachable(f"Cannot connect to {self.name(url)}: {said}.")
        return Retry(f"The connection to {self.name(url)} broke: {said.rstrip('.')}.")
