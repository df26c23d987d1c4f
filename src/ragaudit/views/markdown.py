"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from ragaudit.core.terminal import plain


def literal(text: str) -> str:
    """Text that Markdown shows as it is. The word joiner keeps GitHub from making mentions and links."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", " ".join(plain(text).split()))
    return re.sub(r"(?<!\w)@|#|:(?=//)|www(?=\.)", "\\g<0>\u2060", escaped)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    cells = [map(literal, header), ["---"] * len(header), *(map(literal, row) for row in rows)]
    return [f"| {' | '.join(row)} |" for row in cells]
