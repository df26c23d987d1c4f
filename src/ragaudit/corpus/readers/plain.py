"""Text files, and how every reader lays out its text."""

import csv
import re
from collections.abc import Iterable
from io import StringIO

from ragaudit.core.errors import RagauditError
from ragaudit.core.text import decode

OFFICE_97 = b"\xd0\xcf\x11\xe0"
# Readers put these round raised and lowered text. No document can hold them.
RAISED, LOWERED, LEVEL = "\ufdd0", "\ufdd1", "\ufdd2"

_NOT_TEXT = (OFFICE_97, b"%PDF-", b"PK\x03\x04", b"{\\rtf")
# Text with a larger share of control characters is not text.
_GARBLED_SHARE = 0.05
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
# Colours, in a saved log.
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_AFTER_DIGIT = re.compile(rf"(?<=\d)([{RAISED}{LOWERED}])([-−–+]?\d[\d.]*)(?= ?{LEVEL})")
_SMALL = {
    RAISED: str.maketrans("0123456789-−–+.", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁻⁺·"),
    LOWERED: str.maketrans("0123456789-−–+", "₀₁₂₃₄₅₆₇₈₉₋₋₋₊"),
}
_MDX_CODE = re.compile(
    r"(^ *(```+|~~~+).*?^ *\2)"
    r"|(?:\A|(?<=\n\n)|(?<=---\n))"
    r"(?:import [^\n]*[{'\"]|export (?:const|let|function|default|\{)).*?(?:\n\n|\Z)"
    r"|\{/\*.*?\*/\}",
    re.DOTALL | re.MULTILINE,
)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_garbled(text: str) -> bool:
    encoded = text.encode()
    return len(encoded) - len(encoded.translate(None, _CONTROLS)) > _GARBLED_SHARE * len(encoded)


def tidy(text: str) -> str:
    if LEVEL in text:
        # Only after a digit would a small number change the meaning: 10 to the 3 is not 103.
        text = text.replace(LEVEL + RAISED, "").replace(LEVEL + LOWERED, "")
        text = _AFTER_DIGIT.sub(lambda found: found[2].translate(_SMALL[found[1]]), text)
        text = re.sub(f"[{RAISED}{LOWERED}{LEVEL}]", "", text)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in text.split("\n"))).strip()


def table_row(cells: Iterable[str]) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells) + "\n"


def sheet_text(rows: Iterable[list[str]]) -> str:
    """Without empty rows, and the empty cells that end a row."""
    lines = []
    for cells in rows:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            lines.append(table_row(cells).strip())
    return "\n".join(lines)


def read_plain(content: bytes) -> list[str]:
    if content.startswith(_NOT_TEXT) or is_garbled(text := decode(content, where="")):
        raise RagauditError("is not text. Give it the extension of its real format, or save it as UTF-8.")
    return [_TERMINAL_CODE.sub("", unix_lines(text))]


def read_mdx(content: bytes) -> list[str]:
    """Markdown, less the imports, exports and comments that are outside its code blocks."""
    return [_MDX_CODE.sub(lambda found: found[1] or "", read_plain(content)[0])]


def read_csv(content: bytes) -> list[str]:
    text = read_plain(content)[0]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    top = re.sub(r'"[^"]*"', "", text[:20_000]).splitlines()
    # The separator is in the most lines. A comma comes last, as it may be a decimal point.
    separator = max("\t;,", key=lambda each: sum(each in line for line in top))
    try:
        return [sheet_text(csv.reader(StringIO(text), delimiter=separator, strict=True))]
    except csv.Error:
        # Its double quotes are part of the text, and do not enclose cells.
        return [sheet_text(line.split(separator) for line in text.split("\n"))]
