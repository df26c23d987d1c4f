"""Is every claim in the answer supported by the passages?"""

import re
from itertools import pairwise
from math import exp, sqrt
from typing import NamedTuple

from ragaudit.core.errors import quoted
from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.rules.amounts import Figure, Match, kind_of
from ragaudit.evaluators.rules.declining import Stance
from ragaudit.evaluators.rules.edits import DROPPED_NOT, GENERAL_TERMS, NUMBER, falsifying_edit, is_reliable
from ragaudit.evaluators.rules.languages import READ, language_of, terms_in
from ragaudit.evaluators.rules.numbers import Loose
from ragaudit.evaluators.rules.source import UNIT_TERMS, Source, figures, is_figure
from ragaudit.evaluators.rules.verdicts import failed, passed, skipped, undecided
from ragaudit.evaluators.rules.words import NOT, Sentence, as_written, is_unspaced

# A claim with no more terms than this is a phrase, such as a name or an amount.
_PHRASE = 4
# A claim is no copy of a sentence when the passages lack more of its terms than this.
_COPY_LACKS = 3
# A claim keeps the passages' wording when this share of its neighbouring terms are neighbours there too.
_KEPT_PAIRS = 0.6
_MANY_NUMBERS = 3
# The passages lack this share of the words of an answer that is about something else.
_UNRELATED = 0.9
# They lack this share of a sentence that was added to copied ones, or of a long answer that drifts.
_MOSTLY, _MANY_WORDS = 0.6, 15
_NOT_LOOKED_UP = UNIT_TERMS | {NOT}
# "This will help" says nothing of what "this" is, so it need share no word with the passages.
_COMMENTS = re.compile(r"(?:this|these|that) (?:will|would|can|could|may|helps?)\b", re.IGNORECASE)
_WORKED_OUT = re.compile(
    r"=|\b(?:total|sum|combined|altogether|difference|average|ratio|margin|change|growth|calculated?|how old"
    r"|how (?:many|much) (?:more|less|fewer|\w+er)|insgesamt|zusammen|summe|durchschnitt)\b",
    re.IGNORECASE,
)


class _Claim(NamedTuple):
    """A claim's words as the passages have or lack them. `missing` are the absent ones that need support."""

    sentence: Sentence
    figures: list[Figure]
    lacked_figures: list[Figure]
    held: set[str]
    absent: set[str]
    missing: set[str]
    # Its words that need support, whether they have it or not.
    own: int

    @property
    def lacks(self) -> str:
        words = sorted(self.missing or self.absent, key=self.sentence.terms.index)
        return _lack(words, self.sentence.text)


def _lack(terms: list[str], text: str) -> str:
    return f"The passages lack {as_written(terms, text)}, in {quoted(text)}"


def groundedness(trace: Trace, stance: Stance) -> Verdict:
    if trace.retrieved is None:
        return skipped("The system does not report its passages.")
    if not stance.statements:
        return passed("The answer claims nothing.")
    if not trace.retrieved:
        if stance.declines or stance.may_be_refusal:
            return undecided("Nothing was retrieved, and the answer may do no more than decline.", 0.5)
        return failed(f"Nothing was retrieved, yet the answer says {quoted(stance.statements[0].text)}")
    return _Check(trace, stance).verdict()


