"""From a curl command, by one call, to the `system` block."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragaudit.calls.faults import Failed, Retry
from ragaudit.config.systems import ALWAYS, ResponseMapping, parse_system
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.records import Trace
from ragaudit.systems.curl.choices import Choices
from ragaudit.systems.curl.command import read_command
from ragaudit.systems.curl.reply import SampleReply
from ragaudit.systems.curl.request import RequestTemplate
from ragaudit.systems.http import conversation
from ragaudit.systems.mapping import ReplyReader
from ragaudit.systems.sessions import new_session
from ragaudit.systems.streams import unfinished
from ragaudit.systems.templates import Template
from ragaudit.systems.web import Web

_SECONDS = 120


@dataclass(frozen=True)
class Connection:
    system: Json
    # The one reply, as the block reads it.
    trace: Trace
    # Each variable that is not set yet, and where its value stood in the command.
    to_export: dict[str, str]
    notes: list[str]


async def _call(system: Json, request: RequestTemplate, session_id: str) -> Any:
    """What is sent is the template, filled in, so the call shows that the block works."""
    values = {"env": request.keys.values, "options": request.options, "session_id": session_id}
    url, headers, query, body, proxy = (
        Template(system.get(name), name).render(values | conversation(request.question))
        for name in ("url", "headers", "query", "request", "proxy")
    )
    ca_bundle = Path(system["ca_bundle"]) if "ca_bundle" in system else None
    method = system.get("method", "POST" if body else "GET")
    async with Web(request.keys.hidden(), ca_bundle, proxy) as web, asyncio.timeout(_SECONDS):
        response, text = await web.exchange(method, url, headers=headers, query=query, body=body)
    if response.is_client_error and request.session and not request.session.is_empty:
        text = (
            f"(A new id was sent as {request.session.name}. If the application gives out the ids, leave "
            f"that empty in the command. If it names no conversation, add --session none.) {text}"
        )
    return web.parse(url, response, text, may_be_text=True)


def _connect(command: str, choices: Choices) -> Connection:
    request = RequestTemplate(read_command(command), choices)
    choices.require_settled()
    parse_system(system := request.settings())
    body = asyncio.run(_call(system, request, session_id := new_session()))
    if fault := unfinished(body, getattr(body, "closed", False), error_is_mapped=False):
        raise Failed(fault)
    reply = SampleReply(body, request.question, choices)
    response = {"answer": (answer := reply.answer())} | reply.passages(answer)
    choices.require_settled()
    if request.session and (issued := reply.session_id(request.session.name, session_id)):
        request.send_issued_id(request.session)
        response["session_id"] = issued
    trace = ReplyReader(ResponseMapping.model_validate(response)).read(request.question, body)
    system = request.settings() | {"response": response, "version": ALWAYS}
    return Connection(system, trace, request.keys.to_export, request.notes + reply.notes)


def connect(command: str, choices: Choices) -> Connection:
    try:
        return _connect(command, choices)
    except TimeoutError:
        raise RagauditError(
            f"No whole reply came within {_SECONDS} s. Check that the system is up."
        ) from None
    except (Failed, Retry) as fault:
        raise RagauditError(f"{fault}\nNothing was written.") from None
