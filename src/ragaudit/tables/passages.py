"""The passages of a row."""

import re
from contextlib import suppress
from functools import partial
from typing import Any

from ragaudit.core.errors import counted
from ragaudit.core.files import Json
from ragaudit.tables.cells import (
    NOT_WRITTEN_OUT,
    as_name,
    as_number,
    as_structure,
    as_text,
    is_empty,
    is_nothing,
    shown,
)
from ragaudit.tables.columns import PART_NAMES, find_part_keys, unknown_part_keys
from ragaudit.tables.rows import Row
from ragaudit.tables.source import source_of

FILE_NAME = re.compile(r".{1,200}\.(?:pdf|mdx?|txt|docx?|html?|pptx?|xlsx?|csv)", re.IGNORECASE)
# With no spaces; or a file, perhaps with its page; or a short title.
_DOCUMENT_NAME = re.compile(
    rf"[!-~]{{1,2000}}|[^\s。、，！？]{{1,40}}|(?i:{FILE_NAME.pattern})(?:\W+(?i:p|pp|page|chunk)?\W*[\d-]+\)?)?"
    r"|[A-Z][\w&'-]*(?: (?:[A-Z\d][\w&'-]*|of|and|the|for|&)){1,7}"
)
_ID = re.compile(r"[!-~]{1,200}")
_PAGE = re.compile(r"(\d{1,9})(?:\.0)?")
NUMBERS = re.compile(r"\[[\d\s,]+\]")
_DEEPEVAL_SOURCE = re.compile(r"deepeval_source=(?P<doc_id>.*?),deepeval_context=(?P<text>.*)", re.DOTALL)
_OWN_NAMES = frozenset(PART_NAMES) - {"metadata"}
_LOCATION = re.compile(rf"(?=\S+\Z)(?:https?://.+|{FILE_NAME.pattern})", re.IGNORECASE)
_MARKDOWN_TABLE = re.compile(r"^[ \t]*\|.*\|[ \t\r]*$|-:? *\| *:?--", re.MULTILINE)


def _flat(items: list[Any]) -> list[Any]:
    flat: list[Any] = []
    for item in items:
        if type(item) is dict:
            flat.append(item)
            continue
        if type(item) is str and item[:2] in ("['", '["', "[{"):
            with suppress(ValueError):
                item = as_structure(item)
        if type(item) is not list:
            flat.append(item)
            continue
        match item:
            case [dict(passage), float(score)]:
                flat.append(passage | {"score": score})
            case [str(text), float(score)]:
                flat.append({"text": text, "score": score})
            case [str(title), list(sentences)] if all(type(each) is str for each in sentences):
                flat.append({"title": title, "text": " ".join(map(str.strip, sentences))})
            case _:
                flat += _flat(item)
    return flat


def as_items(value: Any, piped: bool = False) -> list[Any] | None:
    if type(value) is list:
        return _flat(value)
    value = as_structure(value)
    if is_nothing(value):
        return None
    if isinstance(value, str) and piped and not _MARKDOWN_TABLE.search(value):
        return list(value.split("|"))
    return _flat(value) if isinstance(value, list) else [value]


def _page(value: object) -> int | None:
    """A page label such as "iv" is no page number."""
    return int(found[1]) if (found := _PAGE.fullmatch(str(value))) else None


def named_parts(item: Json) -> Json:
    """What an object holds, itself or in its metadata, under our names."""
    if _OWN_NAMES.issuperset(item):
        return item
    keys = find_part_keys(tuple(item))
    if not all(item.values()):
        keys = keys | find_part_keys(tuple(key for key in item if not is_empty(item[key])))
    found = {name: item[key] for name, key in keys.items()}
    if "metadata" in found and isinstance(metadata := as_structure(found["metadata"]), dict):
        inner = find_part_keys(tuple(key for key in metadata if not is_empty(metadata[key])))
        found |= {name: metadata[key] for name, key in inner.items() if is_empty(found.get(name))}
    return found


