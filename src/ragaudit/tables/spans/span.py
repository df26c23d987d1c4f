"""One step of an application's work, whichever tool recorded it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from ragaudit.core.files import Json
from ragaudit.tables.cells import as_structure, is_nothing, whole_characters

Kind = Literal["chain", "model", "retriever", "reranker", "tool", "grader", "other"]

# The words of OpenInference, the GenAI conventions, Langfuse and LangSmith.
_KINDS: dict[Kind, str] = {
    "chain": "chain agent span workflow task invoke_agent invoke_workflow",
    "model": "llm generation chat completion text_completion generate_content",
    "retriever": "retriever retrieval",
    "reranker": "reranker",
    "tool": "tool execute_tool",
    "grader": "evaluator guardrail",
}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_FROM_A_USER = re.compile(r"user.?(?:feedback|score|rating)|thumb|^feedback$|^stars?$", re.IGNORECASE)
_HIDDEN = re.compile(r"[\W_]*(?:redacted|(?:fully )?masked|truncated due to size[\w ]*)[\W_]*", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class TraceSpan:
    span_id: str | None
    parent_id: str | None
    kind: Kind
    name: str
    start: float | None
    end: float | None
    given: Any
    returned: Any
    # What it found, where the convention has a place for that beside `returned`.
    documents: list[Json] | None = None
    # Whether the convention would have listed them, so that no list means that none were found.
    lists_documents: bool = False
    # What was filled into a prompt's template.
    variables: Any = None
    # The recorder dropped part of it.
    incomplete: bool = False
    session: str | None = None
    user: str | None = None
    # Of the application.
    version: str | None = None
    feedback: Any = None
    model: str | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    first_token: float | None = None
    error: str | None = None


def kind_of(word: object) -> Kind:
    return _KIND_OF.get(str(word).lower(), "other")


def first_of(row: Json, *keys: str) -> Any:
    return next((row[key] for key in keys if key in row and row[key] not in (None, "")), None)


def users_score(scores: dict[Any, Any]) -> Any:
    """Of a platform's scores by name, the one that a user gave. The others come from evaluators."""
    return next((score for name, score in scores.items() if _FROM_A_USER.search(str(name))), None)


def seconds(moment: Any) -> float | None:
    if is_nothing(moment):
        return None
    if re.fullmatch(r"\d+(?:\.\d*)?(?:e\+\d+)?", str(moment)):
        # Seconds, or thousandths, millionths or billionths of one.
        number = float(moment)
        return next((number / unit for unit in (1, 1e3, 1e6, 1e9) if number / unit < 1e11), None)
    parsed = datetime.fromisoformat(str(moment))
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def payload(value: Any) -> Any:
    """An input or output, which is often JSON inside a text. JSON that was cut short is nothing."""
    if not isinstance(value, str):
        return value
    if value.startswith(('"', "{", "[")):
        with suppress(ValueError):
            parsed = whole_characters(json.loads(value), value)
            if isinstance(parsed, str):
                return payload(parsed)
            # "[1]" is a citation.
            if not (isinstance(parsed, list) and parsed and isinstance(parsed[0], int)):
                return parsed
    try:
        return as_structure(value) if value not in ("", "null") else None
    except ValueError:
        return None


def is_hidden(text: object) -> bool:
    """Whether this is what a recorder writes in place of private text."""
    return isinstance(text, str) and len(text) < 60 and bool(_HIDDEN.fullmatch(text))


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner)
