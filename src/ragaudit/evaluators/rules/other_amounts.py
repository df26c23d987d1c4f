"""Ways in which an answer may give the expected amount without its digits."""

import re

from ragaudit.evaluators.rules.amounts import MOST_COMPARED, follows_from
from ragaudit.evaluators.rules.expected import LIST, Expected, ParsedAnswer

_AMOUNT_IN_WORDS = re.compile(
    r"\b(?:none|nothing|free|half|quarter|dozen|twice|double|both|pair|single|all of|there (?:is|are) no"
    r"|(?:hour|dai|night|week|month|quarter|year|annual)ly|fortnight|decade|noon|midday|midnight"
    r"|an? (?:minute|hour|day|week|month|year)"
    r"|eve|next day|keine?|hälfte|beide|(?:täg|stünd|wöchent|monat|jähr)lich)\b",
    re.IGNORECASE,
)
ROMAN = re.compile(r"\b[IVX]{2,}\b")
_COUNTS = re.compile(r"how many|wie viele", re.IGNORECASE)
# Ways to write an amount that are not read: "50 cents", "three quarters", "1/2", "1.2k".
_UNREAD = re.compile(
    r"\b(?:cents|pence|basis points?|bps|halves|thirds|quarters)\b|\b\d/\d\d?\b(?!/)|\dk\b", re.IGNORECASE
)
# A bound or a range, which another number may fit.
_BOUND = re.compile(
    r"\b(?:(?:more|less|fewer|older|younger) than|over|under|up to|at (?:least|most)|between) \W?\d"
    r"|\b(?:century|\d+0s)\b|\d ?(?:[-–]|to) ?\d",
    re.IGNORECASE,
)


def may_fit(expected: Expected) -> bool:
    """Whether another number may say the same: a range, a difference, "3 hours 48" for "228 minutes"."""
    said = f"{expected.text} / {expected.closest.text}"
    units = [{unit for _, unit in each if unit} for each in (expected.matches, expected.answer.own_figures)]
    in_two_units = units[0] and units[0] < units[1]
    return bool(_BOUND.search(said) or _UNREAD.search(said) or in_two_units or is_worked_out(expected))


def may_give_an_amount(answer: ParsedAnswer) -> bool:
    """In words, in Roman numerals, or by listing what was to be counted."""
    counts_out = _COUNTS.match(answer.question.text) and LIST.search(answer.text)
    return bool(
        answer.own_figures or _AMOUNT_IN_WORDS.search(answer.text) or ROMAN.search(answer.text) or counts_out
    )


def is_worked_out(expected: Expected) -> bool:
    """Whether one gives a change, and the other the numbers before and after it."""
    ours, theirs = expected.answer.own_figures[:MOST_COMPARED], list(expected.matches)[:MOST_COMPARED]
    return any(follows_from(each, theirs) for each in ours) or any(
        follows_from(each, ours) for each in theirs
    )
