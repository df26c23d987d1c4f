"""What people did in the Dataset page: wrote, edited, approved or rejected a case, or undid one of those."""

from collections.abc import Sequence
from typing import Literal

from ragaudit.core.files import Json, digest
from ragaudit.core.records import Case, Expectation
from ragaudit.storage.events import Author, EventLog

Decision = Literal["approve", "reject"]


def _identity(case: Case) -> tuple[str, str]:
    return case.id, case.case_hash


class Reviews:
    """Events that were not undone. Each keeps the case as it was, and holds only for that content."""

    def __init__(self, events: Sequence[Json]) -> None:
        self._events = events
        self.written: list[Case] = []
        self._edits: dict[tuple[str, str], Json] = {}
        self._decisions: dict[tuple[str, str], Json] = {}
        # By case id, the last edit or decision, whatever content it was about.
        self._latest: dict[str, Json] = {}
        for event in events:
            case = Case.model_validate(event["case"])
            if event["action"] == "write":
                self.written.append(case)
            else:
                (self._edits if event["action"] == "edit" else self._decisions)[_identity(case)] = event
                self._latest[case.id] = event

    def edited(self, source: Case) -> Case:
        edit = self._edits.get(_identity(source)) if source.id in self._latest else None
        return Case.model_validate(source.to_json() | edit["changes"]) if edit else source

    def decision(self, case: Case) -> Json | None:
        return self._decisions.get(_identity(case)) if case.id in self._latest else None

    def was_reviewed(self, case: Case) -> bool:
        """Whether any content under this id was edited, approved or rejected."""
        return case.id in self._latest

    def last_by(self, author: Author) -> Json | None:
        return next((event for event in reversed(self._events) if event["author"] == author), None)


def decide(log: EventLog, decision: Decision, case: Case, surroundings: str, author: Author) -> None:
    """`surroundings` is a digest of the text around the evidence, as the reviewer saw it."""
    log.append({"action": decision, "case": case.to_json(), "surroundings": surroundings}, author)


def edit(log: EventLog, source: Case, edited: Expectation, author: Author) -> None:
    """`source` is the case as its file has it, before any edit."""
    before, after = source.to_json(), edited.to_json()
    changes = {name: after[name] for name in Expectation.model_fields if after[name] != before[name]}
    log.append({"action": "edit", "case": before, "changes": changes}, author)


def new_case(written: Expectation) -> Case:
    return Case.model_validate(written.to_json() | {"id": f"w-{digest(written.to_json())[:8]}"})


def write(log: EventLog, case: Case, author: Author) -> None:
    log.append({"action": "write", "case": case.to_json()}, author)


def undo(log: EventLog, event: Json, author: Author) -> None:
    log.append({"undo": event["id"]}, author)
