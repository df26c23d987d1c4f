"""One judge's labels, read from the events under data/labels/."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from ragaudit.core.files import Json
from ragaudit.core.records import Trace, cluster_of
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.evaluators.judges import Judge
from ragaudit.labels.content import Side, blind, side_of
from ragaudit.stats.weighted import draw_weights
from ragaudit.storage.events import Author, EventLog
from ragaudit.storage.project import Project

KIND = "labels"

Mark = Literal["pass", "fail", "skip"]


class Draw(TypedDict):
    """How the queue came to offer a trace: from which stratum, with what chance, out of how many."""

    stratum: str
    chance: float
    out_of: int


@dataclass(frozen=True, kw_only=True)
class Opinion:
    """What one author said of one content."""

    event: str
    author: Author
    asked: str
    content: str
    trace: Trace
    question: str  # folded
    side: Side
    mark: Mark
    draw: Draw | None
    weight: float
    settles: bool


@dataclass(kw_only=True)
class Label:
    """All that was said of one content."""

    first: Opinion
    weight: float
    marks: dict[str, Mark] = field(default_factory=dict)
    settled: Opinion | None = None
    changed: str = ""  # the latest event

    @property
    def disputed(self) -> bool:
        return self.settled is None and {"pass", "fail"} <= set(self.marks.values())

    @property
    def passed(self) -> bool | None:
        """None while it is disputed, or only skipped."""
        marks = {self.settled.mark} if self.settled else set(self.marks.values()) - {"skip"}
        return marks == {"pass"} if len(marks) == 1 else None


def entry(trace: Trace, mark: Mark, **sampling: object) -> Json:
    """A label as it is stored. It keeps its side, which therefore outlasts any change to the split."""
    return {"label": mark, "side": side_of(trace.question), **sampling, "trace": blind(trace)}


def example_questions(judge: Judge) -> set[str]:
    return {cluster_of(example.question) for example in judge.examples if example.question}


class LabelBook:
    """`hidden` holds the folded held-out questions. Their labels, and those of few-shot questions, are kept
    but never shown or counted."""

    def __init__(self, log: EventLog, judge: Judge, hidden: Iterable[str] = ()) -> None:
        self.log = log
        self.judge = judge
        self.left_out = {*hidden, *example_questions(judge)}
        self._parsed: dict[str, list[Opinion]] = {}

    def add(self, entries: list[Json], author: Author) -> None:
        self.log.append({"judge": self.judge.name, "asked": self.judge.question, "labels": entries}, author)

    def undo(self, author: Author) -> bool:
        """Take back this author's latest label, unless it came with many others in an import."""
        mine = [each.event for each in self.opinions() if each.author == author]
        if not mine or len(self._parsed[mine[-1]]) > 1:
            return False
        self.log.append({"undo": mine[-1]}, author)
        return True

    def opinions(self) -> list[Opinion]:
        """Oldest first."""
        found = []
        for event in self.log.live():
            if event["judge"] == self.judge.name:
                if event["id"] not in self._parsed:
                    self._parsed[event["id"]] = [self._parse(event, each) for each in event["labels"]]
                found += self._parsed[event["id"]]
        return found

    def _parse(self, event: Json, stored: Json) -> Opinion:
        trace = Trace.model_validate(stored["trace"])
        return Opinion(
            event=event["id"],
            author=event["author"],
            asked=event["asked"],
            content=self.judge.content(trace),
            trace=trace,
            question=trace.cluster,
            side=stored["side"],
            mark=stored["label"],
            draw=stored.get("draw"),
            weight=stored.get("weight", 1.0),
            settles=stored.get("settles", False),
        )

    def labels(self, by: str) -> dict[str, Label]:
        """By content hash, from authors of one kind: "person" or "model"."""
        labels: dict[str, Label] = {}
        for each in self.opinions():
            if each.author["kind"] != by:
                continue
            label = labels.setdefault(each.content, Label(first=each, weight=each.weight))
            label.changed = each.event
            if not each.settles:
                label.marks[each.author["name"]] = each.mark
            elif each.mark != "skip":
                label.settled = each
        drawn = [(label, label.first.draw) for label in labels.values() if label.first.draw]
        weights = draw_weights([(draw["chance"], draw["out_of"]) for _, draw in drawn])
        for (label, _), weight in zip(drawn, weights, strict=True):
            label.weight = weight
        return {key: label for key, label in labels.items() if label.first.question not in self.left_out}

    def answer_key(self) -> tuple[str, dict[str, Label]]:
        """Whose labels count, and the decided ones: people's as soon as there is one, else a model's."""
        for by in ("person", "model"):
            if labels := decided(self.labels(by)):
                return by, labels
        return "person", {}


def decided(labels: Mapping[str, Label]) -> dict[str, Label]:
    return {key: label for key, label in labels.items() if label.passed is not None}


def on_side(labels: Mapping[str, Label], side: Side) -> dict[str, Label]:
    return {key: label for key, label in labels.items() if label.first.side == side}


def tally(labels: Mapping[str, Label]) -> Json:
    passed = [label.passed for label in labels.values()]
    return {"passes": passed.count(True), "fails": passed.count(False)}


def open_books(project: Project, judges: Mapping[str, Judge]) -> dict[str, LabelBook]:
    log, hidden = EventLog(project, KIND), heldout_questions(project)
    return {name: LabelBook(log, judge, hidden) for name, judge in judges.items()}
