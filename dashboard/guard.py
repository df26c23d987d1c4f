"""Who may reach the dashboard. Every request and every websocket message passes through here first."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from secrets import compare_digest
from typing import NamedTuple
from urllib.parse import quote

from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.BackMsg_pb2 import BackMsg

from ragaudit.storage.links import GUEST_HEADER, KEY, Invitations, key_hash

_NO_LINK = (
    "This dashboard opens only with a private link.\n\n"
    "If you were invited, open your link again. If that fails, it was revoked: ask for a new one.\n"
    "If it is your dashboard, open the link that `ragaudit dashboard` printed when it last started.\n"
)
_NOT_SHARED = "This dashboard serves its own machine only. To share it, see `ragaudit dashboard --help`.\n"
_FOREIGN = (
    "A request came from another site, and was refused. Behind a proxy, start the dashboard with `--url`.\n"
)
_NOT_FOR_GUESTS = "An invitation does not open this.\n"

_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
# Of Streamlit's own routes, guests get only what draws a page: no uploads, downloads or metrics.
_RESERVED = ("/_stcore/", "/media/", "/component/", "/app/", "/auth/", "/oauth2callback")
_FOR_GUESTS = ("/_stcore/stream", "/_stcore/health", "/_stcore/host-config")
# The other kinds clear everyone's caches, list files or install things.
_GUEST_MESSAGES = ("rerun_script", "stop_script", "app_heartbeat", "dataframe_chunk")
_COOKIE_SECONDS = 90 * 24 * 3600
_RECHECK_SECONDS = 1


_warn_once = cache(logging.getLogger("ragaudit").warning)


class Holder(NamedTuple):
    """`guest` is None for the owner."""

    guest: str | None


def _is_local(request: HTTPConnection) -> bool:
    """A page elsewhere can have its own name lead to loopback, and a proxy connects from there."""
    name = request.headers.get("host", "").lower().rsplit(":", 1)[0]
    return name in ("127.0.0.1", "localhost") and not any(each in request.headers for each in _PROXY_HEADERS)


def _guest_may_send(message: Message) -> bool:
    with suppress(DecodeError):
        sent = BackMsg.FromString(message.get("bytes") or b"")
        kind = sent.backend_operation_request.WhichOneof("payload") or sent.WhichOneof("type")
        return kind in _GUEST_MESSAGES
    return False


class Guard:
    """`owner` is the hash of the owner's key, and `url` the origin at which a tunnel or proxy offers us."""

    def __init__(self, app: ASGIApp, links: Invitations, owner: str, port: int, url: str) -> None:
        self._app, self._links, self._owner, self._url = app, links, owner, url
        # A browser sends a host's cookies to all of its ports.
        self._cookie = f"ragaudit-{port}"
        self._locked = links.are_required()

    def _is_locked(self) -> bool:
        """Once locked, it stays so even if the links' folder is deleted."""
        self._locked = self._locked or self._links.are_required()
        return self._locked

    def _holder(self, key: str) -> Holder | None:
        if not self._is_locked() or compare_digest(key_hash(key), self._owner):
            return Holder(None)
        invitation = self._links.find(key)
        return Holder(invitation.name) if invitation else None

    def _is_own_origin(self, request: HTTPConnection) -> bool:
        """Another site's page would otherwise be let in with the visitor's cookie."""
        origin = request.headers.get("origin", "").lower()
        hosts = [request.headers.get(name, "").lower() for name in ("host", "x-forwarded-host")]
        return not origin or origin == self._url or origin.partition("://")[2] in filter(None, hosts)

    def _refusal(self, request: HTTPConnection, holder: Holder | None) -> str | None:
        if holder is None:
            return _NO_LINK
        if not (self._locked or _is_local(request)):
            return _NOT_SHARED
        if not self._is_own_origin(request):
            _warn_once(_FOREIGN)  # a browser shows nothing of a refused websocket
            return _FOREIGN
        path = request.scope["path"]
        return (
            _NOT_FOR_GUESTS
            if holder.guest and path.startswith(_RESERVED) and path not in _FOR_GUESTS
            else None
        )

    def _entrance(self, request: HTTPConnection, key: str) -> Response:
        """The key moves to a cookie, out of the address bar and of every address that is copied from it."""
        response = RedirectResponse("/", 303, {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"})
        secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto")) or (
            self._url == f"https://{request.headers.get('host')}"
        )
        # Strict would withhold it from a link that was clicked in a mail.
        response.set_cookie(self._cookie, key, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
        return response

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, is_socket = HTTPConnection(scope), scope["type"] == "websocket"
        if is_socket:
            scope["query_string"] = b""  # uvicorn logs a websocket's address
        offered = request.query_params.get(KEY) if self._is_locked() else None
        key = request.cookies.get(self._cookie, "") if offered is None else offered
        holder = self._holder(key)
        if (refusal := self._refusal(request, holder)) or holder is None:
            if is_socket:
                return await send({"type": "websocket.close", "code": 1008})
            return await PlainTextResponse(refusal, 403, {"Cache-Control": "no-store"})(scope, receive, send)
        if offered is not None:
            return await self._entrance(request, key)(scope, receive, send)

        headers = MutableHeaders(scope=scope)
        # Streamlit would look up this machine's public address to judge an origin that it does not know.
        del headers["origin"], headers[GUEST_HEADER]
        if holder.guest:
            headers[GUEST_HEADER] = quote(holder.guest)
        if is_socket:
            watched = _Watched(receive, send, holder, lambda: self._holder(key) == holder)
            return await self._app(scope, watched.receive, watched.send)

        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                sent = MutableHeaders(scope=message)
                sent.update({"Referrer-Policy": "same-origin", "X-Frame-Options": "SAMEORIGIN"})
                # Or a proxy's cache would serve it to anyone.
                sent["Cache-Control"] = "private, " + sent.get("Cache-Control", "no-cache").removeprefix(
                    "public, "
                )
            await send(message)

        return await self._app(scope, receive, send_privately)


class _Watched:
    """A websocket that is closed as soon as its link no longer holds."""

    def __init__(self, receive: Receive, send: Send, holder: Holder, holds: Callable[[], bool]) -> None:
        self._receive, self._send, self._holder, self._holds = receive, send, holder, holds
        self._closed = False

    async def send(self, message: Message) -> None:
        if not self._closed:
            await self._send(message)

    async def _next(self) -> Message:
        waiting = asyncio.ensure_future(self._receive())
        try:
            while True:
                await asyncio.wait([waiting], timeout=_RECHECK_SECONDS)
                if waiting.done() and waiting.result()["type"] != "websocket.receive":
                    return waiting.result()
                if not self._holds():
                    self._closed = True
                    await self._send({"type": "websocket.close", "code": 1008})
                    return {"type": "websocket.disconnect", "code": 1008}
                if waiting.done():
                    return waiting.result()
        finally:
            waiting.cancel()

    async def receive(self) -> Message:
        while True:
            message = await self._next()
            if not self._holder.guest or message["type"] != "websocket.receive" or _guest_may_send(message):
                return message
