"""Finding a case's quotes in the corpus."""

from dataclasses import dataclass
from functools import cache

from rapidfuzz import fuzz

from ragaudit.core.records import Evidence
from ragaudit.corpus.documents import Corpus
from ragaudit.corpus.evidence import Searchable, Span, fold
from ragaudit.corpus.names import DocumentNames
from ragaudit.dataset.measures import Layout

_SURROUNDINGS = 100


@dataclass(frozen=True)
class Found:
    doc_id: str
    span: Span


class Locator:
    """A corpus that remembers what was looked up in it."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.names = DocumentNames(corpus)
        self._searchable = cache(lambda doc_id: Searchable(corpus[doc_id].text))
        self._layout = cache(lambda doc_id: Layout(corpus[doc_id]))
        self._found: dict[tuple[str | None, str], list[Found]] = {}

    def _everywhere(self, doc_id: str | None, quote: str) -> list[Found]:
        if (doc_id, quote) not in self._found:
            sought = Searchable(quote)
            self._found[doc_id, quote] = [
                Found(name, span)
                for name in ([doc_id] if doc_id else self.corpus)
                if (span := self._searchable(name).locate(sought))
            ]
        return self._found[doc_id, quote]

    def find(self, evidence: Evidence) -> list[Found]:
        """The quote in its own document or, if it names none, in each document that has it."""
        if not evidence.quote:
            return []
        doc_id = self.names.resolve(evidence.doc_id) if evidence.doc_id else None
        return [] if evidence.doc_id and not doc_id else self._everywhere(doc_id, evidence.quote)

    def page(self, evidence: Evidence) -> Found | None:
        """The page that it names, if the corpus has that."""
        doc_id = self.names.resolve(evidence.doc_id) if evidence.doc_id else None
        if not doc_id or evidence.page is None:
            return None
        edges = [*self.corpus[doc_id].page_starts, len(self.corpus[doc_id].text)]
        return (
            Found(doc_id, Span(*edges[evidence.page - 1 : evidence.page + 1]))
            if 0 < evidence.page < len(edges)
            else None
        )

    def _likely_documents(self, evidence: Evidence) -> list[str]:
        doc_id = self.names.resolve(evidence.doc_id) if evidence.doc_id else None
        return [doc_id] if doc_id else list(self.corpus)

    def nearest_work(self, evidence: Evidence) -> int:
        """Roughly how many pairs of characters `nearest` compares."""
        return len(evidence.quote) * sum(
            len(self.corpus[name].text) for name in self._likely_documents(evidence)
        )

    def nearest(self, evidence: Evidence) -> Evidence | None:
        """What a quote that was not found may mean: itself in another document, or text much like it."""
        if not evidence.quote:
            return None
        if elsewhere := self._everywhere(None, evidence.quote):
            return self.quote(elsewhere[0])
        candidates = [
            self.quote(Found(name, span))
            for name in self._likely_documents(evidence)
            if (span := self._searchable(name).nearest(evidence.quote))
        ]
        return max(candidates, key=lambda each: fuzz.ratio(each.quote, evidence.quote), default=None)

    def quote(self, found: Found) -> Evidence:
        text = self.corpus[found.doc_id].text[found.span.start : found.span.end]
        return Evidence(doc_id=found.doc_id, quote=" ".join(text.split()))

    def location(self, found: Found) -> str:
        return self._layout(found.doc_id).location(found.span)

    def surroundings(self, found: Found) -> tuple[str, str]:
        """The text on either side, folded so that it is the same however the document is wrapped."""
        text, (start, end) = self.corpus[found.doc_id].text, found.span
        before, after = text[max(start - 10 * _SURROUNDINGS, 0) : start], text[end : end + 10 * _SURROUNDINGS]
        return fold(before)[-_SURROUNDINGS:], fold(after)[:_SURROUNDINGS]
