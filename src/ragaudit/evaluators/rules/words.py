"""The sentences and terms of a text, in any language."""

import re

_BOUNDARY = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_TERM = re.compile(r"\d+(?:[.:]\d+)*|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")
_STOP = frozenset(
    "a an the of to in on at by for and or is are was were be it that this what which who".split()
)


def sentences(text: str) -> list[str]:
    """The text's sentences, list items and table rows, as written."""
    return [part.strip() for part in _BOUNDARY.split(text) if part.strip()]


def terms(text: str) -> list[str]:
    """The words and numbers that carry meaning, in order and in a form that can be compared."""
    return [term for term in _TERM.findall(text.casefold()) if term not in _STOP]
