"""Finding the answer and the passages in one reply, as the paths under `response`."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ragaudit.config.systems import ResponseMapping
from ragaudit.core.errors import RagauditError
from ragaudit.core.secrets import excerpt
from ragaudit.systems.curl.choices import NONE, Choices
from ragaudit.systems.mapping import JsonPath, ReplyReader, rises
from ragaudit.systems.streams import Stream

# Names are compared in lower case, without _ and -.
_ANSWER = re.compile(
    r".*answer(piece|text)?|(text|bot|ai)?(response|reply)|content|(output|generated)?text|output|result"
    r"|message|completion|token|delta|chunk|data"
)
_NO_ANSWER = re.compile(
    r"status|think|thought|reason|progress|debug|tool|node_|workflow_|ping", re.IGNORECASE
)
_PASSAGES = re.compile(
    r".*(sources?|contexts?|documents|docs|passages|chunks|references?|citations|nodes|hits|results"
    r"|retrieved|matches|snippets|evidence)"
)
_TEXT = re.compile(r"(page|chunk)?(text|content)s?|chunk|snippet|documents?|passage|excerpt|body|quote")
# The corpus is matched by file name, so names come before ids.
_DOCUMENT = (
    "filename documentname docname filepath source doc file path url docid document title name documentid"
)


def _find(path: str, value: Any) -> Any:
    return JsonPath(path, "The path").find(value)


def _step(path: str, name: str) -> str:
    step = name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else json.dumps(name)
    return f"{path}.{step}" if path else step


def _word(path: str) -> str:
    """What a path calls its value: its last name, or the event's if that is only `data`."""
    words = re.findall(r"[A-Za-z][\w-]*", path) or [""]
    return re.sub("[-_]", "", words[-2] if words[-1] == "data" and "==" in path else words[-1]).lower()


def _walk(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    yield path, value
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _walk(each, _step(path, name))
    elif isinstance(value, list) and value:
        if _word(path) in ("choices", "candidates"):
            yield from _walk(value[0], f"{path}[0]")
        elif all(isinstance(each, dict) and "role" in each for each in value):
            yield from _walk(value[-1], f"{path}[-1]")
        else:
            for each in value:
                yield from _walk(each, f"{path}[]")


def _events_like(event: Any) -> str:
    for path in ("data.type", "data.event", "obj.type", "type", "event"):
        kind = _find(path, event)
        is_default = path == "event" and kind == "message"
        if isinstance(kind, str) and re.fullmatch(r"[\w.:-]+", kind) and not is_default:
            return f"[?{path}=='{kind}']"
    return "[]"


def _is_prose(value: Any) -> bool:
    """As against a name or an id. Chinese and Japanese have no spaces."""
    if not isinstance(value, str) or (re.search(r"\.[a-z]{2,4}$", value) and len(value) < 80):
        return False
    return len(value.split()) > 2 or (len(value) > 8 and not value.isascii())


def _joined(found: Any) -> str:
    return "".join(each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str))


def _shown(found: Any) -> str:
    return excerpt(_joined(found))[:60]


