"""Our own stored files: written whole or not at all, versioned, and hashed."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import orjson

from ragaudit.errors import RagauditError
from ragaudit.text import without_surrogates

FORMAT_VERSION = 1

Json = dict[str, Any]


def json_bytes(value: object, options: int = 0) -> bytes:
    try:
        return orjson.dumps(value, option=options)
    except orjson.JSONEncodeError:
        return orjson.dumps(without_surrogates(value), option=options)


def digest(value: object) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json_bytes(value, orjson.OPT_SORT_KEYS)).hexdigest()


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path` and rename, so that a kill or a full disk leaves no half-written file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_json(path: Path, record: Mapping[str, Any]) -> None:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    write_bytes(path, json_bytes({"format_version": FORMAT_VERSION, **record}, options))


def json_line(record: Mapping[str, Any]) -> bytes:
    return json_bytes({**record, "format_version": FORMAT_VERSION}, orjson.OPT_APPEND_NEWLINE)


def write_jsonl(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as file:
        file.writelines(map(json_line, records))


def check_version(version: object, where: object) -> None:
    if str(version) != str(FORMAT_VERSION):
        raise RagauditError(
            f"{where} has format version {version}, and this ragaudit reads {FORMAT_VERSION}. "
            "Upgrade ragaudit."
        )


def parse_record(content: bytes, where: object) -> Json:
    """One stored record without its format version. `where` names it in errors."""
    try:
        record = orjson.loads(content)
    except orjson.JSONDecodeError:
        record = None
    if not isinstance(record, dict):
        raise RagauditError(
            f"{where} is damaged. Restore it from git, or if it is under results/, run `dvc repro`."
        )
    check_version(record.pop("format_version", FORMAT_VERSION), where)
    return record


def parse_jsonl(lines: Iterable[bytes], where: object) -> Iterator[Json]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield parse_record(line, f"{where}, line {number},")


def read_json(path: Path) -> Json:
    return parse_record(path.read_bytes(), path)


def read_jsonl(path: Path) -> Iterator[Json]:
    with path.open("rb") as file:
        yield from parse_jsonl(file, path)


def flatten(record: Mapping[str, Any], prefix: str = "") -> Json:
    """Nested mappings as one, with dotted keys. An empty mapping leaves nothing."""
    flat: Json = {}
    for key, value in record.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
