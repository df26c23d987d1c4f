"""Refusals in the system's own words."""

import re

_DECLINE = re.compile(
    r"(?i)\b(?:do not|don't|does not|doesn't|cannot|can't|unable to) (?:know|say|answer|contain|mention)"
)


def declines(answer: str) -> bool:
    """Whether the answer says that it cannot answer."""
    return bool(_DECLINE.search(answer))
