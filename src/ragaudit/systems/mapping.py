"""Reading a trace out of any JSON reply, by the JMESPath expressions in params.yaml."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import jmespath
import orjson
from jmespath.exceptions import JMESPathError

from ragaudit.calls.faults import Failed
from ragaudit.config.systems import ResponseMapping
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Passage, Trace
from ragaudit.core.secrets import excerpt, redact_json, secrets
from ragaudit.models.replies import split_reasoning

_OF_A_PASSAGE = ("doc_id", "score", "distance", "page")


def _outline(value: Any, depth: int = 0) -> Any:
    """With long texts and lists shortened, so that every field has room in a message."""
    if isinstance(value, dict):
        return {key: _outline(each, depth + 1) for key, each in value.items()} if depth < 8 else "..."
    if isinstance(value, list):
        kept = value[:2] + value[2:][-2:] if depth == 0 else value[:1]
        return [_outline(each, depth + 1) for each in kept] + ["..."] * (len(value) > len(kept))
    return f"{value[:60]}..." if isinstance(value, str) and len(value) > 60 else value


class JsonPath:
    def __init__(self, expression: str, key: str) -> None:
        self.expression = expression
        self._key = key
        try:
            self._compiled = jmespath.compile(expression)
        except JMESPathError:
            raise RagauditError(
                f"params.yaml: {key} is not valid JMESPath: {expression}. Write it like data.items[0].text, "
                'with double quotes around a name that holds more than letters and digits: meta."file-name".'
            ) from None

    def find(self, value: Any) -> Any:
        try:
            return self._compiled.search(value)
        except JMESPathError as error:
            raise self.misfit(f"fails ({excerpt(str(error))})", value) from None

    def misfit(self, problem: str, value: Any) -> Failed:
        shown = orjson.dumps(_outline(redact_json(value, secrets()))).decode()[:1500]
        return Failed(
            f"{self._key} is `{self.expression}`, which {problem} in:\n  {shown}\nCorrect the path."
        )


class ReplyReader:
    def __init__(self, settings: ResponseMapping) -> None:
        given = {"text": "@"} | settings.model_dump(exclude_none=True)
        self._paths = {name: JsonPath(path, f"response.{name}") for name, path in given.items()}

    def _find(self, name: str, value: Any) -> Any:
        return self._paths[name].find(value) if name in self._paths else None

    def _number(self, name: str, found: Any, within: Any) -> float | None:
        if found is None:
            return None
        try:
            if math.isfinite(number := float(found)):
                return number
        except (TypeError, ValueError):
            pass
        raise self._paths[name].misfit("finds no number", within)

    def _items(self, reply: Any) -> list[Any]:
        found = self._find("passages", reply)
        return found if isinstance(found, list) else [found] if found else []

    def _passages(self, item: Any) -> Iterator[Passage]:
        """An item may hold several texts. Its other fields are then lists beside them, or hold for all."""
        texts = self._find("text", item)
        texts = texts if isinstance(texts, list) else [texts]
        fields = {name: self._find(name, item) for name in _OF_A_PASSAGE}
        for at, text in enumerate(texts):
            if not isinstance(text, str):
                raise self._paths["text"].misfit("finds no text", item)
            own = {
                name: found[at] if isinstance(found, list) and len(found) == len(texts) else found
                for name, found in fields.items()
            }
            if isinstance(own["doc_id"], dict | list):
                raise self._paths["doc_id"].misfit("finds no single name", item)
            distance = self._number("distance", own["distance"], item)
            yield Passage(
                text=text,
                doc_id=None if own["doc_id"] in (None, "") else str(own["doc_id"]),
                score=self._number("score", own["score"], item) if distance is None else 1 - distance,
                page=int(own["page"]) if re.fullmatch(r"\d{1,9}", str(own["page"])) else None,
            )

    def _in_order(self, reply: Any) -> tuple[list[Passage], bool]:
        """The passages, and whether they are ranked. Of those that come in groups, only scores can tell."""
        passages = [passage for item in self._items(reply) for passage in self._passages(item)]
        listed = self._find("passages", reply)
        if not (
            isinstance(listed, list) and any(isinstance(self._find("text", each), list) for each in listed)
        ):
            return passages, True
        if any(each.score is None for each in passages):
            return passages, False
        return sorted(passages, key=lambda each: -(each.score or 0)), True

    def read(self, question: str, reply: Any) -> Trace:
        if error := self._find("error", reply):
            raise Failed(f"The system reported an error: {excerpt(str(error))}")
        found = self._find("answer", reply)
        pieces = found if isinstance(found, list) else [found]
        if not pieces or not all(type(piece) in (str, int, float) for piece in pieces):
            raise self._paths["answer"].misfit("finds no text", reply)
        answer, reasoning = split_reasoning("".join(map(str, pieces)))
        passages, ranked = self._in_order(reply)
        tokens, model = self._number("tokens", self._find("tokens", reply), reply), self._find("model", reply)
        return Trace(
            question=question,
            answer=answer,
            reasoning=reasoning,
            retrieved=passages if "passages" in self._paths else None,
            ranked=ranked,
            model=None if model is None else str(model),
            tokens=None if tokens is None else int(tokens),
            cost_usd=self._number("cost_usd", self._find("cost_usd", reply), reply),
        )

    def check(self, replies: Sequence[Any]) -> None:
        """One reply may lack passages or scores. A path that finds them in no reply is wrong."""
        if "passages" not in self._paths:
            return
        items = [item for reply in replies for item in self._items(reply)]
        if not items and not any(map(self._reports_no_passages, replies)):
            raise RagauditError(
                str(self._paths["passages"].misfit("finds nothing in any reply, as", replies[0]))
            )
        for name in ("doc_id", "score", "distance"):
            if items and name in self._paths and all(self._find(name, item) in (None, []) for item in items):
                fault = self._paths[name].misfit("finds nothing in any passage, as", items[0])
                raise RagauditError(f"{fault} If the system does not report that, leave response.{name} out.")

    def _reports_no_passages(self, reply: Any) -> bool:
        # A projection such as `[].sorces[]` gives an empty list too, so its names have to be there.
        names = re.findall(r"[A-Za-z_]\w*\b(?!\()", self._paths["passages"].expression)
        text = orjson.dumps(reply).decode()
        return self._find("passages", reply) == [] and all(name in text for name in names)
