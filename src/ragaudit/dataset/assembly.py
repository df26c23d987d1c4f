"""From the cases file, drafts and reviews to one checked and split dataset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ragaudit.config.dataset import DatasetSettings, Shares, SplitSettings
from ragaudit.core.files import digest, file_digest
from ragaudit.core.records import Case, Split
from ragaudit.dataset.checks import Checked, Uniqueness, check_case, fail_rival_versions, problem_reports
from ragaudit.dataset.counts import DatasetCounts, ProblemReport
from ragaudit.dataset.drafts import DraftBatch, stored_drafts
from ragaudit.dataset.locating import Locator
from ragaudit.dataset.reviews import Decision, Review, Reviews, decide
from ragaudit.dataset.split import Assignment, Seen, Sides, SplitEvent
from ragaudit.storage.events import Author, Events
from ragaudit.storage.project import Project
from ragaudit.tables.cases import read_cases

Origin = Literal["file", "page", "draft"]
Status = Literal["unreviewed", "approved", "rejected"]


@dataclass
class CaseEntry:
    """One candidate: `source` as written, `edited` as a reviewer left it, and `checked` as it is used."""

    origin: Origin
    source: Case
    edited: Case
    checked: Checked
    status: Status = "unreviewed"
    reviewer: Author | None = None
    # It was reviewed, but the case or the text around its evidence has changed since.
    lapsed: bool = False
    side: Split | None = None
    # Until the dataset stage has stored its side, that depends on which other cases arrive with it.
    settled: bool = False
    # It was rejected as a copy of another line, which stays.
    rejected_copy: bool = False

    @property
    def case(self) -> Case:
        return self.checked.case

    @property
    def waiting(self) -> bool:
        return self.origin == "draft" and self.status == "unreviewed"

    @property
    def left_out(self) -> bool:
        return self.status != "rejected" and not self.waiting and not self.checked.passed

    @property
    def included(self) -> bool:
        return self.status != "rejected" and not self.waiting and self.checked.passed


def surroundings(checked: Checked, locator: Locator) -> str:
    return digest([found and locator.surroundings(found) for found in checked.found])[:16]


def _entry(origin: Origin, source: Case, reviews: Reviews, locator: Locator) -> CaseEntry:
    edited = reviews.edited(source)
    entry = CaseEntry(origin, source, edited, check_case(edited, locator))
    if source.id in reviews.from_traces and edited.answerable and not edited.accepted_answers:
        message = "It needs an expected answer. Edit it: write one, or say that the documents have none."
        entry.checked.fail("no_expected_answer", message)
    decision = reviews.decision(edited)
    if decision is None:
        entry.lapsed = edited is source and reviews.was_reviewed(source)
    elif decision.action == "reject":
        entry.status, entry.reviewer = "rejected", decision.author
    elif decision.surroundings == surroundings(entry.checked, locator):
        entry.status, entry.reviewer = "approved", decision.author
    else:
        entry.lapsed = True
    return entry


def _has_twin(entry: CaseEntry, entries: Sequence[CaseEntry]) -> bool:
    """Whether another line that is not rejected holds the same case."""
    return any(
        other.edited.id == entry.edited.id
        and other is not entry
        and other.status != "rejected"
        and other.edited.case_hash == entry.edited.case_hash
        for other in entries
    )


def _reject_copies(entries: Sequence[CaseEntry], reviews: Reviews) -> None:
    """Never the last of its lines: once the copy is deleted from the file, the case stays."""
    for event in reviews.rejected_copies:
        lines = [entry for entry in entries if entry.source.id == event.case.id]
        copies = [each for each in lines if each.source == event.case and each.status != "rejected"]
        if copies and _has_twin(copy := copies[-1], lines):
            copy.status, copy.reviewer, copy.rejected_copy = "rejected", event.author, True


@dataclass
class Dataset:
    """`assignments` are the sides given just now, which only the dataset stage stores."""

    entries: list[CaseEntry]
    assignments: list[Assignment]
    locator: Locator
    reviews: Reviews

    def decide(self, log: Events[Review], decision: Decision, entry: CaseEntry, author: Author) -> Review:
        """Approve or reject this entry, and no other line that holds the same case."""
        if entry.rejected_copy or (decision == "reject" and _has_twin(entry, self.entries)):
            return log.append(Review(author=author, action=decision, case=entry.source, copy_only=True))
        return decide(log, decision, entry.edited, surroundings(entry.checked, self.locator), author)

    def check_newcomer(self, case: Case) -> Checked:
        uniqueness = Uniqueness(self.locator)
        for entry in self.entries:
            if entry.included or entry.case.id == case.id:
                uniqueness.admit(Checked(entry.case, entry.checked.found))
        checked = check_case(case, self.locator)
        uniqueness.admit(checked)
        return checked

    @cached_property
    def included(self) -> list[CaseEntry]:
        return [entry for entry in self.entries if entry.included]

    def cases(self, side: Split) -> list[Case]:
        return [
            entry.case.model_copy(update={"split": side}) for entry in self.included if entry.side == side
        ]

    @cached_property
    def counts(self) -> DatasetCounts:
        cases = [entry.case for entry in self.included]
        return DatasetCounts(
            cases=len(cases),
            dev=sum(entry.side == "dev" for entry in self.included),
            heldout=sum(entry.side == "heldout" for entry in self.included),
            left_out=sum(entry.left_out for entry in self.entries),
            rejected=sum(entry.status == "rejected" for entry in self.entries),
            unreviewed=sum(entry.status == "unreviewed" for entry in self.included),
            drafts_waiting=sum(entry.waiting for entry in self.entries),
            unanswerable=sum(not case.answerable for case in cases),
            without_evidence=sum(case.answerable and not case.evidence for case in cases),
            without_answer=sum(case.answerable and not case.accepted_answers for case in cases),
            written_by=dict(Counter(case.written_by for case in cases if case.written_by)),
            quotes_checked=bool(self.locator.corpus),
        )

    @cached_property
    def problems(self) -> list[ProblemReport]:
        entries = (entry for entry in self.entries if entry.included or entry.left_out)
        return problem_reports((entry.checked for entry in entries), self.locator)


def assemble(
    cases: Sequence[Case],
    drafts: Sequence[Case],
    reviews: Reviews,
    sides: Sides,
    locator: Locator,
    settings: SplitSettings,
) -> Dataset:
    # A draft or a written case that was copied into the cases file is one case, and the file has its text.
    in_file = {case.id for case in cases}
    drafts = [*drafts, *(event.case for event in reviews.from_traces.values())]
    sources: dict[Origin, Sequence[Case]] = {"file": cases, "page": reviews.written, "draft": drafts}
    entries = [
        _entry(origin, source, reviews, locator)
        for origin, found in sources.items()
        for source in found
        if origin == "file" or source.id not in in_file
    ]
    _reject_copies(entries, reviews)
    fail_rival_versions(entry.checked for entry in entries if entry.status != "rejected")
    uniqueness = Uniqueness(locator)
    for entry in sorted(entries, key=lambda entry: (entry.waiting, sides.seniority(entry.case))):
        if entry.status != "rejected":
            uniqueness.admit(entry.checked)

    included = [entry for entry in entries if entry.included]
    for entry in included:
        entry.settled = bool(entry.case.split or sides.side(entry.case))
    assignments = sides.assign([entry.case for entry in included], settings)
    contested = set(sides.contested)
    for entry in included:
        entry.side = sides.side(entry.case)
        if entry.case.split == "heldout" and entry.side == "dev":
            entry.checked.warn(
                "split_conflict",
                "It is marked held-out, but stays on dev because it has been seen: its id, its question or "
                "its conversation was on dev, or was read, labelled or asked before. "
                "Remove its `split`, or if it is another case, give it a new id.",
            )
        elif entry.case.id in contested:
            entry.checked.warn(
                "split_merged", "Two copies of the project put it on different sides, so it is on dev."
            )
    return Dataset(entries, assignments, locator, reviews)


class Sources:
    """A project's cases and events. Asked again, it reads only what has changed."""

    def __init__(self, project: Project, locator: Locator) -> None:
        self._path, self._locator = project.cases, locator
        self._drafts, self._reviews = Events(project, DraftBatch), Events(project, Review)
        self._splits, self._seen = Events(project, SplitEvent), Events(project, Seen)
        self._file: tuple[object, list[Case]] = None, []
        self._last: tuple[object, Dataset] | None = None

    def _file_cases(self, content: str | None, plan: Mapping[str, Shares]) -> list[Case]:
        if self._file[0] != (content, plan):
            self._file = (content, plan), read_cases(self._path, plan) if content else []
        return self._file[1]

    def dataset(self, settings: DatasetSettings) -> Dataset:
        content = file_digest(self._path) if self._path.is_file() else None
        drafts, reviews = self._drafts.read(), self._reviews.read()
        splits, seen = self._splits.read(), self._seen.read()
        inputs = content, settings, drafts, reviews, splits, seen
        last = self._last
        if last is None or last[0] != inputs:
            cases = self._file_cases(content, settings.targets)
            sides = Sides.replay(splits, seen)
            assembled = assemble(
                cases, stored_drafts(drafts), Reviews(reviews), sides, self._locator, settings.split
            )
            last = self._last = inputs, assembled
        return last[1]


def load_dataset(project: Project, locator: Locator, settings: DatasetSettings) -> Dataset:
    return Sources(project, locator).dataset(settings)
