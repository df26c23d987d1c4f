"""Arabic and Hebrew in a PDF, put in reading order from where each letter is drawn.

PDFium turns some words round and not others, depending on how the file was written.
"""

import re
import unicodedata
from ctypes import c_double
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from ragaudit.core.text import without_surrogates

if TYPE_CHECKING:
    from pypdfium2 import PdfTextPage

_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\u0620-\u064a\u066e-\u06d3\ufb1d-\ufdff\ufe70-\ufefc]")
# R and L are letters, N is a digit, S a sign inside a number and T one after it.
_CLASSES = {"R": "R", "AL": "R", "L": "L", "EN": "N", "AN": "N", "CS": "S", "ES": "S", "ET": "T"}
_LEFT_TO_RIGHT_RUN = re.compile(r"N*L(?:[^R]*[LN])?|N+(?:SN+)*T?")
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")
# Files disagree on whether a bracket is stored by its shape or by its meaning.
_BRACKETS_SWAPPED = re.compile(r" ?\) ?([^()]*?) ?\( ?")
# As a share of the line's height, the gap that is a space where PDFium saw one, and where it did not.
_GAP, _WIDE_GAP = 0.05, 0.4


@dataclass(slots=True)
class _Glyph:
    text: str
    left: float
    bottom: float
    right: float
    top: float
    index: int
    # Shared by the glyphs between two gaps that PDFium saw, where the file has no space.
    run: int


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))


def _classes(glyphs: list[str]) -> str:
    return "".join(_CLASSES.get(unicodedata.bidirectional(glyph[0]), ".") for glyph in glyphs)


def _from_the_right(glyphs: list[str]) -> list[str]:
    glyphs = list(glyphs)
    for run in _LEFT_TO_RIGHT_RUN.finditer(_classes(glyphs)):
        glyphs[run.start() : run.end()] = glyphs[run.start() : run.end()][::-1]
    return glyphs[::-1]


def _as_read(glyphs: list[str], page_from_right: bool) -> str:
    classes = _classes(glyphs)
    starts_right = page_from_right and classes.rfind("R") > classes.rfind("L")
    if starts_right or classes.count("R") >= classes.count("L"):
        glyphs = _from_the_right(glyphs)
    else:
        for run in _RIGHT_TO_LEFT_RUN.finditer(classes):
            glyphs[run.start() : run.end()] = _from_the_right(glyphs[run.start() : run.end()])
    text = " ".join("".join(glyphs).split())
    if 0 <= text.find(")") < text.find("("):
        text = _BRACKETS_SWAPPED.sub(r" (\1) ", text)
        text = re.sub(r"\) (?=[.,:;،؛؟])", ")", text).strip()
    return text


def _origin(letters: "PdfTextPage", at: int) -> float:
    from pypdfium2.raw import FPDFText_GetCharOrigin

    FPDFText_GetCharOrigin(letters, at, x := c_double(), c_double())
    return x.value


def _glyphs(letters: "PdfTextPage", text: str, start: int) -> list[_Glyph]:
    glyphs: list[_Glyph] = []
    marks, run = [], start
    for at, letter in enumerate(text, start):
        left, bottom, right, top = letters.get_charbox(at, loose=True)
        if letter == " " and left == right:
            # PDFium's guess at a gap, which has no place of its own.
            run += 1
        elif unicodedata.category(letter) == "Mn":
            if glyphs and _origin(letters, at) == _origin(letters, glyphs[-1].index):
                glyphs[-1].text += letter
                glyphs[-1].left = min(left, glyphs[-1].left)
            else:
                marks.append((letter, sum(letters.get_charbox(at)[::2]) / 2, len(glyphs)))
        elif glyphs and letter != " " and (glyphs[-1].left, glyphs[-1].right) == (left, right):
            # One shape for several letters. Lam and alef are only joined in that order.
            glyphs[-1].text = re.sub("^([اأإآ])ل$", r"ل\1", glyphs[-1].text + letter)
        else:
            glyphs.append(_Glyph(letter, left, bottom, right, top, at, run))
    for mark, middle, place in marks:
        # A vowel sign is stored next to its letter, on either side.
        near = [glyph for glyph in glyphs[max(place - 1, 0) : place + 1] if glyph.text != " "] or glyphs
        min(near, key=lambda glyph: _distance(glyph, middle)).text += mark
    return glyphs


def _distance(glyph: _Glyph, x: float) -> float:
    return max(glyph.left - x, x - glyph.right, 0)


def _height(glyphs: list[_Glyph]) -> float:
    return max(glyph.top - glyph.bottom for glyph in glyphs)


def _is_level(glyphs: list[_Glyph]) -> bool:
    bottoms = [glyph.bottom for glyph in glyphs if glyph.text != " "]
    return max(bottoms) - min(bottoms) <= _height(glyphs)


def _continues(one: list[_Glyph], other: list[_Glyph]) -> bool:
    """Whether these are one line, which PDFium broke at a raised vowel sign."""
    both = one + other
    apart = max(min(glyph.left for glyph in each) for each in (one, other))
    apart -= min(max(glyph.right for glyph in each) for each in (one, other))
    return abs(apart) < _height(both) and _is_level(both)


def _drawn(glyphs: list[_Glyph]) -> list[str]:
    """From left to right, with a space at each gap."""
    glyphs, height = sorted(glyphs, key=lambda glyph: glyph.left + glyph.right), _height(glyphs)
    drawn = [glyphs[0].text]
    for before, glyph in pairwise(glyphs):
        if glyph.left - before.right > height * (_WIDE_GAP if before.run == glyph.run else _GAP):
            drawn.append(" ")
        drawn.append(glyph.text)
    return drawn


def in_reading_order(letters: "PdfTextPage") -> str:
    from pypdfium2.raw import FPDFText_GetUnicode

    codes = (FPDFText_GetUnicode(letters, at) for at in range(letters.count_chars()))
    page = "".join(chr(code) if 0 < code <= 0x10FFFF else "\ufffd" for code in codes)
    from_right = 2 * len(_RIGHT_TO_LEFT.findall(page)) > sum(map(str.isalpha, page))
    lines: list[str | list[_Glyph]] = []
    for line in re.finditer(r"[^\r\n]+", page):
        glyphs = _glyphs(letters, line[0], line.start()) if has_right_to_left(line[0]) else []
        # On a line that is not level, left and right say nothing.
        if not (glyphs and _is_level(glyphs)):
            lines.append(letters.get_text_range(line.start(), len(line[0])))
        elif lines and isinstance(last := lines[-1], list) and _continues(last, glyphs):
            last += glyphs
        else:
            lines.append(glyphs)
    texts = (line if isinstance(line, str) else _as_read(_drawn(line), from_right) for line in lines)
    # PDFium gives an emoji in two halves, which are one glyph and so still together.
    return str(without_surrogates("\n".join(texts)))
