"""The passages that a trace's model was shown."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from ragaudit.core.files import Json
from ragaudit.tables.cells import as_name, as_number
from ragaudit.tables.spans.payloads import named
from ragaudit.tables.spans.span import TraceSpan, first_of, is_hidden, payload

_DOCUMENTS = (
    *("documents", "docs", "sourcedocuments", "retrieveddocuments", "retrieveddocs", "retrievedcontexts"),
    *("sourcenodes", "nodes", "passages", "chunks", "contexts", "context"),
)
_OUTPUTS = ("output", "outputs", "result", "results", "matches", "data", "artifact", "content")
_TEXT = ("pagecontent", "content", "text", "chunk", "passage", "snippet", "document", "body")
_DOC_ID = (
    "docid",
    "documentid",
    "source",
    "sourcefile",
    "filename",
    "filepath",
    "file",
    "path",
    "url",
    "title",
)
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_PIECE = 40
# The share of a passage's pieces in a prompt from which it was shown, and up to which it was not.
# Neighbouring chunks overlap, so a passage that was left out is seldom wholly absent.
_SHOWN, _LEFT_OUT = 0.9, 0.5


def letters(text: str) -> str:
    """A text without what a prompt's layout may change: spacing, punctuation and JSON's escapes."""
    return re.sub(r"[\W_]+", "", _ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), text))


def _name(values: list[Any]) -> str | None:
    return next(filter(None, (as_name(each) for each in values if isinstance(each, str | int))), None)


def _passage(item: Any) -> Json | None:
    if isinstance(item, list) and len(item) == 2 and isinstance(item[0], dict):
        item = item[0] | {"score": item[1]}
    if isinstance(item, str):
        # LlamaIndex prints a node with its id and no text.
        return None if item.startswith(("<Node", "Node ID:")) else {"text": item, "metadata": {}}
    if not isinstance(item, dict):
        return None
    if isinstance(inner := first_of(item, "kwargs", "node", "payload"), dict):
        item = {"score": item.get("score")} | inner
    metadata = next((each for each in named(item, ("metadata", "meta")) if isinstance(each, dict)), {})

    def find(*names: str) -> list[Any]:
        return named(item, names) + named(metadata, names)

    pages = (str(page).removesuffix(".0") for page in find("page", "pagenumber", "pagelabel"))
    passage: Json = {
        "text": next((text for text in named(item, _TEXT) if isinstance(text, str)), ""),
        "doc_id": _name(find(*_DOC_ID)),
        "id": _name(find("chunkid", "passageid", "id")),
        "page": next((int(page) for page in pages if page.isdecimal()), None),
        "metadata": metadata,
    }
    with suppress(ValueError):
        passage["score"] = as_number(next(iter(find("score", "relevancescore")), None))
    return passage


def documents_in(value: Any, anywhere: bool = False) -> list[Json] | None:
    """Under a name for documents or, with `anywhere`, whatever a search returned."""
    if isinstance(value, list) and anywhere:
        found = [passage for passage in map(_passage, value) if passage]
        readable = any(each["text"] or each.get("id") or each.get("doc_id") for each in found)
        return found if readable or not value else None
    if isinstance(value, str) and anywhere:
        parsed = payload(value)
        inside = documents_in(parsed, True) if isinstance(parsed, list | dict) else None
        return [{"text": value, "metadata": {}}] if inside is None and value.strip() else inside
    inner = named(value, (*_DOCUMENTS, *_OUTPUTS) if anywhere else _DOCUMENTS)
    return next((each for each in (documents_in(one, True) for one in inner) if each is not None), None)


def found_by(span: TraceSpan) -> list[Json] | None:
    """None when the span does not tell all that it found."""
    returned = documents_in(span.returned, anywhere=True)
    if span.documents is None:
        # OpenInference writes no attribute for an empty list, but then the span has its input.
        nothing = span.returned is None and span.given is not None and span.lists_documents
        found = [] if nothing and not span.incomplete and not is_hidden(span.given) else returned
    else:
        found = [passage for passage in map(_passage, span.documents) if passage]
        more = isinstance(span.returned, list) and len(span.returned) > len(found)
        if span.incomplete or more or len(returned or ()) > len(found):
            found = returned if returned and len(returned) >= len(found) else None
    return None if any(is_hidden(passage["text"]) for passage in found or ()) else found


def searched(searches: list[TraceSpan]) -> list[Json] | None:
    """What the retrievers found. A reranker's choice replaces what was found just before it."""
    kept: list[list[Json] | None] = []
    waiting: list[list[Json] | None] = []
    for span in searches:
        if span.kind != "reranker":
            waiting.append(found_by(span))
        else:
            kept[len(kept) - (0 if waiting else 1) :] = [found_by(span)]
            waiting = []
    results = kept + waiting
    if None in results:
        return None
    if len(results) == 1:
        return results[0]
    unique: dict[object, Json] = {}
    for passage in (passage for found in results for passage in found or ()):
        unique.setdefault((passage["text"] or passage.get("id"), passage.get("doc_id")), passage)
    return list(unique.values())


class Prompt:
    """All the text that a model was sent."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def letters(self) -> str:
        return letters(self.text)

    def share_of(self, text: str) -> float:
        if text in self.text or (wanted := letters(text)) in self.letters:
            return 1
        pieces = [wanted[at : at + _PIECE] for at in range(0, len(wanted), _PIECE)]
        return sum(len(piece) for piece in pieces if piece in self.letters) / len(wanted)

    def holds(self, text: str) -> bool:
        return bool(text.strip()) and self.share_of(text) >= _SHOWN

    def _widened(self, passage: Json) -> Json:
        """A sentence may be swapped for the window round it, which its metadata holds."""
        for key, wider in passage["metadata"].items():
            if not (isinstance(wider, str) and len(wider) > len(passage["text"]) > 0):
                continue
            swapped = self.text.count(wider) > self.text.count(f"{key}: {wider}")
            if swapped and passage["text"].strip() in wider:
                return passage | {"text": wider}
        return passage

    def shown(self, found: list[Json]) -> tuple[list[Json], bool]:
        """The passages that are in the prompt, or else all of them and that this cannot be told."""
        passages = [self._widened(passage) for passage in found]
        shares = [self.share_of(passage["text"]) for passage in passages]
        if all(share >= _SHOWN for share in shares):
            return passages, False
        kept = [passage for passage, share in zip(passages, shares, strict=True) if share >= _SHOWN]
        ends_inside = any(
            share < _SHOWN and self.letters[-_PIECE // 2 :] in letters(passage["text"])[:-1]
            for passage, share in zip(passages, shares, strict=True)
        )
        partly = any(_LEFT_OUT < share < _SHOWN for share in shares)
        if ends_inside or partly or not any(passage["text"] for passage in kept):
            return passages, True
        return kept, False
