"""Near-duplicate questions.

Likeness alone proves little: "Who won?" and "Who lost?" are one word apart. So two questions count as one
only if they have the same words, differ by a slip of the keyboard, or are alike and also have the same answer
from the same quote. Each question is compared with a bounded number of others, so the work grows linearly.
"""

import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from ragaudit.corpus.documents import Corpus
from ragaudit.corpus.evidence import fold
from ragaudit.records import Case

MIN_LIKENESS = 85
MIN_MISSPELT_LETTERS = 5
NEIGHBOURS = 20

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
# A number with its sign, a word, or any one mark that is not mere punctuation: C, C# and C++ all differ.
_WORD = re.compile(
    rf"(?:(?<!\w)-)?\d+(?:[.,:/]\d+)*|[^\W\d_{_UNSPACED}]+|[^\s_.,;:!?¿¡'\"‘’“”„«»`()\[\]\-‐–—。、《》「」·]"
)
_CONTRACTED_IS = re.compile(r"\b(what|who|where|when|how|why)['’]s\b", re.IGNORECASE)
# Compared before case is folded, because the A of "berth A" is a name.
_FILLERS = frozenset(["a", "an", "the", "The", "THE", "please", "Please", "的", "呢"])
_NUMBER_OR_NEGATION = re.compile(
    "not?|never|t|cannot|without|nor|neither|none|except|nicht|kein.*|nie|ohne|ne|pas|sans|sin|[不没未无非]"
    "|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|.+teen|twenty|thirty|forty|fifty|hundred"
    "|thousand|.illion|first|second|third|fourth|fifth|last|[零一二两三四五六七八九十百千万亿]"
)


def _words(text: str) -> list[str]:
    spelt_out = _CONTRACTED_IS.sub(r"\1 is", unicodedata.normalize("NFKC", text))
    return [word for word in _WORD.findall(spelt_out) if word not in _FILLERS]


@dataclass(frozen=True, slots=True)
class _Question:
    case: Case
    written: list[str]
    words: list[str]
    text: str

    @classmethod
    def of(cls, case: Case) -> "_Question":
        written = _words(case.question)
        text = " ".join(written).casefold()
        return cls(case, written, text.split(), text)


class Duplicates:
    """Remembers the questions that it has let in, and names the one that a later question repeats."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._same_words: dict[str, Case] = {}
        self._neighbours: dict[Hashable, deque[_Question]] = defaultdict(lambda: deque(maxlen=NEIGHBOURS))

    def original_of(self, case: Case) -> Case | None:
        """The earlier case that this one repeats. If there is none, this one is remembered."""
        question = _Question.of(case)
        if question.text in self._same_words:
            return self._same_words[question.text]
        outline = "".join(word if not word.isalpha() else word[0] for word in question.words)
        for other in self._neighbours[outline]:
            if self._is_misspelt(question, other):
                return other.case
        facts = list(_facts(case))
        for other in (other for fact in facts for other in self._neighbours[fact]):
            if _is_reworded(question, other):
                return other.case
        self._same_words[question.text] = case
        for key in (outline, *facts):
            self._neighbours[key].append(question)
        return None

    @cached_property
    def _vocabulary(self) -> set[str]:
        return {word for each in self._corpus.values() for word in _WORD.findall(each.text.casefold())}

    def _is_misspelt(self, one: _Question, other: _Question) -> bool:
        if OSA.distance(one.text, other.text, score_cutoff=1) > 1:
            return False
        differing = set(one.words) ^ set(other.words)
        return (
            len(differing) == 2
            and min(map(len, differing)) >= MIN_MISSPELT_LETTERS
            and expect_the_same(one.case, other.case)
            and not _is_decisive(differing, one, other)
            # "contact" and "contract" are both words, if the documents use both.
            and not differing <= self._vocabulary
        )


def _facts(case: Case) -> Iterator[tuple[str, str]]:
    if case.answerable and case.evidence:
        quote = fold(case.evidence[0].quote)
        yield from {(quote, fold(answer)) for answer in case.accepted_answers}


def expect_the_same(one: Case, other: Case) -> bool:
    """Whether one reply could satisfy both cases, as far as their expected answers show."""
    if not (one.answerable and other.answerable):
        return one.answerable == other.answerable
    answers = [set(map(fold, case.accepted_answers)) for case in (one, other)]
    return not all(answers) or not answers[0].isdisjoint(answers[1])


def _is_decisive(differing: set[str], *questions: _Question) -> bool:
    """Whether any of these words is a number, a symbol, a negation or a name."""
    names = {word.casefold() for each in questions for word in each.written[1:] if word[0].isupper()}
    return any(
        not word.isalpha() or _NUMBER_OR_NEGATION.fullmatch(word) or word in names for word in differing
    )


def _is_reworded(one: _Question, other: _Question) -> bool:
    if not fuzz.token_sort_ratio(one.text, other.text, score_cutoff=MIN_LIKENESS):
        return False
    ours, theirs = set(one.words) - set(other.words), set(other.words) - set(one.words)
    quoted = {word.casefold() for each in one.case.evidence for word in _words(each.quote)}
    # If each has a word of its own from the quote, they ask about different things in it.
    return not _is_decisive(ours | theirs, one, other) and not (ours & quoted and theirs & quoted)
