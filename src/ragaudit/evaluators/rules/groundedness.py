"""Is every claim in the answer supported by the passages?"""

import re
from itertools import pairwise
from math import exp, sqrt
from typing import NamedTuple

from ragaudit.core.errors import quoted
from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.rules.amounts import MOST_COMPARED, Closeness, Figure, digits, follows_from, kind_of
from ragaudit.evaluators.rules.declining import Stance
from ragaudit.evaluators.rules.edits import DROPPED_NOT, GENERAL_TERMS, NUMBER, falsifying_edit, is_reliable
from ragaudit.evaluators.rules.expected import ASKS_WHO
from ragaudit.evaluators.rules.languages import ENGLISH, READ, language_of, terms_in
from ragaudit.evaluators.rules.lookalikes import are_lookalikes
from ragaudit.evaluators.rules.numbers import Loose
from ragaudit.evaluators.rules.other_amounts import is_put_otherwise
from ragaudit.evaluators.rules.rewording import distorts, drops_a_qualifier, rewords, shortens
from ragaudit.evaluators.rules.source import UNIT_TERMS, SourceText, figures, is_figure
from ragaudit.evaluators.rules.verdicts import failed, passed, skipped, undecided
from ragaudit.evaluators.rules.words import NOT, Sentence, as_written, is_unspaced

# A claim with no more terms than this is a phrase, such as a name or an amount.
_PHRASE = 4
# With this many words beyond the question's, all of them in the passages, an answer may reword their
# sentences. With fewer that may be chance, so it may only shorten them.
_TELLING = 5
# A claim is no copy of a sentence when the passages lack more of its terms than this.
_COPY_LACKS = 3
_MANY_NUMBERS = 3
# The letters by which a word of another language is looked up.
_STEM = 5
# The passages lack this share of the words of an answer that is about something else.
_UNRELATED = 0.9
# They lack this share of a sentence that was added to copied ones, or of a long answer that drifts.
_MOSTLY, _MANY_WORDS = 0.6, 15
_NOT_LOOKED_UP = UNIT_TERMS | {NOT}
# "This will help" says nothing of what "this" is, so it need share no word with the passages.
_COMMENTS = re.compile(r"(?:this|these|that) (?:will|would|can|could|may|helps?)\b", re.IGNORECASE)
_TO_THE_READER = re.compile(
    r"\?$|^(?:have a|ich hoffe|voici|j'espère|n'hésitez|espero|spero)\b|\b(?:ihnen|vous)\b", re.IGNORECASE
)
_STATEMENT = re.compile(
    r"\b(?:is|are|was|were|has|have|had|will|can|must|(?-i:may)|ist|sind|war|wird|wurden?|hat|he|she|they)\b",
    re.IGNORECASE,
)
_WORKED_OUT = re.compile(
    r"=|\b(?:total|sum|combined|altogether|difference|average|ratio|margin|change|growth|calculated?|how old"
    r"|how (?:many|much) (?:more|less|fewer|\w+er)|insgesamt|zusammen|summe|durchschnitt)\b",
    re.IGNORECASE,
)


class _Claim(NamedTuple):
    """A sentence of the answer, with its words as the passages have or lack them."""

    sentence: Sentence
    figures: list[Figure]
    lacked_figures: list[Figure]
    held: set[str]
    absent: set[str]
    # The words that need support, whether they have it or not.
    own: set[str]


def groundedness(trace: Trace, stance: Stance) -> Verdict:
    if trace.retrieved is None:
        return skipped("The system does not report its passages.")
    if not stance.statements:
        return passed("The answer claims nothing.")
    if not trace.retrieved:
        if stance.declines or stance.may_be_refusal:
            return undecided("Nothing was retrieved, and the answer may do no more than decline.", 0.5)
        return failed(f"Nothing was retrieved, yet the answer says {quoted(stance.statements[0].text)}")
    source = SourceText((passage.text for passage in trace.retrieved), terms_in(stance.language))
    if all(source.copies(each.text) for each in stance.statements):
        return passed("The passages hold the answer word for word.")
    return _Check(trace, stance, source).verdict()


