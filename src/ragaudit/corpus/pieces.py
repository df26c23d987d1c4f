"""Quotes that chunk boundaries cut: the pieces that each passage holds, and whether they make a whole.

A piece runs to an edge of its passage wherever the quote goes on. Text that merely begins like the quote
and then says something else is no piece.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from ragaudit.core.folding import JOINED, mark_at, plain_punctuation
from ragaudit.corpus.search import INSIDE_WORD, Searchable, Span, has_blocks, occurrences, shared_length

# A shorter piece could be chance, so its case, spacing and punctuation must be the quote's too.
SURE_LENGTH = 10
# Where a header or footer that a system wraps around a chunk may meet the chunk.
_DELIMITER = re.compile(r'[\n<>\[\]|:："“”…()（）【】]|\.\.\.|---')
_HEADER_END = re.compile(r'(?:[\s>\]|:："“…)】]|\.\.\.|---)\Z')
_FOOTER_START = re.compile(r'[\s<\[|"”…(（【]|\.\.\.|---')
# Passages that share this much of their beginning or end have it from a template.
_TEMPLATE_LENGTH = 6
# Only chunks of a letter or two can be chained in more ways than this.
_MAX_CHAINS = 5000


class Piece(NamedTuple):
    """Indexes `start` to `end` of the quote, at `span` in a passage, with the gaps on either side there."""

    start: int
    end: int
    span: Span
    before: str
    after: str
    # The quote begins with a sign, as in "-5", and a chunk boundary parted that from its number.
    lacks_sign: bool = False


class _Edges:
    """The indexes at which a chunk may begin or end inside a passage."""

    def __init__(self, passage: Searchable, header: int, footer: int) -> None:
        length = len(passage.skeleton)
        # The chunks may by chance share a letter or two with each other, as well as the template.
        self.starts = {0, *range(max(header - 2, 0), min(header + 1, length))}
        self.ends = {length, *range(max(length - footer, 0), min(length - footer + 3, length))}
        self._body = Span(header, length - footer)
        self._delimiters: dict[int, list[str]] = defaultdict(list)
        for delimiter in _DELIMITER.finditer(passage.text):
            self._delimiters[passage.lengths[delimiter.start()]].append(delimiter[0])
        self.indexes = sorted({*self.starts, *self.ends, *self._delimiters})

    def in_body(self, start: int, end: int) -> bool:
        return end > self._body.start and start < self._body.end

    def delimits(self, index: int, gap_in_quote: str) -> bool:
        # The colon of "Speed: 8" is no edge for the quote "Speed: 6".
        found = self._delimiters.get(index, [])
        return "\n" in found or any(found.count(each) > gap_in_quote.count(each) for each in found)


_edges = lru_cache(maxsize=1024)(_Edges)


def _alignments(wanted: str, held: str, edges: list[int]) -> Iterator[tuple[int, int, int]]:
    """Each (at, start, end) where `wanted[start:end]` is at `held[at:]`, cut only at edges."""
    for number, edge in enumerate(edges):
        # A piece of one letter, and then the longer ones, which two letters find sooner.
        if edge and held[edge - 1] == wanted[0]:
            yield edge - 1, 0, 1
        if edge > 1:
            for last in occurrences(held[edge - 2 : edge], wanted[:edge]):
                if held.endswith(wanted[: last + 2], 0, edge):
                    yield edge - last - 2, 0, last + 2
        if held[edge : edge + 1] == wanted[-1]:
            yield edge, len(wanted) - 1, len(wanted)
        if edge + 1 < len(held):
            for start in occurrences(held[edge : edge + 2], wanted):
                if held.startswith(wanted[start:], edge):
                    yield edge, start, len(wanted)
        for later in edges[number + 1 :]:
            if held[edge:later] not in wanted:
                break
            for start in occurrences(held[edge:later], wanted):
                yield edge, start, start + later - edge


def _is_exact(quote: Searchable, passage: Searchable, piece: Piece, at_start: bool, at_end: bool) -> bool:
    """Whether case, spacing and punctuation are the quote's too, in the piece and on either side of it."""
    start, end = quote.span(piece.start, piece.end)
    if quote.text[start:end].split() != passage.text[piece.span.start : piece.span.end].split():
        return False
    before, after = quote.gap(piece.start).strip(), quote.gap(piece.end).strip()
    if piece.start:
        opens = piece.before[-1:] in before[-1:] or bool(_HEADER_END.search(piece.before))
    else:
        in_word = INSIDE_WORD.match(passage.text, piece.span.start)
        opens = at_start or (piece.before.rstrip().endswith(before[-1:]) and not in_word)
    if piece.end < len(quote.skeleton):
        closes = piece.after[:1] in after[:1] or bool(_FOOTER_START.match(piece.after))
    else:
        in_word = INSIDE_WORD.match(passage.text, piece.span.end)
        closes = at_end or (piece.after.lstrip().startswith(after[:1]) and not in_word)
    return opens and closes


