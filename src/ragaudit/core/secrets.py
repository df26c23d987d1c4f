"""Keeping keys out of messages and stored replies."""

import os
import re

from ragaudit.core.terminal import plain

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_|$)", re.IGNORECASE)
# Shorter values are placeholders such as "ollama", which may well stand in an answer.
_SHORTEST_SECRET = 12


def secrets(*also: str | None) -> list[str]:
    """The keys in the environment, and `also`."""
    named = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    found = {value.strip() for value in named if len(value) >= _SHORTEST_SECRET}
    return sorted(found | {each for each in also if each and len(each) >= 8}, key=len, reverse=True)


def redact(text: str, hidden: list[str]) -> str:
    for secret in hidden:
        text = text.replace(secret, "[hidden]")
    return text


def excerpt(text: str, *also: str | None) -> str:
    """A server's words, fit for a message: short, on one line, and without a key that it echoed."""
    line = " ".join(plain(redact(text, secrets(*also))[:2000]).split())
    return line if len(line) <= 400 else line[:400] + "..."