def as_passage(item: Any) -> Json:
    if not isinstance(item, dict):
        if NOT_WRITTEN_OUT.fullmatch(whole := as_text(item)):
            raise ValueError(
                f"{shown(whole)} stands for a list or object that was not written out. "
                "Export it as JSON (in PowerShell, with `ConvertTo-Json -Depth 9`)"
            )
        marked = _DEEPEVAL_SOURCE.fullmatch(whole)
        return marked.groupdict() if marked else {"text": whole}
    found = named_parts(item)
    text = found.get("text")
    passage: Json = {
        "text": text if type(text) is str else as_text(text),
        "doc_id": as_name(found.get("doc_id")),
        "score": as_number(found.get("score")),
    }
    if "page" in found:
        passage["page"] = _page(found["page"])
    if "id" in found:
        passage["id"] = as_name(found["id"])
    if text is None:
        refuse_hidden_text(item, passage["doc_id"] or passage.get("id"))
    return passage


def refuse_hidden_text(item: Json, name: str | None) -> None:
    """An id may stand for a text, unless the object has that text under a key that we do not know."""
    if not name or any(isinstance(item[key], str) and " " in item[key] for key in unknown_part_keys(item)):
        raise ValueError(f"{shown(item)} has no text. Put it under the key `text`")


def _passages(value: Any, piped: bool = False) -> list[Json] | None:
    items = as_items(value, piped)
    return None if items is None else [as_passage(item) for item in items if item is not None]


def as_names(value: Any) -> list[str | None] | None:
    if isinstance(value, str) and NUMBERS.fullmatch(value.strip()):
        value = re.findall(r"\d+", value)
    items = as_items(value)
    return None if items is None else [as_name(item) for item in items]


def name_parts(row: Row, parts: list[Json], key: str | None, field: str = "doc_id") -> None:
    """Give `parts` the names that a column of their own holds: one for all, or one each."""
    if key is None or not parts or not (names := row.cell(key, as_names)):
        return
    if len(names) not in (1, len(parts)):
        what = "ids" if field == "id" else "documents"
        raise row.error(
            f"{len(names)} {what} do not pair with {counted(len(parts), 'text')}. Name one for each", key
        )
    for part, name in zip(parts, names * len(parts), strict=False):
        part[field] = part.get(field) or name


def may_only_cite(row: Row) -> bool:
    """A column of sources may name the documents that the answer cites, and hold none of their text."""
    return row.columns.fields.get("retrieved", "").lower().endswith(("sources", "documents"))


def _named_only(row: Row, passages: list[Json]) -> list[Json]:
    """File names, and ids where the evidence is ids too, are not the passages' text."""
    texts = [passage["text"] for passage in passages]
    by_id = source_of(row.source).qrels or row.columns.fields.keys() & {"relevant_ids", "relevant_doc_ids"}
    if (
        by_id
        and not any(each.get("id") or each.get("doc_id") for each in passages)
        and all(map(_ID.fullmatch, texts))
    ):
        return [each | {"text": "", "id": each["text"], "doc_id": each["text"]} for each in passages]
    if all(len(text) < 500 and _LOCATION.fullmatch(text) for text in texts):
        return [each | {"text": "", "doc_id": each["text"]} for each in passages]
    return passages


def retrieved(row: Row) -> list[Json] | None:
    columns = row.columns
    convert = partial(_passages, piped=columns.piped)
    column = row.key("retrieved", convert) or ""
    passages = row.cell(column, convert) if column else None
    if passages is None and columns.passages:
        passages = [passage for key in columns.passages for passage in row.cell(key, _passages) or []]
    cites = column.lower().endswith(("sources", "documents"))
    if cites and passages and all(_DOCUMENT_NAME.fullmatch(passage["text"]) for passage in passages):
        passages = None
    elif passages and " " not in passages[0]["text"]:
        passages = _named_only(row, passages)
    ids, documents = columns.fields.get("retrieved_ids"), columns.fields.get("retrieved_doc_ids")
    if not (key := ids or documents):
        return passages
    if not passages and (names := row.cell(key, as_names)) is not None:
        passages = [{"text": ""} for _ in names]
    name_parts(row, passages or [], ids, "id")
    # Ragas does not say whether its ids are of passages or of documents.
    name_parts(row, passages or [], documents or ids)
    return passages
