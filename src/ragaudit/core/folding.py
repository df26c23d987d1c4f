"""What is left of a text once everything that extractors and typists vary is taken away.

The skeleton is the letters, digits and a few symbols, in lower case. Each character folds by itself, so the
skeletons of two chunks add up to the skeleton of their text. Punctuation matters only beside a figure, and
is kept apart as that figure's mark.
"""

import re
import unicodedata
from array import array
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate

# The mark of a digit that directly follows another.
JOINED = "="
CURRENCIES = "$€£¥₹"
# Letters of the scripts that put spaces between words.
SPACED_LETTER = r"(?![\d×÷·։־،؛؟۔।॥\u02b9-\u036f])[A-Za-zÀ-\u0dff\u1e00-\u1fff]"
# Thai, Lao, Myanmar, Khmer, kana and Han: scripts written without spaces.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
# PDFs often draw an accent apart from its letter. U+0338 stays: it is the stroke of "≠".
ACCENT = r"[\u0300-\u0337\u0339-\u036f]"

_SYMBOLS = "%‰+±≤≥"
# Accents, stand-ins for the apostrophe, and emoji variation selectors.
_DECORATION = re.compile(rf"{ACCENT}|[\u02b9-\u02ff\ufe00-\ufe0f]")
_PLAIN_PUNCTUATION = str.maketrans("‐‑‒–−－．：／⁄＜＞", "------.://<>")
_INSIDE_NUMBER = re.compile(r"\d([.,:/]?)\Z")
_BEFORE_NUMBER = re.compile(
    rf"(?:(<|(?<!\n)>)\s?)?((?<![\d-])(?<!{SPACED_LETTER})-)?((?<![^\s(<>=|-])\.)?\Z",
)
_NUMBER_START = re.compile(rf"(?<!\d)\d|[²³¹⁰⁴-⁹¼-¾{CURRENCIES}]")
# ASCII is folded as bytes, and the common Chinese characters fold to themselves.
_TO_FOLD = re.compile(r"[^\x00-\x7f\u4e00-\u9fff]")
_RUN_TO_FOLD = re.compile(rf"{_TO_FOLD.pattern}[^\x00-\x7f]*")
_MOST_REPLACED = 24


def _fold_character(character: str) -> str:
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(
        part
        for part in _DECORATION.sub("", parts)
        if part in _SYMBOLS or unicodedata.category(part).startswith(("L", "M", "N", "Sc"))
    )


class _Table(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        self[code] = self._convert(chr(code))
        return self[code]


_FOLDED = _Table(_fold_character)
_WIDTHS = _Table(lambda character: chr(len(_fold_character(character))))
_LOWER = bytes(range(256)).lower()
_DROPPED = bytes(code for code in range(128) if not _FOLDED[code])


def skeleton(text: str) -> str:
    # Bytes translate many times faster than characters, and most of most texts is ASCII.
    rest = text.encode(errors="ignore").translate(_LOWER, _DROPPED).decode()
    done = 0
    # The rest is mostly a few accented letters or marks, again and again, so each is replaced everywhere.
    for _ in range(_MOST_REPLACED):
        if rest.isascii() or not (found := _TO_FOLD.search(rest, done)):
            return rest
        if not (folded := _FOLDED[ord(found[0])]).isascii():
            break
        rest, done = rest.replace(found[0], folded), found.start()
    return _RUN_TO_FOLD.sub(lambda run: run[0].translate(_FOLDED), rest)


def skeleton_lengths(text: str) -> "array[int]":
    """Item i is the length of the skeleton of `text[:i]`."""
    return array("I", accumulate(text.translate(_WIDTHS).encode(), initial=0))


def mark_at(text: str, offset: int) -> str:
    """What ties the figure at `offset` to the text before it: a separator, a sign, a comparison, or ""."""
    return _mark(text[max(offset - 4, 0) : offset], text[offset].isdecimal())


@lru_cache(maxsize=1 << 14)
def _mark(before: str, is_digit: bool) -> str:
    before = before.translate(_PLAIN_PUNCTUATION)
    if is_digit and (inside := _INSIDE_NUMBER.search(before)):
        return inside[1] or JOINED
    return "".join(found.groups("")) if (found := _BEFORE_NUMBER.search(before)) else ""


def plain_punctuation(text: str) -> str:
    return text.translate(_PLAIN_PUNCTUATION)


def fold(text: str) -> str:
    """A key, not for reading: equal for texts that differ only in spacing, case, accents and punctuation."""
    parts: list[str] = []
    done = 0
    for number in _NUMBER_START.finditer(text):
        parts += skeleton(text[done : number.start()]), mark_at(text, number.start()) or " "
        done = number.start()
    return "".join(parts) + skeleton(text[done:])
