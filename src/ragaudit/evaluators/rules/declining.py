"""Refusals in the system's own words."""

import re
from dataclasses import dataclass

from ragaudit.evaluators.rules.claims import claims
from ragaudit.evaluators.rules.words import Sentence, terms

_SOURCE = (
    r"(?:context|passages?|documents?|documentation|reports?|texts?|sources?|excerpts?|information"
    r"|knowledge base|materials?|articles?|corpus|search results)"
)
_TELL = (
    r"(?:say|state|mention|specify|contain|include|provide|give|name|cover|address|answer|indicate|identify"
    r"|discuss|describe|record|explain|list|offer|have|tell|show|detail|put|reveal|support)"
)
_TOLD = r"(?:mentioned|specified|stated|named|addressed|discussed)"
_FACTS = r"(?:information|mention|details?|context|answer|reference)"
_ADVERB = r"(?:\w+ly |seem to |appear to )?"
_GIVEN = r"(?:any of )?(?:the|these|this|my|your) (?:provided |given |retrieved |available |supplied )?"
_WAYS_TO_DECLINE = [
    # The speaker cannot tell.
    rf"(?:i|we) (?:\w+ )?(?:not|unable to) (?:able to )?{_ADVERB}(?:know|sure|certain|aware|find|found"
    rf"|see|locate|determine|confirm|verify|help|assist|{_TELL}|be (?:sure|certain))\b",
    r"i (?:have|found) no\b|^no (?:idea|comment)|^not sure\b|^(?:do|can) not (?:know|say|tell)\b",
    r"(?:unable|not possible|impossible) to (?:\w+ly )?(?:answer|say|tell|determine from)\b",
    r"is (?:not possible|impossible) to determine|can not be (?:answered|determined)\b",
    r"(?:outside|beyond) (?:my|the scope of (?:the|these) (?:provided|given|context|documents|passages))",
    # The sources do not tell.
    rf"{_SOURCE}(?: \w+){{0,4}} (?:(?:do|does|did) not|never) {_ADVERB}{_TELL}s?\b",
    rf"{_SOURCE}(?: \w+)? (?:{_TELL}s?|has|makes?) (?:no|nothing)\b",
    rf"{_SOURCE}(?: \w+)? (?:is|are) (?:silent|insufficient|not enough)",
    rf"^(?:it |they |this )?(?:do|does) not {_ADVERB}(?:say|state|mention|specify|name|give|provide)\b",
    rf"^{_TELL}s no\b",
    rf"(?:none of|nothing in|neither of|no) (?:\w+ ){{0,2}}{_SOURCE} (?:\w+ )?{_TELL}(?:e?s)?\b",
    rf"(?:not|no|nothing)(?: \w+){{0,4}} (?:in|from|by) {_GIVEN}{_SOURCE}(?: provided| given)?\W*$",
    # The information is not there.
    rf"(?:^|there (?:is|are) |i have )(?:no|not enough|insufficient) (?:\w+ ){{0,2}}{_FACTS}\b",
    rf"(?:^|(?:is|are) )not {_ADVERB}{_TOLD}(?:\W*$| anywhere| here|(?: \w+){{1,4}} {_SOURCE})",
    rf"no relevant {_SOURCE}|^norelevant|(?:information|answer) is (?:not available|unavailable)",
    r"^(?:unknown|n/a|unanswerable|not (?:known|found|available|provided|given))\W*$",
    # German and Chinese.
    r"(?:(?:wei(?:ß|ss)|kann|konnte) ich|ich (?:wei(?:ß|ss)|kann|konnte))\b.{0,60}\b(?:nicht|keine)",
    r"keine (?:\w+ )?(?:informationen|information|angaben?|ahnung|antwort)\b",
    r"(?:dokument|kontext|text|quelle|bericht)\w*\b.{0,60}\bnicht(?:s| hervor| genannt)",
    r"nicht (?:beantworte[nt]|erwähnt|angegeben)\b",
    r"我不(?:知道|清楚|确定)|^不知道|无法(?:回答|确定|找到|得知|从)|(?:没有?|未)(?:提及|提到|找到)",
    r"(?:没有|不包含|未提供|未包含).{0,20}信息",
]
# What may go with a refusal: what the sources hold instead, and where to turn.
_ASIDES = [
    rf"(?:{_SOURCE}|it|they)(?: \w+)? (?:only {_TELL}|describe|discuss|cover|focus|deal|(?:is|are) about)",
    r"(?:please|bitte|if you|[wc]ould you|can you|you (?:may|might|could|can|should|would|will))\b",
    r"i (?:\w+ )?(?:recommend|suggest)|^(?:try|consult|contact|check)\b",
]
# Compiled on first use: they are large, and most answers never reach them.
_DECLINE = f"(?<![a-z])(?:{'|'.join(_WAYS_TO_DECLINE)})"
_ASIDE = rf"\b(?=\w)(?:{'|'.join(_ASIDES)})|建议|请"
_HEDGE = r"probably|likely|perhaps|maybe|possibly|presumably|vermutlich|wahrscheinlich|vielleicht"
_GUESS = re.compile(
    rf"\b(?:{_HEDGE}|guess|assume|typically|usually|i (?:think|believe|suspect|estimate|would say)"
    r"|(?:might|may|could|must) (?:be|have))\b|可能|大概|也许|估计"
)
_CLAUSE_BREAK = re.compile(
    r"[;；—]| [-–] |,? \b(?:but|however|although|though|aber|jedoch)\b,?|，(?:但是?|不过)"
    rf"|[,，] ?(?=so |it (?:is|was)|i |{_HEDGE}|可能|大概)",
    re.IGNORECASE,
)
_CONTRACTED = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not", "i'm": "i am"}
_CONTRACTED |= {"there's": "there is", "it's": "it is", "i'd": "i would"}
# The patterns above are slow. Every refusal has one of these terms, and few other sentences do.
_CUES = frozenset(
    terms("not unable unanswerable unavailable unknown insufficient impossible silent n/a outside beyond")
) | set(terms("norelevantcontext"))


