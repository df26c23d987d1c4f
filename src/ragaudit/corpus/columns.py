"""A quote that an extractor interrupted, by reading across the columns of a page."""

import re
from itertools import pairwise

from ragaudit.core.folding import JOINED, skeleton
from ragaudit.corpus.coverage import equal_length
from ragaudit.corpus.negation import NEGATION
from ragaudit.corpus.search import INSIDE_WORD, Searchable, Span, has_blocks, occurrences

# In letters and digits: the shortest quote, the mean of its parts, and what may stand between two of them.
_QUOTE = 32
_PART = 16
_SKIPPED = range(3, 400)
_MOST_LINES = 6
_MOST_COLUMNS = 4
_BLOCK = 8
# Lines that are longer on average, in characters, are paragraphs and not a page's lines.
_LINE = 200
_CHANCE = 8
_MAX_TRIES = 2000
_FIGURE_FIRST = re.compile(r"\W*\d")


def _could_hold(wanted: str, held: str) -> bool:
    """A quick test: each interruption spoils at most one block."""
    return has_blocks(wanted, held, _BLOCK, spare=len(wanted) // 24 + 1)


def _is_other_column(passage: Searchable, end: int, start: int) -> bool:
    """Whether what lies between these indexes is the rest of a line, and of the next, in another column."""
    text, first, last = passage.text, passage.span(0, end).end, passage.offset(start)
    lines = text[first:last].split("\n")
    if not 1 < len(lines) <= _MOST_LINES or "|" in text[first:last]:
        return False
    if INSIDE_WORD.match(text, first) or INSIDE_WORD.match(text, last) or passage.mark(end) == JOINED:
        return False
    # "Speed 8 knots, tide 6 knots" does not say "Speed 6 knots".
    if passage.skeleton[start].isdecimal() and any(map(_FIGURE_FIRST.match, lines)):
        return False
    words = text[first:last].split()
    return not (NEGATION.search(words[0]) or NEGATION.search(words[-1]))


def _shows_columns(text: str, parts: list[Span]) -> bool:
    """A few words beside the quote's could be of its own sentence. Most interruptions must be more."""
    wide, width = 0, max(end - start for start, end in parts)
    for first, second in pairwise(parts):
        lines = [len(skeleton(line)) for line in text[first.end : second.start].split("\n")]
        if sum(lines) > _MOST_COLUMNS * width:
            return False
        wide += max(lines[0], lines[-1]) >= _PART or (lines[0] == lines[-1] == 0 and sum(lines) >= _PART)
    return 2 * wide >= len(parts) - 1


def interrupted(quote: Searchable, passage: Searchable) -> list[Span]:
    """The parts of the quote, if the passage has them all, in order, on lines that follow each other."""
    wanted, held = quote.skeleton, passage.skeleton
    is_wrapped = passage.text.count("\n") * _LINE >= len(passage.text)
    if not is_wrapped or len(wanted) < _QUOTE or not _could_hold(wanted, held):
        return []
    # Each is how much of the quote is found, where it goes on in the passage, and its parts so far.
    open_ends: list[tuple[int, int, tuple[Span, ...]]] = [
        (0, at, ()) for at in occurrences(wanted[:2], held) if passage.opens(quote, passage.offset(at))
    ]
    for _ in range(_MAX_TRIES):
        if not open_ends:
            break
        start, at, parts = open_ends.pop()
        most = equal_length(wanted, start, held, at)
        if start + most == len(wanted):
            span = passage.span(at, at + most)
            # A short figure, such as a reference's number, is soon found in another column.
            is_sure = most >= _BLOCK or wanted[start:].isalpha()
            fits = passage.closes(quote, span.end) and passage.agrees(quote, at, start, len(wanted))
            if is_sure and fits and _shows_columns(passage.text, [*parts, span]):
                return [*parts, span]
        elif len(parts) + 2 <= len(wanted) // _PART and (most >= _PART // 2 or not parts):
            # The other column may by chance go on with the same letters as the quote.
            for length in range(max(most - _CHANCE, 2), most + 1):
                cut, end = start + length, at + length
                if INSIDE_WORD.match(passage.text, passage.span(at, end).end):
                    continue
                near = held[end + _SKIPPED.start : end + _SKIPPED.stop]
                for later in occurrences(wanted[cut : cut + _BLOCK], near):
                    goes_on = end + _SKIPPED.start + later
                    if (
                        quote.mark(cut) == passage.mark(goes_on)
                        and _is_other_column(passage, end, goes_on)
                        and passage.agrees(quote, at, start, cut)
                    ):
                        open_ends.append((cut, goes_on, (*parts, passage.span(at, end))))
    return []
