"""People's work that is in this repository but does not count on this branch, and copying it here."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from ragaudit.core.errors import counted
from ragaudit.core.files import write_bytes
from ragaudit.storage.git import ask_git, list_files, worktrees
from ragaudit.storage.journal import EventFiles, event_files, others
from ragaudit.storage.project import Project

# By folder under data/: what one is called, and the key under which an event holds several.
WORK = {
    "labels": ("label", "labels"),
    "notes": ("note", None),
    "reviews": ("review", None),
    "drafts": ("draft", "cases"),
    "groupings": ("grouping", None),
    "judge_tests": ("judge measurement", None),
}
# Records that make sense of that work, and come along with it.
_COMPANIONS = ("pools", "sheets", "splits", "heldout_measurements")


@dataclass(frozen=True)
class AbsentEvent:
    """`holders` are the other worktrees and branches that have its file. With none, it is lost from all."""

    kind: str
    id: str
    content: bytes
    holders: list[str]


def _dismissed_file(project: Project) -> Path:
    return project.local / "dismissed"


def dismissed(project: Project) -> set[str]:
    path = _dismissed_file(project)
    return set(path.read_text().split()) if path.exists() else set()


def dismiss(project: Project, ids: Iterable[str]) -> None:
    write_bytes(_dismissed_file(project), "\n".join(sorted({*dismissed(project), *ids})).encode())


def _absent(project: Project, kind: str, contents: dict[str, bytes]) -> Iterator[AbsentEvent]:
    if not contents:
        return
    folders = EventFiles(project, kind).in_other(worktrees(project.home))
    held = {str(tree): event_files(folder) for tree, folder in folders.items()}
    listed = ask_git(project.home, "for-each-ref", "--format=%(HEAD)%(refname)", "refs/heads") or ""
    if branches := [line.strip() for line in listed.splitlines() if line[0] != "*"]:
        for branch, names in list_files(project.home, branches, f"data/{kind}").items():
            held[branch.removeprefix("refs/heads/")] = set(names)
    for name, content in contents.items():
        holders = [holder for holder, names in held.items() if name in names]
        yield AbsentEvent(kind, name.removesuffix(".json"), content, holders)


def absent_work(project: Project) -> list[AbsentEvent]:
    return [event for each in others(project, [*WORK]).items() for event in _absent(project, *each)]


def companions(project: Project) -> list[AbsentEvent]:
    return [event for each in others(project, _COMPANIONS).items() for event in _absent(project, *each)]


def count_work(events: Iterable[AbsentEvent]) -> dict[str, int]:
    """How many labels, notes and so on, without those that were undone."""
    parsed = []
    for event in events:
        with suppress(orjson.JSONDecodeError):
            parsed.append((event, orjson.loads(event.content)))
    undone = {record.get("undo") for _, record in parsed}
    counts = dict.fromkeys(WORK, 0)
    for event, record in parsed:
        if event.kind in WORK and "undo" not in record and event.id not in undone:
            several = WORK[event.kind][1]
            counts[event.kind] += len(record.get(several, ())) if several else 1
    return {kind: count for kind, count in counts.items() if count}


def in_words(counts: dict[str, int]) -> str:
    *rest, last = (counted(count, WORK[kind][0]) for kind, count in counts.items())
    return f"{', '.join(rest)} and {last}" if rest else last


def copy_here(project: Project, events: Iterable[AbsentEvent]) -> None:
    files = {kind: EventFiles(project, kind) for kind in (*WORK, *_COMPANIONS)}
    for event in events:
        files[event.kind].write(f"{event.id}.json", event.content)
