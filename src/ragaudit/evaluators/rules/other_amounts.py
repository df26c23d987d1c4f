"""Ways to give the same amount with other digits, or with none."""

import re
from itertools import pairwise

from ragaudit.evaluators.rules.amounts import MOST_COMPARED, follows_from
from ragaudit.evaluators.rules.expected import LIST, Expected
from ragaudit.evaluators.rules.languages import ENGLISH, GERMAN
from ragaudit.evaluators.rules.numbers import OPERATOR, is_number
from ragaudit.evaluators.rules.source import figures
from ragaudit.evaluators.rules.words import NOT, Sentence, is_unspaced

_AMOUNT_IN_WORDS = re.compile(
    r"\b(?:none|nothing|free|half|quarter|dozen|twice|double|both|pair|single|all of|there (?:is|are) no"
    r"|(?:hour|dai|night|week|month|quarter|year|annual)ly|fortnight|decade|noon|midday|midnight"
    r"|an? (?:minute|hour|day|week|month|year)"
    r"|eve|next day|keine?|hälfte|beide|(?:täg|stünd|wöchent|monat|jähr)lich)\b",
    re.IGNORECASE,
)
ROMAN = re.compile(r"\b[IVX]{2,}\b")
_COUNTS = re.compile(r"how many|wie viele", re.IGNORECASE)
# Ways to write an amount that are not read: "50 cents", "three quarters", "1/2", "1.2k", "one in four".
_UNREAD = re.compile(
    r"\b(?:cents|pence|basis points?|bps|half of|halves|thirds|quarters|(?:one|1) (?:in|out of))\b"
    r"|\b\d/\d\d?\b(?!/)|\dk\b|[⅐-⅞]",
    re.IGNORECASE,
)
_OPERATOR = re.compile(OPERATOR)
_PERIOD = re.compile(r"\b(?:an?|per|each|every) (second|minute|hour|day|week|month|year)\b", re.IGNORECASE)
# A bound or a range, which another number may fit.
_BOUND = re.compile(
    r"\b(?:(?:more|less|fewer|older|younger) than|over|under|up to|at (?:least|most)|between) \W?\d"
    r"|\b(?:century|\d+0s)\b|\d ?(?:[-–]|to) ?\d",
    re.IGNORECASE,
)


def may_fit(expected: Expected) -> bool:
    """Whether another number may say the same: a range, a difference, or the amount put otherwise."""
    wanted = Sentence(expected.text, expected.terms)
    asked = set(filter(is_number, expected.answer.question.terms))
    said = Sentence(expected.closest.text, [term for term in expected.answer.terms if term not in asked])
    both = f"{wanted.text} / {said.text}"
    return bool(
        _BOUND.search(both)
        or _UNREAD.search(both)
        or is_put_otherwise(said, wanted, expected.answer.language)
        or is_worked_out(expected)
    )


def is_put_otherwise(said: Sentence, original: Sentence, language: str) -> bool:
    """As "1 hour 30 minutes" is "90 minutes", "$120 a year" is "$10 a month", and "24 mois" is "2 ans"."""
    ours, theirs = _only_in(said, original), _only_in(original, said)
    our_units, their_units = _units_of(ours, said), _units_of(theirs, original)
    periods = [set(_PERIOD.findall(each.text)) for each in (said, original)]
    return bool(
        (their_units and their_units < our_units)
        or (all(periods) and periods[0] != periods[1])
        or set(_UNREAD.findall(said.text)) != set(_UNREAD.findall(original.text))
        or _operators(ours) != _operators(theirs)
        # A phone number, with and without its spaces.
        or (len(ours) != len(theirs) and "".join(ours).replace("0", "") == "".join(theirs).replace("0", ""))
        or _have_other_units(said, ours, original, theirs, language)
    )


def has_another_unit(expected: Expected) -> bool:
    """As "25 semaines" has for "25 jours"."""
    numbers = list(filter(is_number, expected.terms))
    wanted = Sentence(expected.text, expected.terms)
    return _have_other_units(expected.closest, numbers, wanted, numbers, expected.answer.language)


def _only_in(one: Sentence, other: Sentence) -> list[str]:
    known = set(other.terms)
    return [term for term in one.terms if is_number(term) and term not in known]


def _operators(numbers: list[str]) -> set[str]:
    return {found[0].rstrip("-+") for found in map(_OPERATOR.search, numbers) if found}


def _units_of(numbers: list[str], sentence: Sentence) -> set[str]:
    return {unit for number, unit in figures(sentence.terms) if unit and number in numbers}


def _have_other_units(
    one: Sentence, ours: list[str], other: Sentence, theirs: list[str], language: str
) -> bool:
    """In a language whose units are not known, any word after a number may be one."""
    if language in (ENGLISH, GERMAN):
        return False
    units = [_words_after(set(ours), one), _words_after(set(theirs), other)]
    return all(units) and units[0].isdisjoint(units[1])


def _words_after(numbers: set[str], sentence: Sentence) -> set[str]:
    after = (then for term, then in pairwise(sentence.terms) if term in numbers)
    return {each[0] if is_unspaced(each) else each for each in after}


def may_give_an_amount(expected: Expected) -> bool:
    """In words, in Roman numerals, or by listing what was to be counted."""
    answer = expected.answer
    counts_out = _COUNTS.match(answer.question.text) and LIST.search(answer.text)
    denies = "0" in expected.terms and NOT in answer.terms
    in_letters = _AMOUNT_IN_WORDS.search(answer.text) or ROMAN.search(answer.text)
    return bool(answer.own_figures or in_letters or counts_out or denies)


def is_worked_out(expected: Expected) -> bool:
    """Whether one gives a change or a total, and the other the numbers that it comes from."""
    ours, theirs = expected.answer.own_figures[:MOST_COMPARED], list(expected.matches)[:MOST_COMPARED]
    return any(follows_from(each, theirs) for each in ours) or any(
        follows_from(each, ours) for each in theirs
    )
