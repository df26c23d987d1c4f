"""The sentences and terms of a text, in any language."""

import re
import sys
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

from ragaudit.core.folding import UNSPACED
from ragaudit.evaluators.rules import numbers
from ragaudit.evaluators.rules.vocabulary import (
    CHINESE_FUNCTION_CHARACTERS,
    FRAMING_WORDS,
    FUNCTION_WORDS,
    MONTHS,
    NEGATIONS,
    UNITS,
)

WORD = re.compile(r"\w+")
# The one term that every negation becomes.
NOT = "not"

_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
_SPECIAL = "".join(sorted(word for word in NEGATIONS if not word.isascii()))
_TOKEN = re.compile(
    rf"(?P<digits>\d{{4}}-\d\d-\d\d|(?:^-)?\d+(?:(?:[.,:]|{numbers.OPERATOR})\d+)*)"
    r"(?:(?:st|nd|rd|th|s)(?![a-z]))?"
    rf"|(?P<numerals>[{numbers.CHINESE_NUMERALS}]{{1,20}})"
    rf"|[{_SPECIAL}%$€£°]|[^\0-`{{-\x7f€£°{UNSPACED}]+"
    rf"|(?P<run>(?:(?![{_SPECIAL}{numbers.CHINESE_NUMERALS}{CHINESE_FUNCTION_CHARACTERS}])[{UNSPACED}])+)"
)
_CONTRACTION = re.compile(r"(?:\b(?:ca|wo|sha))?(n't)\b|'(?:s|re|ve|ll|d|m)\b")
_BARE_POINT = re.compile(r"(?:^|(?<=[-(<>=$]))\.(?=\d)")
_INITIALS = re.compile(r"(?<![a-z])(?:[a-z]\.){2,}|(?<![a-z])[a-z]\.[a-z](?![a-z])")
_SUFFIX = re.compile(
    r"(?<=...)(?:i?e[sd]|(?<![su])s|e|y|ings?)$"
    r"|(?<=....)(?:at(?:e[sd]?|ing|ions?|ors?)|ions?|ments?|i?ers?|ors?|i?ly|al(?:ly)?|it(?:y|ies)|i?an|en)$"
)
_ASCII = bytes(range(128))
_PLAIN_CHARACTERS = {
    **dict.fromkeys("⁰¹²³⁴⁵⁶⁷⁸⁹\u00ad\u200b", ""),
    **dict.fromkeys("‘’ʼ´", "'"),
    **dict.fromkeys("−‐‑", "-"),
    **dict.fromkeys("。！？।", ". "),
    "，": ", ",
    "；": "; ",
    "ß": "ss",
    "ς": "σ",
    "ø": "o",
    "Ø": "O",
    "ł": "l",
    "Ł": "L",
    "æ": "ae",
    **{symbol: symbol + " " for symbol in "€£°"},
}

_REMEMBERED_WORDS = 100_000


class _Tokens(dict[str, tuple[str, ...]]):
    """Remembers `_tokens`. Looking up a word is the rules' commonest step, and `lru_cache` is slower."""

    def __init__(self, respell: Callable[[str], str] = str) -> None:
        self._respell = respell

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(self) > _REMEMBERED_WORDS:
            self.clear()
        tokens = self[chunk] = _tokens(self._respell(chunk))
        return tokens


_TOKENS = _Tokens()
_ENGLISH_TOKENS = _Tokens(numbers.respell_english)

Terms = Callable[[str], list[str]]


class Sentence(NamedTuple):
    text: str
    terms: list[str]


def terms(text: str) -> list[str]:
    """The words and numbers that carry meaning, in order and in a form that can be compared.

    A word becomes its stem, which is always a prefix of it. A script without spaces gives character pairs.
    """
    return _terms(text, _TOKENS)


def english_terms(text: str) -> list[str]:
    """As `terms`, where a point is always a decimal point and "$5m" is five million."""
    return _terms(text, _ENGLISH_TOKENS)


