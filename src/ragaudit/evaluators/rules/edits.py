"""Small edits that turn a copied sentence false: a negation, an opposite, another number, another name."""

from collections.abc import Iterator
from itertools import permutations

from rapidfuzz.distance import Indel, LCSseq

from ragaudit.evaluators.rules.languages import CHINESE, ENGLISH, READ
from ragaudit.evaluators.rules.source import UNIT_TERMS, SourceText, is_figure
from ragaudit.evaluators.rules.vocabulary import GENERAL_WORDS, NEGATIVE_WORDS, OPPOSITES
from ragaudit.evaluators.rules.words import NOT, Sentence, is_unspaced, terms

NUMBER, NAME = "changes a number", "changes a name"
ADDED_NOT, DROPPED_NOT = "adds a negation", "drops a negation"
GENERAL_TERMS = frozenset(terms(" ".join(GENERAL_WORDS)))

_NEGATIVE = frozenset([NOT, *terms(" ".join(NEGATIVE_WORDS))])
OPPOSITE_TERMS = {pair for words in OPPOSITES for pair in permutations(terms(" ".join(words)))}
# A claim is a copy when this share of its terms stand in the original, in the same order.
_COPIED = 0.6
# The most terms that a swapped number, opposite or name can have.
_SWAPPED = 4


def falsifying_edit(claim: Sentence, original: Sentence, source: SourceText) -> str | None:
    """What the claim changes so that it contradicts the original, if it is a near copy of it."""
    kept = LCSseq.similarity(claim.terms, original.terms)
    if kept < max(_COPIED * (len(claim.terms) - 2), 1):
        return None
    changed = len(claim.terms) - kept
    # Only a negation or a number can falsify a sentence that is merely shortened, or much reworded.
    plain = NOT not in claim.terms and NOT not in original.terms
    if plain and (not changed or (changed > _SWAPPED and not any(map(is_figure, claim.terms)))):
        return None
    gaps = list(differences(claim.terms, original.terms))
    for ours, theirs in gaps:
        if _negates(ours, theirs):
            # In a reworded sentence the negation may only have moved.
            negated, other = (claim, original) if NOT in ours else (original, claim)
            if len(gaps) == 1 or _negatives(negated) > _negatives(other):
                return ADDED_NOT if NOT in ours else DROPPED_NOT
        if not 0 < len(ours) <= _SWAPPED or (len(gaps) > 2 and changed > len(ours)):
            continue
        new, gone = _surplus(ours, claim, original), _surplus(theirs, original, claim)
        if not new or not gone or NOT in new + gone:
            continue
        if len(gaps) <= 2 and any(map(is_figure, new)) and any(map(is_figure, gone)):
            return NUMBER
        if changed == len(ours) and (new[0], gone[0]) in OPPOSITE_TERMS:
            return "says the opposite"
        if len(gaps) == 1 and _renames(claim, new, original, gone, source):
            return NAME
    return None


def is_reliable(edit: str, claim: Sentence, original: Sentence, language: str) -> bool:
    """Whether a negation, opposite or name is all that changed. Amid other changes it may not matter."""
    if language not in READ:
        return False
    ours, theirs = ([term for term in each.terms if term != NOT] for each in (claim, original))
    changed = len(ours) - LCSseq.similarity(ours, theirs)
    if edit != NAME and language == CHINESE:
        return changed <= 2
    if edit in (ADDED_NOT, DROPPED_NOT):
        # "Open on Monday" and "not open on Sunday" may both hold. Initials stand in for hold and held.
        initials = {term[0] for term in set(theirs).difference(ours)}
        return changed <= 1 and all(term[0] in initials for term in set(ours).difference(theirs))
    if edit != NAME:
        return changed <= 1
    # German gives every noun a capital, and Chinese none, so a synonym would pass for a name.
    if language != ENGLISH:
        return False
    new = set(ours).difference(theirs)
    return claim.text.islower() or new.issubset(
        terms(" ".join(w for w in claim.text.split() if not w.islower()))
    )


def differences(claim: list[str], original: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """The pairs of stretches in which the two differ."""
    ours = theirs = 0
    for block in Indel.editops(claim, original).as_matching_blocks():
        added, dropped = claim[ours : block.a], original[theirs : block.b]
        # A claim may copy part of a sentence, so beyond its ends only the nearest terms count.
        if ours == 0:
            dropped = dropped[-len(added) - (NOT in dropped[-len(added) - 1 :][:1]) or len(dropped) :]
        elif block.size == 0:
            dropped = dropped[: len(added) + (NOT in dropped[:1] and (bool(added) or len(dropped) == 1))]
        if added or dropped:
            yield added, dropped
        ours, theirs = block.a + block.size, block.b + block.size


def _surplus(stretch: list[str], sentence: Sentence, other: Sentence) -> list[str]:
    """The stretch's terms that have not merely moved within the sentence."""
    return [
        term
        for term in stretch
        if sentence.terms.count(term) > other.terms.count(term) and term not in UNIT_TERMS
    ]


def _negates(ours: list[str], theirs: list[str]) -> bool:
    """Whether one stretch is the other with a negation. Initials stand in for forms such as hold and held."""
    if (NOT in ours) == (NOT in theirs):
        return False
    if any(map(is_unspaced, ours + theirs)):  # a negation breaks up the character pairs around it
        return len(ours) + len(theirs) <= 4
    return [term[0] for term in ours if term != NOT] == [term[0] for term in theirs if term != NOT]


def _negatives(sentence: Sentence) -> int:
    return sum(term in _NEGATIVE for term in sentence.terms)


def _renames(
    claim: Sentence, new: list[str], original: Sentence, gone: list[str], source: SourceText
) -> bool:
    """Names are told by the original's capitals alone, so that the answer's letter case cannot matter."""
    if any(map(is_figure, new)) or not GENERAL_TERMS.isdisjoint(new):
        return False
    if is_unspaced(new[0]):
        return source.lacks(new) == new
    # An initial or a short form is the same name, and "the ferry" may stand for a ferry's name.
    if new[0].startswith(gone[0]) or gone[0].startswith(new[0]):
        return False
    if f"the {new[0]}" in claim.text.lower() and f"the {gone[0]}" not in original.text.lower():
        return False
    first, *others = original.text.lstrip("0123456789. ").split() or [""]
    names = set(source.terms(" ".join(word for word in others if word != word.lower())))
    # Every sentence starts with a capital, so its first word counts only as part of a longer name.
    if first != first.lower() and names.intersection(original.terms[1:2]):
        names.update(source.terms(first))
    return names.issuperset(gone)
