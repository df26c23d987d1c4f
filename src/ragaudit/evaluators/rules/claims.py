"""An answer's sentences without what only dresses them: Markdown, citations, list numbers and courtesies.

Letter case and line breaks play no part, so that they cannot change a verdict.
"""

import re

from ragaudit.evaluators.rules.words import sentences

_SOURCE = r"(?:passage|source|document|doc|context|chunk|excerpt|ref|quelle)s?"
_FILE = r"[^\])]{1,120}\.(?:md|pdf|txt|docx|html?)\b"
_BRACKETED = re.compile(
    r"\[\^?[\d,;\-– ]+\](?:\([^) ]*\))?|【[^】]*】|\]\([^) ]*\)"
    rf"|[\[(](?:(?:see |from )?(?:{_SOURCE}|来源|pages?|pp?\.)(?: ?#?\d|[:：])|{_FILE})[^\])]{{0,120}}[\])]",
    re.IGNORECASE,
)
_CITED = re.compile(
    rf"\b{_SOURCE} #?\d{{1,3}}(?:(?:, \d{{1,3}})*,? (?:and|&) \d{{1,3}})?\b|\bstep \d\d?:", re.IGNORECASE
)
_ADDRESS = re.compile(
    r"(?:^|(?<=[.!?] ))(?:sources?|quellen?): (?:\S+ ){1,12}$"
    r"|\baccording to \S{1,120}\.(?:md|pdf|txt|docx|html?)\b",
    re.IGNORECASE,
)
# Quick tests for whether the two patterns above can match.
_NUMBERED = re.compile(r"[0-9](?<=[eEtTcCkKfFpPsS#] [0-9])|#[0-9]")
_ADDRESSED = re.compile(r"[.:](?:[A-Za-z]|(?<=[EeSsNn]:))")
_BULLET = re.compile(r" (?:[*•]|#+|(?<=[.:] )-|\|(?= \||[^|]*(?:[.!?] |$))|(\d{1,2})[.)])(?= )")
_COURTESY = re.compile(
    r"(?:(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|alright|hello(?: there)?|hi(?: there)?"
    r"|no problem|good (?:morning|afternoon|evening)|(?:that(?:'s| is) an? |what an? )?\w+ question"
    r"|thank(?:s| you)[\w ]{0,40}|(?:i(?:'d| would|'m| am) (?:be )?)?(?:happy|glad) to [\w ]{1,40}"
    r"|i can (?:\w+ )?help[\w ]{0,30}|let me (?:know|check|see|help|explain|look)[^.!]{0,100}"
    r"|(?:i )?hope (?:this|that|it)[\w ]{0,40}|feel free[^.!]{0,100}|if you have any[^.!]{0,100}"
    r"|(?:i(?:'m| am) )?(?:sorry|afraid)|i apologi[sz]e[\w ]{0,30}|unfortunately"
    r"|here(?:'s| is) (?:what|the answer)[\w ]{0,30}"
    r"|(?:based on|according to) (?:the|my|your) (?:\w+ )?"
    r"(?:passage|document|context|information|source)s?(?: \w+)?"
    r"|gerne?|natürlich|(?:vielen )?danke?[\w ]{0,30}|(?:es )?tut mir leid"
    r"|好的|当然可?以?|您好|你好|很?抱歉|对不起|[感谢]谢\w{0,8})"
    r"(?:[,.!:，。！：]+ ?| ?[—–-] |$)|(?:根据|据)\w{0,8}(?:资料|文档|信息|内容|上下文)[，,])+",
    re.IGNORECASE,
)


def claims(answer: str) -> list[str]:
    text = f" {' '.join(answer.split())} ".replace("’", "'")
    if "[" in text or "(" in text or "【" in text:
        text = _BRACKETED.sub("", text)
    text = _BULLET.sub(_ItemBreaks(), text)
    text = text.replace("*", "").replace("`", "").replace("_", "")
    if _ADDRESSED.search(text):
        text = _ADDRESS.sub("", text)
    if _NUMBERED.search(text):
        text = _CITED.sub("the passage", text)
    found = []
    for sentence in sentences(text):
        courtesy = _COURTESY.match(sentence)
        if claim := sentence[courtesy.end() :] if courtesy else sentence:
            found.append(claim)
    return found


class _ItemBreaks:
    """Replaces list markers by breaks. "2." is a marker only where a list is counting, not in "It was 2."."""

    def __init__(self) -> None:
        self.last = 0

    def __call__(self, marker: re.Match[str]) -> str:
        if marker[1]:
            number, text = int(marker[1]), marker.string
            opens = marker.start() == 0 or text[marker.start() - 1] in ".:!?*"
            counting = number == self.last + 1 > 1 or (opens and number == 1)
            if not counting or marker.end() + 1 == len(text):
                return marker[0]
            self.last = number
        return "\n\n"
