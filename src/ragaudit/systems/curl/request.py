"""Turning one request into a template: where its question, its history and its session go."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.secrets import excerpt
from ragaudit.systems.curl.choices import NONE, Choices
from ragaudit.systems.curl.command import VARIABLE, Call, expanded
from ragaudit.systems.curl.keys import Keys, Place

_QUESTION = re.compile(
    r"(user|chat|input|search)?_?(question|query|q|prompt|inputs?|message|msg|text|content)(_?(text|value|str))?",
    re.IGNORECASE,
)
_HISTORY = re.compile(r"(chat|conversation|message)?_?history", re.IGNORECASE)
_SESSION = re.compile(r"(^|[-_])(session|conversation|thread)([-_]?id)?$", re.IGNORECASE)
# RAGFlow's chat is an assistant, and Flowise's a session.
_PERHAPS_SESSION = re.compile(r"chat[-_]?id|conversations|sessions|threads|chats", re.IGNORECASE)
_INSTRUCTIONS = ("system", "developer")


class _Filled(str):
    """A template of ours, beside the user's text, which is never read as one."""

    __slots__ = ()


def _walk(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    yield place, value
    if isinstance(value, dict | list):
        for step, each in list(value.items() if isinstance(value, dict) else enumerate(value)):
            yield from _walk(each, (*place, step))


def _name(place: Place) -> str:
    return ".".join(map(str, place))


def _last_name(place: Place) -> str:
    return next(step for step in reversed(place) if isinstance(step, str))


def _is_chat(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(m, dict) and "role" in m for m in value)


def _is_plain(messages: list[Json]) -> bool:
    return all(each.keys() == {"role", "content"} and isinstance(each["content"], str) for each in messages)


@dataclass
class SessionField:
    name: str
    # The command left it empty, as for an application that gives each session its id.
    is_empty: bool
    place: Place


class RequestTemplate:
    """Changes the call's parts in place."""

    def __init__(self, call: Call, choices: Choices) -> None:
        self._call, self._choices = call, choices
        self.keys = Keys()
        self.options: Json = {}
        self.notes: list[str] = []
        self._drop_earlier_turns()
        self.session = self._find_session()
        self._move_keys()
        self.question = self._find_question()
        self._send_messages()

    def _places(self, *parts: str) -> list[tuple[Place, Any]]:
        return [each for part in parts for each in _walk(self._call.parts[part], (part,))]

    def _texts(self, *parts: str) -> dict[Place, str]:
        return {place: value for place, value in self._places(*parts) if type(value) is str and value}

    def put(self, place: Place, value: object) -> None:
        within: Any = self._call.parts
        for step in place[:-1]:
            within = within[step]
        within[place[-1]] = value

    def _drop_earlier_turns(self) -> None:
        """They would go with every case."""
        for place, value in reversed(self._places("request")):
            is_history = isinstance(value, list) and _HISTORY.fullmatch(str(place[-1]))
            if _is_chat(value) and value[-1]["role"] in ("user", "human"):
                value[:-1] = [each for each in value[:-1] if each["role"] in _INSTRUCTIONS]
            elif is_history or (_is_chat(value) and value[-1]["role"] == "assistant"):
                fits = not value or (_is_chat(value) and _is_plain(value))
                self.put(place, _Filled("{{ history }}") if fits else [])
                self.notes.append(
                    f"{_name(place)} gets a case's earlier turns, each as {{role, content}}."
                    if fits
                    else f"{_name(place)} is sent empty. For conversations, fill it from {{{{ history }}}}."
                )

    def _find_session(self) -> SessionField | None:
        """With the command's own id, every case would be asked in one conversation."""
        values = {
            place: value
            for place, value in self._places("request", "query", "headers", "url")
            if len(place) > 1 and not isinstance(value, dict | list | bool)
        }
        steps = self._call.parts["url"]
        sure = [at for at in values if at[0] in ("request", "query") and _SESSION.search(str(at[-1]))]
        perhaps = [
            at
            for at, value in values.items()
            if value and (_SESSION.search(str(at[-1])) or _PERHAPS_SESSION.fullmatch(str(at[-1])))
        ] + [
            ("url", at)
            for at in range(1, len(steps))
            if _PERHAPS_SESSION.fullmatch(steps[at - 1]) and re.search(r"\d", steps[at])
        ]
        candidates = {_name(at): "gets a new id for each conversation" for at in sure or perhaps}
        chosen = self._choices.pick(
            "session",
            "Which part of the request names the conversation?",
            candidates | {NONE: "every request is sent with the command's own values"},
            _name(sure[0]) if len(sure) == 1 else None if candidates else NONE,
        )
        if chosen == NONE:
            return None
        place = next((at for at in values if chosen in (_name(at), _name(at[1:]))), None)
        if place is None:
            raise RagauditError(f"--session: the request has no {excerpt(chosen)}. Name a field, or none.")
        if values[place]:
            self.put(place, _Filled("{{ session_id }}"))
        return SessionField(_name(place), not values[place], place)

    def send_issued_id(self, session: SessionField) -> None:
        is_null = dict(self._places(str(session.place[0])))[session.place] is None
        self.put(session.place, _Filled("{{ session_id or none }}" if is_null else "{{ session_id }}"))

    def _move_keys(self) -> None:
        for place, value in self._places("headers", "query", "request", "url"):
            where = f"step {place[-1]} of the address's path" if place[0] == "url" else _name(place)
            if type(value) is str:
                self.put(place, self.keys.without_key(place, value, where))
            elif type(value) is int and value > 999:
                moved = self.keys.without_key(place, str(value), where)
                if found := VARIABLE.fullmatch(moved):
                    self.put(place, _Filled(f"{{{{ env.{found[1]} | int }}}}"))

    def _find_question(self) -> str:
        texts = {
            place: expanded(text)
            for place, text in self._texts("request", "query").items()
            if not any(name in self.keys.values for name in VARIABLE.findall(text))
        }
        for place, value in self._places("request"):
            if _is_chat(value):
                others = {(*place, at) for at, each in enumerate(value) if each["role"] in _INSTRUCTIONS}
                texts = {
                    at: text
                    for at, text in texts.items()
                    if at[: len(place) + 1] not in others and at[-1] not in ("role", "type")
                }
        if not texts:
            raise RagauditError("The command sends no question. Put one in its JSON body or in its query.")
        named = [at for at in texts if _QUESTION.fullmatch(_last_name(at))]
        asking = [at for at, text in texts.items() if text.rstrip().endswith(("?", "\uff1f"))]
        likely = named + asking or list(texts)
        chosen = self._choices.pick(
            "question",
            "Which field of the request is the question?",
            {_name(at): excerpt(self.keys.template(texts[at]))[:60] for at in [*likely, *texts]},
            _name(likely[0]) if len({texts[at] for at in likely}) == 1 else None,
        )
        found = [text for at, text in texts.items() if chosen in (_name(at), _name(at[1:]), text)]
        if not found:
            raise RagauditError(
                f"--question names no text of the request. Use {', '.join(map(_name, texts))}."
            )
        for place, text in texts.items():
            if text == found[0]:
                self.put(place, _Filled("{{ question }}"))
        return found[0]

    def _send_messages(self) -> None:
        for place, value in self._places("request"):
            if not (_is_chat(value) and _is_plain(value) and isinstance(value[-1]["content"], _Filled)):
                continue
            *first, last = value
            # Options are no templates.
            if last["role"] != "user" or any(self.keys.template(m["content"]) != m["content"] for m in first):
                continue
            self.options |= {"instructions": first} if first else {}
            self.put(place, _Filled("{{ options.instructions + messages }}" if first else "{{ messages }}"))

    def _template(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._template(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self._template, value))
        if isinstance(value, _Filled):
            return "".join(value)
        return self.keys.template(value) if isinstance(value, str) else value

    def settings(self) -> Json:
        call = self._call
        login = {"Authorization": self.keys.basic(call.login)} if call.login else {}
        proxy = call.proxy and self.keys.proxy(call.proxy)
        parts = self._template(call.parts)
        settings = {
            "kind": "http",
            "url": self._template(call.origin) + "/".join(parts["url"]),
            "method": None if call.method == ("POST" if parts["request"] else "GET") else call.method,
            "headers": login | parts["headers"],
            "query": parts["query"],
            "request": parts["request"],
            "options": self.options,
            "proxy": self._template(proxy),
            "ca_bundle": call.ca_bundle,
        }
        return {name: value for name, value in settings.items() if value}
