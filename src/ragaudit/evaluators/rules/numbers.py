"""Numbers, times and dates in one spelling, so that "twenty-three" is 23 and "2:32 pm" is 14:32."""

import re
import unicodedata
from decimal import Decimal
from itertools import compress, count

from ragaudit.evaluators.rules.vocabulary import MONTHS


class Loose(str):
    """A number written as a word that often counts nothing, as in "one of them" or "first, stop"."""


def _counted(words: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * index for index, word in enumerate(words.split())}


_GERMAN_ONES = _counted("ein zwei drei vier funf sechs sieben acht neun", 1)
_GERMAN_TENS = _counted("zwanzig dreissig vierzig funfzig sechzig siebzig achtzig neunzig", 20, 10)
_ORDINALS = _counted(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    1,
)
_SMALL = {
    **_counted("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen", 0),
    **_counted("fifteen sixteen seventeen eighteen nineteen", 15),
    **_counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10),
    **_counted("zwei drei vier funf sechs sieben acht neun zehn elf zwolf dreizehn vierzehn", 2),
    **_counted("funfzehn sechzehn siebzehn achtzehn neunzehn", 15),
    **_GERMAN_TENS,
    **{f"{one}und{ten}": a + b for one, a in _GERMAN_ONES.items() for ten, b in _GERMAN_TENS.items()},
    **_ORDINALS,
}
_SCALES = {
    word: 10**power
    for power, words in {
        2: "hundred hundert",
        3: "thousand tausend",
        4: "万",
        5: "lakh lakhs",
        6: "million millionen mio",
        7: "crore crores",
        8: "亿",
        9: "billion bn milliarde milliarden mrd",
        12: "trillion",
    }.items()
    for word in words.split()
}
_CHINESE_DIGITS = _counted("零 一 二 三 四 五 六 七 八 九", 0) | {"两": 2}
_CHINESE_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
_MONTH_NAMES = list(dict.fromkeys(MONTHS.values()))
_GROUPED = re.compile(r"(-?[1-9]\d{0,2}(?:([.,])\d{3})(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_PLAIN = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
_SCIENTIFIC = re.compile(r"[1-9](?:\.\d{1,9})?e[-+]?[01]?\d")
_ISO_DATE = re.compile(r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)")
_DOTTED_DATE = re.compile(r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})")
_THREE_DECIMALS = re.compile(r"(?<![\d.])\d+\.\d{3}(?!\.?\d)")
_SHORT_SCALE = re.compile(r"([$€£][\d.,]*\d)(k|mm?|b)\b|(?<![a-z])(mn|mln|bln)\b", re.IGNORECASE)
_SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion"}
# After any other number or word, a superscript is taken for a footnote's mark.
_RAISED = re.compile(r"(?<![\d.,])(10|[2-9])(⁻?[⁰¹²³⁴-⁹]+)")
_RAISED_UNIT = re.compile(r"(?<![A-Za-z])([kcm]?m|ft|mi)([²³])")
_FRACTION = re.compile(r"(\d{0,9})([¼½¾])|[⅐-⅞]")
_DECIMALS = {"¼": "25", "½": "5", "¾": "75"}

NUMBER_SIGNS = frozenset("⁰¹²³⁴⁵⁶⁷⁸⁹¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞")
# A power or product is one term, so that neither "10^6" nor "7*7" is taken for its first number.
OPERATOR = r"(?:[\^e]|\*\*?)[-+]?"
SPACE_IN_NUMBER = re.compile(r"(?<=\d)(?<!\d{4})[ \xa0\u202f\u2009](?=\d{3}(?!\d))")
CHINESE_NUMERALS = "".join([*_CHINESE_DIGITS, *_CHINESE_SCALES])
# Words whose meaning depends on their neighbours: `join_numbers` settles them.
NUMBER_WORDS = frozenset([*_SMALL, *_SCALES, "am", "pm", "may", "ms"])


def is_number(term: str) -> bool:
    return term[-1:].isdigit()


def respell_english(word: str) -> str:
    """A fourth decimal keeps "2.375" from being read as thousands."""
    word = _THREE_DECIMALS.sub(r"\g<0>0", word)
    return _SHORT_SCALE.sub(lambda m: f"{m[1] or ''} {_SHORT_SCALES[(m[2] or m[3])[0].lower()]}", word)


