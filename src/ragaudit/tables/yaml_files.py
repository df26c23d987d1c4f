"""YAML files as the values that they hold. All but null is text, so `no`, `007` and `7:42` stay as typed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ragaudit.core.errors import RagauditError
from ragaudit.core.text import decode_utf8
from ragaudit.tables import limits
from ragaudit.tables.cells import shown

_NULL = ("", "~", "null", "Null", "NULL")


class _Builder:
    """From the parser's events, because PyYAML's own loader drops a repeated key and unfolds any alias."""

    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self._path, self._events = path, events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0

    def _error(self, event: Any, problem: str) -> RagauditError:
        return RagauditError(f"{self._path}, line {event.start_mark.line + 1}: {problem}.")

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for event in self._until_end():
            if (key := str(self.value(event))) in members:
                raise self._error(
                    event, f"the key {shown(key)} is given twice. Keep one, or start a row with -"
                )
            members[key] = self.value(next(self._events))
        merged = members.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            members = other | members if isinstance(other, dict) else members
        return members

    def value(self, event: Any) -> Any:
        before = self._size
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"*{event.anchor} names no anchor. Put quotes round text with a *")
            value, size = self._anchors[event.anchor]
            self._size += size
            if self._size > limits.JSON_VALUE:
                raise limits.too_large(f"{self._path}, with its aliases written out,", limits.JSON_VALUE)
            return value
        self._size += 8
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = None if not event.style and event.value in _NULL else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(each) for each in self._until_end()]
        else:
            value = self._mapping()
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value


def yaml_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each document with its line."""
    if path.stat().st_size > limits.JSON_VALUE:
        raise limits.too_large(str(path), limits.JSON_VALUE)
    events = yaml.parse(decode_utf8(path.read_bytes(), path), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    builder = _Builder(path, events)
    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent) and (value := builder.value(event)) is not None:
                yield getattr(event.start_mark, "line", 0) + 1, value
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise RagauditError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: this is not YAML "
            f"({getattr(error, 'problem', error)}). Indent with spaces, and put quotes round text that "
            "holds a colon or starts with a bracket."
        ) from None
