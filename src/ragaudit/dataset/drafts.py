"""What drafting stores: an event for each batch, and a report."""

from collections.abc import Iterable

from pydantic import Field

from ragaudit.core.records import Case
from ragaudit.core.stored import Record
from ragaudit.storage.events import Event


class DraftBatch(Event):
    folder = "drafts"

    # Stands for the model, the settings and the corpus.
    order: str
    cases: list[Case]
    # The key of the excerpt behind each reply.
    tried: list[str]
    # How many replies gave no case, by reason.
    rejections: dict[str, int]
    # Excerpts that got no reply, through the server's fault. They count against no limit.
    unanswered: list[str] = Field(default_factory=list)


def stored_drafts(batches: Iterable[DraftBatch]) -> list[Case]:
    # Two people who draft with the same model may get the same case.
    return list({case.id: case for batch in batches for case in batch.cases}.values())


class DraftReport(Record):
    """`model` is None when none is named. `short` is how many of the drafts wanted are missing."""

    model: str | None = None
    drafts: int = 0
    short: int = 0
    tries: int = 0
    rejections: dict[str, int] = Field(default_factory=dict)
