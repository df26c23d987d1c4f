"""What people did in the Dataset page: wrote, edited, approved or rejected a case."""

from collections.abc import Sequence
from typing import Literal

from ragaudit.core.files import Json, digest
from ragaudit.core.records import Case, Expectation
from ragaudit.core.stored import Record, added
from ragaudit.storage.events import Author, Event, Events

Decision = Literal["approve", "reject"]


class SourceTrace(Record):
    """The trace that a case was drafted from. `failure` says what was wrong with it, if anything was."""

    trace_id: str | None = None
    answered_at: str | None = None
    failure: str | None = None


class Review(Event):
    """It keeps the case as it was, and holds only for that content."""

    folder = "reviews"

    action: Literal["write", "edit", "approve", "reject"]
    case: Case
    # Of a decision: a hash of the text around the evidence, as the reviewer saw it.
    surroundings: str | None = added(None)
    # Of an edit: the fields that got a new value.
    changes: Json = added({})
    # Of a decision: it is about one of several lines that hold this case, and not about the case.
    copy_only: bool = added(False)
    # Of a case that was written from a trace, and is a draft until it is approved.
    source_trace: SourceTrace | None = added(None)


def _identity(case: Case) -> tuple[str, str]:
    return case.id, case.case_hash


class Reviews:
    """The last edit of each case and the last decision on it, from the events that were not undone."""

    def __init__(self, events: Sequence[Review]) -> None:
        self.written: list[Case] = []
        # By the case's id. Two people may draft the same question.
        self.from_traces: dict[str, Review] = {}
        self._edits: dict[tuple[str, str], Review] = {}
        self._decisions: dict[tuple[str, str], Review] = {}
        self._reviewed_ids: set[str] = set()
        # One for each rejected copy of a line, oldest first.
        self.rejected_copies: list[Review] = []
        for event in events:
            if event.source_trace:
                self.from_traces.setdefault(event.case.id, event)
            elif event.action == "write":
                self.written.append(event.case)
            elif event.copy_only:
                self._decide_on_copy(event)
            else:
                self._reviewed_ids.add(event.case.id)
                if event.action == "edit":
                    self._edit(event)
                else:
                    self._decisions[_identity(event.case)] = event

    def _decide_on_copy(self, event: Review) -> None:
        if event.action == "reject":
            self.rejected_copies.append(event)
        elif earlier := next((each for each in self.rejected_copies if each.case == event.case), None):
            self.rejected_copies.remove(earlier)

    def _edit(self, event: Review) -> None:
        """A rejected case stays out until someone approves it."""
        before = self.decision(self.edited(event.case))
        self._edits[_identity(event.case)] = event
        if before and before.action == "reject":
            self._decisions[_identity(self.edited(event.case))] = before

    def edited(self, source: Case) -> Case:
        edit = self._edits.get(_identity(source)) if self.was_reviewed(source) else None
        return Case.model_validate(source.to_json() | edit.changes) if edit else source

    def decision(self, case: Case) -> Review | None:
        return self._decisions.get(_identity(case)) if self.was_reviewed(case) else None

    def was_reviewed(self, case: Case) -> bool:
        """Whether any content under this id was edited, approved or rejected."""
        return case.id in self._reviewed_ids


def decide(log: Events[Review], decision: Decision, case: Case, surroundings: str, author: Author) -> Review:
    return log.append(Review(author=author, action=decision, case=case, surroundings=surroundings))


def _consistent(typed: Expectation, before: Expectation) -> Expectation:
    """A type such as out_of_corpus makes a case unanswerable, unless it was just marked answerable."""
    from ragaudit.tables.parts import has_unanswerable_type

    if not (typed.answerable and has_unanswerable_type(typed.dimensions)):
        return typed
    if not before.answerable and has_unanswerable_type(before.dimensions):
        others = {name: value for name, value in typed.dimensions.items() if name != "question_type"}
        return typed.model_copy(update={"dimensions": others})
    return typed.model_copy(update={"answerable": False})


def edit(log: Events[Review], source: Case, edited: Expectation, author: Author) -> Review:
    """`source` is the case as its file has it, before any edit."""
    before, after = source.to_json(), _consistent(edited, Reviews(log.read()).edited(source)).to_json()
    changes = {
        name: after.get(name, field.get_default(call_default_factory=True))
        for name, field in Expectation.model_fields.items()
        if after.get(name) != before.get(name)
    }
    return log.append(Review(author=author, action="edit", case=source, changes=changes))


def new_case(typed: Expectation) -> Case:
    written = _consistent(typed, Expectation(question=""))
    return Case.model_validate(written.to_json() | {"id": f"w-{digest(written.to_json())[:8]}"})


def write(log: Events[Review], case: Case, author: Author) -> Review:
    return log.append(Review(author=author, action="write", case=case))