def respell_signs(text: str) -> str:
    """Powers and fractions as they are typed: "10⁶" is "10^6", "1¼" is "1.25" and "m²" is "m square"."""
    text = _RAISED.sub(lambda m: f"{m[1]}^{unicodedata.normalize('NFKC', m[2])}", text)
    text = _RAISED_UNIT.sub(lambda m: f"{m[1]} {'square' if m[2] == '²' else 'cubic'}", text)
    return _FRACTION.sub(lambda m: f"{m[1] or 0}.{_DECIMALS[m[2]]}" if m[2] else f" {m[0]}", text)


def read_digits(written: str) -> list[str]:
    """The terms for a run of digits and separators. A separator before exactly three digits groups them."""
    if written.isdigit():
        return [written.lstrip("0") or "0"]
    date = _ISO_DATE.fullmatch(written) or _DOTTED_DATE.fullmatch(written)
    if date and 1 <= int(date["month"]) <= 12:
        return [str(int(date["day"])), _MONTH_NAMES[int(date["month"]) - 1], date["year"]]
    if ":" in written:
        return [written.removeprefix("0") if written[1] != ":" else written]
    if grouped := _GROUPED.fullmatch(written):
        written = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    if _PLAIN.fullmatch(decimal := written.replace(",", ".")) or _SCIENTIFIC.fullmatch(decimal):
        return [_written(Decimal(decimal))]
    return written.split(",")


def read_chinese(numerals: str) -> str:
    if numerals in NUMBER_WORDS:
        return numerals
    total = digits = 0
    for numeral in numerals:
        scale = _CHINESE_SCALES.get(numeral)
        if scale is None:
            digits = digits * 10 + _CHINESE_DIGITS[numeral]
        else:
            total = (total + digits or 1) * scale if scale > 1000 else total + (digits or 1) * scale
            digits = 0
    return Loose(total + digits) if numerals == "一" else str(total + digits)


def join_numbers(tokens: list[str]) -> list[str]:
    """Settle the `NUMBER_WORDS` among the tokens. An empty token stands for a function word."""
    tokens = ["", *tokens, ""]
    # What the next word may add to the number so far: under 10 after "twenty", under 100 after "hundred".
    room = last = 0
    for place in compress(count(), list(map(NUMBER_WORDS.__contains__, tokens))):
        word = tokens[place]
        if place == last + 2 and room >= 100 and word in _SMALL and not tokens[place - 1]:
            tokens[last], tokens[place - 1] = "", tokens[last]  # "two hundred and twelve"
        elif place != last + 1:
            room = 0
        before, last = tokens[place - 1], place
        if word == "may":
            tokens[place], room = word if is_number(before) or is_number(tokens[place + 1]) else "", 0
        elif word == "ms":  # or a title
            tokens[place], room = "millisecond" if is_number(before) else "", 0
        elif word in ("am", "pm"):
            tokens[place - 1 : place + 1], room = ("", _on_the_clock(before, word)), 0
        elif word in _SMALL:
            value = _SMALL[word]
            if value < room:
                tokens[place - 1 : place + 1] = "", _written(Decimal(before) + value)
            else:
                tokens[place] = Loose(value) if word == "one" or word in _ORDINALS else str(value)
            room = 10 if value >= 20 and value % 10 == 0 else 0
        else:
            room = _SCALES[word]
            tokens[place - 1 : place + 1] = _scaled(before, room)
    return tokens


def _on_the_clock(time: str, half: str) -> str:
    clock = re.fullmatch(r"(1[0-2]|[1-9])(:\d\d)?", time)
    return f"{int(clock[1]) % 12 + 12 * (half == 'pm')}{clock[2] or ':00'}" if clock else time


def _scaled(before: str, scale: int) -> tuple[str, str]:
    if not _PLAIN.fullmatch(before):
        return before, Loose(scale)
    number = Decimal(before)
    # In "two thousand five hundred", only the five is multiplied.
    head = int(number) // 1000 * 1000 if scale == 100 else 0
    return "", _written(head + (number - head) * scale)


def _written(number: Decimal) -> str:
    digits = f"{number:f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
