"""An answer's sentences without what only dresses them: Markdown, citations, list numbers and courtesies.

Letter case and the wrapping of lines play no part. A blank line ends a sentence, as after a heading.
"""

import re
from collections.abc import Iterator
from itertools import chain

from ragaudit.core.sentences import each_sentence
from ragaudit.evaluators.rules.phrases import APOLOGIES

_SOURCE = r"(?:passage|source|document|doc|context|chunk|excerpt|ref|quelle)s?"
_FILE_TYPE = r"(?:md|pdf|txt|docx|html?)\b"
_POINTER = (
    rf"(?:(?:see |from )?(?:{_SOURCE}|来源|pages?|pp?\.)(?: ?#?\d|[:：])|[^\])]{{1,120}}\.{_FILE_TYPE})"
    r"[^\])]{0,120}[\])]"
)
# Each choice starts with a fixed character, which lets the search skip ahead.
_BRACKETED = re.compile(
    rf"\[\^?[\d,;\-– ]+\](?:\([^) ]*\))?|【[^】]*】|\]\([^) ]*\)|\[{_POINTER}|\({_POINTER}", re.IGNORECASE
)
_CITED = re.compile(
    rf"\b(?=[cdepqrs])(?:{_SOURCE} #?\d{{1,3}}(?:(?:, \d{{1,3}})*,? (?:and|&) \d{{1,3}})?\b|step \d\d?:)",
    re.IGNORECASE,
)
_ADDRESS = re.compile(
    r"(?:^|(?<=[.!?] ))(?:sources?|quellen?): (?:\S+ ){1,12}$"
    rf"|\baccording to \S{{1,120}}\.{_FILE_TYPE}",
    re.IGNORECASE,
)
# Quick tests for whether the two patterns above can match.
_NUMBERED = re.compile(r"[0-9](?:(?<=[etckfps] .)|(?<=#.))", re.IGNORECASE)
_ADDRESSED = re.compile(rf"\.{_FILE_TYPE}|:(?<=(?:rce|ces|lle|len):)", re.IGNORECASE)
_BULLET = re.compile(r" (?=[^a-z])(?:[*•]|#+|(?<=[.:] )-|\|(?= \||[^|]*(?:[.!?] |$))|(\d{1,2})[.)])(?= )")
_COURTESY = re.compile(
    r"(?:(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|alright|hello(?: there)?|hi(?: there)?"
    r"|no problem|good (?:morning|afternoon|evening)|(?:that(?:'s| is) an? |what an? )?\w++ question"
    r"|thank(?:s| you)[\w ]{0,40}|(?:i(?:'d| would|'m| am) (?:be )?)?(?:happy|glad) to [\w ]{1,40}"
    r"|i can (?:\w+ )?help[\w ]{0,30}|let me (?:know|check|see|help|explain|look)[^.!]{0,100}"
    r"|(?:i )?hope (?:this|that|it)[\w ]{0,40}|feel free[^.!]{0,100}|if you have any[^.!]{0,100}"
    r"|(?:i(?:'m| am) )?(?:very |so )?(?:sorry|afraid)|i apologi[sz]e[\w ]{0,30}|unfortunately"
    r"|here(?:'s| is) (?:what|the answer)[\w ]{0,30}"
    r"|(?:based on|according to) (?:the|my|your) (?:\w+ )?"
    r"(?:passage|document|context|information|source)s?(?: \w+)?"
    r"|gerne?|natürlich|(?:vielen )?danke?[\w ]{0,30}|(?:es )?tut mir leid"
    rf"|{APOLOGIES}"
    r"|好的|当然可?以?|您好|你好|很?抱歉|对不起|[感谢]谢\w{0,8})"
    r"(?:[,.!:，、。！：]+ ?| ?[—–-] | (?=but )|$)|(?:根据|据)\w{0,8}(?:资料|文档|信息|内容|上下文)[，,])+",
    re.IGNORECASE,
)
# "### References - [1] Title - [2] report.pdf". A title ends no sentence, so no claim is taken for one.
_ENTRY = r" (?:[-*•] )?\[\d+\]"
_REFERENCE_LIST = re.compile(
    r" (?:#+ |\*\*|(?=\w+:))(?:references|sources|quellen)[:*]*"
    rf"(?:{_ENTRY}(?:(?![.!?] )[^\[]){{1,120}}?(?:\.{_FILE_TYPE}|(?={_ENTRY}| $| • | {_COURTESY.pattern})))+",
    re.IGNORECASE,
)


_UNENDED_PARAGRAPH = re.compile(r"\n\n(?<=[\w,;|]\n\n)(?=[\w|]|- \w)")
# A pattern that starts with the asterisk is several times faster on long passages.
_ASTERISKS = re.compile(r"\*(?!(?<=\d\*)\*?\d|(?<=\d\*\*)\d)")
_ROW_NUMBER = re.compile(r"(?:^ |(?<=[|.:] ))\| ?(\d{1,3})\.? ?(?=\|)")


def claims(answer: str) -> Iterator[str]:
    answer = _UNENDED_PARAGRAPH.sub(" • ", answer)
    text = f" {' '.join(answer.split())} ".replace("’", "'")
    if "] " in text:
        text = _REFERENCE_LIST.sub(" \n\n", text)
    if "[" in text or "(" in text or "【" in text:
        text = _BRACKETED.sub("", text).replace(" .", ".")
    if "|" in text:
        text = _without_row_numbers(text)
    text = _BULLET.sub(_ItemBreaks(), text)
    text = without_asterisks(text).replace("`", "").replace("_", "")
    if _ADDRESSED.search(text):
        text = _ADDRESS.sub("", text)
    if _NUMBERED.search(text):
        text = _CITED.sub("the passage", text)
    for sentence in chain.from_iterable(map(each_sentence, text.split("\n\n"))):
        courtesy = _COURTESY.match(sentence)
        if claim := sentence[courtesy.end() :] if courtesy else sentence:
            yield claim


def without_asterisks(text: str, gap: str = "") -> str:
    """Those between digits stay: "7*7" is not 77."""
    return _ASTERISKS.sub(gap, text) if "*" in text else text


def _without_row_numbers(text: str) -> str:
    """A first column that counts 1, 2, 3 only numbers the table's rows."""
    numbers = [int(number) for number in _ROW_NUMBER.findall(text)]
    return _ROW_NUMBER.sub(" ", text) if numbers == list(range(1, len(numbers) + 1)) else text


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
