"""How much of one expected answer stands in an answer."""

import re
from functools import cached_property
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from ragaudit.evaluators.rules.amounts import (
    MONTH,
    MOST_COMPARED,
    YEAR,
    Closeness,
    Figure,
    converted,
    kind_of,
    match,
    named_scales,
)
from ragaudit.evaluators.rules.declining import Stance, guesses
from ragaudit.evaluators.rules.edits import NUMBER, falsifying_edit
from ragaudit.evaluators.rules.languages import terms_in
from ragaudit.evaluators.rules.numbers import Loose, is_number
from ragaudit.evaluators.rules.source import MONTH_TERMS, UNIT_TERMS, SourceText, figures, is_figure
from ragaudit.evaluators.rules.words import NOT, WORD, Sentence, is_unspaced, unaccented

ASKS_WHO = re.compile(r"\W*(?:who|whom|whose|wer|wen|wem)\b", re.IGNORECASE)
LIST = re.compile(r",.*(?:,| and | und )")
# An expected answer with more terms than this is a paragraph.
SENTENCE = 20
# An answer with no more than this share of an expected sentence's terms says something else.
SMALL_SHARE = 0.3

_ASKS_FOR_A_DAY = re.compile(r"\b(?:date|day|month|datum|tag)\b", re.IGNORECASE)
_NEGATING_PREFIXES = ("a", "un", "in", "im", "il", "ir", "de", "non", "dis", "anti")
_ALTERNATIVES = re.compile(r"\b(?:either|or|oder|ou|oppure|lub)\b|或", re.IGNORECASE)
_TITLE = re.compile(r"^(?:Sir|Dame|Dr\.?|Justice|Professor|President|Captain|General) (?=[A-Z]\S+ [A-Z])")
EXPLANATION = 12
_JOINED = re.compile(r",| (?:and|or|und|oder) ")
_REASON = re.compile(r"[,;:(]| (?:[-–—]|because|since|weil) ")
_FULL_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+)+")
_SETS_ASIDE = re.compile(
    r"\b(?:but|however|although|whereas|actually|instead|rather|wrong\w*|incorrect\w*|false\w*|mistake\w*"
    r"|myth"
    r"|unlike|except|aber|jedoch|sondern)\b|但",
    re.IGNORECASE,
)


class ParsedAnswer:
    """What an answer states, beside its question."""

    def __init__(self, answer: str, question: str, stance: Stance) -> None:
        self.language = stance.language
        self.read = terms_in(stance.language)
        self.statements = [*stance.statements, *stance.asides] or [Sentence(answer, self.read(answer))]
        self.text = " ".join(statement.text for statement in self.statements)
        self.question = Sentence(question, self.read(question))
        self.terms = [term for statement in self.statements for term in statement.terms]
        asked = set(self.question.terms)
        # Words that repeat the question answer nothing.
        self.own = [term for term in self.terms if term not in asked]
        # A bare name or date does not show what it is the name or date of. A sentence does.
        self.restates_question = 2 * len(asked.intersection(self.terms)) >= len(asked) > 0
        self.figures = figures(self.terms)
        self.own_figures = [each for each in self.figures if each[0] not in asked]

    @cached_property
    def names(self) -> set[str]:
        """Those of its own terms that may be names. In an answer with no capitals, any may."""
        capitalised = " ".join(word for word in self.text.split() if not word.islower())
        return set(self.own) if self.text.islower() else set(self.own).intersection(self.read(capitalised))


