"""Users' bytes as text."""

import json
from pathlib import Path
from typing import Any

from ragaudit.core.errors import RagauditError


def _bad_byte(error: UnicodeDecodeError, encoding: str, where: object) -> RagauditError:
    line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
    return RagauditError(
        f"{where} is not {encoding.upper().removesuffix('-SIG')} text at line {line} "
        f"(byte 0x{error.object[error.start]:02X}). Type that character again, "
        "or save the file as UTF-8.".lstrip()
    )


def decode_as(content: bytes, encoding: str, where: object) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        raise _bad_byte(error, encoding, where) from None


def decode_utf8(content: bytes, where: object) -> str:
    """JSON and YAML, which are UTF-8 unless a byte-order mark says otherwise."""
    return decode_as(content, json.detect_encoding(content), where)


def likely_encoding(content: bytes) -> str:
    """Of CSV or plain text, which do not say."""
    import chardet

    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
    guess = chardet.detect(content, encoding_era=era, prefer_superset=True, max_bytes=len(content) + 1)
    encoding = guess["encoding"] or "utf-8"
    if encoding.lower().startswith("utf"):
        return encoding
    # A code page takes any bytes, and would garble every accent of UTF-8 for the sake of a stray one.
    valid = content.decode(errors="ignore")
    accents, strays = len(valid) - len(valid.encode("ascii", "ignore")), len(content) - len(valid.encode())
    return "utf-8" if accents >= strays else encoding


def decode(content: bytes, where: object = "The file") -> str:
    return decode_as(content, likely_encoding(content), where)


def read_text(path: Path) -> str:
    return decode(path.read_bytes(), path)


def without_surrogates(value: Any) -> Any:
    """With its texts fit for UTF-8: the halves of a character are joined, and a lone one is U+FFFD.

    JavaScript cuts an emoji in half when it shortens text, and names that are not UTF-8 hold halves.
    """
    if isinstance(value, str):
        return (
            value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )
    if isinstance(value, dict):
        return {without_surrogates(key): without_surrogates(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(without_surrogates, value))
    return value
