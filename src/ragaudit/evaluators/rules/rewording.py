"""Signs that a claim says something else than its passages, although they have all of its words."""

import re
from itertools import combinations, pairwise

from rapidfuzz.distance import LCSseq

from ragaudit.evaluators.rules.amounts import kind_of
from ragaudit.evaluators.rules.edits import GENERAL_TERMS, differences
from ragaudit.evaluators.rules.numbers import Loose
from ragaudit.evaluators.rules.source import UNIT_TERMS, SourceText, figures, is_figure
from ragaudit.evaluators.rules.vocabulary import ABSOLUTE_WORDS, CONDITIONS, DIMINISHERS, HEDGES
from ragaudit.evaluators.rules.words import NOT, WORD, Sentence, terms

_MONTH_MAY = re.compile(r"(?<=[\w,] )May\b|\bMay(?= \d)")
_JOINT = re.compile(r";| (?:and|but|while|whereas|und|aber) ")
_LIMITED = re.compile(
    r"\b(?:up to|at least|at most|(?:more|less|fewer) than|over|under|start(?:s|ing)? (?:at|from)) \W?(\d+)",
    re.IGNORECASE,
)
_RANGE = re.compile(r"(?<![\d.,:-])(\d{1,3})(?: to | bis |[-–])\W?(\d{1,3})(?![.,:-]?\d)")
_ONLY_MEANS_TO = re.compile(
    r"\b((?:aim|attempt|declin|expect|fail|hop|intend|promis|refus|threaten|tri|want)(?:e?[sd])?|meant|supposed)"
    r" to (\w+)"
)
_DIMINISHED = re.compile(rf"\b({'|'.join(sorted(DIMINISHERS))}) (?:of )?(?:the )?([^\W\d]+)")
# A claim comes from one sentence when that has this share of its terms.
_FROM_ONE = 0.6
# Comparing every three terms of a longer claim would be slow.
_MOST_TERMS = 40


def shortens(claim: Sentence, original: Sentence) -> bool:
    """Whether the claim only leaves words out. A number may move, as a time does to the sentence's end."""
    kept = [term for term in claim.terms if not is_figure(term) and term not in UNIT_TERMS]
    return set(claim.terms) <= set(original.terms) and LCSseq.similarity(kept, original.terms) == len(kept)


def rewords(claim: Sentence, original: Sentence) -> bool:
    """Whether most of the claim comes from this one sentence. Words from all over can say anything."""
    ours = set(claim.terms)
    return len(ours.intersection(original.terms)) >= _FROM_ONE * len(ours)


def distorts(claim: Sentence, original: Sentence, source: SourceText) -> bool:
    negated_otherwise = (NOT in claim.terms) != (NOT in original.terms) and not source.holds(claim.text)
    if negated_otherwise or _moves_a_number(claim, original, source):
        return True
    return rewords(claim, original) and (
        drops_a_qualifier(claim, original)
        or _drops_a_limit(claim, original)
        or not ABSOLUTE_WORDS.isdisjoint(_words(claim) - _words(original))
        or _replaces(claim, original)
        or _skips_a_verb(set(claim.terms), original, source)
        or _exchanges(claim, original)
    )


def drops_a_qualifier(claim: Sentence, original: Sentence) -> bool:
    """Whether the claim drops a "may", an "if", a "rarely" or a "hopes to", with none in its place."""
    ours, theirs = _words(claim), _words(original)
    if "can" in ours:
        ours.add("may")
    if any(kind & (theirs - ours) and not kind & (ours - theirs) for kind in (HEDGES, CONDITIONS)):
        return True
    text = original.text.lower()
    governed = [*_ONLY_MEANS_TO.findall(text), *_DIMINISHED.findall(text)]
    return any(word not in ours and not set(terms(then)).isdisjoint(claim.terms) for word, then in governed)


def _drops_a_limit(claim: Sentence, original: Sentence) -> bool:
    """As "It costs $10" does with "It costs up to $10", or with "$10 to $20"."""
    said = set(WORD.findall(claim.text))
    dropped = set(_LIMITED.findall(original.text)).difference(_LIMITED.findall(claim.text))
    ranges = map(set, _RANGE.findall(original.text))
    return not dropped.isdisjoint(said) or any(ends & said and ends - said for ends in ranges)


def _words(sentence: Sentence) -> set[str]:
    return set(WORD.findall(_MONTH_MAY.sub("", sentence.text).lower()))


def _replaces(claim: Sentence, original: Sentence) -> bool:
    """Whether a copy has words from elsewhere in the place of some of its own."""
    gaps = list(differences(claim.terms, original.terms))
    return len(gaps) == 1 and bool(gaps[0][1] and set(gaps[0][0]) - GENERAL_TERMS - set(original.terms))


def _moves_a_number(claim: Sentence, original: Sentence, source: SourceText) -> bool:
    """Whether a number stands in new company, where the original has another of its kind."""
    given = figures(original.terms)
    for number, unit in figures(claim.terms):
        rivalled = any(each[0] != number and kind_of(each) == kind_of((number, unit)) for each in given)
        beside = (pair for pair in pairwise(claim.terms) if number in pair and unit not in pair)
        if rivalled and not isinstance(number, Loose) and source.pairs.isdisjoint(beside):
            return True
    return False


def _skips_a_verb(ours: set[str], original: Sentence, source: SourceText) -> bool:
    """As "born in Bristol" does with "born in Leeds and died in Bristol"."""
    clauses = [source.terms(clause) for clause in _JOINT.split(original.text)]
    return any(
        clause
        and clause[0] not in ours
        and ours.intersection(before)
        and ours.intersection(clause) - {*before}
        for before, clause in pairwise(clauses)
    )


def _exchanges(claim: Sentence, original: Sentence) -> bool:
    """Whether two terms change places around a third, as a buyer and what it bought may."""
    places = [original.terms.index(term) for term in claim.terms if original.terms.count(term) == 1]
    return places != sorted(places) and any(a > b > c for a, b, c in combinations(places[:_MOST_TERMS], 3))
