"""Refusals in the system's own words."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ragaudit.evaluators.rules import phrases
from ragaudit.evaluators.rules.claims import claims
from ragaudit.evaluators.rules.languages import language_of_answer, terms_in
from ragaudit.evaluators.rules.words import Sentence, Terms, terms, unaccented

# Compiled on first use: they are large, and most answers never reach them.
_ASIDE = rf"\b(?=\w)(?:{'|'.join(phrases.ASIDES)})|建议|请"
_IN_OTHER_SCRIPTS = "|".join([*phrases.OTHER_SCRIPTS.values(), phrases.FRAGMENTS])
_GUESS = (
    rf"\b(?:{phrases.HEDGES}|guess|assume|i (?:think|believe|suspect|estimate|would say)"
    r"|(?:general|my own) knowledge|(?:might|may|could|must) (?:be|have)(?! found))\b|可能|大概|也许|估计"
)
_CLAUSE_BREAK = (
    rf"(?i)[;；—]| [-–] |,? (?=(?:{phrases.BUT})\b)|，(?:但是?|不过)"
    rf"|[,，] ?(?=so |(?:as|because|since) there |it (?:is|was)|i |{phrases.HEDGES}|可能|大概)"
)
_LEAD_IN = rf"^(?:{phrases.BUT})\b,? |^{phrases.ACCORDING_TO},? ?"
_SO = r"\b(?:therefore|so|thus|hence|without|since|because|as a result|consequently)\b"
# Said of the sources or of such questions in general, and so no answer to this one.
_BACKGROUND = (
    r"\b(?:typically|usually|generally|in general|formula|calculated|can be found|only|mentions?|mentioned"
    r"|provides?|provided|contains?|includes?|information|details|to note|i can (?:guide|explain|help)"
    r"|as of (?:my|the last))\b"
)
_DESCRIBES = r"\b(?:formula|mentions|only (?:mention|give|cover|list)|(?:does|do) mention|considered)"
_ASKS_FOR_THE_FACTS = r"(?:please|if you (?:can |could )?) ?provide|once you have"
_HOLDS_BACK = "|".join(phrases.HOLDS_BACK)
_EXAMPLE = r"\b(?:for (?:example|instance)|hypothetical|suppose|if|than)\b"
# The most terms in a statement that is to the point.
_BRIEF = 6
# A number that could be an answer: no year, and no part of a name such as "Q2" or "10-K".
_AMOUNT = r"(?<![\w.,(/^-])(?<!by )(?!(?:19|20)\d\d\b|100\b|\d\d?, (?:19|20)\d\d)\d[\d.,]*(?![\d.,]*[\w)-])"
_CONTRACTED = {"can't": "can not", "won't": "will not", "n't": " not", "i'm": "i am"}
_CONTRACTED |= {"there's": "there is", "it's": "it is", "i'd": "i would"}
_CUES = {name: frozenset(each.cues.split()) for name, each in phrases.REFUSALS.items()}
_ANY_CUE = frozenset[str]().union(*_CUES.values())
_CUE_TERMS = frozenset(terms(" ".join(each.cues for each in phrases.REFUSALS.values())))
_HOLDING_BACK_CUES = _CUE_TERMS.union(terms(phrases.HOLDING_BACK_CUES))
_WORD = re.compile(r"[\w/]+")
_NOT_IN_A_WORD = "".join(each if _WORD.match(each) else " " for each in map(chr, range(128)))
_BEYOND_EUROPE = re.compile("[\u0370-\u03ff\u0600-\u1fff\u3040-\ud7ff]")


class Stance(NamedTuple):
    """An answer taken apart: the clause in which it refuses, if any, and whatever it asserts.

    It `declines` if it refuses and gives no answer all the same. It may still assert some background.
    """

    question: str
    language: str
    refusal: str | None
    statements: list[Sentence]
    declines: bool
    # What it says beside a refusal without claiming a fact, such as where to turn.
    asides: Sequence[Sentence] = ()

    @property
    def may_be_refusal(self) -> bool:
        """Whether it could decline in a way that is not known. One that gives a new amount does not."""
        opening = " ".join(each.text for each in self.statements[:2])
        if self.language in phrases.REFUSALS or self.language in phrases.OTHER_SCRIPTS:
            cued = any(not _HOLDING_BACK_CUES.isdisjoint(each.terms) for each in self.statements[:2])
            doubtful = opening.endswith("?") or (cued and bool(re.search(_HOLDS_BACK, _plain(opening))))
        else:  # one word in Latin letters is a name
            doubtful = not opening.isascii() or " " in opening
        if not doubtful or self.refusal:
            return False
        return all(amount.rstrip(".,") in self.question for amount in re.findall(_AMOUNT, opening))


class _Part(NamedTuple):
    """A refusing clause as text, or another as a sentence, and either in the spelling that patterns use."""

    clause: Sentence | str
    plain: str


def declines(answer: str) -> bool:
    """Whether the answer refuses and gives no answer. One that goes on to guess does not decline."""
    joined = answer.replace("_", "")
    unmarked = joined.replace("*", "").replace("`", "")
    if not (_has_cue(unmarked) if answer.isascii() else _may_refuse(answer, terms(joined))):
        return False
    # Most answers with a "not" refuse nothing, and are spared being taken apart.
    cued = (each for each in claims(answer) if not each.isascii() or _has_cue(each))
    clauses = (clause.strip() for each in cued for clause in _clause_break().split(each))
    return any(map(_refuses, clauses)) and _may_refuse(answer, terms(joined)) and read_stance(answer).declines


def _has_cue(claim: str) -> bool:
    text = _plain(claim).translate(_NOT_IN_A_WORD)
    return not _ANY_CUE.isdisjoint(text.split())


@cache
def _clause_break() -> re.Pattern[str]:
    return re.compile(_CLAUSE_BREAK)


def read_stance(answer: str, question: str = "") -> Stance:
    said = list(claims(answer))
    language = language_of_answer(" ".join(said[:3]), question)
    read = terms_in(language)
    clauses = [clause for claim in said for clause in _take_apart(claim, read)]
    refusal = next((clause for clause in clauses if isinstance(clause, str)), None)
    if refusal is None:
        return Stance(
            question, language, None, [each for each in clauses if not isinstance(each, str)], False
        )
    parts = [_Part(each, _plain(each if isinstance(each, str) else each.text)) for each in clauses]
    parts = [
        each for each in parts if isinstance(each.clause, str) or each.clause.terms or "yes" in each.plain
    ]
    statements: list[Sentence] = []
    asides: list[Sentence] = []
    for clause, plain in parts:
        if not isinstance(clause, str):
            (asides if _is_aside(plain) else statements).append(clause)
    return Stance(question, language, refusal, statements, _gives_no_answer(parts, statements), asides)


def guesses(text: str) -> bool:
    return bool(re.search(_GUESS, _plain(text)))


def _may_refuse(text: str, its_terms: list[str]) -> bool:
    return not _CUE_TERMS.isdisjoint(its_terms) or not (text.isascii() or not _BEYOND_EUROPE.search(text))


def _take_apart(claim: str, read: Terms) -> list[Sentence | str]:
    """A clause that refuses is given as text, and all else as sentences."""
    sentence = Sentence(claim, read(claim))
    if _may_refuse(claim, sentence.terms):
        clauses = [clause.strip() for clause in re.split(_CLAUSE_BREAK, claim)]
        if any(refusing := [_refuses(clause) for clause in clauses]):
            return [
                clause if refuses else Sentence(clause, read(clause))
                for clause, refuses in zip(clauses, refusing, strict=True)
            ]
    return [sentence]


def _refuses(clause: str) -> bool:
    if not clause.isascii() and re.search(_IN_OTHER_SCRIPTS, clause):
        return True
    text = re.sub(_LEAD_IN, "", _plain(clause))
    words = _WORD.findall(text)
    return any(_refusals(name).search(text) for name, cues in _CUES.items() if not cues.isdisjoint(words))


@cache
def _refusals(language: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?=\w)(?:{'|'.join(phrases.REFUSALS[language].patterns)})")


def _gives_no_answer(parts: list[_Part], statements: list[Sentence]) -> bool:
    """A refusal counts if no answer follows it, and it comes before any answer or sums the answer up."""
    answered = declined = explaining = just_refused = False
    for clause, text in parts:
        if isinstance(clause, str):
            sums_up = re.search(phrases.GIVES_UP, text) and re.search(_SO, text)
            declined = declined or not answered or bool(sums_up)
            explaining = True
        elif clause not in statements:
            declined = declined or bool(re.search(_ASKS_FOR_THE_FACTS, text))
            explaining = True
        elif (declined or not answered) and _answers(clause, text, explaining, just_refused):
            answered, declined = True, False
        just_refused = isinstance(clause, str)
    return declined


def _answers(clause: Sentence, text: str, explaining: bool, just_refused: bool) -> bool:
    """A refusal may explain its subject at length. Amid that, an answer is a figure, or comes at once."""
    if explaining and re.search(_EXAMPLE, text):
        return False
    if re.search(_AMOUNT, text):
        return not re.search(_DESCRIBES, text)
    if just_refused and guesses(text):
        return True
    at_once = just_refused and (len(clause.terms) <= _BRIEF or re.match(rf"(?:{phrases.BUT})\b", text))
    return bool(at_once or not explaining) and not re.search(_BACKGROUND, text)


def _is_aside(plain: str) -> bool:
    """Whether something said beside a refusal is no claim of fact."""
    return bool(re.search(_ASIDE, plain)) and not re.search(_GUESS, plain)


def _plain(text: str) -> str:
    text = unaccented(text).lower()
    text = text.replace("cannot", "can not")
    for short, long in _CONTRACTED.items() if "'" in text else ():
        text = text.replace(short, long)
    return text
