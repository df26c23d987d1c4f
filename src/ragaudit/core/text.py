"""Users' bytes as text."""

import json
from pathlib import Path
from typing import Any, TextIO

from ragaudit.core.errors import RagauditError

# What editors and spreadsheets save. Rarer encodings, such as UTF-7, would claim some plain text.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5", "mac-roman"),
)
_SAMPLE_BYTES = 16 * 2**20


def _encoding(content: bytes, length: int) -> str:
    """Going by the first `length` bytes. ASCII so far may be UTF-8 further on."""
    import chardet

    name = chardet.detect(content, max_bytes=length, include_encodings=_ENCODINGS)["encoding"]
    return name if name and name != "ascii" else "utf-8"


def decode(content: bytes, where: object = "The file") -> str:
    try:
        return content.decode(_encoding(content, len(content) + 1))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise RagauditError(f"{where} is not text at line {line}. Save it again as UTF-8.".lstrip()) from None


def decode_utf8(content: bytes, where: object) -> str:
    """JSON and YAML, which are UTF-8 unless a byte-order mark says otherwise."""
    encoding = json.detect_encoding(content)
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        raise _bad_byte(error, encoding, where) from None


def _bad_byte(error: UnicodeDecodeError, encoding: str, where: object) -> RagauditError:
    line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
    return RagauditError(
        f"{where} is not {encoding.upper().removesuffix('-SIG')} text at line {line} "
        f"(byte 0x{error.object[error.start]:02X}). Type that character again, "
        "or save the file as UTF-8.".lstrip()
    )


def read_text(path: Path) -> str:
    return decode(path.read_bytes(), path)


def open_text(path: Path) -> TextIO:
    """For files too large to hold. Reading raises UnicodeError if the encoding changes further on."""
    with path.open("rb") as file:
        return path.open(encoding=_encoding(file.read(_SAMPLE_BYTES + 1), _SAMPLE_BYTES))


def without_surrogates(value: Any) -> Any:
    """With its texts fit for UTF-8: the halves of a character are joined, and a lone one is U+FFFD.

    JavaScript cuts an emoji in half when it shortens text, and names that are not UTF-8 hold halves.
    """
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {without_surrogates(key): without_surrogates(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(without_surrogates, value))
    return value
