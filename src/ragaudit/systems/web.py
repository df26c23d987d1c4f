"""JSON over HTTP to a system under test. No key leaves here in a reply, a message or a record."""

import json
import re
import ssl
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlsplit

import httpx
import orjson

from ragaudit.calls.faults import Failed, Retry, Unreachable, check_status
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.secrets import excerpt, redact, secrets
from ragaudit.tables.cells import whole_characters

MAX_REPLY_BYTES = 32_000_000

_LINE_END = re.compile(r"\r\n?|\n")


def _raw_events(stream: str) -> Iterator[tuple[str, str]]:
    name = "message"
    data: list[str] = []
    for line in (*_LINE_END.split(stream), ""):
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value.removeprefix(" "))
        elif not line:
            if data and data != ["[DONE]"]:
                yield name, "\n".join(data)
            name, data = "message", []


def _loads(text: str) -> Any:
    """Real servers also send NaN for a score, and half an emoji where they cut a passage."""
    return whole_characters(json.loads(text, parse_constant=lambda _: None, parse_int=_integer), text)


def _integer(digits: str) -> int | str:
    """One that is too long for the store is an id."""
    return int(digits) if len(digits) < 19 else digits


def _structure(data: str) -> Any:
    try:
        value = _loads(data)
    except (ValueError, RecursionError):
        return None
    # A bare number is a piece of the answer, whose spaces and zeros matter.
    return value if isinstance(value, dict | list | str) else None


def parse_events(stream: str) -> list[Json]:
    """Server-sent events as {"event", "data"}. Among plain-text pieces, only an object is read as JSON."""
    events = [(name, data, _structure(data)) for name, data in _raw_events(stream)]
    plain = {name for name, data, value in events if value is None and data.strip()}
    return [
        {"event": name, "data": data if value is None or (name in plain and not _is_object(value)) else value}
        for name, data, value in events
    ]


def _is_object(value: object) -> bool:
    return isinstance(value, dict) and bool(value)


class Web:
    """An async context manager. Set `exchanges` to a list, and each request and its reply is added to it."""

    def __init__(
        self, keys: Iterable[str] = (), ca_bundle: Path | None = None, proxy: str | None = None
    ) -> None:
        self.exchanges: list[Json] | None = None
        self._hidden = secrets()
        self.hide(*keys, urlsplit(proxy or "").password)
        self._ca_bundle = ca_bundle
        self._proxy = proxy
        self._tls: ssl.SSLContext | None = None
        # A client for each call in flight: one large httpx pool costs ten times the CPU a call.
        self._idle: list[httpx.AsyncClient] = []

    def hide(self, *keys: str | None) -> None:
        forms = [form for key in keys if key for form in (key, quote(key, safe=""), key.replace("/", "\\/"))]
        self._hidden = secrets(*self._hidden, *forms)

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
        try:
            # A cookie would carry one case's session over to the next.
            client.cookies.clear()
            address = self.address(url).copy_merge_params(query) if query else self.address(url)
            encoded = {name.encode(): value.encode() for name, value in (headers or {}).items()}
            async with client.stream(method, address, headers=encoded, json=body) as response:
                content = bytearray()
                async for part in response.aiter_bytes():
                    content += part
                    if len(content) > MAX_REPLY_BYTES:
                        raise Failed(f"{self.name(url)} sent over the limit of {MAX_REPLY_BYTES:,} bytes.")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._fault(error, url) from None
        finally:
            self._idle.append(client)
        text = redact(content.decode(response.encoding or "utf-8", "replace").lstrip("\ufeff"), self._hidden)
        if self.exchanges is not None:
            request = {"method": method, "url": self.name(url), "query": query, "json": body}
            request = orjson.loads(redact(orjson.dumps(request).decode(), self._hidden))
            self.exchanges.append({"request": request, "status": response.status_code, "reply": text})
        return response, text

    async def json(self, method: str, url: str, **request: Any) -> Any:
        """The reply to an `exchange` that went well. A stream is a list of its events or lines."""
        return self.parse(url, *await self.exchange(method, url, **request))

    def parse(self, url: str, response: httpx.Response, text: str) -> Any:
        if response.is_redirect:
            raise RagauditError(
                f"{self.name(url)} redirects to {self.name(response.headers.get('location', '?'))}. Keys are "
                "sent only where you say: use that address, or if it is a login page, check the key."
            )
        if not response.is_success:
            check_status(response.status_code, response.headers.get("retry-after"), text, self.name(url))
        kind = response.headers.get("content-type", "no content type").partition(";")[0]
        if kind == "text/event-stream":
            return parse_events(text)
        try:
            if kind.endswith(("ndjson", "jsonl")):
                return [_loads(line) for line in text.split("\n") if line.strip()]
            return _loads(text)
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
