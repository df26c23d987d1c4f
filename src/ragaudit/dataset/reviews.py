"""What people did in the Dataset page: wrote, edited, approved or rejected a case."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from ragaudit.core.files import Json, digest
from ragaudit.core.records import Case, Expectation
from ragaudit.storage.events import Author, Event, Events

Decision = Literal["approve", "reject"]


class Review(Event):
    """It keeps the case as it was, and holds only for that content."""

    folder = "reviews"

    action: Literal["write", "edit", "approve", "reject"]
    case: Case
    # Of a decision: a hash of the text around the evidence, as the reviewer saw it.
    surroundings: str | None = Field(None, exclude_if=lambda value: value is None)
    # Of an edit: the fields that got a new value.
    changes: Json = Field({}, exclude_if=lambda value: not value)


def _identity(case: Case) -> tuple[str, str]:
    return case.id, case.case_hash


class Reviews:
    """The last edit of each case and the last decision on it, from the events that were not undone."""

    def __init__(self, events: Sequence[Review]) -> None:
        self._events = events
        self.written: list[Case] = []
        self._edits: dict[tuple[str, str], Review] = {}
        self._decisions: dict[tuple[str, str], Review] = {}
        self._reviewed_ids: set[str] = set()
        for event in events:
            if event.action == "write":
                self.written.append(event.case)
            else:
                (self._edits if event.action == "edit" else self._decisions)[_identity(event.case)] = event
                self._reviewed_ids.add(event.case.id)

    def edited(self, source: Case) -> Case:
        edit = self._edits.get(_identity(source)) if self.was_reviewed(source) else None
        return Case.model_validate(source.to_json() | edit.changes) if edit else source

    def decision(self, case: Case) -> Review | None:
        return self._decisions.get(_identity(case)) if self.was_reviewed(case) else None

    def was_reviewed(self, case: Case) -> bool:
        """Whether any content under this id was edited, approved or rejected."""
        return case.id in self._reviewed_ids

    def last_by(self, author: Author) -> Review | None:
        return next((event for event in reversed(self._events) if event.author == author), None)


def decide(log: Events[Review], decision: Decision, case: Case, surroundings: str, author: Author) -> None:
    log.append(Review(author=author, action=decision, case=case, surroundings=surroundings))


def edit(log: Events[Review], source: Case, edited: Expectation, author: Author) -> None:
    """`source` is the case as its file has it, before any edit."""
    before, after = source.to_json(), edited.to_json()
    fields = Expectation.model_fields
    changes = {
        name: after.get(name, fields[name].default) for name in fields if after.get(name) != before.get(name)
    }
    log.append(Review(author=author, action="edit", case=source, changes=changes))


def new_case(written: Expectation) -> Case:
    return Case.model_validate(written.to_json() | {"id": f"w-{digest(written.to_json())[:8]}"})


def write(log: Events[Review], case: Case, author: Author) -> None:
    log.append(Review(author=author, action="write", case=case))
