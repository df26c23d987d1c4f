"""Which trace to read next in error analysis: all of them once, shuffled."""

from collections.abc import Iterable
from random import Random

from ragaudit.events import Author, EventLog
from ragaudit.labels.content import blind
from ragaudit.labels.notes import Note, notes_in
from ragaudit.labels.pool import Item


class Reading:
    """People share the pile, each in an order of their own. A model's notes do not shorten it."""

    def __init__(self, log: EventLog, pool: Iterable[Item], author: Author) -> None:
        self.log = log
        self.author = author
        self.items = sorted(pool, key=lambda item: item.content)

    def notes(self) -> list[Note]:
        return [note for note in notes_in(self.log) if note.author["kind"] == self.author["kind"]]

    def next(self, notes: Iterable[Note]) -> Item | None:
        read = {note.content for note in notes}
        unread = [item for item in self.items if item.content not in read]
        # Drawn afresh each time: in a fixed order, the traces of a variant added later would come in a run.
        return Random(repr((self.author["name"], len(read)))).choice(unread) if unread else None

    def write(self, item: Item, text: str | None) -> None:
        """None marks the trace as fine."""
        body = {"note": text, "content": item.content, "sources": item.sources, "trace": blind(item.trace)}
        self.log.append(body, self.author)

    def undo(self) -> Note | None:
        mine = [note for note in self.notes() if note.author == self.author]
        if mine:
            self.log.append({"undo": mine[-1].event}, self.author)
        return mine[-1] if mine else None
