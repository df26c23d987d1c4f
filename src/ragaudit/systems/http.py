"""Any JSON API."""

import re
from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from typing import Any

from ragaudit.calls.faults import Failed
from ragaudit.config.systems import SECRET_NAME, HttpSettings, overlap
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest
from ragaudit.core.records import Trace, Turn
from ragaudit.core.secrets import excerpt, looks_generated
from ragaudit.corpus.documents import Corpus
from ragaudit.storage.project import Project
from ragaudit.systems.application import Application
from ragaudit.systems.mapping import JsonPath, ReplyReader
from ragaudit.systems.paths import named_file
from ragaudit.systems.sessions import EARLIER
from ragaudit.systems.streams import Stream, broke_off, unfinished
from ragaudit.systems.templates import Template, environment
from ragaudit.systems.version import command_output, fetch_version, read_version
from ragaudit.systems.web import Web, arrival_times

_PARTS = ("url", "headers", "query", "request", "proxy")
# With any other word before it, `key` may also be an identifier, as in PROJECT_KEY.
_CREDENTIAL_KEY = re.compile(r"(api|app|access|auth|secret|private|subscription|master|admin)[-_]?key$", re.I)


def _is_secret(value: str, names: Collection[str]) -> bool:
    """`names` are those of the environment variable, and of the headers or fields that it fills."""
    telling = [name for name in names if name == "proxy" or SECRET_NAME.search(name)]
    if any(_CREDENTIAL_KEY.search(name) or not name.lower().endswith("key") for name in telling):
        return True
    return bool(telling) and (looks_generated(value) or bool(re.search("key|secret|token", value, re.I)))


def conversation(question: str, history: Sequence[Turn] = ()) -> Json:
    turns = [turn.to_json() for turn in history]
    return {
        "question": question,
        "history": turns,
        "messages": [*turns, {"role": "user", "content": question}],
    }


