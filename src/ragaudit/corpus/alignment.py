"""Where a quote that was copied with mistakes begins and ends in its document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ragaudit.core.folding import UNSPACED, skeleton

# In a script without spaces, each character counts as a word.
_WORD = re.compile(rf"[{UNSPACED}][。、，！？]?|[^\s{UNSPACED}]+")
_ENDS_SENTENCE = re.compile(r"[.!?。！？।][\"'”’)]*\s|[。！？]|\n\s*\n|\|\s*\n")
# One word in common is worth crossing this many that the quote left out.
_GAP_PER_WORD = 12
# In characters, beyond the quote's own length.
_REACH = 400


class _Word(NamedTuple):
    key: str
    start: int
    end: int


def _words(text: str, start: int, end: int) -> list[_Word]:
    found = (_Word(skeleton(each[0]), *each.span()) for each in _WORD.finditer(text, max(start, 0), end))
    return [word for word in found if word.key]


def _matcher(quote: Sequence[_Word], words: Sequence[_Word]) -> "SequenceMatcher[str]":
    return SequenceMatcher(None, [each.key for each in quote], [each.key for each in words], autojunk=False)


def _furthest(quote: Sequence[_Word], words: Sequence[_Word], text: str) -> _Word:
    """The word of the text at which the quote ends. Both lists run outward from a word that they share."""
    quote, shared, words = quote[1:], words[0], words[1:]
    best, score, used, reached = (0.0, 0, 0), 0.0, 0, 0
    for at, place, size in _matcher(quote, words).get_matching_blocks()[:-1]:
        # After words that the text lacks, a common word is as likely to be chance.
        score += size - max((place - reached) - (at - used), 0) / _GAP_PER_WORD - (at > used) * 0.75
        used, reached = at + size, place + size
        best = max(best, (score, used, reached))
    _, used, reached = best
    last = words[reached - 1] if reached else shared
    # The quote's remaining words stand for as many others, up to the end of the sentence.
    for word in words[reached : reached + len(quote) - used]:
        first, second = sorted((last, word), key=lambda each: each.start)
        if _ENDS_SENTENCE.search(text, first.start, second.start):
            break
        last = word
    return last


def whole_extent(quote: str, text: str, start: int, end: int) -> tuple[int, int]:
    """From a stretch that is like the quote, to the text from its first word to its last."""
    reach = len(quote) + _REACH
    quoted, words = _words(quote, 0, len(quote)), _words(text, start - reach, end + reach)
    inside = [place for place, word in enumerate(words) if word.end > start and word.start < end]
    if not inside:
        return start, end
    at, place, size = _matcher(quoted, words).find_longest_match(blo=inside[0], bhi=inside[-1] + 1)
    if size < 2:  # the two are not split into words alike
        return start, end
    first = _furthest(quoted[at::-1], words[place::-1], text)
    return first.start, _furthest(quoted[at + size - 1 :], words[place + size - 1 :], text).end


def _holding(quote: Sequence[_Word], words: Sequence[_Word]) -> Iterator[tuple[int, int]]:
    for place, first in enumerate(words):
        if first.key == quote[0].key:
            rest = iter(words[place + 1 : place + len(quote) + _GAP_PER_WORD])
            found = [next((word for word in rest if word.key == each.key), None) for each in quote[1:]]
            if last := found[-1]:
                yield first.start, last.end


def with_words_left_out(quote: str, text: str, near: Iterable[int]) -> tuple[int, int] | None:
    """The shortest text, near one of these offsets, that has all of the quote's words in their order."""
    quoted, reach = _words(quote, 0, len(quote)), len(quote) + _REACH
    if len(quoted) < 2:
        return None
    spans = (span for at in near for span in _holding(quoted, _words(text, at - reach, at + reach)))
    return min(spans, key=lambda span: span[1] - span[0], default=None)
