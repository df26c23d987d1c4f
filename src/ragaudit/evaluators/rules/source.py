"""Text that claims are checked against. Terms are looked up in it: reading all of it would be slow."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from ragaudit.evaluators.rules.numbers import is_number
from ragaudit.evaluators.rules.vocabulary import MONTHS, UNITS
from ragaudit.evaluators.rules.words import is_unspaced, terms, unaccented

UNIT_TERMS = frozenset(UNITS.values())
MONTH_TERMS = frozenset(MONTHS.values())

_SPACED = bytes(ord(chr(byte).lower()) if chr(byte).isalnum() else 32 for byte in range(128))
_SPACED += bytes(range(128, 256))
_UNWRAPPED = bytes.maketrans(b"\n\r\t!?*_", b"   ..  ")
# How far a sentence may reach on either side of a term, and how many places of one term are read.
_REACH = 400
_PLACES = 12


class Source:
    def __init__(self, texts: Iterable[str]) -> None:
        # Sorted, so that the order of passages cannot matter.
        text = unaccented(f" {' . '.join(sorted(texts))} . ").replace("|\n", ". ")
        content = text.encode(errors="replace")
        # Two views with the same offsets: as written, and as lower-case words between spaces.
        self._text = content.translate(_UNWRAPPED).decode()
        self._words = content.translate(_SPACED).decode()
        if not text.isascii():
            self._words = self._words.lower()

    def count(self, term: str) -> int:
        """How many words begin with this stem."""
        return self._words.count(term if not term.isascii() and is_unspaced(term) else " " + term)

    def in_lower_case(self, term: str) -> bool:
        return " " + term in self._text

    def copies(self, claim: str) -> bool:
        """Whether the claim stands here word for word, from the start of a sentence."""
        start = self._text.find(claim) if claim[-1] == "." else -1
        return start > 0 and self._text[max(start - 4, 0) : start].rstrip()[-1:] in ("", ".")

    def sentences_with(self, term: str) -> Iterator[str]:
        text, end = self._text, 0
        needle = term if is_unspaced(term) else " " + term
        for _ in range(_PLACES):
            place = self._words.find(needle, end)
            if place < 0:
                return
            start = text.rfind(". ", max(place - _REACH, 0), place + 1) + 1 or max(place - _REACH, 0)
            end = text.find(". ", place + 1, place + _REACH) + 1 or place + _REACH
            yield text[start:end]

    @cached_property
    def terms(self) -> list[str]:
        return terms(self._text)

    def units_of(self, figure: str, unit: str | None) -> set[str | None]:
        """The units that a number or month has here (None for no unit): empty if it is absent."""
        for sentence in self.sentences_with(figure.replace(".", " ").replace(":", " ") + " "):
            if (figure, unit) in figures(terms(sentence)):
                return {unit}
        return {found_unit for found, found_unit in figures(self.terms) if found == figure}


def is_figure(term: str) -> bool:
    return is_number(term) or term in MONTH_TERMS


def figures(found: list[str]) -> list[tuple[str, str | None]]:
    """The numbers and months among some terms, each with the unit that follows it."""
    return [
        (term, following if following in UNIT_TERMS else None)
        for term, following in pairwise([*found, ""])
        if term[-1].isdigit() or term in MONTH_TERMS
    ]
