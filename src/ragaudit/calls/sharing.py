"""The stored replies behind a stage's result, as an output of it, so that no teammate pays for them again."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from ragaudit.errors import RagauditError
from ragaudit.files import Json, json_line, parse_record, write_bytes
from ragaudit.project import ANSWERS_FOLDER, REPLIES_FOLDER, Project
from ragaudit.store import Store

ANSWERS = "answers"
REPLIES = "replies"
_used: ContextVar[dict[str, set[str]] | None] = ContextVar("used", default=None)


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


def _entries(path: Path) -> Iterator[Json]:
    with path.open("rb") as file:
        for line in file:
            # A line that a merge has spoilt only costs its call.
            with suppress(RagauditError):
                yield parse_record(line, path)


def _take_in(project: Project, path: Path) -> None:
    items: dict[str, dict[str, bytes]] = {ANSWERS: {}, REPLIES: {}}
    for entry in _entries(path):
        with suppress(KeyError, AttributeError):
            items[entry["store"]][entry["key"]] = entry["value"].encode()
    for kind in filter(items.get, items):
        with Store(project.local, kind) as store:
            store.put_many(items[kind])


def take_in_shared(project: Project) -> None:
    """Store the replies behind the workspace's results, in place of any others to the same requests.

    The next run then differs from these results only by what was changed.
    """
    folders = (project.home / folder for folder in (ANSWERS_FOLDER, REPLIES_FOLDER))
    with Store(project.local, "taken_in") as taken:
        for path in sorted(path for folder in folders for path in folder.rglob("*.jsonl")):
            name = path.relative_to(project.home).as_posix()
            # Another run may be writing it anew.
            with suppress(FileNotFoundError):
                stat = path.stat()
                if (stamp := b"%d %d" % (stat.st_size, stat.st_mtime_ns)) != taken.get(name):
                    _take_in(project, path)
                    taken.put(name, stamp)
