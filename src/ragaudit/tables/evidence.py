"""The evidence of a row: quotes, or the names of documents, pages and passages."""

import re
from typing import Any

from ragaudit.core.errors import counted
from ragaudit.core.files import Json
from ragaudit.tables.cells import (
    as_count,
    as_name,
    as_number,
    as_structure,
    as_text,
    is_nothing,
)
from ragaudit.tables.columns import squash
from ragaudit.tables.passages import (
    FILE_NAME,
    NUMBERS,
    as_items,
    as_names,
    as_passage,
    name_parts,
    named_parts,
    refuse_hidden_text,
)
from ragaudit.tables.rows import Row

_GISKARD_DOCUMENT = re.compile(r"(?:\A|\n\n)Document [\w-]+: ")
# Ragas puts this before each context of a multi-hop question.
_HOP = re.compile(r"\A<\d+-hop>\s*")


def _piece(item: Any, stored: bool) -> Json:
    """A piece of evidence. A quote needs no page or id, which would only change the case's hash."""
    if not isinstance(item, dict):
        passage = as_passage(item)
        return {"doc_id": passage.get("doc_id"), "quote": _HOP.sub("", passage["text"]).strip()}
    found = named_parts(item)
    piece: Json = {
        "doc_id": as_name(found.get("doc_id")),
        "quote": _HOP.sub("", as_text(found.get("text"))).strip(),
    }
    if "grade" in found:
        piece["grade"] = as_number(found["grade"])
    if stored or not piece["quote"]:
        piece |= {"page": as_count(found.get("page")), "passage_id": as_name(found.get("id"))}
    if found.get("text") is None:
        refuse_hidden_text(item, piece["doc_id"] or piece["passage_id"])
    return piece


def _quoted(row: Row) -> list[Json]:
    fields = row.columns.fields
    sources = row.columns.quotes
    piped, stored = False, "format_version" in row.values

    def pieces(value: Any) -> list[Json]:
        if isinstance(value, str) and _GISKARD_DOCUMENT.match(value):
            value = _GISKARD_DOCUMENT.split(value)[1:]
        return [_piece(item, stored) for item in as_items(value, piped) or [] if item is not None]

    named = row.key("doc_id", as_names)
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
        name_parts(row, parts, documents or named)
        evidence += kept
    return evidence


def _graded(value: Any) -> list[tuple[str, float | None]]:
    """From a list of ids, or an object of ids and their grades."""
    if isinstance(grades := as_structure(value), dict):
        return [(name, as_number(grade)) for name, grade in grades.items()]
    return [(name, None) for name in as_names(value) or [] if name]


def _pages(value: Any) -> list[int | None]:
    if isinstance(value, str) and NUMBERS.fullmatch(f"[{value.replace(';', ',')}]"):
        value = re.findall(r"\d+", value)
    return [as_count(page) for page in as_names(value) or []]


def evidence_of(row: Row) -> list[Json]:
    """Ids say exactly what is relevant, where the quotes beside them are only the text under those ids."""
    fields = row.columns.fields
    if "relevant_ids" not in fields and "relevant_doc_ids" not in fields:
        return _once_each(row, _quoted(row))
    named = [
        {part: name, "grade": grade}
        for field, part in (("relevant_ids", "passage_id"), ("relevant_doc_ids", "doc_id"))
        for name, grade in row.get(field, _graded) or []
    ]
    quoted = _quoted(row)
    reports_ids = "retrieved_ids" in fields or "retrieved_doc_ids" in fields
    return _once_each(row, (named or quoted) if reports_ids else (quoted or named))


def _once_each(row: Row, evidence: list[Json]) -> list[Json]:
    """Twice, a piece would count double in recall. A stored case keeps its hash."""
    if len(evidence) < 2 or "format_version" in row.values:
        return evidence
    return list({tuple(piece.values()): piece for piece in evidence}.values())


def located(row: Row) -> list[Json]:
    """The evidence of a case that has no quote, from columns for its document, page or passage."""
    if ids := row.get("passage_id", _graded):
        return [{"passage_id": name, "grade": grade} for name, grade in ids]
    key = row.key("doc_id", as_names)
    if key is None or not (names := row.cell(key, _graded)):
        return []
    pages = row.get("page", _pages)
    if not pages:
        # A `source` is as often "synthetic" or "support ticket".
        sure = squash(key).endswith("id") or all(FILE_NAME.fullmatch(name) for name, _ in names)
        return [{"doc_id": name, "grade": grade} for name, grade in names] if sure else []
    if len(names) not in (1, len(pages)):
        raise row.error(
            f"{len(names)} documents do not pair with {counted(len(pages), 'page')}. Give one for each", key
        )
    pairs = zip(names * len(pages), pages, strict=False)
    return [{"doc_id": name, "page": page, "grade": grade} for (name, grade), page in pairs]
