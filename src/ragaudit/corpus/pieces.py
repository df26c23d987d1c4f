"""Quotes that chunk boundaries cut: the pieces that each passage holds, and whether they make a whole.

A piece runs to an edge of its passage wherever the quote goes on. Text that merely begins like the quote
and then says something else is no piece.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import NamedTuple

from ragaudit.corpus.folding import JOINED, mark_at, plain_punctuation
from ragaudit.corpus.search import INSIDE_WORD, Searchable, Span, occurrences

# A shorter piece could be chance, so its case, spacing and punctuation must be the quote's too.
SURE_LENGTH = 10
# Where a header or footer that a system wraps around a chunk may meet the chunk.
_DELIMITER = re.compile(r'[\n<>\[\]|:："“”…)】]|\.\.\.|---')
_LINE_BREAK = "\n"
# Passages that share this much of their beginning or end have it from a template.
_TEMPLATE_LENGTH = 6


class Piece(NamedTuple):
    """Indexes `start` to `end` of the quote, at `span` in a passage, with the gaps on either side there."""

    start: int
    end: int
    span: Span
    before: str
    after: str


class _Edges:
    """The indexes at which a chunk may begin or end inside a passage."""

    def __init__(self, passage: Searchable, header: int, footer: int) -> None:
        length = len(passage.skeleton)
        self._certain = {*range(header + 1), *range(length - footer, length + 1)}
        self._delimiters: dict[int, list[str]] = defaultdict(list)
        for delimiter in _DELIMITER.finditer(passage.text):
            self._delimiters[passage.lengths[delimiter.start()]].append(delimiter[0])
        self.indexes = sorted({*self._certain, *self._delimiters})

    def cuts(self, index: int, gap_in_quote: str) -> bool:
        # The colon of "Speed: 8" is no edge for the quote "Speed: 6".
        found = self._delimiters.get(index, [])
        return (
            index in self._certain
            or _LINE_BREAK in found
            or any(found.count(each) > gap_in_quote.count(each) for each in found)
        )


def _alignments(wanted: str, held: str, edges: list[int]) -> Iterator[tuple[int, int, int]]:
    """Each (at, start, end) where `wanted[start:end]` is at `held[at:]`, cut only at edges."""
    for number, edge in enumerate(edges):
        if edge:
            for last in occurrences(held[edge - 1], wanted[:edge]):
                if held.endswith(wanted[: last + 1], 0, edge):
                    yield edge - last - 1, 0, last + 1
        if edge < len(held):
            for start in occurrences(held[edge], wanted):
                if held.startswith(wanted[start:], edge):
                    yield edge, start, len(wanted)
        for later in edges[number + 1 :]:
            if held[edge:later] not in wanted:
                break
            for start in occurrences(held[edge:later], wanted):
                yield edge, start, start + later - edge


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _is_exact(quote: Searchable, passage: Searchable, piece: Piece) -> bool:
    start, end = quote.span(piece.start, piece.end)
    if quote.text[start:end].split() != passage.text[piece.span.start : piece.span.end].split():
        return False
    before, after = quote.margins
    # A margin may itself be cut, or be missing where the passage ends.
    opens = piece.start > 0 or piece.span.start <= len(piece.before) or piece.before.endswith(before)
    ends_passage = piece.span.end + len(piece.after) == len(passage.text)
    closes = piece.end < len(quote.skeleton) or ends_passage or _squeezed(piece.after).startswith(after[:1])
    outer = [piece.span.start] * (piece.start == 0) + [piece.span.end] * (piece.end == len(quote.skeleton))
    return opens and closes and not any(INSIDE_WORD.match(passage.text, offset) for offset in outer)


def find_pieces(quote: Searchable, passage: Searchable, template: tuple[int, int] = (0, 0)) -> list[Piece]:
    edges = _Edges(passage, *template)
    pieces = []
    for at, start, end in set(_alignments(quote.skeleton, passage.skeleton, edges.indexes)):
        until = at + end - start
        piece = Piece(start, end, passage.span(at, until), passage.gap(at), passage.gap(until))
        if (
            (edges.cuts(at, quote.gap(start)) if start else passage.opens(quote, piece.span.start))
            and (
                edges.cuts(until, quote.gap(end))
                if end < len(quote.skeleton)
                else passage.closes(quote, piece.span.end)
            )
            and passage.agrees(quote, at, start, end)
            and (end - start >= SURE_LENGTH or _is_exact(quote, passage, piece))
        ):
            pieces.append(piece)
    return sorted(pieces)


def _template(passages: Sequence[Searchable]) -> tuple[int, int]:
    """How much of every passage is a header and a footer that they all share."""
    distinct = {passage.skeleton for passage in passages}
    if len(distinct) < 2:
        return 0, 0
    header = len(commonprefix(list(distinct)))
    footer = len(commonprefix([each[::-1] for each in distinct]))
    return header * (header >= _TEMPLATE_LENGTH), footer * (footer >= _TEMPLATE_LENGTH)


def _could_cover(quote: Searchable, passages: Sequence[Searchable]) -> bool:
    """A quick test: n passages make at most n - 1 cuts, so at most that many blocks can be in none."""
    held = "".join(passage.skeleton for passage in passages)
    size = 5 if quote.skeleton.isascii() else 3
    cuts = len(passages) - 1
    for start in range(0, len(quote.skeleton), size):
        cuts -= quote.skeleton[start : start + size] not in held
        if cuts < 0:
            return False
    return True


def _joins(quote: Searchable, first: Piece, second: Piece) -> bool:
    """Pieces that only touch must not lose or gain the point of "1.5" or the sign of "-5" between them."""
    if second.start < first.end or not quote.skeleton[second.start].isdecimal():
        return True
    between, wanted = plain_punctuation(first.after + second.before), quote.mark(second.start)
    if wanted in ("", JOINED):
        seen = quote.skeleton[first.end - 1] + between + "0"
        return mark_at(seen, len(seen) - 1).lstrip("<>") in ("", JOINED)
    return all(character in between for character in wanted)


def _covers(quote: Searchable, pieces: list[tuple[Piece, int]]) -> bool:
    """Whether pieces, each of a different passage, make a chain from the quote's start to its end."""
    chains = [(piece, {rank}) for piece, rank in pieces if piece.start == 0]
    tried = set()
    while chains:
        last, used = chains.pop()
        if last.end == len(quote.skeleton):
            return True
        for piece, rank in pieces:
            extends = piece.start <= last.end < piece.end and rank not in used
            if extends and (last, piece, rank) not in tried and _joins(quote, last, piece):
                tried.add((last, piece, rank))
                chains.append((piece, used | {rank}))
    return False


def passages_needed(quote: Searchable, passages: Sequence[Searchable]) -> int | None:
    """How many of the first passages it takes to cover the quote with pieces."""
    if len(passages) < 2 or not _could_cover(quote, passages):
        return None
    template = _template(passages)
    pieces: list[tuple[Piece, int]] = []
    for rank, passage in enumerate(passages, 1):
        found = find_pieces(quote, passage, template)
        pieces += [(piece, rank) for piece in found]
        if found and _covers(quote, pieces):
            return rank
    return None
