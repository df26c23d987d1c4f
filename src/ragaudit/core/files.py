"""Our own stored files: written whole or not at all, versioned, and hashed."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import orjson

from ragaudit.core.errors import RagauditError
from ragaudit.core.text import without_surrogates

Json = dict[str, Any]
# One kind of record's steps from each format version to the next, starting at version 1.
Upgrades = Sequence[Callable[[Json], Json]]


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


def write_json(path: Path, record: Mapping[str, Any], upgrades: Upgrades = ()) -> None:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    write_bytes(path, json_bytes({"format_version": len(upgrades) + 1, **record}, options))


def json_line(record: Mapping[str, Any], upgrades: Upgrades = ()) -> bytes:
    return json_bytes({**record, "format_version": len(upgrades) + 1}, orjson.OPT_APPEND_NEWLINE)


def write_jsonl(path: Path, records: Iterable[Mapping[str, Any]], upgrades: Upgrades = ()) -> None:
    with replacing(path) as file:
        file.writelines(json_line(record, upgrades) for record in records)


def upgraded(record: Json, version: object, upgrades: Upgrades, where: object) -> Json:
    """A record of any earlier version, in the form that its kind has now."""
    newest = len(upgrades) + 1
    if version == newest:
        return record
    if str(version) not in map(str, range(1, newest + 1)):
        raise RagauditError(
            f"{where} has format version {version}, and this ragaudit reads up to {newest}. Upgrade ragaudit."
        )
    for upgrade in upgrades[int(str(version)) - 1 :]:
        record = upgrade(record)
    return record


def damaged(where: object, detail: str = "") -> RagauditError:
    return RagauditError(
        f"{where} is damaged{detail}. Restore it from git, or if it is under results/, run `dvc repro`."
    )


def parse_record(content: bytes, where: object, upgrades: Upgrades = ()) -> Json:
    """One stored record, upgraded and without its format version. `where` names it in errors."""
    try:
        record = orjson.loads(content)
    except orjson.JSONDecodeError:
        record = None
    if not isinstance(record, dict):
        raise damaged(where)
    return upgraded(record, record.pop("format_version", 1), upgrades, where)


def placed_lines(lines: Iterable[bytes], where: object) -> Iterator[tuple[bytes, str]]:
    return ((line, f"{where}, line {number},") for number, line in enumerate(lines, 1) if line.strip())


def read_json(path: Path) -> Json:
    return parse_record(path.read_bytes(), path)


def read_jsonl(path: Path) -> Iterator[Json]:
    with path.open("rb") as file:
        yield from (parse_record(*each) for each in placed_lines(file, path))


def flatten(record: Mapping[str, Any], prefix: str = "") -> Json:
    """Nested mappings as one, with dotted keys. An empty mapping leaves nothing."""
    flat: Json = {}
    for key, value in record.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