class _Check:
    def __init__(self, trace: Trace, stance: Stance) -> None:
        self.trace, self.stance = trace, stance
        self.source = Source((passage.text for passage in trace.retrieved or ()), terms_in(stance.language))
        self.reworded = [each for each in stance.statements if not self.source.copies(each.text)]
        # Words that repeat the question prove nothing either way, unless the answer has no others.
        self.asked = {*self.source.terms(trace.question), NOT}
        if all(self.asked.issuperset(each.terms) for each in stance.statements):
            self.asked = {NOT}

    def verdict(self) -> Verdict:
        # A passage may break off in mid-sentence, and so may a copy of it.
        if not self.reworded or all(map(self.source.copies, self.trace.answer.strip().split("\n\n"))):
            return passed("The passages hold the answer word for word.")
        if not any(each.terms for each in self.stance.statements):
            return self._bare_yes_or_no()
        claims = [self._look_up(each) for each in self.reworded if each.terms]
        # Comparing a claim with its closest sentence is slow, and settles nothing in a freely worded answer.
        close = sum(bool(claim.missing) for claim in claims) <= 1
        unsupported = []
        for claim in claims:
            compare = (close or claim.lacked_figures) and len(claim.absent) <= _COPY_LACKS
            originals = self.source.closest(claim.sentence, claim.held) if compare else []
            edit = self._edit(claim, originals)
            if edit and self._is_sure(edit, claim, originals[0]):
                said = f"{quoted(claim.sentence.text)} for {quoted(originals[0].text)}"
                return failed(f"The answer {edit}: it says {said}", 0.1)
            if edit or not close or not self._keeps_the_wording(claim, originals):
                unsupported.append(claim)
        if not unsupported:
            return passed("The passages hold each claim, in nearly the same words.", 0.93)
        if fault := self._wrong_figure(claims) or self._unrelated(claims, unsupported):
            return failed(fault, 0.1)
        return _undecided(claims, unsupported)

    def _bare_yes_or_no(self) -> Verdict:
        words = [term for term in self.source.terms(self.trace.question) if term not in _NOT_LOOKED_UP]
        held = 1 - len(self.source.lacks(words)) / max(len(words), 1)
        if words and not held and self._same_language:
            return failed(
                "The answer adds nothing to the question, and the passages have none of its words.", 0.1
            )
        return undecided("Words cannot show whether the passages bear out a bare yes or no.", 0.3 + held / 2)

    def _look_up(self, sentence: Sentence) -> _Claim:
        found = figures(sentence.terms)
        words = set(sentence.terms).difference(dict(found), _NOT_LOOKED_UP)
        absent = set(self.source.lacks(words))
        own = words - self.asked - GENERAL_TERMS
        # "There are three reasons:" counts the answer's own list, and "one of them" counts nothing.
        claimed = [
            (number, unit)
            for number, unit in found
            if number not in self.asked
            and (
                unit or not (isinstance(number, Loose) or (len(number) == 1 and sentence.text.endswith(":")))
            )
        ]
        lacked = [each for each in claimed if self.source.match(each) < Match.ROUNDED]
        return _Claim(sentence, claimed, lacked, words - absent, absent, absent & own, len(own))

    def _keeps_the_wording(self, claim: _Claim, originals: list[Sentence]) -> bool:
        found, text = claim.sentence.terms, claim.sentence.text
        if self.stance.language not in READ:  # a word that it leaves out could be a negation
            return self.source.holds(text)
        if claim.missing or claim.lacked_figures:
            return False
        if not claim.own and text.endswith(":"):  # "There are two reasons:"
            return len(self.stance.statements) > 1
        if not claim.own and claim.figures and len(claim.absent) <= 1:  # "It was 6 knots."
            return NOT not in found
        if len(found) <= _PHRASE and self.source.holds(text):
            return True
        if claim.absent - GENERAL_TERMS:  # it may say of the question's subject what is said of another
            return False
        if not any((NOT in found) == (NOT in each.terms) for each in originals) and not self.source.holds(
            text
        ):
            return False
        if len(found) <= 2 * _PHRASE - 1:  # too few pairs to go by
            return any(set(found).issubset(each.terms) for each in originals)
        kept = [pair in self.source.pairs for pair in pairwise(found)]
        moved = any(
            is_figure(term) and not any(kept[max(place - 1, 0) : place + 1])
            for place, term in enumerate(found)
        )
        return not moved and sum(kept) >= _KEPT_PAIRS * len(kept)

    def _edit(self, claim: _Claim, originals: list[Sentence]) -> str | None:
        """How the claim contradicts its closest sentences. One that it does not is enough to clear it."""
        edits = [falsifying_edit(claim.sentence, original, self.source) for original in originals]
        if not edits or not all(edits):
            return None
        if edits[0] == NUMBER and all(
            self.source.match(each, originals[0]) >= Match.ROUNDED for each in claim.figures
        ):
            return None
        return edits[0]

    def _is_sure(self, edit: str, claim: _Claim, original: Sentence) -> bool:
        if edit == NUMBER:
            changed = any(self.source.match(each, original) == Match.DIFFERENT for each in claim.figures)
            if not changed or (
                claim.lacked_figures and _WORKED_OUT.search(claim.sentence.text) and claim.absent
            ):
                return False
        elif not is_reliable(edit, claim.sentence, original, self.stance.language):
            return False
        # Another sentence, which the search for the closest one missed, may say just this.
        return edit == DROPPED_NOT or not self.source.pairs.issuperset(pairwise(claim.sentence.terms))

    def _wrong_figure(self, claims: list[_Claim]) -> str | None:
        """In a long sentence, one number that the passages lack may be common knowledge or worked out."""
        wrong = {
            figure: claim
            for claim in claims
            for figure in claim.lacked_figures
            if self.source.match(figure) == Match.DIFFERENT
        }
        if not wrong or _WORKED_OUT.search(f"{self.trace.question} {self.trace.answer}"):
            return None
        known = self.stance.language in READ
        for figure, claim in wrong.items():
            text = claim.sentence.text
            brief = claim.own < _PHRASE and len(self.stance.statements) <= 2 and ": " not in text
            if brief and any(number == figure[0] for number, _ in self.source.figures):
                return f"The passages give {figure[0]} only with another unit than in {quoted(text)}"
            # With no number of its kind there, it may be converted, or spelled in words that are not known.
            rivalled = kind_of(figure) in map(kind_of, self.source.figures) or (
                known and not self.source.figures
            )
            if (brief and rivalled) or (known and len(claims) > 1 and len(wrong) >= _MANY_NUMBERS):
                return _lack([figure[0]], text)
        return None

    def _unrelated(self, claims: list[_Claim], unsupported: list[_Claim]) -> str | None:
        """Too few of the words are in the passages for any rewording to explain."""
        worst = max(unsupported, key=lambda claim: len(claim.missing))
        missing, own = sum(len(each.missing) for each in claims), sum(each.own for each in claims)
        absent, held = sum(len(each.absent) for each in claims), sum(len(each.held) for each in claims)
        if len(unsupported) < len(self.stance.statements):
            others = (each.text for each in self.reworded if each is not worst.sentence)
            unrelated = len(worst.missing) >= max(2, _MOSTLY * worst.own) and all(
                map(self.source.holds, others)
            )
        else:
            unrelated = missing > 0 and absent >= _UNRELATED * (absent + held)
            unrelated = unrelated and not _COMMENTS.match(claims[0].sentence.text)
            phrase = len(claims) == 1 and 0 < missing == own <= 2 and len(worst.sentence.terms) <= _PHRASE
            unrelated = unrelated or (phrase and not is_unspaced(min(worst.missing)))
        drifts = len(claims) > 2 and missing >= max(_MANY_WORDS, _MOSTLY * own)
        if not (unrelated or drifts) or self.stance.declines or self.stance.may_be_refusal:
            return None
        return worst.lacks if self._same_language else None

    @property
    def _same_language(self) -> bool:
        languages = {language_of(passage.text) for passage in self.trace.retrieved or ()}
        return languages <= {self.stance.language, None}


def _undecided(claims: list[_Claim], unsupported: list[_Claim]) -> Verdict:
    missing = len(set().union(*(claim.missing for claim in claims)))
    share = sum(len(each.missing) for each in claims) / max(sum(each.own for each in claims), 1)
    lacked = [(claim, figure) for claim in claims for figure in claim.lacked_figures]
    # Fitted to people's labels. In an answer of several claims, every missing word is a chance to be wrong.
    odds = 1.6 - 1.5 * share - 0.5 * min(len(lacked), 2)
    if len(claims) > 1:
        odds += 1.5 - sqrt(missing) - 1.3 * min(len(lacked), 2)
    leaning = min(max(1 / (1 + exp(-odds)), 0.05), 0.92)
    if lacked:
        text, number = lacked[0][0].sentence.text, lacked[0][1][0]
        reason = f"A number may be wrong, or worked out. {_lack([number], text)}"
    elif missing:
        reason = (
            f"A claim may be invented, or reworded. {max(claims, key=lambda claim: len(claim.missing)).lacks}"
        )
    else:
        text = unsupported[0].sentence.text
        reason = f"The passages have the words, but may not mean the same as {quoted(text)}"
    return undecided(reason, leaning)
