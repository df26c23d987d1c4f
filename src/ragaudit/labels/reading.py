"""Which trace to read next in error analysis: all of them once, shuffled."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from random import Random

from ragaudit.core.conversations import is_among
from ragaudit.core.records import Trace, Verdict
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.dataset.seen import SeenQuestions
from ragaudit.labels.notes import Note, NoteEvent, notes_in
from ragaudit.storage.events import Author, Events, History
from ragaudit.storage.project import Project


@dataclass(kw_only=True)
class Item:
    """Traces that read the same are one item. `sources` and `verdicts` are never shown to its reader."""

    content: str
    trace: Trace
    verdicts: dict[str, Verdict]
    sources: list[str] = field(default_factory=list)


class Reading:
    """People share the pile, each in an order of their own. A model's notes do not shorten it."""

    def __init__(self, project: Project, pool: Iterable[Item], author: Author) -> None:
        self.log = Events(project, NoteEvent)
        self._seen = SeenQuestions(project)
        self._hidden = heldout_questions(project)
        self.author = author
        self.items = sorted(pool, key=lambda item: item.content)

    def notes(self) -> list[Note]:
        return [note for note in notes_in(self.log) if note.author.kind == self.author.kind]

    def next(self, notes: Iterable[Note]) -> Item | None:
        read = {note.content for note in notes}
        unread = [item for item in self.items if item.content not in read]
        if not unread:
            return None
        # Drawn afresh each time: in a fixed order, the traces of a variant added later would come in a run.
        item = Random(repr((self.author.name, len(read)))).choice(unread)
        self._seen.add([item.trace])
        return item

    def write(self, item: Item, text: str | None) -> None:
        """None marks the trace as fine."""
        event = NoteEvent(
            author=self.author, note=text, content=item.content, sources=item.sources, trace=item.trace
        )
        self.log.append(event)

    def in_sight(self, trace: Trace) -> bool:
        return not is_among(trace, self._hidden)

    def history(self) -> History[NoteEvent]:
        return self.log.history(self.author, lambda each: each.content if self.in_sight(each.trace) else None)
