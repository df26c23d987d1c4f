"""The fields of a row that have parts: passages, evidence, accepted answers and dimensions."""

import re
from contextlib import suppress
from functools import partial
from typing import Any

from ragaudit.core.files import Json
from ragaudit.tables.cells import (
    NOT_WRITTEN_OUT,
    as_name,
    as_number,
    as_structure,
    as_text,
    as_truth,
    is_empty,
    is_nothing,
    shown,
)
from ragaudit.tables.columns import find_part_keys, squash
from ragaudit.tables.rows import Row

_DOCUMENT_NAME = re.compile(r"\S{1,2000}|.{1,200}\.(?:pdf|md|txt|docx?|html?)", re.IGNORECASE)
_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "average", "mean")
_DEEPEVAL_SOURCE = re.compile(r"deepeval_source=(?P<doc_id>.*?),deepeval_context=(?P<text>.*)", re.DOTALL)
# Ragas puts this before each context of a multi-hop question.
_HOP = re.compile(r"\A<\d+-hop>\s*")
# The promptfoo assertions that state an answer. With no type, an assertion means `equals`.
_STATES_ANSWER = re.compile(r"(?:equals|i?contains|similar|factuality)(?:\([\d.]+\))?:(.*)", re.DOTALL)
_OTHER_ASSERTION = re.compile(r"[a-z][a-z0-9-]*(?:\([\d.]+\))?:|(?:not-)?(?:is|contains)-[a-z-]+$")


def _items(value: Any, piped: bool = False) -> list[Any] | None:
    if type(value) is list:
        return value
    value = as_structure(value)
    if is_nothing(value):
        return None
    if isinstance(value, str) and piped:
        return list(value.split("|"))
    return value if isinstance(value, list) else [value]


def _passage(item: Any) -> Json:
    if not isinstance(item, dict):
        if NOT_WRITTEN_OUT.fullmatch(text := as_text(item)):
            raise ValueError(
                f"{shown(text)} stands for a list or object that was not written out. "
                "Export it as JSON (in PowerShell, with `ConvertTo-Json -Depth 9`)"
            )
        marked = _DEEPEVAL_SOURCE.fullmatch(text)
        return marked.groupdict() if marked else {"text": text}
    keys = find_part_keys(tuple(item))
    if not all(item.values()):
        keys = keys | find_part_keys(tuple(key for key in item if not is_empty(item[key])))
    if "text" not in keys or item[keys["text"]] is None:
        raise ValueError(f"{shown(item)} has no text. Put it under the key `text`")
    passage: Json = {"text": as_text(item[keys["text"]])}
    if len(keys) == 1:
        return passage
    found = {name: item[key] for name, key in keys.items()}
    if "metadata" in found and isinstance(metadata := as_structure(found["metadata"]), dict):
        inner = find_part_keys(tuple(key for key in metadata if not is_empty(metadata[key])))
        found |= {name: metadata[key] for name, key in inner.items() if is_empty(found.get(name))}
    passage["doc_id"] = as_name(found.get("doc_id"))
    passage["score"] = as_number(found.get("score"))
    # A page label such as "iv" is no page number, and nothing is scored on it.
    if "page" in found and re.fullmatch(r"\d{1,9}", page := str(found["page"])):
        passage["page"] = int(page)
    return passage


def _passages(value: Any, piped: bool = False) -> list[Json] | None:
    items = _items(value, piped)
    return None if items is None else [_passage(item) for item in items if item is not None]


def _names(value: Any) -> list[str | None]:
    return [as_name(item) for item in _items(value) or []]


def _name_documents(row: Row, parts: list[Json], key: str | None) -> None:
    """Give `parts` the documents that a column of their own names: one for all, or one each."""
    if key is None or not parts or not (names := row.cell(key, _names)):
        return
    if len(names) not in (1, len(parts)):
        raise row.error(f"{len(names)} documents do not pair with {len(parts)} texts. Name one for each", key)
    for part, name in zip(parts, names * len(parts), strict=False):
        part["doc_id"] = part.get("doc_id") or name


