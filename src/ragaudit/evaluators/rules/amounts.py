"""Whether two numbers state the same amount, allowing for scales, percentages and rounding."""

import re
from collections.abc import Collection
from decimal import ROUND_HALF_UP, Decimal
from enum import IntEnum
from math import isclose, log10

from ragaudit.evaluators.rules.numbers import is_number
from ragaudit.evaluators.rules.vocabulary import UNIT_SIZES

# A number or month, and its unit.
Figure = tuple[str, str | None]
# Parts of a date, as against the units "year" and "month".
YEAR, MONTH = "calendar year", "calendar month"
# Comparing every number with every other is slow, so any beyond this many stay doubtful.
MOST_COMPARED = 30

_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
_HOUR = re.compile("[:.]")
_CLOCK = re.compile(r"(\d{1,3}):(\d\d)(?::00)?")
_NAMED_SCALE = re.compile(
    r"(?=[tmb0])(?<![\d.,] )\b(?:(thousand|tausend|000s)|(million|mio|mn)|(billion|milliarde|mrd|bn))"
)
# As a power of ten: 0.15 may be rounded to 0.2.
_FURTHEST_ROUNDING = 0.13
_NEAR = Decimal("0.03")
_LARGE = 100_000
# 5 km is "about 3 miles", and four weeks are "a month".
_ROUGH_CONVERSION = 0.1


class Closeness(IntEnum):
    DIFFERENT = 0
    # Within a few percent, as two ways of working it out may be.
    CLOSE = 1
    # Perhaps rounded, or the same digits on another scale or with another sign: only a reader can tell.
    DOUBTFUL = 2
    ROUNDED = 3
    SAME = 4


def named_scales(text: str) -> set[int]:
    """The powers of ten that a question or a table's head sets for its numbers: 6 for "in USD millions"."""
    return {3 * (found.lastindex or 0) for found in _NAMED_SCALE.finditer(text.lower())}


def is_year(number: str) -> bool:
    return len(number) == 4 and "1000" < number < "2100" and number.isdigit()


def kind_of(figure: Figure) -> str | None:
    """Only a figure of the same kind can stand in another's place."""
    number, unit = figure
    return unit or (YEAR if is_year(number) else None if is_number(number) else MONTH)


def match(wanted: Figure, given: Figure, scales: Collection[int] = ()) -> Closeness:
    """How the given number compares with the wanted one. Units are not compared."""
    if wanted[0] == given[0]:
        return Closeness.SAME
    if (":" in wanted[0]) != (":" in given[0]) and _HOUR.split(wanted[0])[0] == _HOUR.split(given[0])[0]:
        return Closeness.DOUBTFUL  # "9:30" is also written "9.30" and "9 h 30"
    if _may_last(wanted, given) or _may_last(given, wanted):
        return Closeness.DOUBTFUL
    if not _NUMBER.fullmatch(wanted[0]) or not _NUMBER.fullmatch(given[0]):
        return Closeness.DIFFERENT
    one, other = abs(float(wanted[0])), abs(float(given[0]))
    if not one or not other:
        return Closeness.DIFFERENT
    # The power of ten that brings the given number closest to the wanted one.
    shift = round(apart := log10(one / other))
    if abs(apart - shift) > _FURTHEST_ROUNDING:
        return Closeness.DIFFERENT
    as_percent = {wanted[1], given[1]} == {"percent", None} and shift == (2 if wanted[1] else -2)
    if shift == 0 and is_year(wanted[0]) and is_year(given[0]):
        return Closeness.DIFFERENT
    if shift == 0 or as_percent or abs(shift) in scales:
        most = Closeness.SAME
    # "1,248" may leave its scale unsaid, but "2.375 million" and "2,375 million" both say theirs.
    elif shift % 3 == 0 and min(one, other) < 10**6 <= max(one, other):
        most = Closeness.DOUBTFUL
    else:
        return Closeness.DIFFERENT
    # Compared on the larger scale, where "1,248" millions is no small count.
    up = max(-shift, 0) * (not as_percent)
    return min(_compare(Decimal(wanted[0]).scaleb(up), Decimal(given[0]).scaleb(shift + up)), most)


