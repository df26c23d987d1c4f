"""Error analysis: one free note on each trace read, as events under data/notes/."""

from dataclasses import dataclass
from functools import cached_property

from ragaudit.core.conversations import is_among
from ragaudit.core.records import Trace
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.labels.content import Blind
from ragaudit.storage.events import Author, Event, Events
from ragaudit.storage.project import Project


@dataclass(frozen=True, kw_only=True)
class Note:
    """`text` is None where the trace was marked fine. `sources` are the variants or imports that gave it."""

    event: str
    author: Author
    content: str
    text: str | None
    sources: list[str]
    trace: Trace

    @property
    def id(self) -> str:
        """Short enough to move about in the taxonomy file, and never read there as a number."""
        return f"n{self.event[-8:]}"


class NoteEvent(Event):
    folder = "notes"

    note: str | None
    # A hash of what the reader saw.
    content: str
    sources: list[str]
    trace: Blind

    @cached_property
    def as_note(self) -> Note:
        return Note(
            event=self.id,
            author=self.author,
            content=self.content,
            text=self.note,
            sources=self.sources,
            trace=self.trace,
        )


def notes_in(log: Events[NoteEvent]) -> list[Note]:
    """Oldest first, with each author's last word on a trace."""
    notes = {(event.content, event.author): event.as_note for event in log.read()}
    return sorted(notes.values(), key=lambda note: note.event)


def read_notes(project: Project) -> list[Note]:
    return notes_in(Events(project, NoteEvent))


def notes_in_sight(project: Project) -> list[Note]:
    """A note from another branch may be about a held-out question, until `dvc repro` moves that to dev."""
    hidden = heldout_questions(project)
    return [note for note in read_notes(project) if not is_among(note.trace, hidden)]