def retrieved(row: Row) -> list[Json] | None:
    columns = row.columns
    convert = partial(_passages, piped=columns.piped)
    column = row.key("retrieved", convert) or ""
    passages = row.cell(column, convert) if column else None
    if passages is None and columns.passages:
        passages = [passage for key in columns.passages for passage in row.cell(key, _passages) or []]
    # A column of sources may cite documents and hold none of their text.
    cites = column.lower().endswith(("sources", "documents"))
    if cites and passages and all(_DOCUMENT_NAME.fullmatch(passage["text"]) for passage in passages):
        return None
    if passages:
        _name_documents(row, passages, row.key("retrieved_ids", _names))
    return passages


def _evidence(row: Row) -> list[Json]:
    fields = row.columns.fields
    sources = row.columns.quotes
    piped = False
    named = row.key("doc_id", _names)
    if column := row.key("evidence", _passages):
        sources = [(column, None), *sources]
    elif named and "ideal_context" in fields and not is_nothing(row.values[named]):
        # DeepEval's context is a quote only where its synthesizer took it from a named file.
        sources, piped = [(fields["ideal_context"], None)], True
    evidence = []
    for quotes, documents in sources:
        parts = row.cell(quotes, lambda value: _passages(value, piped)) or []
        _name_documents(row, parts, documents or named)
        evidence += [
            {"doc_id": part.get("doc_id"), "quote": quote}
            for part in parts
            if (quote := _HOP.sub("", part["text"]).strip())
        ]
    return evidence


def accepted(value: Any) -> str | list[str] | None:
    # Round brackets may well be the answer itself.
    if isinstance(value, str) and not value.lstrip().startswith("("):
        with suppress(ValueError):
            parsed = as_structure(value)
            if isinstance(parsed, list) and all(isinstance(item, str) for item in parsed):
                value = parsed
    if isinstance(value, dict) and "text" in value:
        # SQuAD as Hugging Face lays it out.
        value = value["text"]
    if not isinstance(value, list):
        return as_name(value)
    answers = (as_name(item.get("text", item) if isinstance(item, dict) else item) for item in value)
    return list(dict.fromkeys(filter(None, answers))) or None


def _asserted_answer(value: Any) -> str | None:
    assertion = as_text(value).strip()
    if stated := _STATES_ANSWER.fullmatch(assertion):
        return as_name(stated[1])
    return None if _OTHER_ASSERTION.match(assertion) else as_name(assertion)


def _dimensions(value: Any) -> dict[str, str]:
    value = as_structure(value)
    if is_nothing(value):
        return {}
    if not isinstance(value, dict):
        raise ValueError(f'{shown(value)} is not an object. Write it like {{"complexity": "multi_span"}}')
    return {str(name): text for name, each in value.items() if (text := as_name(each))}


def _answerable(row: Row, dimensions: dict[str, str]) -> bool:
    if (answerable := row.get("answerable", as_truth)) is not None:
        return answerable
    if (unanswerable := row.get("unanswerable", as_truth)) is not None:
        return not unanswerable
    if "question_type" not in dimensions:
        return True
    from ragaudit.config.dataset import UNANSWERABLE_TYPES

    return squash(dimensions["question_type"]) not in map(squash, ("unanswerable", *UNANSWERABLE_TYPES))


def expectation(row: Row) -> Json:
    """The fields that cases and traces share."""
    question = row.get("question", as_name)
    if question is None:
        raise row.missing("question")
    if question.lower().rstrip(":") in _SUMMARY_ROWS:
        raise row.error(f"{shown(question)} sums up the table, and is not a question. Remove the row")
    dimensions = {
        name: text
        for name, key in row.columns.dimensions.items()
        if not isinstance(row.values[key], list | dict) and (text := row.cell(key, as_name))
    }
    dimensions |= row.get("dimensions", _dimensions) or {}
    return {
        "question": question,
        "answerable": _answerable(row, dimensions),
        "expected_answer": row.get("expected_answer", accepted) or row.get("assertion", _asserted_answer),
        "evidence": _evidence(row),
        "dimensions": dimensions,
    }
