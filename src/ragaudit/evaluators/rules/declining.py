"""Refusals in the system's own words."""

import re
from dataclasses import dataclass

from ragaudit.evaluators.rules.claims import claims
from ragaudit.evaluators.rules.words import terms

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
_DECLINE = re.compile(
    "|".join(
        [
            rf"\b(?:i|we) (?:\w+ )?(?:not|unable to) (?:able to )?{_ADVERB}(?:know|sure|certain|aware|find"
            rf"|found|see|locate|determine|confirm|verify|help|assist|{_TELL}|be (?:sure|certain))\b",
            r"\bi have no\b|\bi found no|^no (?:idea|comment)|^not sure\b|^(?:do|can) not (?:know|say|tell)\b",
            rf"\b{_SOURCE}(?: \w+){{0,4}} (?:(?:do|does|did) not|never) {_ADVERB}{_TELL}s?\b",
            rf"\b{_SOURCE}(?: \w+)? (?:{_TELL}s?|has|makes?) (?:no|nothing)\b|\b{_SOURCE} (?:is|are) silent",
            rf"^(?:it |they |this )?(?:do|does) not {_ADVERB}(?:say|state|mention|specify|name|give|provide)\b",
            rf"^(?:{_TELL}s) no\b",
            rf"\b(?:none of|nothing in|neither of|no) (?:\w+ ){{0,2}}{_SOURCE} (?:\w+ )?{_TELL}(?:e?s)?\b",
            rf"(?:^|\bthere (?:is|are) |\bi have )(?:no|not enough|insufficient) (?:\w+ ){{0,2}}{_FACTS}\b",
            rf"\bno relevant {_SOURCE}|^norelevant|\b{_SOURCE}(?: \w+)? (?:is|are) (?:insufficient|not enough)",
            rf"(?:^|\b(?:is|are) )not {_ADVERB}{_TOLD}\b",
            rf"\b(?:not|no|nothing)\b(?: \w+){{0,4}} (?:in|from|by|within) (?:any of )?(?:the|these|this|my|your)"
            rf" (?:provided |given |retrieved |available |supplied )?{_SOURCE}(?: provided| given)?\W*$",
            r"\b(?:unable|not possible|impossible) to (?:\w+ly )?(?:answer|say|tell|determine from)\b",
            r"\b(?:is|am) (?:not possible|impossible) to determine|\bcan not be (?:answered|determined)\b",
            rf"\b(?:information|answer) is (?:not available|unavailable)|\b(?:outside|beyond) (?:my|the scope of)",
            r"^(?:unknown|n/a|unanswerable|not (?:known|found|available|provided|given))\W*$",
            r"\b(?:weiß ich|weiss ich|ich weiß|ich weiss|kann ich|ich kann|konnte ich|ich konnte)\b.{0,60}\b(?:nicht|keine)",
            r"\bkeine (?:\w+ )?(?:informationen|information|angaben?|ahnung|antwort)\b",
            r"\b(?:dokument|kontext|text|quelle|bericht)\w*\b.{0,60}\bnicht(?:s| hervor| erwähnt| genannt| angegeben)",
            r"\bnicht (?:beantworte[nt]|erwähnt|angegeben)\b",
            r"我不(?:知道|清楚|确定)|^不知道|无法(?:回答|确定|找到|得知|从)|(?:没有?|未)(?:提及|提到|找到)|(?:没有|不包含|未提供|未包含).{0,20}信息",
        ]
    )
)
# What may go with a refusal: what the sources hold instead, and where to turn.
_ASIDE = re.compile(
    rf"\b(?:{_SOURCE}|it|they)(?: \w+)? (?:only {_TELL}|describe|discuss|cover|focus|concern|deal|talk|(?:is|are) about)"
    r"|\b(?:please|you (?:may|might|could|can|should|would|will)|i (?:\w+ )?(?:recommend|suggest)|if you|would you"
    r"|could you|can you|bitte)\b|^(?:try|consult|contact|check)\b|建议|请"
)
_GUESS = re.compile(
    r"\b(?:probably|likely|perhaps|maybe|possibly|presumably|guess|estimate|i (?:think|believe|suspect|would say)"
    r"|(?:might|may|could|must|would) (?:be|have)|typically|usually|vermutlich|wahrscheinlich|vielleicht)\b"
    r"|可能|大概|也许|估计"
)
_CLAUSE_BREAK = re.compile(
    r"[;；—]|,? \b(?:but|however|although|though|aber|jedoch)\b,?|，(?:但是?|不过)"
    r"|[,，] ?(?=so |probably|likely|perhaps|maybe|possibly|it (?:is|was)|i |vermutlich|wahrscheinlich|可能|大概)",
    re.IGNORECASE,
)
_CONTRACTED = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not", "i'm": "i am"}
_CONTRACTED |= {"there's": "there is", "it's": "it is", "i'd": "i would"}
# Every refusal holds one of these, and few other sentences do: the patterns above are slow.
_CUES = ("no", "n't", "never", "neither", "unable", "unans", "unavail", "insuff", "imposs", "silent", "n/a")
_CUES += ("outside", "beyond", "nicht", "kein", "不", "没", "未", "无")


@dataclass(frozen=True, slots=True)
class Stance:
    """An answer taken apart: the clause in which it declines, if any, and whatever it asserts."""

    refusal: str | None
    statements: list[str]

    @property
    def declines(self) -> bool:
        return self.refusal is not None and not self.statements


def declines(answer: str) -> bool:
    """Whether the answer declines and leaves it at that. One that goes on to guess does not."""
    return read_stance(answer).declines


def read_stance(answer: str) -> Stance:
    found = claims(answer)
    refusal = None
    rest = []
    for claim in found:
        lower = claim.lower()
        if not any(cue in lower for cue in _CUES):
            rest.append(claim)
            continue
        clauses = [clause.strip() for clause in _CLAUSE_BREAK.split(claim)]
        declining = [clause for clause in clauses if _DECLINE.search(_spelled_out(clause))]
        if declining:
            refusal = refusal or declining[0]
            rest += [clause for clause in clauses if clause not in declining]
        else:
            rest.append(claim)
    if refusal:
        rest = [text for text in rest if _asserts(text)]
    return Stance(refusal, rest)


def guesses(text: str) -> bool:
    return bool(_GUESS.search(_spelled_out(text)))


def _asserts(text: str) -> bool:
    if _ASIDE.search(_spelled_out(text)):
        return False
    return bool(terms(text)) or "yes" in re.findall(r"\w+", text.lower())


def _spelled_out(text: str) -> str:
    text = text.lower()
    for short, long in _CONTRACTED.items():
        text = text.replace(short, long)
    return text
