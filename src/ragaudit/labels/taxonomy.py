"""The failure taxonomy: data/taxonomy.yaml to read and edit, and events under data/groupings/ to keep it.

DVC and git can put an old version of a tracked file back. So the file names the revision that it shows:
where it differs from that revision a person edited it, and where it does not, the events know better.
"""

import io
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Annotated, TypeVar

from pydantic import AfterValidator, ConfigDict, Field

from ragaudit.config.parsing import Settings, parse_settings, parse_yaml, yaml_text
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import write_bytes
from ragaudit.core.stored import Record, added
from ragaudit.core.text import decode_utf8
from ragaudit.labels.notes import read_notes
from ragaudit.storage.applied import Applies
from ragaudit.storage.events import PROGRAM, Author, Event, Events, current_person
from ragaudit.storage.git import ask_git, git
from ragaudit.storage.project import Project

T = TypeVar("T")

WHERE = "data/taxonomy.yaml"
# Above the limit for settings, because the file holds a copy of every grouped note.
MAX_BYTES = 5_000_000


_HEADER = """\
# Failure modes, grouped from the notes of error analysis. Edit names, definitions and evaluators, or move a
# note's line to another mode, here or in the dashboard. A note's text is a copy, and comments are not kept.
# Leave `revision` as it is: it tells your edits from an old version that git or DVC put back.
"""


def one_line(name: str) -> str:
    """Names that look the same are the same."""
    return " ".join(name.split())


class FailureMode(Record):
    definition: str = ""
    evaluator: str | None = None


class TaxonomyChanges(Record):
    """None stands for a mode that was removed, or a note that was ungrouped."""

    modes: dict[str, FailureMode | None]
    placed: dict[str, str | None]


@dataclass
class Taxonomy:
    """`modes` maps a name to its definition and evaluator, and `placed` a note's id to its mode's name."""

    modes: dict[str, FailureMode] = field(default_factory=dict)
    placed: dict[str, str] = field(default_factory=dict)
    # From a name that is gone to the mode that it was renamed or merged into. It follows from the events.
    became: Annotated[dict[str, str], Field(exclude=True)] = field(default_factory=dict, compare=False)

    def notes_of(self, name: str) -> list[str]:
        return [note for note, mode in self.placed.items() if mode == name]

    def define(self, name: str, definition: str = "", evaluator: str | None = None) -> None:
        self.modes[name] = FailureMode(definition=definition.strip(), evaluator=evaluator)

    def move(self, notes: Iterable[str], name: str | None) -> None:
        """Into a new mode, this splits their old one. None leaves them ungrouped."""
        if name is not None and name not in self.modes:
            self.define(name)
        for note in list(notes):
            if name is None:
                self.placed.pop(note, None)
            else:
                self.placed[note] = name

    def merge(self, name: str, into: str | None) -> None:
        """Into a new name, this renames the mode. None removes it and leaves its notes ungrouped."""
        if into != name:
            mode = self.modes.pop(name)
            if into is not None:
                kept = self.modes.get(into, mode)
                self.modes[into] = kept.model_copy(update={"evaluator": kept.evaluator or mode.evaluator})
            self.move(self.notes_of(name), into)

    def changes_from(self, old: "Taxonomy") -> TaxonomyChanges:
        return TaxonomyChanges(
            modes=_changed(old.modes, self.modes), placed=_changed(old.placed, self.placed)
        )

    def changed(self, changes: TaxonomyChanges) -> "Taxonomy":
        taxonomy = Taxonomy(_updated(self.modes, changes.modes), _updated(self.placed, changes.placed))
        # One person may have filled a mode that another had renamed on their own branch.
        for name in sorted(set(taxonomy.placed.values()) - taxonomy.modes.keys()):
            taxonomy.define(name)
        heirs = {name: self._heir(name, taxonomy) for name in self.modes.keys() - taxonomy.modes.keys()}
        became = self.became | heirs
        taxonomy.became = {old: name for old, name in became.items() if name and old not in taxonomy.modes}
        return taxonomy

    def _heir(self, name: str, later: "Taxonomy") -> str | None:
        """The mode that took over all of its notes, or if it had none, the one new mode that is like it."""
        heirs = {later.placed.get(note) for note in self.notes_of(name)} or {
            new for new, mode in later.modes.items() if new not in self.modes and mode == self.modes[name]
        }
        return heirs.pop() if len(heirs) == 1 else None

    def names_of(self, name: str) -> list[str]:
        """With those that it had before, by which a judge's file may know it."""
        earlier = (self.names_of(old) for old, new in self.became.items() if new == name)
        return [name, *chain.from_iterable(earlier)]

    def copy(self) -> "Taxonomy":
        return Taxonomy(dict(self.modes), dict(self.placed), dict(self.became))


def _changed(old: Mapping[str, T], new: Mapping[str, T]) -> dict[str, T | None]:
    return {key: new.get(key) for key in (*old, *new) if old.get(key) != new.get(key)}


