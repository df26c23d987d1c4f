"""One judge's labels, read from the events under data/labels/."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import Field

from ragaudit.core.conversations import clusters_of, in_conversation, is_among
from ragaudit.core.records import Trace
from ragaudit.core.stored import Record, added
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.evaluators.judges import Judge
from ragaudit.labels.content import Blind, Side, side_of
from ragaudit.labels.pools import Pool, Sample
from ragaudit.labels.renames import Renames
from ragaudit.labels.standing import LabelCounts, LabelledBy
from ragaudit.stats.weighted import draw_weights
from ragaudit.storage.events import Author, Event, Events, History
from ragaudit.storage.project import Project

Mark = Literal["pass", "fail", "skip"]


class Draw(Record):
    """The queue drew the trace at random from this pool.

    0.1.0 kept no pools. It gave the `chance` that the trace had, and `out_of` how many it was drawn.
    """

    stratum: str
    pool: str | None = None
    chance: float | None = added(None)
    out_of: int | None = added(None)


class Entry(Record):
    """One author's label of one trace. It keeps its side, which so outlasts any change to the split."""

    label: Mark
    side: Side
    reason: str | None = Field(None, exclude_if=lambda reason: not reason)
    draw: Draw | None = None
    # From a table's `sampling_weight`.
    weight: float = added(1.0)
    # It has the last word over what others said.
    settles: bool = False
    trace: Blind


class LabelEvent(Event):
    """`asked` is the judge's question as it was worded then."""

    folder = "labels"

    judge: str
    asked: str
    labels: list[Entry]
    # Those that these labels were drawn from, unless an earlier event has them.
    pools: list[Pool] = added([])


def entry(
    trace: Trace,
    mark: Mark,
    *,
    reason: str | None = None,
    draw: Draw | None = None,
    weight: float = 1.0,
    settles: bool = False,
) -> Entry:
    side, reason = side_of(trace), (reason or "").strip() or None
    return Entry(label=mark, side=side, reason=reason, draw=draw, weight=weight, settles=settles, trace=trace)


class LastWord(NamedTuple):
    author: str
    mark: Mark


@dataclass(kw_only=True)
class Label:
    """All that was said of one content. `marks` and `reasons` are by author."""

    first: Entry
    asked: str
    weight: float
    marks: dict[str, Mark] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    settled: LastWord | None = None
    last_event: str = ""

    @property
    def cluster(self) -> str:
        """Its question, or its conversation."""
        return clusters_of(self.first.trace)[0]

    @property
    def pool_id(self) -> str:
        return (self.first.draw and self.first.draw.pool) or ""

    @property
    def disputed(self) -> bool:
        return self.settled is None and {"pass", "fail"} <= set(self.marks.values())

    @property
    def passed(self) -> bool | None:
        """None while it is disputed, or only skipped."""
        marks = {self.settled.mark} if self.settled else set(self.marks.values()) - {"skip"}
        return marks == {"pass"} if len(marks) == 1 else None

    @property
    def reason(self) -> str | None:
        """The reasons of those whose label stands."""
        mark = {True: "pass", False: "fail", None: None}[self.passed]
        authors = [self.settled.author] if self.settled else [a for a in self.marks if self.marks[a] == mark]
        return "\n".join(self.reasons[author] for author in authors if author in self.reasons) or None

    def add(self, said: Entry, event: LabelEvent) -> None:
        author, self.last_event = event.author.name, event.id
        before = (
            self.settled.mark if self.settled and self.settled.author == author else self.marks.get(author)
        )
        if said.reason:
            self.reasons[author] = said.reason
        elif said.label != before:  # the old reason was for another label
            self.reasons.pop(author, None)
        if not said.settles:
            self.marks[author] = said.label
        elif said.label != "skip":
            self.settled = LastWord(author, said.label)


class AllLabels(NamedTuple):
    """Every label that says pass or fail, oldest first, by its content as a score names it."""

    by: LabelledBy
    labels: dict[str, Label]
    pools: list[Pool]


def example_questions(judge: Judge) -> set[str]:
    return {name for each in judge.examples if each.question for name in clusters_of(each.asked)}


