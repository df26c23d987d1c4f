"""Dev and held-out sides: stratified, seeded and stored, so that a case stays where it was put."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from ragaudit.config.dataset import SplitSettings
from ragaudit.core.conversations import cluster_hash, clusters_of, in_conversation
from ragaudit.core.files import digest
from ragaudit.core.records import Case, Split, cluster_of, id_for
from ragaudit.core.stored import Record, added
from ragaudit.storage.events import PROGRAM, Event, Events
from ragaudit.storage.project import Project


class Assignment(Record):
    id: str
    question: str
    side: Split
    # A hash of the expected answer and quotes, by which a reworded case with no id is recognised.
    expects: str | None = added(None)
    # The user gave up a held-out case with `split: dev`.
    moved: bool = added(False)
    # Of a turn of a conversation, which is not known by its own words.
    conversation: list[str] = added([])

    @property
    def clusters(self) -> Sequence[str]:
        return self.conversation or [cluster_of(self.question)]


class SplitEvent(Event):
    folder = "splits"

    dev_share: float
    seed: int
    assignments: list[Assignment]


class Seen(Event):
    """Questions that can never be held out. Only hashes, so that production questions need not be in git."""

    folder = "seen"

    questions: list[str]


@dataclass(eq=False)
class _Place:
    """Where a case stands, under every id and wording that it has had."""

    side: Split
    seen: bool = False


class Sides:
    """Stored assignments, replayed in order. A case is known by its question, or failing that by its id.

    Where the id is only made from the question, a reworded case is known by what it expects.
    The turns of a conversation share one place.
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

    def _find(self, case_id: str, question: str, clusters: Sequence[str]) -> list[_Place]:
        places = [*filter(None, map(self._by_question.get, clusters))]
        # A follow-up may have had a side as a single question, before it was given its history.
        by_id = self._by_id.get(case_id)
        if (
            by_id
            and by_id not in places
            and (not places or by_id is self._by_question.get(cluster_of(question)))
        ):
            places.append(by_id)
        return places

    def _was_seen(self, clusters: Iterable[str]) -> bool:
        return bool(self._seen) and any(cluster_hash(each) in self._seen for each in clusters)

    def _join(self, place: _Place, other: _Place) -> None:
        place.seen |= other.seen
        if other.side == "dev":
            place.side = "dev"
        for known in (self._by_question, self._by_id):
            known.update([(name, place) for name, each in known.items() if each is other])

    def _add(self, assignment: Assignment) -> None:
        case_id, question, side = assignment.id, assignment.question, assignment.side
        clusters = assignment.clusters
        place, *others = self._find(case_id, question, clusters) or [_Place(side)]
        for other in others:
            if other is not place:
                self._join(place, other)
        if place.seen or self._was_seen(clusters):
            if side == "heldout":
                self.released.append(case_id)
            place.side, place.seen = "dev", True
        elif place.side != side:
            # What anyone has had on dev has been seen, and cannot be held out again.
            place.side = "dev"
            if not assignment.moved:
                self.contested.append(case_id)
        for cluster in clusters:
            self._by_question[cluster] = place
        self._by_id[case_id] = place
        self._ranks.setdefault((case_id, question), len(self._ranks))
        self._expects[case_id] = assignment.expects

    def side(self, case: Case) -> Split | None:
        if self._was_seen(clusters := clusters_of(case)):
            return "dev"
        places = self._find(case.id, case.question, clusters)
        return _stricter([place.side for place in places]) if places else None

    def seniority(self, case: Case) -> int:
        """Lowest for the case that has been in the dataset longest under this id and wording."""
        return self._ranks.get((case.id, case.question), len(self._ranks))

    def questions(self, side: Split) -> set[str]:
        """Every wording that a case on this side has had, and every conversation. See `clusters_of`."""
        return {question for question, place in self._by_question.items() if place.side == side}

    def assign(self, cases: Sequence[Case], settings: SplitSettings) -> list[Assignment]:
        """Give every case a side, and return the assignments that are not stored yet."""
        made: list[Assignment] = []

        def put(case: Case, side: Split, moved: bool = False) -> None:
            conversation = list(clusters_of(case)) if in_conversation(case) else []
            made.append(
                Assignment(
                    id=case.id,
                    question=case.question,
                    side=side,
                    expects=_expects(case),
                    moved=moved,
                    conversation=conversation,
                )
            )
            self._add(made[-1])

        gone = self._gone(cases)
        for case in cases:
            if gone and not self.side(case) and (former := gone.pop(_expects(case), None)):
                put(case, former)

        # Known questions go first, so that a renumbered case takes its side along before its id is reused.
        groups = _together(cases)
        for group in sorted(groups, key=lambda group: clusters_of(group[0])[0] not in self._by_question):
            stored = [self.side(case) for case in group]
            if side := _stricter([*stored, *(case.split for case in group)]):
                moved = side == "dev" and "heldout" in stored
                for case in group:
                    if moved or not self._is_stored(case):
                        put(case, side, moved)

        # A conversation is dealt out with the cases of its rarest kind.
        kinds = Counter(map(_kind, cases))
        strata: dict[object, list[list[Case]]] = defaultdict(list)
        for group in groups:
            strata[min(map(_kind, group), key=kinds.__getitem__)].append(group)
        for stratum in strata.values():
            known = [(group, self.side(group[0])) for group in stratum]
            counts = Counter(side for group, side in known for _ in group)
            newcomers = [group for group, side in known if side is None]
            for group in sorted(newcomers, key=lambda group: _draw(group[0], settings.seed)):
                side = self.side(group[0]) or _next_side(
                    counts["dev"], counts["heldout"], settings.dev_share, len(group)
                )
                counts[side] += len(group)
                for case in group:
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
        return known and all(
            self._by_id[case.id] is self._by_question.get(each) for each in clusters_of(case)
        )


