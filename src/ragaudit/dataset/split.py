"""Dev and held-out sides: stratified, seeded and stored, so that a case stays where it was put."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ragaudit.config.dataset import SplitSettings
from ragaudit.core.files import Json, digest
from ragaudit.core.records import Case, Split, cluster_of, id_for
from ragaudit.dataset.event_kinds import SPLIT_EVENTS
from ragaudit.storage.events import PROGRAM, EventLog
from ragaudit.storage.project import Project


@dataclass
class _Place:
    """Where a case stands, under every id and wording that it has had."""

    side: Split


class Sides:
    """Stored assignments, replayed in order. A case is known by its question, or failing that by its id.

    Where the id is only made from the question, a reworded case is known by what it expects.
    """

    def __init__(self, assignments: Iterable[Json] = ()) -> None:
        self._by_question: dict[str, _Place] = {}
        self._by_id: dict[str, _Place] = {}
        self._ranks: dict[tuple[str, str], int] = {}
        self._expects: dict[str, str | None] = {}
        # The ids under which two people's assignments were found to disagree.
        self.contested: list[str] = []
        for assignment in assignments:
            self._add(assignment)

    @classmethod
    def replay(cls, events: Iterable[Json]) -> "Sides":
        return cls(each for event in events for each in event["assignments"])

    @classmethod
    def load(cls, project: Project) -> "Sides":
        return cls.replay(EventLog(project, SPLIT_EVENTS).read())

    def _find(self, case_id: str, question: str) -> _Place | None:
        return self._by_question.get(cluster_of(question)) or self._by_id.get(case_id)

    def _add(self, assignment: Json) -> None:
        case_id, question, side = assignment["id"], assignment["question"], assignment["side"]
        place = self._find(case_id, question) or _Place(side)
        if place.side != side:
            # What anyone has had on dev has been seen, and cannot be held out again.
            place.side = "dev"
            if not assignment.get("moved"):
                self.contested.append(case_id)
        self._by_question[cluster_of(question)] = self._by_id[case_id] = place
        self._ranks.setdefault((case_id, question), len(self._ranks))
        self._expects[case_id] = assignment.get("expects")

    def side(self, case: Case) -> Split | None:
        place = self._find(case.id, case.question)
        return place.side if place else None

    def seniority(self, case: Case) -> int:
        """Lowest for the case that has been in the dataset longest under this id and wording."""
        return self._ranks.get((case.id, case.question), len(self._ranks))

    def heldout_questions(self) -> set[str]:
        return {question for question, place in self._by_question.items() if place.side == "heldout"}

    def assign(self, cases: Sequence[Case], settings: SplitSettings) -> list[Json]:
        """Give every case a side, and return the assignments that are not stored yet."""
        made: list[Json] = []

        def put(case: Case, side: Split, **more: bool) -> None:
            expects = {"expects": known} if (known := _expects(case)) else {}
            made.append({"id": case.id, "question": case.question, "side": side, **expects, **more})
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


def store_assignments(project: Project, assignments: Sequence[Json], settings: SplitSettings) -> None:
    if assignments:
        EventLog(project, SPLIT_EVENTS).append({**settings.model_dump(), "assignments": assignments}, PROGRAM)