def continental_terms(text: str) -> list[str]:
    """As `terms`, where "12 500" is one number."""
    return _terms(numbers.SPACE_IN_NUMBER.sub("", text), _TOKENS)


def _terms(text: str, known: _Tokens) -> list[str]:
    tokens: list[str] = []
    for chunk in text.split():
        tokens += known[chunk]
    if not numbers.NUMBER_WORDS.isdisjoint(tokens):
        tokens = numbers.join_numbers(tokens)
    return list(filter(None, tokens))


def as_written(wanted: list[str], text: str) -> str:
    """Up to five terms, quoted as the text spells them, for a verdict's reason."""
    spelled = {term: term for term in wanted[:5]}
    left = {term for term in spelled if not is_unspaced(term)}
    said, has_number = text.split(), any(map(numbers.is_number, left))
    # Some take two words, as "3 million" does.
    for part in chain(said, map(" ".join, pairwise(said))):
        for term in left.intersection(english_terms(part) if has_number else _ENGLISH_TOKENS[part]):
            spelled[term] = part if len(part) < 25 else term
            left.remove(term)
        if not left:
            break
    words = spelled.values()
    unique = list(dict.fromkeys(word.strip(".,;:!?()\"'“”") for word in words))
    return ", ".join(f'"{word[:40]}"' for word in unique)


def is_unspaced(term: str) -> bool:
    return not term.isascii() and bool(_UNSPACED_CHARACTER.match(term))


def beyond_ascii(text: str) -> set[str]:
    return set() if text.isascii() else set(text.encode(errors="ignore").translate(None, _ASCII).decode())


def unaccented(text: str) -> str:
    """The text without accents or ligatures, and with ASCII punctuation only. Case is kept."""
    characters = beyond_ascii(text)
    if not numbers.NUMBER_SIGNS.isdisjoint(characters):
        text = numbers.respell_signs(text)
        characters = beyond_ascii(text)
    # Replacing each distinct character is several times faster than `translate`.
    for character in characters:
        if (plain := _plain(character)) != character:
            text = text.replace(character, plain)
    return text


@cache
def _plain(character: str) -> str:
    if character in _PLAIN_CHARACTERS:
        return _PLAIN_CHARACTERS[character]
    parts = [part for part in unicodedata.normalize("NFKD", character) if not unicodedata.combining(part)]
    return "".join(
        part if part.isascii() or unicodedata.category(part)[0] in "LM" else str(unicodedata.digit(part, " "))
        for part in parts
    )


def _tokens(chunk: str) -> tuple[str, ...]:
    """The terms of some text between spaces, with an empty one for each function word."""
    text = unaccented(chunk).lower()
    if text in ("no.", "no,"):  # "No. 2 berth" and "No, it was red" negate nothing that follows
        return ("",)
    text = _CONTRACTION.sub(lambda match: " not" if match[1] else "", text)
    text = _INITIALS.sub(lambda match: match[0].replace(".", ""), text.replace("ς", "σ"))
    tokens: list[str] = []
    for match in _TOKEN.finditer(_BARE_POINT.sub("0.", text).lstrip("(\"'")):
        if match["digits"]:
            tokens += numbers.read_digits(match["digits"])
        elif match["numerals"]:
            tokens.append(numbers.read_chinese(match[0]))
        elif match["run"]:
            tokens += [first + second for first, second in pairwise(match[0])] or [match[0]]
        else:
            tokens.append(sys.intern(_term(match[0])))
    return tuple(tokens)


def _term(word: str) -> str:
    if word in numbers.NUMBER_WORDS:
        return word
    if word in NEGATIONS:
        return NOT
    if word in FUNCTION_WORDS or word in FRAMING_WORDS:
        return ""
    if known := UNITS.get(word) or MONTHS.get(word):
        return known
    stem = _SUFFIX.sub("", _SUFFIX.sub("", word))
    if len(stem) > 3 and stem[-1] == stem[-2]:
        stem = stem[:-1]
    # "tens" and "noting" must not become "ten" and "not".
    return word if stem == NOT or stem in numbers.NUMBER_WORDS else stem