class HttpSystem(Application[HttpSettings]):
    def __init__(self, project: Project, settings: HttpSettings) -> None:
        super().__init__(project, settings)
        self._reader = ReplyReader(settings.response)
        # As JSON, so that what YAML read as a date is sent as text.
        given = settings.model_dump(mode="json")
        self._parts = {name: Template(given[name], name) for name in _PARTS}
        self._version_url = Template(settings.version.url, "version.url")
        self.names = {name for part in self._parts.values() for name in part.names}
        self._check_templates()
        templates = [*self._parts.values(), self._version_url]
        env = environment({name for each in templates for name in each.names})
        keys = {
            name: value
            for name, value in env.items()
            if _is_secret(value, {name}.union(*(each.names.get(f"env.{name}", ()) for each in templates)))
        }
        self._variables = settings.sections() | {"env": env, "passages": None}
        # With these, a new key asks nothing again, and any other change to the request does.
        self._keyless = self._variables | {
            "env": env | dict.fromkeys(keys, "key"),
            "token": "",
            "session_id": "",
        }
        self._addresses = {name: value for name, value in env.items() if name not in keys}
        ca_bundle = named_file(project, settings.ca_bundle, "ca_bundle") if settings.ca_bundle else None
        self.web = Web(keys.values(), ca_bundle, self._parts["proxy"].render(self._variables))
        self._token: str | None = None
        # By our id of a session, the application's own, or why its reply showed none.
        self._issued: dict[str, object] = {}

    def _check_templates(self) -> None:
        for name in ("url", "headers"):
            if {each.partition(".")[0] for each in self._parts[name].names} & {*conversation(""), "passages"}:
                raise RagauditError(
                    f"params.yaml: a question in `{name}` could change where the request goes. "
                    'Put it under `query`, as in query: {q: "{{ question }}"}, or under `request`.'
                )
        if not any(overlap("question", name) or overlap("messages", name) for name in self.names):
            raise RagauditError(
                'params.yaml: the question is never sent. Add request: {question: "{{ question }}"} under '
                "system, with the name that your API has for it."
            )
        if ("token" in self.names) != bool(self.settings.token_command):
            raise RagauditError(
                "params.yaml: token_command and {{ token }} go together. Give the command, and use what it "
                'prints, as in headers: {Authorization: "Bearer {{ token }}"}.'
            )

    def _with_token(self, **variables: object) -> Json:
        if self.settings.token_command and self._token is None:
            self._token = command_output(self.settings.token_command, self.project.home, "token_command")
            self.web.hide(self._token)
        return self._variables | variables | {"token": self._token}

    def _request(self, variables: Json) -> Json:
        headers = self._parts["headers"].render(variables)
        return {
            "method": self.settings.method or ("GET" if self.settings.request is None else "POST"),
            "url": str(self._parts["url"].render(variables)),
            "headers": {name: str(value) for name, value in headers.items()},
            "query": self._parts["query"].render(variables),
            "body": self._parts["request"].render(variables),
        }

    def _fetch_version(self) -> object:
        request = self._request(self._with_token(**conversation(""), session_id="version"))
        ours = self.web.address(request["url"])

        def headers(url: str) -> dict[str, str]:
            """The application's keys go to no other server."""
            theirs = self.web.address(url)
            return request["headers"] if (ours.scheme, ours.netloc) == (theirs.scheme, theirs.netloc) else {}

        url = self._version_url.render(self._variables)
        return fetch_version(self.web, url, self.settings.version.path, headers)

    def identify(self) -> Json:
        self.cache_key_request("")  # A mistake in a template shows before anything is asked.
        app = read_version(self.project, self.settings.version, self._fetch_version)
        return {"app": app} | ({"environment": digest(self._addresses)[:16]} if self._addresses else {})

    def unreached(self) -> dict[str, str]:
        return {
            key: f'Send it, as in request: {{{key.rpartition(".")[2]}: "{{{{ {key} }}}}"}}, or remove it.'
            for key in self.settings.given()
            if not any(overlap(key, name) for name in self.names)
        }

    def opened(self, corpus: Corpus) -> AbstractAsyncContextManager[object]:
        return self.web

    @cached_property
    def _is_sent_history(self) -> bool:
        """Tried out, since a template may name `messages` and take only the last."""
        one, other = (
            self._request(
                self._keyless
                | conversation("", [Turn(role="user", content=text), Turn(role="assistant", content=text)])
            )
            for text in "ab"
        )
        return one != other

    @property
    def keeps_session(self) -> bool:
        return "session_id" in self.names and not self._is_sent_history

    def why_no_history(self) -> str | None:
        if self.keeps_session or self._is_sent_history:
            return None
        return (
            'In params.yaml, put "{{ history }}" in system.request, or "{{ messages }}", which ends with the '
            'question. If the application remembers the conversation itself, send "{{ session_id }}".'
        )

    def why_no_passages(self) -> str | None:
        if any(overlap("passages", name) for name in self._parts["request"].names):
            return None
        return (
            'Put passages: "{{ passages }}" in system.request, and have the application answer from them '
            "when they are not null."
        )

    def _asked(self, question: str, history: Sequence[Turn]) -> Json:
        return conversation(question, history) | {"passages": self.given_as_json(question)}

    def cache_key_request(self, question: str, history: Sequence[Turn] = ()) -> object:
        request = self._request(self._keyless | self._asked(question, history))
        return [request, self.settings.response.session_id] if history else request

    async def _exchange(self, asked: Json, may_renew: bool) -> tuple[Any, list[float]]:
        variables = self._with_token(**asked)
        request = self._request(variables)
        response, text = await self.web.exchange(**request)
        if response.status_code == 401 and may_renew:
            # The token may have expired. Of the calls that learn so together, the first renews it.
            if self._token == variables["token"]:
                self._token = None
            return await self._exchange(asked, may_renew=False)
        if response.status_code in (403, 404) and self.settings.max_error_rate:
            # A firewall may turn away one question, and some APIs say "no documents" that way.
            raise Failed(f"{self.web.name(request['url'])} answered {response.status_code}: {excerpt(text)}")
        body = self.web.parse(request["url"], response, text, may_be_text=True)
        return body, arrival_times(response, body)

    async def send(self, question: str, session_id: str, history: Sequence[Turn] = ()) -> Json:
        path = self.settings.response.session_id
        sent_id = self._issued.get(session_id, "") if path else session_id
        if isinstance(sent_id, Failed):
            raise sent_id
        asked = self._asked(question, history) | {"session_id": sent_id}
        body, arrived = await self._exchange(asked, bool(self.settings.token_command))
        if path and session_id not in self._issued:
            within = JsonPath(path, "response.session_id")
            found = within.find(body)
            is_id = isinstance(found, str | int) and found != ""
            self._issued[session_id] = found if is_id else within.misfit("finds no id", body)
        reply = {"body": list(body), "closed": body.closed} if isinstance(body, Stream) else {"body": body}
        # Of every event, since only the mapping tells which are the answer, and it may be corrected later.
        return reply | {"arrived_s": arrived} if arrived else reply

    def read(self, question: str, reply: Json) -> Trace:
        if fault := unfinished(reply["body"], reply.get("closed", False), bool(self.settings.response.error)):
            raise Failed(fault)
        return self._reader.read(question, reply["body"], reply.get("arrived_s", ()))

    def cut_off(self, replies: dict[str, Json]) -> dict[str, str]:
        # Only its other replies tell that a protocol of the application's own has a closing event.
        if not any(reply.get("closed") for reply in replies.values()):
            return {}
        fault = broke_off("the closing event that its other replies have")
        return {
            key: fault
            for key, reply in replies.items()
            if any(turn.get("closed") is False for turn in (reply, *reply.get(EARLIER, ())))
        }

    def check_replies(self, replies: Sequence[Json]) -> None:
        self._reader.check([reply["body"] for reply in replies])
