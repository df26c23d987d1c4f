"""Merging two versions of data/cases.jsonl case by case. Run as a program, this is git's merge driver."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.files import Json, digest, json_bytes
from ragaudit.core.records import Turn, id_for, question_key
from ragaudit.core.text import decode_utf8
from ragaudit.tables.cells import as_name
from ragaudit.tables.columns import find_columns
from ragaudit.tables.turns import as_history


@dataclass(frozen=True)
class _Line:
    """Two lines are equal when they say the same, however they are spaced."""

    values: Json
    text: str = field(compare=False)

    def _cell(self, name: str) -> str | None:
        return as_name(self.values.get(find_columns(tuple(self.values)).fields.get(name, "")))

    @property
    def question(self) -> str:
        history = self.values.get(find_columns(tuple(self.values)).fields.get("history", ""))
        return question_key(self._cell("question") or "", [Turn(**turn) for turn in as_history(history)])

    @property
    def id(self) -> str:
        return self._cell("case_id") or id_for(self.question)

    def with_new_id(self) -> "_Line":
        key = find_columns(tuple(self.values)).fields.get("case_id", "id")
        values = self.values | {key: f"{self.id}-{digest(self.values)[:8]}"}
        return _Line(values, json_bytes(values).decode())


def _lines_by_id(content: bytes) -> dict[str, list[_Line]]:
    lines: dict[str, list[_Line]] = {}
    for text in filter(str.strip, decode_utf8(content, "A version of data/cases.jsonl").split("\n")):
        try:
            line = _Line(orjson.loads(text), text)
            lines.setdefault(line.id, []).append(line)
        except (ValueError, TypeError, AttributeError):
            raise RagauditError("A version of data/cases.jsonl is not one case a line.") from None
    return lines


def merge_cases(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[str]]:
    """Both sides' changes since `base`, and the ids of the cases that they changed in different ways.

    Those keep both lines, and so fail the dataset's checks until a person deletes one.
    """
    if ours == base or theirs in (base, ours):
        return theirs if ours == base else ours, []
    old, mine, others = map(_lines_by_id, (base, ours, theirs))
    merged: list[_Line] = []
    conflicts = []
    for case_id in mine | others:
        was, one, other = (each.get(case_id, []) for each in (old, mine, others))
        if one == was or other in (was, one):
            merged += other if one == was != other else one
            continue
        if was:
            conflicts.append(case_id)
        # Two imported files may each number their rows from 1.
        asked = {line.question for line in one}
        added = [line for line in other if line not in one]
        merged += one + [line if was or line.question in asked else line.with_new_id() for line in added]
    return "".join(f"{line.text}\n" for line in merged).encode(), conflicts


def _drive(base: Path, ours: Path, theirs: Path) -> str | None:
    """Leaves the result in `ours`, or else returns why git must merge line by line."""
    try:
        merged, conflicts = merge_cases(base.read_bytes(), ours.read_bytes(), theirs.read_bytes())
    except RagauditError as error:
        return str(error)
    if conflicts:
        return f"Both branches changed these cases, so keep one line of each: {some_of(conflicts)}."
    ours.write_bytes(merged)
    return None


if __name__ == "__main__":
    sys.exit(_drive(*map(Path, sys.argv[1:])))
