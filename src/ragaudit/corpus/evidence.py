"""The one evidence matcher, for dataset checks, retrieval metrics and highlighting."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from ragaudit.core.folding import fold
from ragaudit.core.records import Evidence, Passage
from ragaudit.corpus.names import DocumentNames
from ragaudit.corpus.pieces import SURE_LENGTH, find_pieces, passages_needed
from ragaudit.corpus.search import Searchable, Span

__all__ = ["Searchable", "Span", "fold", "found_at", "highlights", "rank_among"]

# Without its other half, a piece of a long quote needs this many letters to be more than a common phrase.
_TELLING_LENGTH = 24
# A run retrieves the same chunks again and again.
_searchable = lru_cache(maxsize=4096)(Searchable)


def found_at(evidence: Evidence, passages: Sequence[Passage]) -> int | None:
    """The least k such that the top k passages cover the quote, leaving out those of other documents."""
    sources = DocumentNames([evidence.doc_id] if evidence.doc_id else []).sources(passages)
    return rank_among(evidence, passages, sources)


def rank_among(evidence: Evidence, passages: Sequence[Passage], sources: Sequence[str | None]) -> int | None:
    """`found_at`, given each passage's document in the evidence's own terms."""
    quote = Searchable(evidence.quote)
    if not quote.skeleton:
        return None
    whole_at = None
    ranks, earlier = [], []
    for rank, (passage, source) in enumerate(zip(passages, sources, strict=True), 1):
        if evidence.doc_id and source and source != evidence.doc_id:
            continue
        text = _searchable(passage.text)
        if text.locate(quote):
            whole_at = rank
            break
        ranks.append(rank)
        earlier.append(text)
    needed = passages_needed(quote, earlier)
    return ranks[needed - 1] if needed else whole_at


def highlights(quotes: Iterable[str], text: str) -> list[Span]:
    """Where a passage holds the quotes, or the part of one that a chunk boundary left. In order, disjoint."""
    passage = _searchable(text)
    spans: list[Span] = []
    for quote in map(Searchable, quotes):
        if whole := list(passage.locate_all(quote)):
            spans += whole
        elif quote.skeleton and (pieces := find_pieces(quote, passage)):
            longest = max(pieces, key=lambda piece: piece.end - piece.start)
            enough = max(SURE_LENGTH, min(_TELLING_LENGTH, len(quote.skeleton) // 3))
            if not longest.lacks_sign and longest.end - longest.start >= enough:
                spans.append(longest.span)
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