class LabelBook:
    """`hidden` holds the folded held-out questions. Their labels, and those of few-shot questions, are kept
    but never shown or counted."""

    def __init__(
        self,
        log: Events[LabelEvent],
        judge: Judge,
        hidden: Iterable[str] = (),
        renames: Renames | None = None,
    ) -> None:
        self.log = log
        self.judge = judge
        self.left_out = {*hidden, *example_questions(judge)}
        self._renames = renames or Renames()
        self._contents: dict[str, list[str]] = {}
        self._pools: dict[str, Pool] = {}

    def owns(self, judge: str, event_id: str) -> bool:
        """Whether an event that names `judge` is about this one, which may have been renamed since."""
        return self._renames.name_now(judge, event_id) == self.judge.name

    def _events(self) -> list[LabelEvent]:
        return [event for event in self.log.read() if self.owns(event.judge, event.id)]

    def pools(self) -> list[Pool]:
        """Those that labels were drawn from, oldest first."""
        events = self._events()
        used = dict.fromkeys(each.draw.pool for event in events for each in event.labels if each.draw)
        self._pools |= {
            pool.id: pool for event in events for pool in event.pools if pool.id not in self._pools
        }
        return [pool for each in used if each and (pool := self.pool(each))]

    def pool(self, pool_id: str) -> Pool | None:
        """Also one whose labels were all undone."""
        if pool_id not in self._pools:
            self._pools |= {pool.id: pool for event in self.log.everywhere() for pool in event.pools}
        return self._pools.get(pool_id)

    def _kept_together(self, entries: list[Entry]) -> list[Entry]:
        """A label takes the side of an earlier one that it shares a cluster with."""
        earlier = [each for event in self._events() for each in event.labels]
        if not any(in_conversation(each.trace) for each in (*earlier, *entries)):
            return entries
        sides: dict[str, Side] = {}
        for each in earlier:
            sides |= {name: each.side for name in clusters_of(each.trace) if name not in sides}
        placed = []
        for each in entries:
            names = clusters_of(each.trace)
            side = next((sides[name] for name in names if name in sides), each.side)
            sides |= {name: side for name in names if name not in sides}
            placed.append(each.model_copy(update={"side": side}))
        return placed

    def add(self, entries: list[Entry], author: Author, pools: Iterable[Pool] = ()) -> None:
        stored = {pool.id for event in self._events() for pool in event.pools}
        new = list({pool.id: pool for pool in pools if pool.id not in stored}.values())
        judge, entries = self.judge, self._kept_together(entries)
        self.log.append(
            LabelEvent(author=author, judge=judge.name, asked=judge.question, labels=entries, pools=new)
        )

    def history(self, author: Author) -> History[LabelEvent]:
        """Without the labels that came many at once, in an import."""

        def content(event: LabelEvent) -> str | None:
            single = len(event.labels) == 1 and self.owns(event.judge, event.id)
            in_sight = single and not is_among(event.labels[0].trace, self.left_out)
            return self.contents(event)[0] if in_sight else None

        return self.log.history(author, content)

    def contents(self, event: LabelEvent) -> list[str]:
        if event.id not in self._contents:
            self._contents[event.id] = [self.judge.content(each.trace) for each in event.labels]
        return self._contents[event.id]

    def entries(self) -> Iterator[tuple[str, Entry, LabelEvent]]:
        """Each with the hash of its content and its event, oldest first."""
        for event in self._events():
            for content, each in zip(self.contents(event), event.labels, strict=True):
                yield content, each, event

    def all_labels(self, by: LabelledBy) -> dict[str, Label]:
        """By content hash, from authors of one kind, with those that are left out of the judge's rates."""
        labels: dict[str, Label] = {}
        for content, each, event in self.entries():
            if event.author.kind == by:
                if content not in labels:
                    labels[content] = Label(first=each, asked=event.asked, weight=each.weight)
                labels[content].add(each, event)
        _weigh(labels, self.pools())
        return labels

    def labels(self, by: LabelledBy) -> dict[str, Label]:
        labels = self.all_labels(by).items()
        return {key: label for key, label in labels if not is_among(label.first.trace, self.left_out)}

    def labelled_by(self) -> LabelledBy:
        """Whose labels count: people's as soon as there is one, else a model's."""
        kinds = {
            event.author.kind
            for _, each, event in self.entries()
            if each.label != "skip" and not is_among(each.trace, self.left_out)
        }
        return "model" if kinds == {"model"} else "person"

    def answer_key(self) -> tuple[LabelledBy, dict[str, Label]]:
        """Whose labels count, and those of them that say pass or fail."""
        by = self.labelled_by()
        return by, decided(self.labels(by))

    def for_scores(self, by: LabelledBy | None = None) -> AllLabels:
        by = by or self.labelled_by()
        return AllLabels(
            by, {key[:16]: each for key, each in decided(self.all_labels(by)).items()}, self.pools()
        )


def _weigh(labels: Mapping[str, Label], pools: list[Pool]) -> None:
    """A drawn label weighs as the answers that it stands for, scaled to 1 on average."""
    old = [
        (label, (draw.chance, draw.out_of))
        for label in labels.values()
        if (draw := label.first.draw) and draw.chance and draw.out_of
    ]
    for (label, _), weight in zip(old, draw_weights([draw for _, draw in old]), strict=True):
        label.weight = weight
    drawn = {key[:16]: label for key, label in decided(labels).items() if label.pool_id}
    sample = Sample(pools, {key: label.pool_id for key, label in drawn.items()})
    stands_for = {key: 1 + 1 / density for key in drawn if (density := sample.density(key))}
    total = sum(stands_for.values())
    for key, count in stands_for.items():
        drawn[key].weight = count * len(stands_for) / total


def decided(labels: Mapping[str, Label]) -> dict[str, Label]:
    return {key: label for key, label in labels.items() if label.passed is not None}


def on_side(labels: Mapping[str, Label], side: Side) -> dict[str, Label]:
    return {key: label for key, label in labels.items() if label.first.side == side}


def tally(labels: Mapping[str, Label]) -> LabelCounts:
    passed = [label.passed for label in labels.values()]
    return LabelCounts(passes=passed.count(True), fails=passed.count(False))


def open_books(project: Project, judges: Mapping[str, Judge]) -> dict[str, LabelBook]:
    log, hidden, renames = Events(project, LabelEvent), heldout_questions(project), Renames.load(project)
    return {name: LabelBook(log, judge, hidden, renames) for name, judge in judges.items()}
