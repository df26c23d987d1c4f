"""The fields of a row that have parts: passages, evidence, accepted answers and dimensions."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from ragaudit.core.files import Json
from ragaudit.tables.cells import (
    NOT_WRITTEN_OUT,
    as_count,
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
from ragaudit.tables.turns import as_history

_FILE_NAME = re.compile(r".{1,200}\.(?:pdf|mdx?|txt|docx?|html?|pptx?|xlsx?|csv)", re.IGNORECASE)
_DOCUMENT_NAME = re.compile(rf"\S{{1,2000}}|{_FILE_NAME.pattern}", re.IGNORECASE)
_PAGE = re.compile(r"(\d{1,9})(?:\.0)?")
_NUMBERS = re.compile(r"\[[\d\s,]+\]")
_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "average", "mean")
_DEEPEVAL_SOURCE = re.compile(r"deepeval_source=(?P<doc_id>.*?),deepeval_context=(?P<text>.*)", re.DOTALL)
# Ragas puts this before each context of a multi-hop question.
_HOP = re.compile(r"\A<\d+-hop>\s*")
# The promptfoo assertions that state an answer. With no type, an assertion means `equals`.
_STATES_ANSWER = re.compile(r"(?:equals|i?contains|similar|factuality)(?:\([\d.]+\))?:(.*)", re.DOTALL)
_OTHER_ASSERTION = re.compile(r"[a-z][a-z0-9-]*(?:\([\d.]+\))?:|(?:not-)?(?:is|contains)-[a-z-]+$")
_CONVERSATION: dict[str, Callable[[Any], object]] = {
    "history": as_history,
    "conversation_id": as_name,
    "standalone_question": as_name,
}


def _items(value: Any, piped: bool = False) -> list[Any] | None:
    if type(value) is list:
        return value
    value = as_structure(value)
    if is_nothing(value):
        return None
    if isinstance(value, str) and piped:
        return list(value.split("|"))
    return value if isinstance(value, list) else [value]


def _page(value: object) -> int | None:
    """A page label such as "iv" is no page number."""
    return int(found[1]) if (found := _PAGE.fullmatch(str(value))) else None


def _named_parts(item: Json) -> Json:
    """What an object holds, itself or in its metadata, under our names."""
    keys = find_part_keys(tuple(item))
    if not all(item.values()):
        keys = keys | find_part_keys(tuple(key for key in item if not is_empty(item[key])))
    found = {name: item[key] for name, key in keys.items()}
    if "metadata" in found and isinstance(metadata := as_structure(found["metadata"]), dict):
        inner = find_part_keys(tuple(key for key in metadata if not is_empty(metadata[key])))
        found |= {name: metadata[key] for name, key in inner.items() if is_empty(found.get(name))}
    return found


def _passage(item: Any) -> Json:
    if not isinstance(item, dict):
        if NOT_WRITTEN_OUT.fullmatch(text := as_text(item)):
            raise ValueError(
                f"{shown(text)} stands for a list or object that was not written out. "
                "Export it as JSON (in PowerShell, with `ConvertTo-Json -Depth 9`)"
            )
        marked = _DEEPEVAL_SOURCE.fullmatch(text)
        return marked.groupdict() if marked else {"text": text}
    found = _named_parts(item)
    passage: Json = {
        "text": as_text(found.get("text")),
        "doc_id": as_name(found.get("doc_id")),
        "score": as_number(found.get("score")),
    }
    if "page" in found:
        passage["page"] = _page(found["page"])
    if "id" in found:
        passage["id"] = as_name(found["id"])
    if found.get("text") is None:
        _refuse_hidden_text(item, passage["doc_id"] or passage.get("id"))
    return passage


def _refuse_hidden_text(item: Json, name: str | None) -> None:
    """An id may stand for a text, unless the object has that text under a key that we do not know."""
    known = find_part_keys(tuple(item)).values()
    if not name or any(isinstance(item[key], str) and " " in item[key] for key in item if key not in known):
        raise ValueError(f"{shown(item)} has no text. Put it under the key `text`")


def _passages(value: Any, piped: bool = False) -> list[Json] | None:
    items = _items(value, piped)
    return None if items is None else [_passage(item) for item in items if item is not None]


def _names(value: Any) -> list[str | None] | None:
    if isinstance(value, str) and _NUMBERS.fullmatch(value.strip()):
        value = re.findall(r"\d+", value)
    items = _items(value)
    return None if items is None else [as_name(item) for item in items]


def _name_parts(row: Row, parts: list[Json], key: str | None, field: str = "doc_id") -> None:
    """Give `parts` the names that a column of their own holds: one for all, or one each."""
    if key is None or not parts or not (names := row.cell(key, _names)):
        return
    if len(names) not in (1, len(parts)):
        what = "ids" if field == "id" else "documents"
        raise row.error(f"{len(names)} {what} do not pair with {len(parts)} texts. Name one for each", key)
    for part, name in zip(parts, names * len(parts), strict=False):
        part[field] = part.get(field) or name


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
        passages = None
    ids, documents = row.key("retrieved_ids", _names), row.key("retrieved_doc_ids", _names)
    if not (key := ids or documents):
        return passages
    if not passages and (names := row.cell(key, _names)) is not None:
        passages = [{"text": ""} for _ in names]
    _name_parts(row, passages or [], ids, "id")
    # Ragas does not say whether its ids are of passages or of documents.
    _name_parts(row, passages or [], documents or ids)
    return passages


def _piece(item: Any, stored: bool) -> Json:
    """A piece of evidence. A quote needs no page or id, which would only change the case's hash."""
    if not isinstance(item, dict):
        passage = _passage(item)
        return {"doc_id": passage.get("doc_id"), "quote": _HOP.sub("", passage["text"]).strip()}
    found = _named_parts(item)
    piece: Json = {
        "doc_id": as_name(found.get("doc_id")),
        "quote": _HOP.sub("", as_text(found.get("text"))).strip(),
    }
    if "grade" in found:
        piece["grade"] = as_number(found["grade"])
    if stored or not piece["quote"]:
        piece |= {"page": as_count(found.get("page")), "passage_id": as_name(found.get("id"))}
    if found.get("text") is None:
        _refuse_hidden_text(item, piece["doc_id"] or piece["passage_id"])
    return piece


