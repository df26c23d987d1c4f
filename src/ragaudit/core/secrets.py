"""Keeping keys out of messages and stored replies, without rewriting ordinary text.

Hiding too much costs nothing in a message, so there it is `secrets()`. In an answer or a passage it changes
the score, so there it is only the keys that the system was given.
"""

import os
import re
from collections.abc import Sequence
from typing import Any

from ragaudit.core.terminal import plain

HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_|$)", re.IGNORECASE)
# Shorter values are placeholders such as "ollama", which may well stand in an answer.
_SHORTEST_SECRET = 12
_LONG_PART = re.compile(r"[A-Za-z0-9]{8,}")
_WORD = re.compile(r"([a-z]{,15}|[A-Z]{,15}|([A-Z][a-z]{2,15})+)\d{,4}")


def secrets(*also: str | None) -> list[str]:
    """Everything in the environment that may be a key, and `also`."""
    named = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    return given_keys(*also, *(value.strip() for value in named if len(value) >= _SHORTEST_SECRET))


def given_keys(*keys: str | None) -> list[str]:
    """Only `keys`, ready for `redact`: longest first, since one may hold another."""
    return sorted({key for key in keys if key and len(key) >= 8}, key=len, reverse=True)


def looks_generated(value: str) -> bool:
    """True of sk-4fT9x2LmQ8, and false of northern-ferries or FLEET2031, which a document may hold."""
    return not all(map(_WORD.fullmatch, _LONG_PART.findall(value)))


def environment_keys() -> list[str]:
    """What to hide in the answers of the user's own function, which is given the whole environment."""
    return list(filter(looks_generated, secrets()))


def redact(text: str, hidden: Sequence[str]) -> str:
    for secret in hidden:
        text = text.replace(secret, HIDDEN)
    return text


def redact_json(value: Any, hidden: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {redact_json(name, hidden): redact_json(each, hidden) for name, each in value.items()}
    if isinstance(value, list):
        return [redact_json(each, hidden) for each in value]
    return redact(value, hidden) if isinstance(value, str) else value


def excerpt(text: str, *also: str | None) -> str:
    """A server's words, fit for a message: short, on one line, and without a key that it echoed."""
    line = " ".join(plain(redact(text, secrets(*also))[:2000]).split())
    return line if len(line) <= 400 else line[:400] + "..."