def _may_last(clock: Figure, duration: Figure) -> bool:
    """As "1:30" may be 90 minutes, 90 seconds, or the 30 minutes of "1 hour 30 minutes"."""
    if duration[1] not in ("minute", "seconds") or not (parts := _CLOCK.fullmatch(clock[0])):
        return False
    return duration[0] in (str(int(parts[2])), str(60 * int(parts[1]) + int(parts[2])))


def converted(one: Figure, other: Figure) -> Closeness:
    """How the two compare if one is the other in another unit."""
    if not (one[1] and other[1] and _NUMBER.fullmatch(one[0]) and _NUMBER.fullmatch(other[0])):
        return Closeness.DIFFERENT
    ours, theirs = float(one[0]), float(other[0])
    if one[1] == other[1]:
        in_fahrenheit = abs(1.8 * ours + 32 - theirs) < 1.5 or abs(1.8 * theirs + 32 - ours) < 1.5
        return Closeness.DOUBTFUL if one[1] == "degree" and in_fahrenheit else Closeness.DIFFERENT
    for sizes in UNIT_SIZES:
        if one[1] in sizes and other[1] in sizes:
            amounts = ours * sizes[one[1]], theirs * sizes[other[1]]
            if isclose(*amounts, rel_tol=_ROUGH_CONVERSION):
                return Closeness.SAME if isclose(*amounts) else Closeness.DOUBTFUL
    return Closeness.DIFFERENT


def follows_from(figure: Figure, given: list[Figure]) -> bool:
    """Whether it is the sum, difference or change in percent of two neighbouring numbers of one kind."""
    if not _NUMBER.fullmatch(figure[0]):
        return False
    wanted, last = abs(Decimal(figure[0])), dict[str | None, Decimal]()
    for each in given:
        if _NUMBER.fullmatch(each[0]):
            number, before = Decimal(each[0]), last.get(kind_of(each))
            last[kind_of(each)] = number
            if before:
                change = abs(number - before) * (
                    100 / abs(before) if each[1] != figure[1] == "percent" else 1
                )
                if _compare(wanted, change) >= Closeness.ROUNDED or wanted == number + before:
                    return True
    return False


def is_finer(one: Figure, other: Figure) -> bool:
    """Whether the first has more digits that matter, and so cannot have been rounded from the second."""
    return ":" not in one[0] and len(digits(one)) > len(digits(other))


def digits(figure: Figure) -> str:
    """Those that matter, whatever the scale."""
    return figure[0].replace(".", "").strip("-0")


def _compare(one: Decimal, other: Decimal) -> Closeness:
    if one == other:
        return Closeness.SAME
    if (one < 0) != (other < 0):  # a fall of 5 is a change of -5
        return min(_compare(abs(one), abs(other)), Closeness.DOUBTFUL)
    coarse, fine = sorted((one.normalize(), other.normalize()), key=_last_place, reverse=True)
    place = _last_place(coarse)
    # Small whole numbers are counts: 160 is close to 163, but 161 is another number.
    counts = _last_place(fine) >= 0 and abs(fine) < _LARGE
    if fine.scaleb(-place).to_integral_value(ROUND_HALF_UP) == coarse.scaleb(-place):
        exact_enough = len(coarse.as_tuple().digits) > 1 or (place < 0 and coarse == one)
        if counts and abs(fine) < 100:
            return Closeness.DIFFERENT
        return Closeness.ROUNDED if exact_enough and not counts else Closeness.DOUBTFUL
    return Closeness.CLOSE if not counts and abs(one - other) <= _NEAR * abs(one) else Closeness.DIFFERENT


def _last_place(number: Decimal) -> int:
    return int(number.as_tuple().exponent)