@dataclass(frozen=True, slots=True)
class Stance:
    """An answer taken apart: the clause in which it declines, if any, and whatever it asserts."""

    refusal: str | None
    statements: list[Sentence]

    @property
    def declines(self) -> bool:
        return self.refusal is not None and not self.statements


def declines(answer: str) -> bool:
    """Whether the answer declines and leaves it at that. One that goes on to guess does not."""
    declined = False
    # The same as `read_stance(answer).declines`, but most answers are settled by their first sentence.
    for refusal, rest in map(_take_apart, claims(answer)):
        if any(map(_asserts, rest)):
            return False
        declined = declined or refusal is not None
    return declined


def read_stance(answer: str) -> Stance:
    refusal = None
    said = []
    for declining, rest in map(_take_apart, claims(answer)):
        refusal = refusal or declining
        said += rest
    return Stance(refusal, list(filter(_asserts, said)) if refusal else said)


def _take_apart(claim: str) -> tuple[str | None, list[Sentence]]:
    """The claim's first clause that declines, if any, and what else it says."""
    sentence = Sentence(claim, terms(claim))
    if not _CUES.isdisjoint(sentence.terms):
        clauses = [clause.strip() for clause in _CLAUSE_BREAK.split(claim)]
        if declining := [clause for clause in clauses if re.search(_DECLINE, _spelled_out(clause))]:
            return declining[0], [Sentence(each, terms(each)) for each in clauses if each not in declining]
    return None, [sentence]


def guesses(text: str) -> bool:
    return bool(_GUESS.search(_spelled_out(text)))


def _asserts(clause: Sentence) -> bool:
    """Whether something said beside a refusal is a claim of fact."""
    text = _spelled_out(clause.text)
    return (
        guesses(text) and bool(clause.terms)
        if re.search(_ASIDE, text)
        else bool(clause.terms) or "yes" in text
    )


def _spelled_out(text: str) -> str:
    text = text.lower()
    for short, long in _CONTRACTED.items():
        text = text.replace(short, long)
    return text
