"""Reading a trace out of any JSON reply, by the JMESPath expressions in params.yaml."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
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

_OF_A_PASSAGE = ("doc_id", "score", "distance", "page", "id")
# Fewer steps up than this may be chance, where a reranker has set the order and left the old scores.
_TELLING_STEPS = 5


def _outline(value: Any, depth: int = 0) -> Any:
    """With long texts and lists shortened, so that every field has room in a message."""
    if isinstance(value, dict):
        return {key: _outline(each, depth + 1) for key, each in value.items()} if depth < 8 else "..."
    if isinstance(value, list):
        kept = value[:2] + value[2:][-2:] if depth == 0 else value[:1]
        return [_outline(each, depth + 1) for each in kept] + ["..."] * (len(value) > len(kept))
    return f"{value[:60]}..." if isinstance(value, str) and len(value) > 60 else value


def rises(scores: Sequence[float]) -> bool:
    return len(set(scores)) > 1 and all(one <= other for one, other in pairwise(scores))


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
        advice = 'The path to plain text is "@".' if isinstance(value, str) else "Correct the path."
        return Failed(f"{self._key} is `{self.expression}`, which {problem} in:\n  {shown}\n{advice}")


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
            for name in ("doc_id", "id"):
                if isinstance(own[name], dict | list):
                    raise self._paths[name].misfit("finds no single name", item)
            distance = self._number("distance", own["distance"], item)
            yield Passage(
                text=text,
                doc_id=None if own["doc_id"] in (None, "") else str(own["doc_id"]),
                score=self._number("score", own["score"], item) if distance is None else 1 - distance,
                page=int(own["page"]) if re.fullmatch(r"\d{1,9}", str(own["page"])) else None,
                id=None if own["id"] in (None, "") else str(own["id"]),
            )

    def _is_grouped(self, reply: Any) -> bool:
        listed = self._find("passages", reply)
        return isinstance(listed, list) and any(isinstance(self._find("text", each), list) for each in listed)

    def score_lists(self, reply: Any) -> list[list[float]]:
        """The scores in the order in which they came: a list for each group, or one for the reply."""
        groups = [
            [each.score for each in self._passages(item) if each.score is not None]
            for item in self._items(reply)
        ]
        if all(len(group) < 2 for group in groups):
            groups = [[score for group in groups for score in group]]
        return [group for group in groups if len(set(group)) > 1]

    def _in_order(self, reply: Any) -> tuple[list[Passage], bool]:
        """The passages, and whether they are ranked. Of those that come in groups, only scores can tell."""
        passages = [passage for item in self._items(reply) for passage in self._passages(item)]
        if not self._is_grouped(reply):
            return passages, True
        if any(each.score is None for each in passages):
            return passages, False
        return sorted(passages, key=lambda each: -(each.score or 0)), True

    def _first_token_s(self, reply: Any, arrived_s: Sequence[float]) -> float | None:
        """When the first event came that holds some of the answer."""
        parts = ([event] for event in reply) if isinstance(reply, list) else [reply]
        for part, seconds in zip(parts, arrived_s, strict=False):
            with suppress(Failed):
                found = self._find("answer", part)
                if any(found) if isinstance(found, list) else found:
                    return seconds
        return None

    def read(self, question: str, reply: Any, arrived_s: Sequence[float] = ()) -> Trace:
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
            first_token_s=self._first_token_s(reply, arrived_s),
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
        for name in ("doc_id", "id", "score", "distance"):
            if items and name in self._paths and all(self._find(name, item) in (None, []) for item in items):
                fault = self._paths[name].misfit("finds nothing in any passage, as", items[0])
                raise RagauditError(f"{fault} If the system does not report that, leave response.{name} out.")
        for name, other in (("score", "distance"), ("distance", "score")):
            if name in self._paths and self._contradict_the_order(replies):
                raise RagauditError(
                    f"By response.{name}, the system lists its passages worst first, so their ranks cannot "
                    f"be trusted. If `{self._paths[name].expression}` is really a {other} "
                    f"({'higher' if other == 'score' else 'lower'} is closer), write `{other}:` in place of "
                    f"`{name}:` in params.yaml. If the worst does come first, put reverse(...) around the "
                    f"path to the list. If the numbers say nothing of the rank, leave response.{name} out."
                )

    def _contradict_the_order(self, replies: Sequence[Any]) -> bool:
        lists = [scores for reply in replies for scores in self.score_lists(reply)]
        rising = list(filter(rises, lists))
        if not rising or len(rising) < 0.9 * len(lists):
            return False
        # Groups are put in the order of their scores, so there the least doubt is too much.
        return sum(len(each) - 1 for each in rising) >= _TELLING_STEPS or any(map(self._is_grouped, replies))

    def _reports_no_passages(self, reply: Any) -> bool:
        # A projection such as `[].sorces[]` gives an empty list too, so its names have to be there.
        names = re.findall(r"[A-Za-z_]\w*\b(?!\()", self._paths["passages"].expression)
        text = orjson.dumps(reply).decode()
        return self._find("passages", reply) == [] and all(name in text for name in names)
