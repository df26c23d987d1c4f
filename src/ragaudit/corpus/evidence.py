"""The one evidence matcher, for dataset checks, retrieval metrics and highlighting."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from ragaudit.core.folding import fold
from ragaudit.core.records import Evidence, Passage
from ragaudit.corpus.columns import interrupted
from ragaudit.corpus.coverage import STRETCH, held_parts, is_long, merged, weight
from ragaudit.corpus.names import DocumentNames
from ragaudit.corpus.pieces import SURE_LENGTH, covering_passages, find_pieces
from ragaudit.corpus.search import Searchable, Span

__all__ = [
    "EvidenceRanks",
    "Searchable",
    "Span",
    "fold",
    "found_at",
    "highlights",
    "match_quote",
    "searchable",
]

# Without its other half, a piece of a long quote needs this many letters to be more than a common phrase.
_TELLING_LENGTH = 24
# A real part of a long quote is half of it, or this many letters in a row, or most of a passage.
_REAL_PART = 200
_MOST = 0.8
# A run retrieves the same chunks again and again.
searchable = lru_cache(maxsize=4096)(Searchable)


class EvidenceRanks(NamedTuple):
    """Where the passages hold one piece of evidence."""

    # The least k such that the top k passages hold it or, of a long quote, a real part.
    found_at: int | None = None
    # By the rank of each passage that holds some of it, the share that is covered up to there.
    shares: tuple[tuple[int, float], ...] = ()
    # A short quote, in passages with no markup and no other column in the way.
    is_plain: bool = True


def found_at(evidence: Evidence, passages: Sequence[Passage]) -> int | None:
    """The least k such that the top k passages cover all of the quote, leaving out other documents'."""
    sources = DocumentNames([evidence.doc_id] if evidence.doc_id else []).sources(passages)
    return next((rank for rank, share in match_quote(evidence, passages, sources).shares if share == 1), None)


def match_quote(
    evidence: Evidence, passages: Sequence[Passage], sources: Sequence[str | None]
) -> EvidenceRanks:
    """`sources` are the passages' documents in the evidence's own terms."""
    quote, doc_id = searchable(evidence.quote), evidence.doc_id
    if not quote.skeleton:
        return EvidenceRanks()
    texts = {
        rank: searchable(passage.text)
        for rank, (passage, source) in enumerate(zip(passages, sources, strict=True), 1)
        if not doc_id or not source or source == doc_id
    }
    if is_long(quote):
        return _by_coverage(quote, texts)
    whole_at, holders = _whole(quote, texts)
    if not whole_at:
        across = [rank for rank, text in texts.items() if interrupted(quote, text)]
        return (
            EvidenceRanks(across[0], tuple((rank, 1) for rank in across), False)
            if across
            else EvidenceRanks()
        )
    is_plain = not (quote.has_markup or texts[whole_at].has_markup)
    return EvidenceRanks(whole_at, tuple([(rank, rank >= whole_at) for rank in holders]), is_plain)


def _whole(quote: Searchable, texts: dict[int, Searchable]) -> tuple[int | None, list[int]]:
    """The rank by which all of the quote is there, and the ranks that hold it or a piece that it needs."""
    holders: list[int] = []
    earlier = []
    for rank, text in texts.items():
        if quote.skeleton in text.skeleton and text.locate(quote):
            holders.append(rank)
        elif not holders:
            earlier.append(rank)
    if len(earlier) > 1 and (places := covering_passages(quote, [texts[rank] for rank in earlier])):
        return earlier[places[-1]], [earlier[place] for place in places] + holders
    return holders[0] if holders else None, holders


def _cut_ends(quote: Searchable, texts: dict[int, Searchable], parts: dict[int, list[Span]]) -> None:
    """Add to `parts` the few letters that a chunk boundary left, which alone could be chance."""
    length, scale = len(quote.skeleton), weight(quote)
    covered = merged(chain.from_iterable(parts.values()))
    if len(covered) > len(texts):
        return  # So many holes are not from cuts.
    for before, after in pairwise([Span(0, 0), *covered, Span(length, length)]):
        if not 0 < (after.start - before.end) * scale < 2 * STRETCH:
            continue
        start, end = quote.span(
            max(before.end - _TELLING_LENGTH, 0), min(after.start + _TELLING_LENGTH, length)
        )
        # Out to whole words and numbers, where the script has spaces.
        start = quote.text.rfind(" ", max(start - _TELLING_LENGTH, 0), start) + 1 or start
        end = max(quote.text.find(" ", end, end + _TELLING_LENGTH), end)
        whole_at, holders = _whole(Searchable(quote.text[start:end]), texts)
        if whole_at:
            parts |= {rank: parts.get(rank, []) for rank in holders}
            parts[whole_at].append(Span(before.end, after.start))


def _by_coverage(quote: Searchable, texts: dict[int, Searchable]) -> EvidenceRanks:
    length, scale = len(quote.skeleton), weight(quote)
    parts = {
        rank: held
        for rank, text in texts.items()
        if (held := [Span(0, length)] if text.locate(quote) else held_parts(quote, text)[0])
    }
    if parts and len(texts) > 1:
        _cut_ends(quote, texts, parts)
    covered: list[Span] = []
    shares, first = [], None
    for rank, held in sorted(parts.items()):
        covered = merged([*covered, *held])
        letters, own = (sum(end - start for start, end in spans) for spans in (covered, held))
        is_mostly_quote = own >= max(_MOST * len(texts[rank].skeleton), STRETCH / scale)
        # Scraps, such as the header of every page, do not add up to a real part.
        longest = max((end - start for start, end in covered), default=0)
        if is_mostly_quote or letters >= length / 2 or longest >= _REAL_PART / scale:
            first = first or rank
        shares.append((rank, letters / length if first else 0))
    return EvidenceRanks(first, tuple(shares) if first else (), is_plain=False)


def _partly(quote: Searchable, passage: Searchable) -> list[Span]:
    if is_long(quote):
        runs = held_parts(quote, passage)[1]
        return [passage.span(run.start + run.shift, run.end + run.shift) for run in runs]
    if (found := interrupted(quote, passage)) or not (pieces := find_pieces(quote, passage)):
        return found
    longest = max(pieces, key=lambda piece: piece.end - piece.start)
    enough = max(SURE_LENGTH, min(_TELLING_LENGTH, len(quote.skeleton) // 3))
    return [longest.span] if not longest.lacks_sign and longest.end - longest.start >= enough else []


def highlights(quotes: Iterable[str], text: str) -> list[Span]:
    """Where a passage holds the quotes, or the part of one that a chunk boundary left. In order, disjoint."""
    passage = searchable(text)
    spans: list[Span] = []
    for quote in map(searchable, quotes):
        if quote.skeleton:
            spans += list(passage.locate_all(quote)) or _partly(quote, passage)
    return merged(spans)
