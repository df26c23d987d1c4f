"""The base of every record: strict, immutable, and stored with a format version of its own kind."""

from collections.abc import Iterable, Iterator
from functools import partial
from operator import eq
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ragaudit.core.files import (
    Json,
    Upgrades,
    damaged,
    json_line,
    parse_record,
    placed_lines,
    replacing,
    write_json,
)


def added(default: Any) -> Any:
    """A field that is not stored at its default, so that records without it keep their bytes and hashes."""
    is_default = partial(eq, default)
    if isinstance(default, list | dict):  # pydantic would make a deep copy for each record
        return Field(default_factory=default.copy, exclude_if=is_default)
    return Field(default, exclude_if=is_default)


class Record(BaseModel):
    """To change a stored field, add a step to `upgrades`, here and in each record that holds this one."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    upgrades: ClassVar[Upgrades] = ()

    def to_json(self) -> Json:
        return self.model_dump(mode="json")

    def to_line(self) -> bytes:
        return json_line(self.to_json(), self.upgrades)

    def save(self, path: Path) -> None:
        write_json(path, self.to_json(), self.upgrades)

    @classmethod
    def parse(cls, content: bytes, where: object) -> Self:
        try:
            return cls.model_validate(parse_record(content, where, cls.upgrades))
        except ValidationError as error:
            first = error.errors()[0]
            raise damaged(where, f" ({'.'.join(map(str, first['loc']))}: {first['msg']})") from None

    @classmethod
    def parse_lines(cls, lines: Iterable[bytes], where: object) -> Iterator[Self]:
        return (cls.parse(*each) for each in placed_lines(lines, where))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(path.read_bytes(), path)

    @classmethod
    def load_lines(cls, path: Path) -> list[Self]:
        with path.open("rb") as file:
            return list(cls.parse_lines(file, path))


def save_lines(path: Path, records: Iterable[Record]) -> None:
    with replacing(path) as file:
        file.writelines(record.to_line() for record in records)