class SampleReply:
    def __init__(self, body: Any, question: str, choices: Choices) -> None:
        self._body, self._question, self._choices = body, question, choices
        self._is_stream = isinstance(body, Stream)
        starts = [(each, _events_like(each)) for each in body] if self._is_stream else [(body, "")]
        self._places = [place for start in starts for place in _walk(*start)]
        self.notes: list[str] = []

    def _last(self, path: str) -> str:
        return f"{path} | [?@] | [-1]"

    def _ways_to_read(self, path: str) -> list[str]:
        """Some streams repeat the whole answer so far, or end with all of it."""
        found = _find(path, self._body)
        pieces = [each for each in found if each and isinstance(each, str)] if self._is_stream else []
        if len(pieces) < 2:
            return [path]
        before = "".join(pieces[:-1])
        if before == pieces[-1] or all(other.startswith(one) for one, other in pairwise(pieces)):
            return [self._last(path)]
        may_repeat = len(pieces) > 2 and (pieces[-2][:12] in pieces[-1] and len(pieces[-1]) > len(before) / 2)
        return [path, self._last(path)] if may_repeat and len(pieces[-2]) > 3 else [path]

    def _refuse_what_is_no_answer(self) -> None:
        match self._body:
            case {"code": int(code), "message": str(message)} if code not in (0, 200):
                raise RagauditError(f"The reply is error {code}: {excerpt(message)} Correct the command.")
        if any(_word(path) == "starttothink" for path, _ in self._places):  # RAGFlow
            raise RagauditError('This stream mixes reasoning with the answer. Send "stream": false.')

    def answer(self) -> str:
        if isinstance(self._body, str):
            return "@"
        if not self._choices.given.get("answer"):
            self._refuse_what_is_no_answer()
        paths = dict.fromkeys(path for path, value in self._places if isinstance(value, str) and value)
        lists = tuple(f"{path}[]" for path, _ in self._places if _PASSAGES.fullmatch(_word(path)))
        texts = {
            way: text
            for path in paths
            for way in self._ways_to_read(path)
            if (text := _joined(_find(way, self._body)).strip()) and text != self._question.strip()
        }
        if not texts and not self._choices.given.get("answer"):
            raise RagauditError("The reply holds no text. Check that the command gets an answer.")
        outside = [
            path
            for path, text in texts.items()
            if not (path.startswith(lists) or _NO_ANSWER.search(path) or text.lower() in ("ok", "success"))
            and not any(_PASSAGES.fullmatch(_word(kind)) for kind in re.findall("=='(.*?)'", path))
        ]
        named = [path for path in outside if _ANSWER.fullmatch(_word(path)) or path.endswith("].data")]
        prose = [path for path in outside if _is_prose(texts[path])]
        # A short text under a likely name may be a status, beside an answer under a name of its own.
        likely = named if set(named) & set(prose) or "answer" in map(_word, named) else named + prose
        return self._choices.pick(
            "answer",
            "Which part of the reply is the answer?",
            {path: _shown(texts[path]) for path in list(dict.fromkeys([*likely, *prose, *texts]))[:8]},
            likely[0] if len({texts[path] for path in likely}) == 1 else None,
        )

    def _lists(self, answer: str) -> dict[str, list[Any]]:
        """By path, all that could be the passages."""
        found = {}
        for path, value in self._places:
            is_named = _PASSAGES.fullmatch(_word(path))
            is_one = self._is_stream and is_named and isinstance(value, dict) and path.endswith("].data")
            if not (isinstance(value, list) or is_one or (is_named and _is_prose(value))):
                continue
            if not path or answer.startswith(path) or "[]" in path[2:]:
                continue
            whole = f"{path}[]" if path.startswith("[]") else path
            if self._is_stream:
                sent = [each for each in _find(path, self._body) if each]
                whole = self._last(path) if len(sent) > 1 and sent[0] == sent[-1] else f"{path}[]"
            found[whole] = self._items(whole)
        return found

    def _items(self, path: str) -> list[Any]:
        found = _find(path, self._body)
        return found if isinstance(found, list) else [found] if found else []

    def passages(self, answer: str) -> dict[str, str]:
        lists = self._lists(answer)
        texts = {
            path: f"{len(items)}, such as: {_shown(prose[0])}"
            for path, items in lists.items()
            if (prose := [value for _, value in _walk(items, "") if _is_prose(value)])
        }
        named = [path for path in lists if _PASSAGES.fullmatch(_word(path))]
        likely = [path for path in named if path in texts]
        question = "Which part of the reply holds the passages that the model saw?"
        if empty := [path for path in named if not lists[path] and not likely]:
            question += f" {empty[0]} is empty: to use it, put a question in the command that finds some."
        path = self._choices.pick(
            "passages",
            question,
            {path: texts[path] for path in [*likely, *texts]} | {NONE: "retrieval is not scored"},
            likely[0] if len(likely) == 1 else None if texts or empty else NONE,
        )
        if path == NONE:
            self.notes.append(
                "No passages are read from the reply: retrieval and groundedness are not scored."
            )
            return {}
        if not (items := self._items(path)):
            raise RagauditError(str(JsonPath(path, "--passages").misfit("finds nothing", self._body)))
        return self._fields(answer, path, items)

    def _fields(self, answer: str, path: str, items: list[Any]) -> dict[str, str]:
        if all(isinstance(each, str) for each in items):
            return {"passages": path}
        fields = {at: value for item in reversed(items) for at, value in _walk(item, "") if at and value}
        texts = {at: value for at, value in fields.items() if isinstance(value, str)}
        prose = [at for at, value in texts.items() if _is_prose(value)]
        named = [at for at in prose if _TEXT.fullmatch(_word(at))]
        text = self._choices.pick(
            "text",
            "Which field of a passage is its text?",
            {at: _shown(texts[at]) for at in [*named, *prose, *texts]} or {"@": "all of it"},
            named[0] if len({texts[at] for at in named}) == 1 else None,
        )
        found = {"passages": path, "text": text}
        names = [at for word in _DOCUMENT.split() for at in texts if _word(at) == word and at != text]
        found |= {"doc_id": names[0]} if names else {}
        numbers = [at for at, value in fields.items() if type(value) in (int, float)]
        scores = [
            at for at in numbers if re.fullmatch(r"(relevance)?(scores?|similarity|distances?|)", _word(at))
        ]
        return found | self._scores(found | {"answer": answer}, scores[0]) if scores else found

    def _scores(self, found: dict[str, str], path: str) -> dict[str, str]:
        """The order tells more than the name: Open WebUI's `distances` are similarities."""
        lists = ReplyReader(ResponseMapping.model_validate(found | {"score": path})).score_lists(self._body)
        is_distance = _word(path).startswith("distance")
        if not lists or not all(map(rises, lists)):
            if is_distance and not (lists and all(rises(each[::-1]) for each in lists)):
                self.notes.append(f"`{path}` is left out: this reply does not show whether lower is closer.")
                return {}
            return {"score": path}
        ways = {
            "distance": {"distance": path},
            "worst-first": {"passages": f"reverse({found['passages']} || `[]`)", "score": path},
            NONE: {},
        }
        meanings = [
            "lower is closer",
            "higher is closer, and the best comes last",
            "it does not give the rank",
        ]
        chosen = self._choices.pick(
            "scores",
            f"`{path}` rises from each passage to the next. What is it?",
            dict(zip(ways, meanings, strict=True)),
            "distance" if is_distance else None,
        )
        if chosen not in ways:
            raise RagauditError(f"--scores is one of {', '.join(ways)}.")
        return ways[chosen]

    def session_id(self, field: str, sent: str) -> str | None:
        """The path to an id that the application chose itself."""
        for path, value in self._places:
            if _word(path) == _word(field) and isinstance(value, str | int) and value not in ("", sent):
                return f"{path} | [0]" if isinstance(_find(path, self._body), list) else path
        return None
