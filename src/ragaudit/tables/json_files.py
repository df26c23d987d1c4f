"""JSON Lines and JSON files as the values that they hold."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from ragaudit.core.errors import RagauditError
from ragaudit.core.text import decode_utf8
from ragaudit.tables import limits
from ragaudit.tables.cells import shown, whole_characters


class _RepeatedKeyError(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for key, value in pairs:
            if members[key] != value:
                raise _RepeatedKeyError(
                    f"the key {shown(key)} is given twice, with different values. Keep one"
                )
    return members


# Unlike orjson it takes NaN, which Python writes, and tabs or line breaks typed inside a string.
_LENIENT = json.JSONDecoder(strict=False, object_pairs_hook=_object)
# A chat model puts ``` round what it writes.
_GAP = re.compile(r"(?:[\s,\ufeff\x1a]++|```\w*+)*+")


def _values_in(path: Path, text: str, line: int) -> Iterator[tuple[int, Any]]:
    """Every value in `text`, which starts at `line`."""
    start = end = 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        if text.startswith("<<<<<<< ", start):
            raise RagauditError(
                f"{path}, line {line}: this is a git conflict. Keep the right version of each row, and "
                "delete the lines that start with <<<<<<<, ======= and >>>>>>>."
            )
        try:
            value, end = _LENIENT.raw_decode(text, start)
        except _RepeatedKeyError as error:
            raise RagauditError(f"{path}, in the value that starts on line {line}: {error}.") from None
        except ValueError as error:
            at = min(getattr(error, "pos", start), len(text.rstrip()))
            below = text.count("\n", start, at)
            column = at - text.rfind("\n", 0, at)
            within = f", in the value that starts on line {line}" if below and line > 1 else ""
            raise RagauditError(
                f"{path}, line {line + below}, column {column}{within}: this is not JSON "
                f"({getattr(error, 'msg', error)}). Look for a missing bracket or double quote, "
                "an extra comma, or a file that was cut short."
            ) from None
        yield line, whole_characters(value, text[start:end])


def _is_whole(path: Path, line: str) -> bool:
    try:
        return bool(list(_values_in(path, line, 1)))
    except RagauditError:
        return False


def _loose_values(path: Path, encoding: str, lines_done: int) -> Iterator[tuple[int, Any]]:
    with path.open(encoding=encoding) as file:
        lines = islice(enumerate(limits.bounded_lines(file, path, limits.JSON_VALUE), 1), lines_done, None)
        by_line = False
        for number, line in lines:
            if not line.strip():
                continue
            by_line = by_line or _is_whole(path, line)
            if by_line:
                yield from _values_in(path, line, number)
                continue
            text = line + file.read(limits.JSON_VALUE)
            if len(text) > limits.JSON_VALUE:
                # Report a broken line of JSON Lines as that, not as a size.
                if lines_done:
                    yield from _values_in(path, line, number)
                raise limits.too_large(f"{path}, as one JSON value,", limits.JSON_VALUE)
            yield from _values_in(path, text, number)


def _colons(text: bytes) -> int:
    return len(text) - len(text.replace(b":", b""))  # several times faster than `count`


def _may_repeat_a_key(line: bytes, value: object) -> bool:
    """orjson silently drops the first of the two, and a colon with it."""
    try:
        written = orjson.dumps(value)
    except orjson.JSONEncodeError:  # too deep to write, and so to be a row
        return False
    return not line.startswith(written) and _colons(written) != _colons(line)


def line_values(path: Path, line: bytes, number: int) -> list[tuple[int, Any]]:
    """What one line of JSON Lines holds, whatever the lines round it do."""
    try:
        return [(number, orjson.loads(line))]
    except orjson.JSONDecodeError:
        return list(_values_in(path, line.decode(errors="replace"), number))


def json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each value with its line. Standard JSON Lines never become text, which is several times faster."""
    with path.open("rb", buffering=limits.MEGABYTE) as file:
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        for number, line in enumerate(limits.bounded_lines(file, path, limits.JSON_VALUE), 1):
            if line.isspace():
                continue
            try:
                value = orjson.loads(line)
            except orjson.JSONDecodeError:
                break
            if _may_repeat_a_key(line, value):
                break
            yield number, value
        else:
            return
    try:
        yield from _loose_values(path, encoding, number - 1)
    except UnicodeError:
        decode_utf8(path.read_bytes(), path)  # to name the line
        raise
