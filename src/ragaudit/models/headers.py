"""Values that go into a request's headers, and come out of a reply's."""

import os
import re
from collections.abc import Mapping

from ragaudit.core.errors import RagauditError


def from_environment(name: str) -> str | None:
    value = os.environ.get(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise RagauditError(
            f"{name} holds a line break or other characters that no key has. Export it again."
        )
    return value or None


def retry_after(headers: Mapping[str, str]) -> str | None:
    """OpenAI and Azure also give the wait in milliseconds, and their own client prefers that."""
    milliseconds = headers.get("Retry-After-Ms", "")
    if re.fullmatch(r"\d+(\.\d+)?", milliseconds):
        return f"{float(milliseconds) / 1000:f}"
    return headers.get("Retry-After")
