"""One judge's labels, read from the events under data/labels/."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import Field, field_serializer

from ragaudit.core.files import Json
from ragaudit.core.records import Trace, cluster_of
from ragaudit.core.stored import Record
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.evaluators.judges import Judge
from ragaudit.labels.content import Side, blind, side_of
from ragaudit.labels.renames import Renames
from ragaudit.labels.standing import LabelCounts, LabelledBy
from ragaudit.stats.weighted import draw_weights
from ragaudit.storage.events import Author, Event, Events
from ragaudit.storage.project import Project

Mark = Literal["pass", "fail", "skip"]


class Draw(Record):
    """How the queue came to offer a trace: from which stratum, with what chance, out of how many."""

    stratum: str
    chance: float
    out_of: int


class Entry(Record):
    """One author's label of one trace. It keeps its side, which so outlasts any change to the split."""

    label: Mark
    side: Side
    reason: str | None = Field(None, exclude_if=lambda reason: not reason)
    draw: Draw | None = None
    # From a table's `sampling_weight`.
    weight: float = Field(1.0, exclude_if=lambda weight: weight == 1)
    # It has the last word over what others said.
    settles: bool = False
    trace: Trace

    @field_serializer("trace")
    def _blind(self, trace: Trace) -> Json:
        return blind(trace)


class LabelEvent(Event):
    """`asked` is the judge's question as it was worded then."""

    folder = "labels"

    judge: str
    asked: str
    labels: list[Entry]


def entry(
    trace: Trace,
    mark: Mark,
    *,
    reason: str | None = None,
    draw: Draw | None = None,
    weight: float = 1.0,
    settles: bool = False,
) -> Entry:
    side, reason = side_of(trace.question), (reason or "").strip() or None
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


def example_questions(judge: Judge) -> set[str]:
    return {cluster_of(example.question) for example in judge.examples if example.question}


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

    def owns(self, judge: str, event_id: str) -> bool:
        """Whether an event that names `judge` is about this one, which may have been renamed since."""
        return self._renames.name_now(judge, event_id) == self.judge.name

    def _events(self) -> list[LabelEvent]:
        return [event for event in self.log.read() if self.owns(event.judge, event.id)]

    def add(self, entries: list[Entry], author: Author) -> None:
        self.log.append(
            LabelEvent(author=author, judge=self.judge.name, asked=self.judge.question, labels=entries)
        )

    def undo(self, author: Author) -> bool:
        """Take back this author's latest label, unless it came with many others in an import."""
        mine = [event for event in self._events() if event.author == author]
        if not mine or len(mine[-1].labels) > 1:
            return False
        self.log.undo(mine[-1].id, author)
        return True

    def entries(self) -> Iterator[tuple[str, Entry, LabelEvent]]:
        """Each with the hash of its content and its event, oldest first."""
        for event in self._events():
            if event.id not in self._contents:
                self._contents[event.id] = [self.judge.content(each.trace) for each in event.labels]
            for content, each in zip(self._contents[event.id], event.labels, strict=True):
                yield content, each, event

    def all_labels(self, by: LabelledBy) -> dict[str, Label]:
        """By content hash, from authors of one kind, with those that are left out of the judge's rates."""
        labels: dict[str, Label] = {}
        for content, each, event in self.entries():
            if event.author.kind == by:
                if content not in labels:
                    labels[content] = Label(first=each, asked=event.asked, weight=each.weight)
                labels[content].add(each, event)
        drawn = [(label, label.first.draw) for label in labels.values() if label.first.draw]
        weights = draw_weights([(draw.chance, draw.out_of) for _, draw in drawn])
        for (label, _), weight in zip(drawn, weights, strict=True):
            label.weight = weight
        return labels

    def labels(self, by: LabelledBy) -> dict[str, Label]:
        labels = self.all_labels(by).items()
        return {key: label for key, label in labels if label.first.trace.cluster not in self.left_out}

    def answer_key(self) -> tuple[LabelledBy, dict[str, Label]]:
        """Whose labels count, and the decided ones: people's as soon as there is one, else a model's."""
        by_people = decided(self.labels("person"))
        by_model = {} if by_people else decided(self.labels("model"))
        return ("model", by_model) if by_model else ("person", by_people)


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
