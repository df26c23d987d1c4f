"""Telling which document a system means by a path, a URL or a title."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from ragaudit.core.records import Passage

_EXTENSION = re.compile(r"\.(pdf|docx?|x?html?|md|markdown|txt|text|rst|rtf|odt|pptx?|xlsx?|csv|json|xml)\Z")
_URL = re.compile(r"[a-z][a-z0-9+.-]+://(?:www\.)?([^?#]*)(\?[^#]*)?", re.IGNORECASE)
_PAGE = re.compile(r"#page=\d+\Z")
_SEPARATORS = re.compile(r"[\s_-]+")


class _Name(NamedTuple):
    folders: tuple[str, ...]
    stem: str
    extension: str
    query: str

    @property
    def title(self) -> str:
        return _SEPARATORS.sub(" ", self.stem)


@lru_cache(maxsize=1 << 16)
def _parse(name: str) -> _Name:
    url = _URL.match(name.strip())
    path, query = url.groups("") if url else (_PAGE.sub("", name.strip()), "")
    path = unicodedata.normalize("NFC", unquote(path)).casefold()
    *folders, file = [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..")] or [""]
    extension = _EXTENSION.search(file)
    if not extension:
        return _Name(tuple(folders), file, "", query)
    # After a file's name a query is a signature or a download flag. Elsewhere it may be what names the page.
    return _Name(tuple(folders), file[: extension.start()], extension[1], "")


def _likeness(one: _Name, other: _Name) -> tuple[int, ...] | None:
    """How well two names with the same title agree. None if they are of different documents."""
    shared = min(len(one.folders), len(other.folders))
    if one.query != other.query or one.folders[::-1][:shared] != other.folders[::-1][:shared]:
        return None
    return shared, one.stem == other.stem, one.extension == other.extension, one.folders == other.folders


class DocumentNames:
    """Known documents. Another name is one of them if its path ends the same, whatever case and extension."""

    def __init__(self, doc_ids: Iterable[str]) -> None:
        self._resolved: dict[str, str | None] = {doc_id: doc_id for doc_id in doc_ids}
        self._own = {None, *self._resolved}
        self._by_title: dict[str, list[str]] = defaultdict(list)
        for doc_id in self._resolved:
            self._by_title[_parse(doc_id).title].append(doc_id)

    def resolve(self, name: str) -> str | None:
        """The known document that fits best, or None if none does or two fit as well."""
        if name not in self._resolved:
            best = _best(name, self._by_title.get(_parse(name).title, []))
            self._resolved[name] = best[0] if len(best) == 1 else None
        return self._resolved[name]

    def resembles(self, name: str) -> bool:
        """Whether some known document has this title, in whatever folder."""
        return _parse(name).title in self._by_title

    def sources(self, passages: Sequence[Passage]) -> list[str | None]:
        """Each passage's document: its known name, or else the name given, or None if it names none."""
        given = [passage.doc_id or None for passage in passages]
        if self._own.issuperset(given):
            return given
        known = [name and self.resolve(name) for name in given]
        sources = []
        for name, doc_id in zip(given, known, strict=True):
            # Retrieved side by side, report.pdf and old/report.pdf are two documents.
            rivals = {each for each, meant in zip(given, known, strict=True) if each and meant == doc_id}
            sources.append(doc_id if doc_id and (len(rivals) == 1 or name in _best(doc_id, rivals)) else name)
        return sources


def _best(name: str, candidates: Iterable[str]) -> list[str]:
    fits = {each: fit for each in candidates if (fit := _likeness(_parse(name), _parse(each)))}
    best = max(fits.values(), default=None)
    return [each for each, fit in fits.items() if fit == best]
