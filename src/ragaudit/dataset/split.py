"""Dev and held-out sides: stratified, seeded and stored, so that a case stays where it was put."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from pydantic import Field

from ragaudit.config.dataset import SplitSettings
from ragaudit.core.files import digest
from ragaudit.core.records import Case, Split, cluster_of, id_for
from ragaudit.core.stored import Record
from ragaudit.storage.events import PROGRAM, Event, Events
from ragaudit.storage.project import Project


class Assignment(Record):
    id: str
    question: str
    side: Split
    # A hash of the expected answer and quotes, by which a reworded case with no id is recognised.
    expects: str | None = Field(None, exclude_if=lambda value: value is None)
    # The user gave up a held-out case with `split: dev`.
    moved: bool = Field(False, exclude_if=lambda value: not value)


class SplitEvent(Event):
    folder = "splits"

    dev_share: float
    seed: int
    assignments: list[Assignment]


class Seen(Event):
    """Questions that can never be held out. Only hashes, so that production questions need not be in git."""

    folder = "seen"

    questions: list[str]


def cluster_hash(cluster: str) -> str:
    return digest(cluster)[:16]


@dataclass
class _Place:
    """Where a case stands, under every id and wording that it has had."""

    side: Split
    seen: bool = False


class Sides:
    """Stored assignments, replayed in order. A case is known by its question, or failing that by its id.

    Where the id is only made from the question, a reworded case is known by what it expects.
    """

    def __init__(self, assignments: Iterable[Assignment] = (), seen: Set[str] = frozenset()) -> None:
        self._seen = seen
        self._by_question: dict[str, _Place] = {}
        self._by_id: dict[str, _Place] = {}
        self._ranks: dict[tuple[str, str], int] = {}
        self._expects: dict[str, str | None] = {}
        # The ids under which two people's assignments were found to disagree.
        self.contested: list[str] = []
        # The ids that were held out although their question had been seen.
        self.released: list[str] = []
        for assignment in assignments:
            self._add(assignment)

    @classmethod
    def replay(cls, splits: Iterable[SplitEvent], seen: Iterable[Seen]) -> "Sides":
        assignments = (each for event in splits for each in event.assignments)
        return cls(assignments, {each for event in seen for each in event.questions})

    @classmethod
    def load(cls, project: Project) -> "Sides":
        return cls.replay(Events(project, SplitEvent).read(), Events(project, Seen).read())

    def _find(self, case_id: str, question: str) -> _Place | None:
        return self._by_question.get(cluster_of(question)) or self._by_id.get(case_id)

    def was_seen(self, question: str) -> bool:
        return bool(self._seen) and cluster_hash(cluster_of(question)) in self._seen

    def _add(self, assignment: Assignment) -> None:
        case_id, question, side = assignment.id, assignment.question, assignment.side
        place = self._find(case_id, question) or _Place(side)
        if place.seen or self.was_seen(question):
            if side == "heldout":
                self.released.append(case_id)
            place.side, place.seen = "dev", True
        elif place.side != side:
            # What anyone has had on dev has been seen, and cannot be held out again.
            place.side = "dev"
            if not assignment.moved:
                self.contested.append(case_id)
        self._by_question[cluster_of(question)] = self._by_id[case_id] = place
        self._ranks.setdefault((case_id, question), len(self._ranks))
        self._expects[case_id] = assignment.expects

    def side(self, case: Case) -> Split | None:
        if self.was_seen(case.question):
            return "dev"
        place = self._find(case.id, case.question)
        return place.side if place else None

    def seniority(self, case: Case) -> int:
        """Lowest for the case that has been in the dataset longest under this id and wording."""
        return self._ranks.get((case.id, case.question), len(self._ranks))

    def questions(self, side: Split) -> set[str]:
        """Every wording that a case on this side has had, as its `cluster`."""
        return {question for question, place in self._by_question.items() if place.side == side}

    def assign(self, cases: Sequence[Case], settings: SplitSettings) -> list[Assignment]:
        """Give every case a side, and return the assignments that are not stored yet."""
        made: list[Assignment] = []

        def put(case: Case, side: Split, moved: bool = False) -> None:
            made.append(
                Assignment(id=case.id, question=case.question, side=side, expects=_expects(case), moved=moved)
            )
            self._add(made[-1])

        gone = self._gone(cases)
        for case in cases:
            if gone and not self.side(case) and (former := gone.pop(_expects(case), None)):
                put(case, former)

        # Known questions go first, so that a renumbered case takes its side along before its id is reused.
        for case in sorted(cases, key=lambda case: case.cluster not in self._by_question):
            stored = self.side(case)
            if stored == "heldout" and case.split == "dev":
                put(case, "dev", moved=True)
            elif (side := stored or case.split) and not self._is_stored(case):
                put(case, side)

        strata: dict[object, list[Case]] = defaultdict(list)
        for case in cases:
            strata[case.answerable, case.dimensions.get("question_type")].append(case)
        for stratum in strata.values():
            counts = Counter(map(self.side, stratum))
            newcomers = [case for case in stratum if self.side(case) is None]
            for case in sorted(newcomers, key=lambda case: _draw(case, settings.seed)):
                side = self.side(case) or _next_side(counts["dev"], counts["heldout"], settings.dev_share)
                counts[side] += 1
                put(case, side)
        return made

    def _gone(self, cases: Sequence[Case]) -> dict[str | None, Split]:
        """The sides of the cases that are no longer there, by what they expected. In doubt, dev."""
        present = {case.id for case in cases}
        gone: dict[str | None, Split] = {}
        for case_id, expects in self._expects.items():
            if expects and case_id not in present and gone.get(expects) != "dev":
                gone[expects] = self._by_id[case_id].side
        return gone

    def _is_stored(self, case: Case) -> bool:
        known = (case.id, case.question) in self._ranks and self._expects[case.id] == _expects(case)
        return known and self._by_id[case.id] is self._by_question[case.cluster]


def _expects(case: Case) -> str | None:
    """None for a case that has an id of its own, or expects nothing."""
    expected = [*case.accepted_answers, *(each.quote for each in case.evidence)]
    return digest(expected)[:16] if expected and case.id == id_for(case.question) else None


def _draw(case: Case, seed: int) -> tuple[str, str]:
    """A seeded order with like cases side by side, so that dealing them out balances every dimension."""
    return digest([seed, case.dimensions]), digest([seed, case.question])


def _next_side(dev: int, heldout: int, dev_share: float) -> Split:
    if dev == 0 or dev_share == 1:
        return "dev"
    # The second case of a stratum is held out whatever the share, so that each type is on both sides.
    return "dev" if heldout and dev + 0.5 <= dev_share * (dev + heldout + 1) else "heldout"


def store_assignments(project: Project, assignments: Sequence[Assignment], settings: SplitSettings) -> None:
    if assignments:
        event = SplitEvent(author=PROGRAM, assignments=list(assignments), **settings.model_dump())
        Events(project, SplitEvent).append(event)