class _Check:
    """An answer that is no plain copy, with its words looked up in the passages."""

    def __init__(self, trace: Trace, stance: Stance, source: SourceText) -> None:
        self.trace, self.stance, self.source = trace, stance, source
        self.sentences = [each for each in stance.statements if each.terms]
        found = set().union(*(each.terms for each in self.sentences))
        # Words that repeat the question prove nothing either way, unless the answer has no others.
        asked = {*source.terms(trace.question), NOT}
        self.asked = set() if found <= asked else asked
        self.numbers = set(filter(is_figure, found))
        self.words = found - self.numbers - _NOT_LOOKED_UP
        if stance.language in READ:
            self.absent = set(source.lacks(self.words))
        else:  # its function words are not known, but are short, and its endings are not known either
            self.words = {word for word in self.words if len(word) >= _STEM - 1 or is_unspaced(word)}
            self.absent = {word for word in self.words if source.lacks([word[:_STEM]])}
        self.own = self.words - self.asked - GENERAL_TERMS
        self.missing = self.absent & self.own
        self.gaps = [each for each in self.sentences if not self.missing.isdisjoint(each.terms)]

    def verdict(self) -> Verdict:
        if not self.sentences:
            return self._bare_yes_or_no()
        claims = [self._claim(each) for each in self._suspects() if not self.source.copies(each.text)]
        telling = len(set().union(*(claim.own for claim in claims))) >= _TELLING
        doubted = self.gaps[:1]
        for claim in claims:
            if doubted and not (claim.absent or claim.figures or NOT in claim.sentence.terms):
                continue
            originals = (
                self.source.closest(claim.sentence, claim.held) if len(claim.absent) <= _COPY_LACKS else []
            )
            edit = self._edit(claim, originals) if originals else None
            if edit and self._is_sure(edit, claim, originals):
                said = f"{quoted(claim.sentence.text)} for {quoted(originals[0].text)}"
                return failed(f"The answer {edit}: it says {said}", 0.1)
            if not doubted and (
                edit
                or not self._keeps_the_wording(claim, originals, telling)
                or (originals and all(are_lookalikes(claim.sentence.text, each.text) for each in originals))
            ):
                doubted = [claim.sentence]
        if not doubted:
            return passed("The passages hold each claim, in nearly the same words.", 0.93)
        lacked = {figure: claim for claim in claims for figure in claim.lacked_figures}
        if fault := self._wrong_figure(lacked) or self._unrelated():
            return failed(fault, 0.1)
        return undecided(self._doubt(lacked, doubted[0]), self._leaning(len(lacked)))

    def _suspects(self) -> list[Sentence]:
        """What to compare with its closest sentence. That is slow, and settles little in free wording."""
        if len(self.sentences) <= 2 or not self.gaps:
            return self.sentences
        unseen = {number for number in self.numbers - self.asked if not self.source.may_have(number)}
        lone_gap = self.gaps if len(self.gaps) == 1 else []
        return [each for each in self.sentences if each in lone_gap or not unseen.isdisjoint(each.terms)]

    def _claim(self, sentence: Sentence) -> _Claim:
        # "One of them" counts nothing, and "There are three reasons:" counts the answer's own list.
        claimed = [
            (number, unit)
            for number, unit in figures(sentence.terms)
            if number not in self.asked
            and (
                unit or not (isinstance(number, Loose) or (len(number) == 1 and sentence.text.endswith(":")))
            )
        ]
        lacked = [each for each in claimed if self.source.match(each) < Closeness.ROUNDED]
        words = self.words.intersection(sentence.terms)
        return _Claim(sentence, claimed, lacked, words - self.absent, words & self.absent, words & self.own)

    def _bare_yes_or_no(self) -> Verdict:
        words = [term for term in self.source.terms(self.trace.question) if term not in _NOT_LOOKED_UP]
        held = 1 - len(self.source.lacks(words)) / max(len(words), 1)
        if words and not held and self._same_language():
            return failed(
                "The answer says only yes or no, and the passages have no word of the question.", 0.1
            )
        return undecided("Words cannot show whether the passages bear out a bare yes or no.", 0.3 + held / 2)

    def _keeps_the_wording(self, claim: _Claim, originals: list[Sentence], telling: bool) -> bool:
        sentence, source = claim.sentence, self.source
        found, text = sentence.terms, sentence.text
        if claim.lacked_figures:
            return False
        if len(found) <= _PHRASE and not _STATEMENT.search(text) and source.holds(text):
            return True
        # In another language, a word that it leaves out before its end could be a negation.
        if self.stance.language not in READ and not (
            any(each.terms[: len(found)] == found for each in originals) and source.holds(text)
        ):
            return False
        if source.holds(text):
            return not any(drops_a_qualifier(sentence, each) for each in originals)
        if not claim.own and text.endswith(":"):  # "There are two reasons:"
            return len(self.sentences) > 1
        fitting = [each for each in originals if not distorts(sentence, each, source)]
        if not claim.own and claim.figures and len(claim.absent) <= 1:  # "It was 6 knots."
            return NOT not in found and (len(claim.held) <= 1 or bool(fitting))
        if claim.absent - GENERAL_TERMS:  # it may say of the question's subject what is said of another
            return False
        return any((telling and rewords(sentence, each)) or shortens(sentence, each) for each in fitting)

    def _edit(self, claim: _Claim, originals: list[Sentence]) -> str | None:
        """How the claim contradicts its closest sentences. One that it does not is enough to clear it."""
        edits = [falsifying_edit(claim.sentence, original, self.source) for original in originals]
        if not all(edits) or (
            edits[0] == NUMBER and self._worst_match(claim, originals[0]) >= Closeness.ROUNDED
        ):
            return None
        return edits[0]

    def _worst_match(self, claim: _Claim, original: Sentence) -> Closeness:
        given = figures(original.terms)
        new = [each for each in claim.figures if each not in given][:MOST_COMPARED]
        return min((self.source.match_among(each, given) for each in new), default=Closeness.SAME)

    def _is_sure(self, edit: str, claim: _Claim, originals: list[Sentence]) -> bool:
        original = originals[0]
        if edit == NUMBER:
            given = figures(original.terms)
            worked_out = claim.lacked_figures and claim.absent and _WORKED_OUT.search(claim.sentence.text)
            if worked_out or self._worst_match(claim, original) > Closeness.CLOSE:
                return False
            if self._is_put_otherwise(claim, originals):
                return False
            if claim.lacked_figures and all(follows_from(each, given) for each in claim.lacked_figures):
                return False
        else:
            # "Critics claimed that it was" may well mean that it was not.
            hedged = drops_a_qualifier(claim.sentence, original)
            if hedged or not is_reliable(edit, claim.sentence, original, self.stance.language):
                return False
        if edit == DROPPED_NOT:  # a name or the like is no statement, and negates nothing
            return len(claim.sentence.terms) > 2
        # Another sentence, which the search for the closest one missed, may say just this.
        return not self.source.pairs.issuperset(pairwise(claim.sentence.terms))

    def _is_put_otherwise(self, claim: _Claim, originals: list[Sentence]) -> bool:
        return any(is_put_otherwise(claim.sentence, each, self.stance.language) for each in originals)

    def _wrong_figure(self, lacked: dict[Figure, _Claim]) -> str | None:
        """In a long sentence, one number that the passages lack may be common knowledge or worked out."""
        wrong = [figure for figure in lacked if self.source.match(figure) <= Closeness.CLOSE]
        known = self.stance.language in READ
        many = known and len(self.sentences) > 1 and len(wrong) >= _MANY_NUMBERS
        if not wrong or (len(self.sentences) > 2 and not many):
            return None
        if _WORKED_OUT.search(f"{self.trace.question} {self.trace.answer}"):
            return None
        given = self.source.figures
        for figure in (each for each in wrong if many or not follows_from(each, given)):
            claim = lacked[figure]
            text = claim.sentence.text
            brief = (
                len(claim.own) < _PHRASE
                and ": " not in text
                and not self._is_put_otherwise(claim, self.source.closest(claim.sentence, claim.held))
            )
            if brief and figure[0] in dict(given):
                return f"The passages give {figure[0]} only with another unit than in {quoted(text)}"
            # With no number of its kind there, it may be converted. A round one may be in unknown words.
            rivalled = kind_of(figure) in map(kind_of, given) or (known and not given)
            exact = kind_of(figure) or len(digits(figure)) > 2
            readable = known or (exact and digits(figure) not in map(digits, given))
            if many or (brief and rivalled and readable):
                return _lack([figure[0]], text)
        return None

    def _unrelated(self) -> str | None:
        """Too few of the words are in the passages for any rewording to explain."""
        missing, first, english = len(self.missing), self.sentences[0], self.stance.language == ENGLISH
        if len(self.gaps) == 1 < len(self.sentences):  # one sentence added to copied ones
            own = self.own.intersection(self.gaps[0].terms)
            others = (each.text for each in self.sentences if each is not self.gaps[0])
            unrelated = missing >= max(2, _MOSTLY * len(own)) and all(map(self.source.holds, others))
            unrelated = unrelated and not _TO_THE_READER.search(self.gaps[0].text)
        elif len(self.sentences) == 1 and 0 < missing == len(self.own) <= 2 and len(first.terms) <= _PHRASE:
            # A name has no synonym, as the word in "It is free." has.
            names = ASKS_WHO.match(self.trace.question) or not _STATEMENT.search(first.text)
            unrelated = english and not self.numbers and bool(names)
        elif missing >= _TELLING and len(self.absent) >= _UNRELATED * len(self.words):
            unrelated = not _COMMENTS.match(first.text)
        else:  # elsewhere endings and compounds make many words seem new
            unrelated = (
                english and len(self.gaps) > 2 and missing >= max(_MANY_WORDS, _MOSTLY * len(self.own))
            )
        if not unrelated or self.stance.declines or self.stance.may_be_refusal or not self._same_language():
            return None
        return self._worst_gap()

    def _same_language(self) -> bool:
        languages = {language_of(passage.text) for passage in self.trace.retrieved or ()}
        return languages <= {self.stance.language, None}

    def _worst_gap(self) -> str:
        worst = max(self.gaps, key=lambda each: len(self.missing.intersection(each.terms)))
        return _lack([term for term in worst.terms if term in self.missing], worst.text)

    def _doubt(self, lacked: dict[Figure, _Claim], doubted: Sentence) -> str:
        for (number, _), claim in lacked.items():
            return f"A number may be wrong, or worked out. {_lack([number], claim.sentence.text)}"
        if self.gaps:
            return f"A claim may be invented, or reworded. {self._worst_gap()}"
        return f"The passages have the words, but may not mean the same as {quoted(doubted.text)}"

    def _leaning(self, lacked: int) -> float:
        """Fitted to people's labels. Where there are several claims, each missing word is another risk."""
        share, lacked = len(self.missing) / max(len(self.own), 1), min(lacked, 2)
        log_odds = 1.6 - 1.5 * share - 0.5 * lacked
        if len(self.sentences) > 1:
            log_odds += 1.5 - sqrt(len(self.missing)) - 1.3 * lacked
        return min(max(1 / (1 + exp(-log_odds)), 0.05), 0.92)


def _lack(terms: list[str], text: str) -> str:
    return f"The passages lack {as_written(terms, text)}, in {quoted(text)}"