def _quoted(row: Row) -> list[Json]:
    fields = row.columns.fields
    sources = row.columns.quotes
    piped, stored = False, "format_version" in row.values

    def pieces(value: Any) -> list[Json]:
        return [_piece(item, stored) for item in _items(value, piped) or [] if item is not None]

    named = row.key("doc_id", _names)
    if column := row.key("evidence", pieces):
        sources = [(column, None), *sources]
    elif named and "ideal_context" in fields and not is_nothing(row.values[named]):
        # DeepEval's context is a quote only where its synthesizer took it from a named file.
        sources, piped = [(fields["ideal_context"], None)], True
    evidence: list[Json] = []
    for quotes, documents in sources:
        parts = row.cell(quotes, pieces)
        # An empty quote is an empty cell, where an object with no quote names its evidence.
        kept = [part for part in parts if part["quote"] or part["doc_id"] or part.get("passage_id")]
        _name_parts(row, parts, documents or named)
        evidence += kept
    return evidence


def _graded(value: Any) -> list[tuple[str, float | None]]:
    """From a list of ids, or an object of ids and their grades."""
    if isinstance(grades := as_structure(value), dict):
        return [(name, as_number(grade)) for name, grade in grades.items()]
    return [(name, None) for name in _names(value) or [] if name]


def _pages(value: Any) -> list[int | None]:
    if isinstance(value, str) and _NUMBERS.fullmatch(f"[{value.replace(';', ',')}]"):
        value = re.findall(r"\d+", value)
    return [as_count(page) for page in _names(value) or []]


def _evidence(row: Row) -> list[Json]:
    """Ids say exactly what is relevant, where the quotes beside them are only the text under those ids."""
    named = [
        {part: name, "grade": grade}
        for field, part in (("relevant_ids", "passage_id"), ("relevant_doc_ids", "doc_id"))
        if field in row.columns.fields
        for name, grade in row.get(field, _graded) or []
    ]
    quoted = _quoted(row)
    reports_ids = "retrieved_ids" in row.columns.fields or "retrieved_doc_ids" in row.columns.fields
    evidence = (named or quoted) if reports_ids else (quoted or named)
    if len(evidence) < 2:
        return evidence
    return [piece for at, piece in enumerate(evidence) if piece not in evidence[:at]]


def located(row: Row) -> list[Json]:
    """The evidence of a case that has no quote, from columns for its document, page or passage."""
    if ids := row.get("passage_id", _graded):
        return [{"passage_id": name, "grade": grade} for name, grade in ids]
    key = row.key("doc_id", _names)
    if key is None or not (names := row.cell(key, _graded)):
        return []
    pages = row.get("page", _pages)
    if not pages:
        # A `source` is as often "synthetic" or "support ticket".
        sure = squash(key).endswith("id") or all(_FILE_NAME.fullmatch(name) for name, _ in names)
        return [{"doc_id": name, "grade": grade} for name, grade in names] if sure else []
    if len(names) not in (1, len(pages)):
        raise row.error(f"{len(names)} documents do not pair with {len(pages)} pages. Give one for each", key)
    pairs = zip(names * len(pages), pages, strict=False)
    return [{"doc_id": name, "page": page, "grade": grade} for (name, grade), page in pairs]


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
    conversation = {
        name: row.get(name, convert) for name, convert in _CONVERSATION.items() if name in row.columns.fields
    }
    return {
        **conversation,
        "question": question,
        "answerable": _answerable(row, dimensions),
        "expected_answer": row.get("expected_answer", accepted) or row.get("assertion", _asserted_answer),
        "evidence": _evidence(row),
        "dimensions": dimensions,
    }
