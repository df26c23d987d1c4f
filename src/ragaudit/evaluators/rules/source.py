"""Text that claims are checked against. Terms are looked up in it: reading all of it would be slow."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, pairwise

from ragaudit.core.folding import UNSPACED
from ragaudit.core.sentences import sentence_around
from ragaudit.evaluators.rules.numbers import is_number
from ragaudit.evaluators.rules.vocabulary import MONTHS, UNITS
from ragaudit.evaluators.rules.words import Sentence, beyond_ascii, is_unspaced, terms, unaccented

UNIT_TERMS = frozenset(UNITS.values())
MONTH_TERMS = frozenset(MONTHS.values())

_SPACED = bytes(ord(chr(byte).lower()) if chr(byte).isalpha() else 32 for byte in range(128))
_SPACED += bytes(range(128, 256))
_LATIN_AFTER_UNSPACED = re.compile(f"([{UNSPACED}])(?=[A-Za-z])")
_UNWRAPPED = bytes.maketrans(b'!?\n\r\t*_"()', b"..        ")
# How many places of one term are read.
MOST_PLACES = 25


class Source:
    def __init__(self, texts: Iterable[str]) -> None:
        # Sorted, so that the order of passages cannot matter.
        text = f" {' . '.join(sorted(map(unaccented, texts)))} . ".replace("\n\n", ". ")
        if "|" in text:
            text = text.replace("|\n", ". ")
        # The slow steps for other scripts are taken only where such letters occur.
        others = beyond_ascii(text)
        self._unspaced = any(map(is_unspaced, others))
        if self._unspaced:
            text = _LATIN_AFTER_UNSPACED.sub(r"\1 ", text)
        content = text.encode(errors="replace")
        # Two views with the same offsets: as written, and as lower-case words between spaces.
        self._text = content.translate(_UNWRAPPED).decode()
        self._words = content.translate(_SPACED).decode()
        if any(map(str.isupper, others)):
            self._words = self._words.lower()
        self._read: dict[int, Sentence] = {}

    def lacks(self, stems: Iterable[str]) -> list[str]:
        """The stems with which no word begins."""
        return [stem for stem in stems if self._needle(stem) not in self._words]

    def count(self, stem: str) -> int:
        return self._words.count(self._needle(stem))

    def _needle(self, stem: str) -> str:
        return stem if self._unspaced and is_unspaced(stem) else " " + stem

    def in_lower_case(self, stem: str) -> bool:
        return " " + stem in self._text

    def copies(self, claim: str) -> bool:
        """Whether the claim stands here word for word, as a whole sentence."""
        plain = unaccented(claim).encode(errors="replace").translate(_UNWRAPPED).decode()
        start = self._text.find(plain) if claim[-1] in ".。" else -1
        return start > 0 and self._text[max(start - 4, 0) : start].rstrip()[-1:] in ("", ".")

    def sentences_with(self, term: str) -> Iterator[Sentence]:
        end = 0
        view, needle = (self._text, term) if is_number(term) else (self._words, self._needle(term))
        for _ in range(MOST_PLACES):
            place = view.find(needle, end)
            if place < 0:
                return
            start, end = sentence_around(self._text, place)
            if start not in self._read:
                text = self._text[start:end]
                self._read[start] = Sentence(text, terms(text))
            yield self._read[start]

    def units_of(self, figure: str, unit: str | None) -> set[str | None]:
        """The units that a number or month has here (None for no unit): empty if it is absent.

        The search ends once it is found with the given unit.
        """
        for sentence in chain(list(self._read.values()), self.sentences_with(figure)):
            if figure in sentence.terms and (unit is None or (figure, unit) in pairwise(sentence.terms)):
                return {unit}
        # It may be spelled in another way, which only reading everything can show.
        if figure not in self._terms:
            return set()
        return {its_unit for other, its_unit in figures(self._terms) if other == figure}

    @cached_property
    def _terms(self) -> list[str]:
        return terms(self._text)


# Remembered, because it is asked of every term of every claim.
@lru_cache(maxsize=1 << 16)
def is_figure(term: str) -> bool:
    return term[-1].isdigit() or term in MONTH_TERMS


def figures(found: list[str]) -> list[tuple[str, str | None]]:
    """The numbers and months among some terms, each with the unit that follows it."""
    if not any(map(is_figure, found)):
        return []
    return [
        (term, following if following in UNIT_TERMS else None)
        for term, following in pairwise([*found, ""])
        if is_figure(term)
    ]
