"""A number, date or time as a spreadsheet shows it, by its format code (ECMA-376 part 1, 18.8.31)."""

import calendar
import itertools
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
_SECTION = re.compile(rf"(?:{_LITERAL}|[^;])*")
_DATE_PART = re.compile(rf"{_LITERAL}|am/pm|a/p|y+|m+|d+|h+|s+|\.0+|.", re.IGNORECASE)
_NUMBER_PART = re.compile(
    rf"{_LITERAL}|general|(?:[#0?]+\\? )?[#0?]+/(?:[1-9]\d*|[#0?]+)|\.?[#0?][#0?,.]*(?:e[+-]0+)?|.",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\.?[#0?]")
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)
# Formats 14 and 22, as openpyxl spells them. Each computer shows these in its own country's way.
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm")


def _literal(part: str) -> str:
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]
    if len(part) == 1:
        return part
    return {'"': part[1:-1], "\\": part[1:]}.get(part[0], "")


def _fraction(number: Decimal, code: str) -> str:
    below = code.partition("/")[2]
    if below[0] in "#0?":
        top, bottom = Fraction(number).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    else:
        top, bottom = round(number * int(below)), int(below)
    whole, top = divmod(top, bottom) if " " in code else (0, top)
    return f"{whole or ''} {top}/{bottom}".strip() if top else str(whole)


def _digits(number: Decimal, code: str) -> str:
    if "/" in code:
        return _fraction(number, code)
    code, _, power = code.upper().partition("E")
    if power:
        exponent = number.adjusted() if number else 0
        sign = "-" if exponent < 0 else power[0].strip("-")
        return f"{_digits(number.scaleb(-exponent), code)}E{sign}{abs(exponent):0{len(power) - 1}}"
    # Each comma at the end stands for a thousand.
    number = number.scaleb(-3 * (len(code) - len(code := code.rstrip(","))))
    before, _, after = code.partition(".")
    rounded = number.quantize(Decimal(1).scaleb(-len(after)), context=_EXACT)
    whole, _, decimals = format(rounded, ",f" if "," in before else "f").partition(".")
    decimals = decimals.rstrip("0").ljust(after.count("0"), "0")
    return whole.lstrip("0").zfill(before.count("0")) + f".{decimals}" * bool(decimals)


def _number(value: float, sections: list[str]) -> str:
    at = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
    parts = _NUMBER_PART.findall(sections[at])
    # A spreadsheet keeps 15 digits.
    number = abs(Decimal(f"{value:.15g}")) * 100 ** parts.count("%")
    places = [index for index, part in enumerate(parts) if _DIGITS.match(part)]
    texts = [f"{number:f}" if part.lower() in ("general", "@") else _literal(part) for part in parts]
    if len(places) == 1:
        texts[places[0]] = _digits(number, parts[places[0]])
    else:
        # The digits are dealt out from the right, as in 000-0000.
        digits = _digits(number, "".join(parts[index] for index in places))
        for index in reversed(places):
            cut = 0 if index == places[0] else max(len(digits) - len(parts[index]), 0)
            digits, texts[index] = digits[:cut], digits[cut:]
    return "-" * (value < 0 and not at) + "".join(texts).strip()


def _moment(value: date | time | timedelta, code: str) -> str:
    start = datetime(1899, 12, 31)
    if isinstance(value, timedelta):
        moment = start + value
    elif isinstance(value, time):
        moment = datetime.combine(start, value)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    parts = _DATE_PART.findall(code)
    if not any(part.startswith(".0") for part in parts):
        moment += timedelta(milliseconds=500)
    kinds = [part.lower() for part in parts]
    twelve = "am/pm" in kinds or "a/p" in kinds
    units = [
        (at, kind.lstrip("[")[0]) for at, kind in enumerate(kinds) if re.fullmatch(r"\[?[ymdhs]+\]?", kind)
    ]
    # An m is minutes after hours or before seconds.
    minutes = {at for (_, one), (at, _) in itertools.pairwise(units) if one == "h"}
    minutes |= {at for (at, _), (_, one) in itertools.pairwise(units) if one == "s"}
    month, weekday = calendar.month_name[moment.month], calendar.day_name[moment.weekday()]
    half = "AM" if moment.hour < 12 else "PM"
    words = {"mmm": month[:3], "mmmm": month, "mmmmm": month[0], "ddd": weekday[:3], "dddd": weekday}
    words |= {"am/pm": half, "a/p": half[0], "yyy": str(moment.year), "yyyy": str(moment.year)}
    hour = (moment.hour % 12 or 12) if twelve else moment.hour
    numbers = {"y": moment.year % 100, "m": moment.month, "d": moment.day, "h": hour, "s": moment.second}

    def show(at: int, kind: str) -> str:
        if kind in words:
            return words[kind]
        if kind[0] in numbers:
            return f"{moment.minute if kind[0] == 'm' and at in minutes else numbers[kind[0]]:0{len(kind)}}"
        if re.fullmatch(r"\[[hms]+\]", kind):
            unit = timedelta(seconds={"h": 3600, "m": 60, "s": 1}[kind[1]])
            return f"{(moment - start) // unit:0{len(kind) - 2}}"
        return f".{moment.microsecond:06}"[: len(kind)] if kind.startswith(".0") else _literal(parts[at])

    return "".join(show(at, kind) for at, kind in enumerate(kinds)).strip()


def displayed(value: object, code: str) -> str | None:
    """None where the format adds nothing, or does not settle what is shown."""
    sections = [found[0] for found in _SECTION.finditer(code) if found[0]]
    if not sections or re.search(r"\[[<>=]", code):
        return None
    if isinstance(value, date | time | timedelta):
        # Programs write a plain date with a time of 0:00:00.
        stamp = code.lower().replace("\\", "").startswith("yyyy-mm-dd h") and str(value).endswith(" 00:00:00")
        return None if stamp or code in _LOCAL_DATES else _moment(value, sections[0])
    if isinstance(value, float) or (type(value) is int and code not in ("General", "@")):
        return _number(value, sections)
    return None
