"""Where sentences end, in any language."""

import re
from collections.abc import Iterator

_ABBREVIATIONS = ["mr|ms|dr|st|vs|ca|nr", "mrs|bzw|fig|inc|ltd", "prof|capt", "approx"]
_SENTENCE_END = re.compile(
    r"[.!?。！？।](?:(?<![.!?])[”」]?|(?=[\s\"'”’)])(?<!(?<!\d )(?<!°)(?<!° )\b[^\W\d]\.)"
    + "".join(rf"(?<!\b(?i:{group})\.)" for group in _ABBREVIATIONS)
    + r"(?!(?<=\b[Nn][Oo]\.) \d)(?!(?<=\d\.) (?i:jahrh|januar\b|februar\b|ma?ä?rz|mai\b|ju[nl]i|okt|dez))"
    r"[\"'”’)]*(?=\s))"
)
# How far a sentence is followed on either side of a word.
_REACH = 800
_BLOCK_END = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*•|#]|\d+[.)]\s))|(?<=\|)[ \t]*\n")


def sentences(text: str) -> list[str]:
    """The text's sentences, list items and table rows, as written. A wrapped line ends no sentence."""
    return list(each_sentence(text))


def each_sentence(text: str) -> Iterator[str]:
    for block in _BLOCK_END.split(text) if "\n" in text else [text]:
        start = 0
        for end in _SENTENCE_END.finditer(block):
            yield block[start : end.end()].strip()
            start = end.end()
        if rest := block[start:].strip():
            yield rest


def sentence_around(text: str, place: int) -> tuple[int, int]:
    """The start and end of the sentence at an offset, in text that has been made `unaccented`."""
    floor = max(place - _REACH, 0)
    start = text.rfind(". ", floor, place + 1)
    while start >= 0 and not _SENTENCE_END.match(text, start):
        start = text.rfind(". ", floor, start)
    end = _SENTENCE_END.search(text, place + 1, place + _REACH)
    return start + 1 or floor, end.end() if end else place + _REACH