def find_pieces(quote: Searchable, passage: Searchable, template: tuple[int, int] = (0, 0)) -> list[Piece]:
    edges = _edges(passage, *template)
    pieces = []
    for at, start, end in set(_alignments(quote.skeleton, passage.skeleton, edges.indexes)):
        until = at + end - start
        is_sure = end - start >= SURE_LENGTH
        if not (is_sure or edges.in_body(at, until)):
            continue
        piece = Piece(start, end, passage.span(at, until), passage.gap(at), passage.gap(until))
        at_start, at_end = at in edges.starts, until in edges.ends
        opens = at_start or edges.delimits(at, quote.gap(start))
        if start == 0 and passage.opens(quote, piece.span.start):
            opens = True
        elif start == 0:
            opens = opens and bool(quote.first_mark) and not passage.mark(at)
            piece = piece._replace(lacks_sign=True)
        if end < len(quote.skeleton):
            closes = at_end or edges.delimits(until, quote.gap(end))
        else:
            closes = passage.closes(quote, piece.span.end)
        fits = opens and closes and passage.agrees(quote, at, start, end)
        if fits and (is_sure or _is_exact(quote, passage, piece, at_start or piece.lacks_sign, at_end)):
            pieces.append(piece)
    for gap in map(passage.gap, edges.ends) if quote.first_mark else ():
        if any(word.endswith(quote.first_mark) for word in plain_punctuation(gap).split()):
            pieces.append(Piece(0, 0, Span(0, 0), "", gap))
    return sorted(pieces)


def _template(passages: Sequence[Searchable]) -> tuple[int, int]:
    """How much of every passage is a header and a footer that they all share."""
    distinct = {passage.skeleton for passage in passages}
    if len(distinct) < 2:
        return 0, 0
    header = shared_length(*distinct)
    footer = shared_length(*(each[::-1] for each in distinct))
    return header * (header >= _TEMPLATE_LENGTH), footer * (footer >= _TEMPLATE_LENGTH)


def _could_cover(quote: Searchable, passages: Sequence[Searchable]) -> bool:
    """A quick test: n passages make at most n - 1 cuts, so at most that many blocks can be in none."""
    wanted, held = quote.skeleton, "".join([passage.skeleton for passage in passages])
    # Few long blocks settle most cases, and are the quickest to look for.
    sizes = len(wanted) // (len(passages) + 1) + 1, 5 if wanted.isascii() else 3
    return all(has_blocks(wanted, held, size, spare=len(passages) - 1) for size in sizes)


def _extends(first: Piece, second: Piece) -> bool:
    """Overlapping pieces may end at the same letter, and only one hold the sign that comes next."""
    return second.start <= first.end and (second.end, len(second.after)) > (first.end, len(first.after))


def _joins(quote: Searchable, first: Piece, second: Piece) -> bool:
    """Pieces that only touch must not lose or gain the point of "1.5" or the sign of "-5" between them."""
    if second.start < first.end or second.end == first.end or not quote.skeleton[second.start].isdecimal():
        return True
    between, wanted = plain_punctuation(first.after + second.before), quote.mark(second.start)
    if wanted in ("", JOINED):
        seen = quote.skeleton[first.end - 1] + between + "0"
        return mark_at(seen, len(seen) - 1).lstrip("<>=") in plain_punctuation(quote.gap(second.start))
    return all(character in between for character in wanted)


def _chain(quote: Searchable, pieces: list[tuple[Piece, int]]) -> set[int]:
    """The passages whose pieces, one of each, make a chain from the quote's start to its end."""
    reach = 0
    for piece, _ in sorted(pieces):
        reach = max(reach, piece.end) if piece.start <= reach else reach
    if reach < len(quote.skeleton):
        return set()
    chains = [(piece, {rank}) for piece, rank in pieces if piece.start == 0 and not piece.lacks_sign]
    for _ in range(_MAX_CHAINS):
        if not chains:
            break
        last, used = chains.pop()
        if last.end == len(quote.skeleton):
            return used
        # Of like pieces, one is enough to try: with tiny chunks there are many.
        following = {
            piece: rank
            for piece, rank in pieces
            if _extends(last, piece) and rank not in used and _joins(quote, last, piece)
        }
        chains += [(piece, used | {following[piece]}) for piece in sorted(following, key=attrgetter("end"))]
    return set()


def covering_passages(quote: Searchable, passages: Sequence[Searchable]) -> list[int]:
    """The places, counted from 0, of the earliest passages that cover the quote with pieces."""
    if len(passages) < 2 or not _could_cover(quote, passages):
        return []
    template = _template(passages)
    pieces: list[tuple[Piece, int]] = []
    for rank, passage in enumerate(passages):
        found = find_pieces(quote, passage, template)
        pieces += [(piece, rank) for piece in found]
        if found and (used := _chain(quote, pieces)):
            return sorted({*used, rank})
    return []