class Expected:
    """One expected answer, looked for in an answer."""

    def __init__(self, text: str, answer: ParsedAnswer) -> None:
        self.text = text
        self.answer = answer
        self.terms = answer.read(_TITLE.sub("", text))
        own = [term for term in dict.fromkeys(self.terms) if term not in answer.question.terms] or self.terms
        self.own = [term for term in own if term not in UNIT_TERMS] or own
        wanted = [each for each in figures(self.terms) if each[0] in self.own]
        # How closely the answer gives each number and month.
        self.matches = {
            each: self._match(each, roughly=place < MOST_COMPARED)
            for place, each in enumerate(wanted)
            if not self._is_implied(each[0])
        }
        lacked = {figure[0] for figure, closeness in self.matches.items() if closeness < Closeness.ROUNDED}
        self.missing = [
            term for term in self.own if (term in lacked if is_figure(term) else not self._holds(term))
        ]
        # The statement that has most of it.
        self.closest = max(answer.statements, key=lambda each: len(set(self.own).intersection(each.terms)))

    def _match(self, wanted: Figure, roughly: bool) -> Closeness:
        if wanted in self.answer.figures:
            return Closeness.SAME
        if not roughly:
            return Closeness.DOUBTFUL
        scales = named_scales(self.answer.question.text)
        found, rivals = [Closeness.DIFFERENT], set(self.rivals(wanted))
        for given in self.answer.figures:
            closeness = match(wanted, given, scales)
            # The amount in another unit is another amount, and a bare one loses to one with the unit.
            if wanted[1] and given[1] != wanted[1] and (given[1] or rivals - {given[0]}):
                closeness = Closeness.DIFFERENT
            found += closeness, converted(wanted, given)
        return max(found)

    def rivals(self, wanted: Figure) -> list[str]:
        """The answer's other numbers that could stand in this one's place."""
        others = [
            each
            for each in self.answer.own_figures
            if each[0] not in self.terms and not isinstance(each[0], Loose)
        ]
        kinds = {kind_of(each) for each in (wanted, *others)}
        # The only number of an answer may have no unit.
        only = len(self.answer.own_figures) == 1 and None in kinds and kinds.isdisjoint([YEAR, MONTH])
        return [each[0] for each in others if only or kind_of(each) == kind_of(wanted)]

    @property
    def share(self) -> float:
        return 1 - len(self.missing) / len(self.own)

    def _is_implied(self, figure: str) -> bool:
        """Whether the figure is a day or month that the answer's coarser date, with the right year, omits."""
        years = [term for term in self.terms if term.isdigit() and len(term) in (3, 4)]
        if not years or years[0] not in self.answer.own or _ASKS_FOR_A_DAY.search(self.answer.question.text):
            return False
        if figure in MONTH_TERMS:
            return MONTH_TERMS.isdisjoint(self.answer.own)
        return figure in _days(self.terms) and not _days(self.answer.terms)

    def _holds(self, term: str) -> bool:
        if term in self.answer.terms:
            return True
        if is_unspaced(term):
            return term in self.answer.text
        before, name, _ = self.answer.text.partition(self.text or " ")
        if name and before[-1:].islower() and " " in name and is_name(name):  # a lost space: "byAda Quill"
            return True
        if len(term) >= 8 and term in "".join(self.answer.own):  # "counter-clockwise"
            return not any(f"{prefix}{term}" in self.answer.own for prefix in _NEGATING_PREFIXES)
        for other in self.answer.own if len(term) >= 5 else []:
            # One letter's difference in a long word, or the last part of a compound.
            if len(term) >= 6 and other[:2] == term[:2] and Levenshtein.distance(term, other) == 1:
                return True
            prefix = other.removesuffix(term)
            if 2 <= len(prefix) < len(other) and prefix not in _NEGATING_PREFIXES:
                return True
        return False

    @cached_property
    def edit(self) -> str | None:
        """How the closest statement contradicts it, if that is a near copy."""
        if not self.missing and (NOT in self.terms) == (NOT in self.closest.terms):
            return None
        if 2 * len(set(self.terms).intersection(self.closest.terms)) < len(set(self.terms)):
            return None
        original = Sentence(self.text, self.terms)
        edit = falsifying_edit(self.closest, original, SourceText([self.text], self.answer.read))
        # The expected numbers may be rounded, or spread over several statements.
        return None if edit == NUMBER and Closeness.DIFFERENT not in self.matches.values() else edit

    @property
    def has_a_word_replaced(self) -> bool:
        """Whether another word stands just where a missing one should, as "rose" for "fell"."""
        # A longer answer has words before and after it anyway.
        end = [""] * (len(self.answer.terms) <= len(self.terms))
        found, wanted = [*end, *self.answer.terms, *end], [*end, *self.terms, *end]
        around = set(zip(found, found[2:], strict=False))
        return any(
            term in self.missing and (before, after) in around
            for before, term, after in zip(wanted, wanted[1:], wanted[2:], strict=False)
        )

    @property
    def is_turned_round(self) -> bool:
        """As "Acme bought Beta" is in "Beta bought Acme". The order of a list or a date means nothing."""
        statement = len(self.terms) == 3 and not any(map(is_figure, self.terms)) and not is_name(self.text)
        return statement and not _JOINED.search(self.text) and self.answer.terms == self.terms[::-1]

    @property
    def is_negated(self) -> bool:
        """Whether a negation that is not expected stands shortly before it."""
        found = self.closest.terms
        first = next((place for place, term in enumerate(found) if term in self.own), 0)
        return (
            NOT not in self.terms
            and NOT not in self.answer.question.terms
            and NOT in found[max(first - 2, 0) : first]
        )

    @property
    def is_one_of_several(self) -> bool:
        """Whether it is joined to something else by "or"."""
        if not _ALTERNATIVES.search(self.closest.text) or _ALTERNATIVES.search(self.text):
            return False
        # In an explanation, "or" mostly brings another name for the same thing.
        if len(self.answer.own) > EXPLANATION and "either" not in self.closest.text.lower():
            return False
        before, *after = map(self.answer.read, _ALTERNATIVES.split(self.closest.text))
        beside = [term for left, right in pairwise([before, *after]) for term in (*left[-2:], *right[:2])]
        return not set(self.own).isdisjoint(beside)

    @property
    def is_set_aside(self) -> bool:
        """Whether a brief answer sets it against another name: "Many say Leeds, but it is York"."""
        answer = self.answer
        if not is_name(self.text) or len(answer.own) > EXPLANATION or not _SETS_ASIDE.search(answer.text):
            return False
        clauses = (set(answer.read(each)).intersection(answer.own) for each in _SETS_ASIDE.split(answer.text))
        return any(each and each <= answer.names.difference(self.terms) for each in clauses)

    @property
    def is_said_outright(self) -> bool:
        """Whether the answer leads with it, and has no negation, guess, objection or rival number."""
        answer, asked_not = self.answer, self.answer.question.terms.count(NOT)
        return (
            self.closest is answer.statements[0]
            and answer.terms.count(NOT) in (self.terms.count(NOT), self.terms.count(NOT) + asked_not)
            and not (guesses(answer.text) or _SETS_ASIDE.search(answer.text) or "?" in answer.text)
            and not _ALTERNATIVES.search(self.closest.text.replace(self.text, ""))
            and not any(map(self.rivals, self.matches))
            and not self.has_rival_names
        )

    @property
    def has_rival_names(self) -> bool:
        """Whether another full name comes before it, or several come anywhere."""
        own = set(self.answer.own)
        names = [set(self.answer.read(name)) for name in _FULL_NAME.findall(self.closest.text)]
        rivals = [name <= own and name.isdisjoint(self.terms) for name in names if name & own]
        asks_who = bool(ASKS_WHO.match(self.answer.question.text))
        return is_name(self.text) and ((asks_who and rivals[:1] == [True]) or sum(rivals) > 1)

    @property
    def stands_whole(self) -> bool:
        """Whether its terms stand in the answer side by side."""
        return f" {' '.join(self.terms)} " in f" {' '.join(self.answer.terms)} "

    @property
    def is_all_that_is_said(self) -> bool:
        return set(self.answer.own).issubset(self.terms)

    @property
    def is_chosen(self) -> bool:
        """Whether the answer says it more often than the question does, and so does not just repeat it."""
        said, asked = self.answer.terms, self.answer.question.terms
        if self._options:
            first = self.answer.statements[0]
            said, lead = first.terms, set(self.answer.read(_REASON.split(first.text)[0]))
            # It leaves the other out, and adds nothing such as "lost" or "avoid".
            if self._options.difference(self.terms, said) and NOT not in said and lead.issubset(asked):
                return set(self.own).issubset(lead)
        return all(said.count(term) > asked.count(term) for term in self.own)

    @property
    def is_passed_over(self) -> bool:
        """Whether the question offers it and something else, and the answer says no more than the other."""
        named = self._options.intersection(self.answer.terms)
        return bool(named) and self._options - named == set(self.terms) and not self.answer.own

    @cached_property
    def _options(self) -> set[str]:
        """The terms on each side of the question's "or"."""
        before, *after = map(self.answer.read, _ALTERNATIVES.split(self.answer.question.text))
        return {*before[-1:], *after[-1][:1]} if after else set()

    @property
    def is_qualified(self) -> bool:
        """Whether another word takes the place of its first, as in "chief judge" for "district judge"."""
        found, first = self.answer.terms, self.terms[0]
        if len(self.terms) != 2 or self.terms[1] not in found or is_figure(first) or self.stands_whole:
            return False
        said = words(self.answer.text)
        before = [one for one, other in pairwise(said) if self.answer.read(other) == self.terms[1:]]
        return first not in self.own and any(
            set(self.answer.read(word)) & set(self.answer.own) for word in before
        )

    @property
    def may_be_abbreviated(self) -> bool:
        """Whether its initials stand in capitals, even if they spell a unit or a small word: "HR", "IT"."""
        return len(self.terms) > 1 and _initials(self.terms).upper() in WORD.findall(self.answer.text)

    @property
    def is_short_form(self) -> bool:
        """Whether one is the other with initials, an acronym, or the first names left out."""
        wanted, answer = self.terms, self.answer
        initials, given = _initials(wanted), _initials(answer.terms)
        if len(initials) > 1 and initials in answer.own:
            return True
        if self.may_be_abbreviated and set(answer.own).issubset(answer.read(initials.upper())):
            return True
        if self.text.isupper() and len(wanted) == 1 and len(wanted[0]) > 2 and wanted[0] in given:
            return True
        if len(self.missing) == len(self.own) or is_unspaced(wanted[-1]):
            return False
        if len(wanted) > 4 or not {"and", "und"}.isdisjoint(words(self.text)):
            return False
        if self.is_all_that_is_said:
            # One word of a name will do only if it is a surname.
            several = len(set(wanted).intersection(answer.terms)) > 1
            return several or (wanted[-1] in answer.own and bool(ASKS_WHO.match(answer.question.text)))
        first, last = words(_TITLE.sub("", self.text))[0], words(self.text)[-1]
        said = words(answer.text)
        before = said[max(said.index(last) - 3, 0) : said.index(last)] if last in said else []
        return first.isalpha() and first != "the" and any(_same_first_name(first, word) for word in before)


def is_name(text: str) -> bool:
    return text[:1].isupper() and all(word[0].isupper() for word in text.split() if len(word) > 3)


def words(text: str) -> list[str]:
    return WORD.findall(unaccented(text).lower()) or [text]


def _initials(terms: list[str]) -> str:
    return "".join(term[0] for term in terms)


def _same_first_name(one: str, other: str) -> bool:
    length = 1 if 1 in (len(one), len(other)) else 3
    return one[:length] == other[:length]


def _days(found: list[str]) -> set[str]:
    pairs = (pair for pair in pairwise(found) if not MONTH_TERMS.isdisjoint(pair))
    return {term for pair in pairs for term in pair if is_number(term) and len(term) <= 2}
