"""Which trace to label next: likely failures half the time, by a random draw whose chance is recorded."""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from ragaudit.core.files import digest
from ragaudit.core.records import Trace
from ragaudit.labels.book import Draw, Label, LabelBook, Mark, entry
from ragaudit.storage.events import Author

TARGET = 50

UNSCORED = "unscored"


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """`stratum` is an automatic verdict, "pass" or "fail", or else UNSCORED. Readers never see it."""

    content: str
    trace: Trace
    stratum: str


@dataclass(frozen=True, kw_only=True)
class Offer:
    content: str
    trace: Trace
    draw: Draw | None = None
    settles: bool = False


class Queue:
    """What comes next depends only on the labels so far, so it resumes, and undo brings a trace back.

    People share one queue. A model's labels are counted apart and do not shorten it.
    """

    def __init__(self, book: LabelBook, candidates: Iterable[Candidate], author: Author) -> None:
        self.book = book
        self.author = author
        self._candidates = {each.content: each for each in candidates}
        self._strata: dict[str, list[str]] = {}
        for content in sorted(self._candidates):
            self._strata.setdefault(self._candidates[content].stratum, []).append(content)
        self._seed = digest([book.judge.name, author.name, sorted(self._candidates)])

    def labels(self) -> dict[str, Label]:
        return self.book.labels("model" if self.author.kind == "model" else "person")

    def _random(self, *state: object) -> Random:
        return Random(repr((self._seed, *state)))

    def draw(self, labels: dict[str, Label]) -> Offer | None:
        """A trace that nobody has labelled."""
        left = {
            stratum: unlabelled
            for stratum, contents in sorted(self._strata.items())
            if (unlabelled := [content for content in contents if content not in labels])
        }
        if not left:
            return None
        out_of = sum(map(len, left.values()))
        unscored = len(left.get(UNSCORED, ())) / out_of
        shares = {
            stratum: unscored if stratum == UNSCORED else (1 - unscored) / len(left.keys() - {UNSCORED})
            for stratum in left
        }
        random = self._random(len(labels), out_of)
        [stratum] = random.choices(list(shares), list(shares.values()))
        chosen = self._candidates[random.choice(left[stratum])]
        draw = Draw(stratum=stratum, chance=shares[stratum] / len(left[stratum]), out_of=out_of)
        return Offer(content=chosen.content, trace=chosen.trace, draw=draw)

    def second_opinion(self, labels: dict[str, Label]) -> Offer | None:
        """A trace that only others have labelled, to measure how far people agree."""
        others = [
            content
            for content, label in labels.items()
            if label.passed is not None and not label.settled and self.author.name not in label.marks
        ]
        if not others:
            return None
        content = self._random(len(others)).choice(others)
        return Offer(content=content, trace=labels[content].first.trace)

    def undecided(self, labels: dict[str, Label]) -> Offer | None:
        """A trace on which people disagree, or that was skipped. Those skipped again go to the back."""
        waiting = {content: label for content, label in labels.items() if label.passed is None}
        if not waiting:
            return None
        content = min(waiting, key=lambda content: waiting[content].last_event)
        return Offer(content=content, trace=waiting[content].first.trace, settles=waiting[content].disputed)

    def answer(self, offer: Offer, mark: Mark, reason: str | None = None) -> None:
        said = entry(offer.trace, mark, reason=reason, draw=offer.draw, settles=offer.settles)
        self.book.add([said], self.author)
