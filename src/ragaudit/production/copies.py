"""The masked copies of traces that a project holds outside its logs, and removing them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import orjson

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.calls.sharing import ANSWERS, REPLIES, question_tag, sharing
from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import json_bytes, write_bytes
from ragaudit.core.records import Trace
from ragaudit.evaluators.panel import Panel
from ragaudit.labels.notes import read_notes
from ragaudit.labels.taxonomy import TaxonomyFile
from ragaudit.storage.events import PROGRAM
from ragaudit.storage.git import worktrees
from ragaudit.storage.journal import EventFiles
from ragaudit.storage.project import ANSWERS_FOLDER, REPLIES_FOLDER, Project
from ragaudit.storage.store import Store

_EVENTS = ("labels", "notes", "sheets", "reviews", "splits", "judge_tests")
_TRACE_ID = re.compile(rb'"trace_id": ?("(?:[^"\\]|\\.)*")')


def _events(project: Project) -> list[Path]:
    trees = worktrees(project.home)
    folders = dict.fromkeys(folder for kind in _EVENTS for folder in EventFiles(project, kind).copies(trees))
    return [path for folder in folders for path in sorted(folder.glob("*.json"))]


def _imports(project: Project) -> list[Path]:
    return sorted((project.data / "traces").glob("*.jsonl"))


def mentioned_ids(project: Project) -> set[str]:
    paths = (*_events(project), *_imports(project))
    return {orjson.loads(name) for path in paths for name in _TRACE_ID.findall(path.read_bytes())}


def _contents(path: Path) -> list[bytes]:
    """Of the file, or of each file in a kept run's archive."""
    if path.suffix != ".zip":
        return [path.read_bytes()]
    with ZipFile(path) as archive:
        return list(map(archive.read, archive.namelist()))


def _parsed(content: bytes) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(content)
    return None


def _drop_lines(paths: list[Path], goes: Callable[[Any], bool], if_none: bytes = b"") -> Iterator[Path]:
    for path in paths:
        lines = path.read_bytes().splitlines(keepends=True)
        if len(kept := [line for line in lines if not goes(_parsed(line))]) < len(lines):
            write_bytes(path, b"".join(kept) or if_none)
            yield path


@dataclass
class Copies:
    """`traces` are masked, by their `trace_id`, which a log may have given to several."""

    project: Project
    traces: Mapping[str, Sequence[Trace]]
    # The ids of the cases that were drafted from them.
    cases: set[str] = field(default_factory=set)
    # Of those cases' questions, in every wording that they had.
    _tags: set[bytes] = field(default_factory=set)

    def _is_copy(self, value: Any) -> bool:
        if not isinstance(value, dict):
            return False
        if self.cases and any(str(value.get(name)) in self.cases for name in ("id", "case_id")):
            return True
        if isinstance(name := value.get("trace_id"), str):
            known = self.traces.get(name, ())
            return any(value.get("question", each.question) == each.question for each in known) and (
                "question" in value or any(value.get("answered_at") == each.answered_at for each in known)
            )
        return any(map(self._is_copy, value.values()))

    def _holds(self, value: Any) -> bool:
        inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return self._is_copy(value) or any(map(self._holds, inner))

    def _find_cases(self, events: list[Any]) -> None:
        reviews = [each for each in events if each and "case" in each]
        self.cases |= {each["case"]["id"] for each in reviews if self._is_copy(each.get("source_trace"))}
        own = (each for each in reviews if each["case"]["id"] in self.cases)
        wordings = [part for each in own for part in (each["case"], each.get("changes", {}))]
        questions = (each.get(name) for each in wordings for name in ("question", "standalone_question"))
        self._tags = {question_tag(question).encode() for question in questions if question}

    def _from_events(self, events: Mapping[Path, Any]) -> Iterator[Path]:
        """An event about several traces keeps the others."""
        for path, event in events.items():
            if self._is_copy(event):
                path.unlink()
                yield path
            elif self._holds(event):
                lists = {name: each for name, each in event.items() if isinstance(each, list)}
                event |= {name: [it for it in each if not self._holds(it)] for name, each in lists.items()}
                write_bytes(path, json_bytes(event, orjson.OPT_INDENT_2) + b"\n")
                yield path

    def _from_results(self) -> Iterator[Path]:
        """They are deleted whole, and `dvc repro` makes them again."""
        names = [json_bytes(name) for name in (*self.traces, *self.cases)]
        mention = re.compile(b"|".join(map(re.escape, names)))
        folders = (
            self.project.root / "results",
            self.project.root / ".dvc/cache/files",
            self.project.kept_runs,
        )
        for path in (path for folder in folders for path in sorted(folder.rglob("*")) if path.is_file()):
            contents = _contents(path)
            parts = (part for each in filter(mention.search, contents) for part in (each, *each.splitlines()))
            has_reply = any(tag in each for tag in self._tags for each in contents)
            if has_reply or any(map(self._holds, map(_parsed, parts))):
                path.unlink()
                yield path

    def _from_replies(self) -> Iterator[Path]:
        """All that was answered about a drafted case. And a judge may have quoted a labelled trace."""
        project, used = self.project, self.project.local / "forgotten.partial"
        # Or else the next run would take in again what git or DVC's cache still has.
        import_shared_replies(project)
        traces = [trace for each in self.traces.values() for trace in each]
        with sharing(project, str(used)), suppress(RagauditError):
            if (panel := Panel.for_project(project, load_config(project))).asks_model:
                panel.judge(traces, stored_only=True)
        keys = {orjson.loads(line)["key"] for line in used.read_bytes().splitlines() if line}
        used.unlink()
        for kind in (ANSWERS, REPLIES):
            with Store(project.local, kind) as store:
                keys.update(*map(store.keys_holding, self._tags))
                if keys:
                    store.erase(keys)
        folders = (project.root / folder for folder in (ANSWERS_FOLDER, REPLIES_FOLDER))
        shared = sorted(path for folder in folders for path in folder.rglob("*.jsonl"))
        yield from _drop_lines(shared, lambda entry: (entry or {}).get("key") in keys, b"\n")

    def _from_taxonomy(self) -> Iterator[Path]:
        notes = {note.id for note in read_notes(self.project) if self._is_copy(note.trace.to_json())}
        file = TaxonomyFile(self.project)
        if notes and notes & (before := file.load()).placed.keys():
            after = before.copy()
            after.move(notes, None)
            file.save(before, after, PROGRAM)
            yield file.path

    def remove(self) -> list[Path]:
        """The files that were changed or deleted. Those by which the others are found go last."""
        if not self.traces:
            return []
        events = {path: _parsed(path.read_bytes()) for path in _events(self.project)}
        self._find_cases(list(events.values()))
        return [
            *self._from_replies(),
            *self._from_results(),
            *self._from_taxonomy(),
            *self._from_events(events),
            *_drop_lines(_imports(self.project), self._is_copy),
        ]

    def in_judges(self) -> list[str]:
        """An example is part of a judge, which only its owner should change."""
        from ragaudit.evaluators.judges import load_judges

        said = {(each.question, each.answer) for traces in self.traces.values() for each in traces}
        return [
            f"data/judges/{name}.yaml"
            for name, judge in load_judges(self.project).items()
            if any((each.question, each.answer) in said for each in judge.examples)
        ]
