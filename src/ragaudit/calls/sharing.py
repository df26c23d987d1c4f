"""The stored replies behind a stage's result, as an output of it, so that no teammate pays for them again."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest, json_line, parse_record, write_bytes
from ragaudit.storage.project import Project
from ragaudit.storage.store import Store

ANSWERS = "answers"
REPLIES = "replies"
_used: ContextVar[dict[str, set[str]] | None] = ContextVar("used", default=None)


def question_tag(question: str) -> str:
    """A key does not show what was asked, and a reply need not either."""
    return digest(question)[:16]


def note_used(store: Store, keys: Iterable[str]) -> None:
    if (used := _used.get()) is not None:
        used[store.kind].update(keys)


@contextmanager
def sharing(project: Project, output: str) -> Iterator[None]:
    """Write to `output` what the calls within took from the store or put in it."""
    used: dict[str, set[str]] = {ANSWERS: set(), REPLIES: set()}
    token = _used.set(used)
    try:
        yield
    finally:
        _used.reset(token)
    lines = []
    for kind in filter(used.get, used):
        with Store(project.local, kind) as store:
            found = store.get_many(used[kind])
        lines += [
            json_line({"store": kind, "key": key, "value": found[key].decode()}) for key in sorted(found)
        ]
    # DVC warns of an empty file.
    write_bytes(project.root / output, b"".join(lines) or b"\n")


def store_entries(project: Project, shared: bytes, *, replace: bool) -> None:
    """The other way: from such an output into the store."""
    items: dict[str, dict[str, bytes]] = {ANSWERS: {}, REPLIES: {}}
    for line in shared.splitlines():
        # A line that a merge has spoilt only costs its call.
        with suppress(RagauditError, KeyError, AttributeError):
            entry = parse_record(line, "")
            items[entry["store"]][entry["key"]] = entry["value"].encode()
    for kind in filter(items.get, items):
        with Store(project.local, kind) as store:
            kept = {} if replace else store.get_many(items[kind])
            store.put_many({key: value for key, value in items[kind].items() if key not in kept})