def _stricter(sides: Sequence[Split | None]) -> Split | None:
    """What is on dev has been seen, and gives away what belongs with it."""
    return "dev" if "dev" in sides else "heldout" if "heldout" in sides else None


def _kind(case: Case) -> tuple[bool, str | None]:
    return case.answerable, case.dimensions.get("question_type")


def _together(cases: Sequence[Case]) -> list[list[Case]]:
    """Single questions alone, and each conversation with all that shares a cluster with it."""
    linked: dict[str, set[str]] = {}
    for case in filter(in_conversation, cases):
        *smaller, largest = sorted((linked.setdefault(each, {each}) for each in clusters_of(case)), key=len)
        for names in smaller:
            if names is not largest:
                largest |= names
                linked.update(dict.fromkeys(names, largest))
    if not linked:
        return [[case] for case in cases]
    groups: dict[int, list[Case]] = defaultdict(list)
    for case in cases:
        groups[id(linked.get(clusters_of(case)[0], case))].append(case)
    return [sorted(group, key=lambda case: (len(case.history), case.id)) for group in groups.values()]


def _expects(case: Case) -> str | None:
    """None for a case that has an id of its own, or expects nothing."""
    expected = [*case.accepted_answers, *(each.quote or each.to_json() for each in case.evidence)]
    return digest(expected)[:16] if expected and case.id == id_for(case.question, case.history) else None


def _draw(case: Case, seed: int) -> tuple[str, str]:
    """A seeded order with like cases side by side, so that dealing them out balances every dimension."""
    return digest([seed, case.dimensions]), digest(
        [seed, *(turn.content for turn in case.history), case.question]
    )


def _next_side(dev: int, heldout: int, dev_share: float, size: int) -> Split:
    if dev == 0 or dev_share == 1:
        return "dev"
    # The second case of a stratum is held out whatever the share, so that each type is on both sides.
    return "dev" if heldout and dev + size / 2 <= dev_share * (dev + heldout + size) else "heldout"


def store_assignments(project: Project, assignments: Sequence[Assignment], settings: SplitSettings) -> None:
    if assignments:
        event = SplitEvent(author=PROGRAM, assignments=list(assignments), **settings.model_dump())
        Events(project, SplitEvent).append(event)