def _updated(old: Mapping[str, T], changes: Mapping[str, T | None]) -> dict[str, T]:
    return {key: value for key, value in {**old, **changes}.items() if value is not None}


class GroupingEvent(Event):
    folder = "groupings"

    changes: TaxonomyChanges
    # The whole taxonomy, as the file then showed it.
    shown: Taxonomy
    # Git's id of the replaced file that the changes were found in.
    recovered: str | None = added(None)


class _Mode(Settings):
    model_config = ConfigDict(str_strip_whitespace=True)

    name: Annotated[str, Field(min_length=1), AfterValidator(one_line)]
    definition: str | None = None
    evaluator: str | None = None
    notes: dict[str, object] | None = None


class _File(Settings):
    revision: str | None = None
    modes: list[_Mode] | None = None


class TaxonomyFile:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.path = project.home / WHERE
        self._log = Events(project, GroupingEvent)

    def load(self) -> Taxonomy:
        """Record any edits made by hand, and fix a file that was rolled back."""
        shown, written = self._read(yaml_text(self.path, MAX_BYTES) if self.path.exists() else "")
        self._recover()
        if written != shown:
            return self.save(shown, written, current_person(self.project))
        events = self._log.read()
        taxonomy = self._fold(events)
        if events and events[-1].shown != taxonomy:  # two branches were merged
            return self.save(taxonomy, taxonomy, PROGRAM)
        if written != taxonomy:
            self._write(taxonomy, events[-1].id)
        return taxonomy

    def _recover(self) -> None:
        """Record, once, the edits in a file that `dvc exp apply` replaced before it was read."""
        home = self.project.home
        applies = Applies(home, "taxonomy")
        for apply in applies.new:
            blob = ask_git(home, "rev-parse", "--verify", "--quiet", f"{apply.before}:./{WHERE}")
            if blob and all(event.recovered != blob for event in self._log.read()):
                with suppress(RagauditError):
                    shown, written = self._read(decode_utf8(git(home, "cat-file", "blob", blob), WHERE))
                    if written != shown:
                        self.save(shown, written, current_person(self.project), recovered=blob)
        applies.done()

    def save(self, old: Taxonomy, new: Taxonomy, author: Author, recovered: str | None = None) -> Taxonomy:
        """Only what changed from `old` to `new` is recorded, so what others did meanwhile stays."""
        changes = new.changes_from(old)
        taxonomy = self._fold(self._log.read()).changed(changes)
        event = self._log.append(
            GroupingEvent(author=author, changes=changes, shown=taxonomy.copy(), recovered=recovered)
        )
        self._write(taxonomy, event.id)
        return taxonomy

    @staticmethod
    def _fold(events: Iterable[GroupingEvent]) -> Taxonomy:
        taxonomy = Taxonomy()
        for event in events:
            taxonomy = taxonomy.changed(event.changes)
        return taxonomy

    def _read(self, text: str) -> tuple[Taxonomy, Taxonomy]:
        """The revision that the file names, and what it says now."""
        if "\n<<<<<<< " in f"\n{text}":
            raise RagauditError(
                f"{WHERE} has a git conflict. Both people's grouping is on record, so keep either side: "
                f"`git checkout --ours {WHERE}`, or `--theirs` if they edited it by hand since they last "
                "ran ragaudit."
            )
        file = parse_settings(_File, parse_yaml(text, WHERE, as_typed=True), WHERE)
        taxonomy = Taxonomy()
        for mode in file.modes or []:
            if mode.name in taxonomy.modes:
                raise RagauditError(f"{WHERE}: two modes are named '{mode.name}'. Rename one, or join them.")
            taxonomy.define(mode.name, mode.definition or "", mode.evaluator or None)
            for note in mode.notes or {}:
                if note in taxonomy.placed:
                    raise RagauditError(
                        f"{WHERE}: note {note} is under both '{taxonomy.placed[note]}' and '{mode.name}'. "
                        "Keep it under its first upstream failure only."
                    )
                taxonomy.placed[note] = mode.name
        revisions = (each.shown for each in self._log.read() if each.id == file.revision)
        shown = next(revisions, Taxonomy())
        new = taxonomy.placed.keys() - shown.placed.keys()
        if new and (unknown := new - {note.id for note in read_notes(self.project)}):
            raise RagauditError(
                f"{WHERE}: there is no note {min(unknown)}. Move a note's whole line, with its id. "
                "New notes are written on the Error analysis page."
            )
        return shown, taxonomy

    def _write(self, taxonomy: Taxonomy, revision: str) -> None:
        from ruamel.yaml import YAML

        texts = {note.id: note.text for note in read_notes(self.project)}
        modes = [
            {
                "name": name,
                **mode.to_json(),
                "notes": {note: texts.get(note) for note in taxonomy.notes_of(name)},
            }
            for name, mode in taxonomy.modes.items()
        ]
        yaml, text = YAML(), io.StringIO()
        yaml.width = 10_000  # a note stays on one line, so that it is easy to move
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.dump({"revision": revision, "modes": modes}, text)
        write_bytes(self.path, (_HEADER + text.getvalue()).encode())
