"""Finding a whole quote in one text."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from ragaudit.core.folding import ACCENT, CURRENCIES, SPACED_LETTER, mark_at, skeleton, skeleton_lengths
from ragaudit.corpus.alignment import whole_extent, with_words_left_out
from ragaudit.corpus.markup import without_markup
from ragaudit.corpus.negation import follows_negating_prefix

# A quote shorter than this must be whole words. A longer one may have been copied from the middle of a word.
_SHORT_QUOTE = 32
_WORD = 8
_NEAREST_SIMILARITY = 60
_FEW_WORDS = 20

_FIGURE = re.compile(rf"[\d{CURRENCIES}]")
_ACCENTS = re.compile(f"{ACCENT}+")
_USUAL_ENDS = re.compile(r"[A-Za-z\d][A-Za-z\d](?:[A-Za-z\d]|(?=\.))(\.?)")
_NUMBER_GOES_ON = re.compile(r"(?<=\d)[.,:/]?\d")
INSIDE_WORD = re.compile(rf"(?:(?<={SPACED_LETTER})|(?<={SPACED_LETTER}{ACCENT})){SPACED_LETTER}")
_NEGATION_AFTER = re.compile(r"not\b|n?['’]t\b")


class Span(NamedTuple):
    start: int
    end: int


def occurrences(part: str, whole: str) -> Iterator[int]:
    at = whole.find(part)
    while at >= 0:
        yield at
        at = whole.find(part, at + 1)


def has_blocks(wanted: str, held: str, size: int, spare: int) -> bool:
    """Whether all but `spare` of the blocks of this size that make up `wanted` are in `held`."""
    for start in range(0, len(wanted), size):
        spare -= wanted[start : start + size] not in held
        if spare < 0:
            return False
    return True


def shared_length(*texts: str) -> int:
    """How many characters the texts all begin with."""
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False)))


class Searchable:
    """A text, folded once. An index counts characters of its skeleton, an offset those of the text."""

    def __init__(self, text: str) -> None:
        self.text = without_markup(text)
        self.has_markup = self.text != text
        self.skeleton = skeleton(self.text)

    def find(self, quote: str) -> Span | None:
        """Where the quote is, whatever its spacing, case and punctuation, but with the very same numbers."""
        return self.locate(Searchable(quote))

    def locate(self, quote: "Searchable") -> Span | None:
        if not quote.skeleton or quote.skeleton not in self.skeleton:
            return None
        # Most quotes are exact copies, and need no table of offsets.
        exact = quote.text.strip()
        at = self.text.find(exact)
        if at >= 0:
            before, after = quote.margins
            start, end = at + len(before), at + len(exact) - len(after)
            if self.opens(quote, start) and self.closes(quote, end):
                return Span(at, at + len(exact))
        return next(self.locate_all(quote), None)

    def locate_all(self, quote: "Searchable") -> Iterator[Span]:
        length = len(quote.skeleton)
        for at in occurrences(quote.skeleton, self.skeleton) if length else ():
            start, end = self.span(at, at + length)
            if self.opens(quote, start) and self.closes(quote, end) and self.agrees(quote, at, 0, length):
                before, after = quote.margins
                yield Span(
                    start - len(before) * self.text.endswith(before, 0, start),
                    end + shared_length(after, self.text[end : end + len(after)]),
                )

    def nearest(self, quote: str) -> Span | None:
        """The whole words most like a quote that was not found, or None if nothing is much like it."""
        from rapidfuzz.fuzz import partial_ratio_alignment

        # With words left out, a short quote such as a table's row can be more like some other text.
        if 1 < len(words := list(filter(None, map(skeleton, quote.split())))) <= _FEW_WORDS:
            rarest = islice(occurrences(min(words, key=self.skeleton.count), self.skeleton), _FEW_WORDS)
            if whole := with_words_left_out(quote, self.text, map(self.offset, rarest)):
                return Span(*whole)
        best = partial_ratio_alignment(skeleton(quote), self.skeleton, score_cutoff=_NEAREST_SIMILARITY)
        if best is None or best.dest_start == best.dest_end:
            return None
        # That stretch is only as long as the quote, which may have left words out.
        start, end = whole_extent(quote, self.text, *self.span(best.dest_start, best.dest_end))
        while INSIDE_WORD.match(self.text, start) or _NUMBER_GOES_ON.match(self.text, start):
            start -= 1
        while rest := INSIDE_WORD.match(self.text, end) or _NUMBER_GOES_ON.match(self.text, end):
            end = rest.end()
        return Span(start, end)

    def opens(self, quote: "Searchable", offset: int) -> bool:
        """Whether the quote can begin here without dropping part of a number, a sign or a negation."""
        if _FIGURE.match(quote.skeleton):
            mark = mark_at(self.text, offset)
            return quote.first_mark in (mark, mark.lstrip("<>"))
        if not INSIDE_WORD.match(self.text, offset):
            return True
        negated = follows_negating_prefix(self.text, offset)
        is_long = len(quote.skeleton) >= _SHORT_QUOTE
        return is_long and not negated and self.text.startswith(quote.text.split()[0][:_WORD], offset)

    def closes(self, quote: "Searchable", offset: int) -> bool:
        if _NUMBER_GOES_ON.match(self.text, offset) or _NEGATION_AFTER.match(self.text, offset):
            return False
        if not INSIDE_WORD.match(self.text, offset):
            return True
        is_long = len(quote.skeleton) >= _SHORT_QUOTE
        return is_long and self.text.endswith(quote.text.split()[-1][-_WORD:], 0, offset)

    def agrees(self, quote: "Searchable", at: int, start: int, end: int) -> bool:
        """Whether the figures in `quote.skeleton[start:end]`, found at index `at`, have the same marks."""
        return all(
            quote.mark(figure.start()) == self.mark(at + figure.start() - start)
            for figure in _FIGURE.finditer(quote.skeleton, start + 1, end)
        )

    def mark(self, index: int) -> str:
        return mark_at(self.text, self.offset(index)) if _FIGURE.match(self.skeleton, index) else ""

    def offset(self, index: int) -> int:
        return bisect_right(self.lengths, index) - 1

    def span(self, start: int, end: int) -> Span:
        last = bisect_left(self.lengths, end)
        accents = _ACCENTS.match(self.text, last)
        return Span(self.offset(start), accents.end() if accents else last)

    def gap(self, index: int) -> str:
        """The spaces and punctuation just before an index."""
        return self.text[bisect_left(self.lengths, index) : self.offset(index)]

    @cached_property
    def lengths(self) -> "array[int]":
        return skeleton_lengths(self.text)

    @cached_property
    def margins(self) -> tuple[str, str]:
        """The punctuation at either end."""
        text = self.text.strip()
        if usual := _USUAL_ENDS.fullmatch(text[0] + text[-2:]):
            return "", usual[1]
        start = next(at for at, character in enumerate(text) if skeleton(character))
        end = next(at for at in range(len(text), 0, -1) if skeleton(text[at - 1]))
        return text[:start], text[end:]

    @property
    def first_mark(self) -> str:
        return mark_at(self.text.lstrip(), len(self.margins[0])) if _FIGURE.match(self.skeleton) else ""
