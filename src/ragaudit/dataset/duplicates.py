"""Near-duplicate questions.

Likeness alone proves little: "Who won?" and "Who lost?" are one word apart. So two questions count as one
only if they have the same words, differ by a slip of the keyboard, or are alike and also expect the same
answer from the same quote. Each is compared with a bounded number of others, so the work grows linearly.
"""

import re
from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from ragaudit.core.records import Case, cluster_of
from ragaudit.corpus.documents import Corpus
from ragaudit.dataset.wording import REMEMBERED, words

MIN_LIKENESS = 85
MIN_MISSPELT_LETTERS = 5
NEIGHBOURS = 20

_CONTRACTED_IS = re.compile(r"\b(what|who|where|when|how|why)['’]s\b", re.IGNORECASE)
# Only a small "a" is a filler: the A of "berth A" is a name.
_FILLERS = re.compile(r"\b(?:an?|(?i:the|please|exactly|precisely|actually))\b|请问|到底|究竟|[的呢]")
_NUMBER_OR_NEGATION = re.compile(
    "not?|never|t|cannot|without|nor|neither|none|except|nicht|kein.*|nie|ohne|ne|pas|sans|sin|[不没未无非]"
    "|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|.+teen|twenty|thirty|forty|fifty|hundred"
    "|thousand|.illion|first|second|third|fourth|fifth|last|[零一二两三四五六七八九十百千万亿]"
)
# English and German words that open a question, and so have a capital without being a name.
_OPENERS = re.compile(
    r"wh.*|how|is|are|was|were|d(o|oes|id)|ha[sd]|have|can|[aio]n|at|by|for|to|w[aeio].{0,5}"
)


class _Question(NamedTuple):
    text: str
    words: tuple[str, ...]
    written: tuple[str, ...]
    # What a misspelling leaves as it is: the numbers, and the first letter of each word.
    outline: str


@lru_cache(maxsize=REMEMBERED)
def _read(question: str) -> _Question:
    written = words(_FILLERS.sub(" ", _CONTRACTED_IS.sub(r"\1 is", question)))
    text = " ".join(written).casefold()
    lower = text.split()
    return _Question(text, tuple(lower), tuple(written), "".join([w[0] if w.isalpha() else w for w in lower]))


class Duplicates:
    """Remembers the questions that it has let in, and names the one that a later question repeats."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._same_words: dict[Hashable, Case] = {}
        self._neighbours: dict[Hashable, list[tuple[_Question, Case]]] = defaultdict(list)

    def original_of(self, case: Case) -> Case | None:
        """The earlier case that this one repeats. If there is none, this one is remembered."""
        question = _read(case.question)
        # The same words after other turns are another question.
        after = tuple(cluster_of(turn.content) for turn in case.history)
        if (after, question.text) in self._same_words:
            return self._same_words[after, question.text]
        for other, original in self._neighbours[after, question.outline][-NEIGHBOURS:]:
            if self._is_misspelt(question, other) and expect_the_same(case, original):
                return original
        facts = _facts(case)
        for other, original in (
            each for fact in facts for each in self._neighbours[after, fact][-NEIGHBOURS:]
        ):
            if _is_reworded(question, other, case):
                return original
        self._same_words[after, question.text] = case
        for key in (question.outline, *facts):
            self._neighbours[after, key].append((question, case))
        return None

    @cached_property
    def _vocabulary(self) -> set[str]:
        return {word for each in self._corpus.values() for word in words(each.text.casefold())}

    def _is_misspelt(self, one: _Question, other: _Question) -> bool:
        if OSA.distance(one.text, other.text, score_cutoff=1) > 1:
            return False
        differing = set(one.words) ^ set(other.words)
        return (
            len(differing) == 2
            and min(map(len, differing)) >= MIN_MISSPELT_LETTERS
            and _same_particulars(one, other)
            # "contact" and "contract" are both words, if the documents use both.
            and not differing <= self._vocabulary
        )


def _facts(case: Case) -> list[tuple[str, str]]:
    if not (case.answerable and case.evidence):
        return []
    first = case.evidence[0]
    quote = cluster_of(first.quote) if first.quote else first.model_dump_json(exclude={"grade"})
    return list(dict.fromkeys((quote, cluster_of(answer)) for answer in case.accepted_answers))


def expect_the_same(one: Case, other: Case) -> bool:
    """Whether one reply could satisfy both cases, as far as their expected answers show."""
    if not (one.answerable and other.answerable):
        return one.answerable == other.answerable
    ours, theirs = (set(map(cluster_of, case.accepted_answers)) for case in (one, other))
    return not (ours and theirs and ours.isdisjoint(theirs))


def _same_particulars(one: _Question, other: _Question) -> bool:
    """Whether they have the same numbers, symbols, negations and names, in the same order."""
    names = {
        word.casefold()
        for each in (one, other)
        for place, word in enumerate(each.written)
        if word[0].isupper() and (place or not _OPENERS.fullmatch(word.casefold()))
    }
    ours, theirs = (
        [
            word
            for word in each.words
            if not word.isalpha() or word in names or _NUMBER_OR_NEGATION.fullmatch(word)
        ]
        for each in (one, other)
    )
    return ours == theirs


def _is_reworded(one: _Question, other: _Question, case: Case) -> bool:
    if max(fuzz.ratio(one.text, other.text), fuzz.token_sort_ratio(one.text, other.text)) < MIN_LIKENESS:
        return False
    if not _same_particulars(one, other):
        return False
    quoted = {word for each in case.evidence for word in words(each.quote.casefold()) if len(word) > 2}

    def has_own_subject(question: _Question, rival: _Question) -> bool:
        # In a script without capitals, any word may be a name.
        return any(word in quoted or word == word.upper() for word in set(question.words) - set(rival.words))

    return not (has_own_subject(one, other) and has_own_subject(other, one))
