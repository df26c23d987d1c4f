"""Text that claims are checked against. Terms are looked up in it: reading all of it would be slow."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from string import punctuation

from rapidfuzz.distance import LCSseq

from ragaudit.core.folding import UNSPACED
from ragaudit.core.sentences import sentence_around
from ragaudit.evaluators.rules.amounts import (
    MOST_COMPARED,
    Closeness,
    Figure,
    converted,
    is_finer,
    is_year,
    match,
    named_scales,
)
from ragaudit.evaluators.rules.claims import without_asterisks
from ragaudit.evaluators.rules.numbers import Loose, is_number
from ragaudit.evaluators.rules.vocabulary import MONTHS, UNITS
from ragaudit.evaluators.rules.words import NOT, Sentence, Terms, beyond_ascii, is_unspaced, unaccented

UNIT_TERMS = frozenset(UNITS.values())
MONTH_TERMS = frozenset(MONTHS.values())
_CURRENCIES = ("dollar", "euro", "pound")

_SPACED = bytes(ord(chr(byte).lower()) if chr(byte).isalpha() else 32 for byte in range(128))
_SPACED += bytes(range(128, 256))
_LATIN_AFTER_UNSPACED = re.compile(f"([{UNSPACED}])(?=[A-Za-z])")
_UNPUNCTUATED = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))
_UNWRAPPED = bytes.maketrans(b'!?\n\r\t_"()', b"..       ")
# How many places of one term are read.
_MOST_PLACES = 25


class SourceText:
    def __init__(self, texts: Iterable[str], terms: Terms) -> None:
        self.terms = terms
        # Sorted, so that the order of passages cannot matter.
        text = f" {' . '.join(sorted(map(unaccented, texts)))} . ".replace("\n\n", ". ")
        text = without_asterisks(text, " ")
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
        self._matches: dict[Figure, Closeness] = {}

    def lacks(self, stems: Iterable[str]) -> list[str]:
        """The stems with which no word begins."""
        if self._unspaced:
            return [stem for stem in stems if self._needle(stem) not in self._words]
        return [stem for stem in stems if " " + stem not in self._words]

    def count(self, stem: str) -> int:
        return self._words.count(self._needle(stem))

    def _needle(self, stem: str) -> str:
        return stem if self._unspaced and is_unspaced(stem) else " " + stem

    def holds(self, claim: str) -> bool:
        """Whether the claim's words stand here side by side, whatever their case and punctuation."""
        words = _spaced(claim)
        return bool(words) and (words if is_unspaced(words) else f" {words} ") in self._side_by_side

    @cached_property
    def _side_by_side(self) -> str:
        return f" {_spaced(self._text)} "

    def copies(self, claim: str) -> bool:
        """Whether the claim stands here word for word, from the start of a sentence to the end of one."""
        plain = unaccented(claim).encode(errors="replace").translate(_UNWRAPPED).decode().strip()
        start = self._text.find(plain) if plain else -1
        if start < 0 or self._text[max(start - 4, 0) : start].rstrip()[-1:] not in ("", "."):
            return False
        return plain.endswith(".") or self._text[start + len(plain) :][:4].lstrip().startswith(".")

    def sentences_with(self, term: str) -> Iterator[Sentence]:
        end = 0
        view, needle = (self._text, term) if is_number(term) else (self._words, self._needle(term))
        for _ in range(_MOST_PLACES):
            place = view.find(needle, end)
            if place < 0:
                return
            start, end = sentence_around(self._text, place)
            if start not in self._read:
                text = self._text[start:end]
                self._read[start] = Sentence(text, self.terms(text))
            yield self._read[start]

    def closest(self, claim: Sentence, held: set[str]) -> list[Sentence]:
        """The sentences that have most of the claim's terms in the same order, whether negated or not."""
        # Long words tend to be rare, and the rarest leads to the fewest sentences. It may be the swapped one.
        counted = sorted((self.count(term), term) for term in sorted(sorted(held), key=len)[-3:])
        affirmed = [term for term in claim.terms if term != NOT]
        most = 0
        closest: list[Sentence] = []
        for anchor in [term for count, term in counted[:2] if count <= _MOST_PLACES]:
            for sentence in self.sentences_with(anchor):
                shared = LCSseq.similarity(affirmed, sentence.terms)
                if shared == len(affirmed) and NOT not in claim.terms and NOT not in sentence.terms:
                    return [sentence]
                if shared > most:
                    most, closest = shared, []
                if shared == most and sentence not in closest:
                    closest.append(sentence)
            if most >= len(held):
                break
        return closest

    def may_have(self, figure: str) -> bool:
        """A quick test, which misses other spellings and is misled by longer numbers."""
        return isinstance(figure, Loose) or figure in (self._text if is_number(figure) else self._words)

    def match(self, figure: Figure) -> Closeness:
        """How closely this text gives a number or month."""
        number, unit = figure
        if f" {number} {unit or ''}" in self._text or (not unit and f" {number}. " in self._text):
            return Closeness.SAME
        if figure not in self._matches:
            if len(self._matches) >= MOST_COMPARED:
                return Closeness.DOUBTFUL
            near = (each for each in self.sentences_with(number) if number in each.terms)
            found = any(unit is None or figure in figures(each.terms) for each in near)
            # It may be spelled in another way, which only reading everything can show.
            self._matches[figure] = Closeness.SAME if found else self.match_among(figure, self.figures)
        return self._matches[figure]

    def match_among(self, figure: Figure, given: list[Figure]) -> Closeness:
        comparable = {each for each in given if None in (figure[1], each[1]) or figure[1] == each[1]}
        if any(figure[0] == number for number, _ in comparable):
            return Closeness.SAME
        found = [Closeness.DIFFERENT, *(converted(figure, each) for each in set(given) if figure[1])]
        for each in comparable:
            if closeness := match(each, figure, self._scales):
                found.append(Closeness.CLOSE if is_finer(figure, each) else closeness)
        return max(found)

    @cached_property
    def figures(self) -> list[Figure]:
        return figures(self._terms)

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        """The terms that stand side by side."""
        return set(pairwise(self._terms))

    @cached_property
    def _terms(self) -> list[str]:
        return self.terms(self._text)

    @cached_property
    def _scales(self) -> set[int]:
        return named_scales(self._text)


def _spaced(text: str) -> str:
    return " ".join(
        unaccented(text).lower().encode(errors="replace").translate(_UNPUNCTUATED).decode().split()
    )


# Remembered, because it is asked of every term of every claim.
@lru_cache(maxsize=1 << 16)
def is_figure(term: str) -> bool:
    return term[-1].isdigit() or term in MONTH_TERMS


def figures(found: list[str]) -> list[Figure]:
    """The numbers and months among some terms, each with the unit that follows it."""
    if not any(map(is_figure, found)):
        return []
    return [
        (
            term,
            found[place + 1]
            if UNIT_TERMS.intersection(found[place + 1 : place + 2])
            else _currency(found, place),
        )
        for place, term in enumerate(found)
        if is_figure(term)
    ]


def _currency(found: list[str], place: int) -> str | None:
    """The one before a number, as in "$5", but not in "5 dollars in 2020"."""
    if not place or found[place - 1] not in _CURRENCIES:
        return None
    return None if place > 1 and is_year(found[place]) and is_figure(found[place - 2]) else found[place - 1]
