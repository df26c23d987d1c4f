"""Error analysis: one free note on each trace read, as events under data/notes/."""

from dataclasses import dataclass

from ragaudit.core.files import Json
from ragaudit.storage.events import Author, EventLog
from ragaudit.storage.project import Project

KIND = "notes"


@dataclass(frozen=True, kw_only=True)
class Note:
    """`text` is None where the trace was marked fine. `sources` are the variants or imports that gave it."""

    event: str
    author: Author
    content: str
    text: str | None
    sources: list[str]
    trace: Json

    @property
    def id(self) -> str:
        """Short enough to move about in the taxonomy file, and never read there as a number."""
        return f"n{self.event[-8:]}"


def notes_in(log: EventLog) -> list[Note]:
    """Oldest first, with each author's last word on a trace."""
    notes = {
        (event["content"], event["author"]["name"], event["author"]["kind"]): Note(
            event=event["id"],
            author=event["author"],
            content=event["content"],
            text=event["note"],
            sources=event["sources"],
            trace=event["trace"],
        )
        for event in log.live()
    }
    return sorted(notes.values(), key=lambda note: note.event)


def read_notes(project: Project) -> list[Note]:
    return notes_in(EventLog(project, KIND))


def notes_in_sight(project: Project) -> list[Note]:
    """A question that was read in an imported trace may since have become a held-out case."""
    from ragaudit.corpus.evidence import fold
    from ragaudit.dataset.heldout import heldout_questions

    hidden = heldout_questions(project)
    return [note for note in read_notes(project) if fold(note.trace["question"]) not in hidden]
