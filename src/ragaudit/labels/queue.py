"""Which trace to label next: a random one, from the stratum where a label narrows the interval most."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import inf
from random import Random

from ragaudit.config.validation import ValidationSettings
from ragaudit.core.records import Trace
from ragaudit.labels.book import Draw, Label, LabelBook, LabelEvent, Mark, entry
from ragaudit.labels.content import side_of
from ragaudit.labels.pools import Pool, PooledAnswer, Stratum, make_pool
from ragaudit.storage.events import Author

# While judge-test lacks passes or fails, that verdict gets at least this share of the first labels...
_EARLY_SHARE, _EARLY_LABELS = 0.15, 100
# ...and this share of the later ones.
_LATER_SHARE = 0.5
# A stratum's guessed chance counts as this many labels, so that a lucky start does not starve it.
_TRUST_IN_GUESS = 20


@dataclass(frozen=True, kw_only=True)
class Offer:
    content: str
    trace: Trace
    pool: Pool | None = None
    settles: bool = False

    @property
    def draw(self) -> Draw | None:
        if self.pool is None:
            return None
        return Draw(stratum=self.pool.strata[self.pool.places[self.content[:16]]].verdict, pool=self.pool.id)


def _gain(stratum: Stratum, marks: list[bool], planned: int) -> float:
    """How much one more label would take off the variance of the rate (Neyman's allocation, step by step)."""
    count = len(marks) + planned
    chance = (sum(marks) + _TRUST_IN_GUESS * stratum.chance) / (len(marks) + _TRUST_IN_GUESS)
    return stratum.share**2 * max(chance * (1 - chance), 0.04) / (count * (count + 1)) if count else inf


class Queue:
    """What comes next depends only on the labels so far, so it resumes, and undo brings a trace back.

    People share one queue. A model's labels are counted apart and do not shorten it. `judges` are the
    fingerprints that the judge has now and had in the runs.
    """

    def __init__(
        self,
        book: LabelBook,
        candidates: Iterable[PooledAnswer],
        author: Author,
        needs: ValidationSettings,
        judges: Iterable[str] = (),
    ) -> None:
        self.book = book
        self.author = author
        self.needs = needs
        self.candidates = {each.content[:16]: each for each in candidates}
        self._judges = list(judges)
        self._latest: tuple[object, Pool, list[list[str]]] | None = None

    def labels(self) -> dict[str, Label]:
        return self.book.labels("model" if self.author.kind == "model" else "person")

    def _pool(self, labels: Mapping[str, Label]) -> tuple[Pool, list[list[str]]]:
        """With each stratum in the order of drawing. What was labelled in another way cannot be drawn."""
        apart = {key[:16] for key, label in labels.items() if not label.pool_id} & self.candidates.keys()
        if self._latest is None or self._latest[0] != apart:
            offered = [each for key, each in self.candidates.items() if key not in apart]
            pool = make_pool(offered, self._judges, self.book.pools())
            random = Random(repr((pool.id, self.author.name)))
            self._latest = apart, pool, [random.sample(s.contents, len(s.contents)) for s in pool.strata]
        return self._latest[1:]

    def _lacking(self, labels: Mapping[str, Label]) -> Counter[str]:
        """About how many more labels of each kind judge-test needs."""
        lacking = Counter({"pass": self.needs.min_passes, "fail": self.needs.min_fails})
        for key, label in labels.items():
            known = self.candidates.get(key[:16])
            if label.first.side == "test" and label.passed is not None:
                lacking["pass" if label.passed else "fail"] -= not known or known.verdict != "undecided"
        return lacking

    def offers(self, labels: Mapping[str, Label]) -> Iterator[Offer]:
        """The traces that nobody has labelled, each as if those before it had been."""
        pool, orders = self._pool(labels)
        strata = pool.strata
        # A judge that decides too little cannot be validated, whatever is labelled.
        decided = sum(each.share for each in strata if each.verdict != "undecided")
        lacking = self._lacking(labels) if decided >= self.needs.min_decided else Counter()
        marks: list[list[bool]] = [[] for _ in strata]
        for key, label in labels.items():
            if label.passed is not None and (place := pool.places.get(key[:16])) is not None:
                marks[place].append(label.passed)
        taken, planned = {key[:16] for key in labels}, [0] * len(strata)
        left = {
            place: (content for content in order if content not in taken)
            for place, order in enumerate(orders)
        }
        while left:
            drawn: Counter[str] = Counter()
            for stratum, given, more in zip(strata, marks, planned, strict=True):
                drawn[stratum.verdict] += len(given) + more
            later = max(0, drawn.total() - _EARLY_LABELS)
            due = (drawn.total() - later) * _EARLY_SHARE + later * _LATER_SHARE
            behind = [verdict for verdict in +lacking if drawn[verdict] + 1 <= due]
            place = max(
                [place for place in left if strata[place].verdict in behind] or left,
                key=lambda place: (_gain(strata[place], marks[place], planned[place]), strata[place].share),
            )
            if (content := next(left[place], None)) is None:
                del left[place]
                continue
            chosen = self.candidates[content]
            planned[place] += 1
            lacking[chosen.verdict] -= side_of(chosen.trace) == "test"
            yield Offer(content=chosen.content, trace=chosen.trace, pool=pool)

    def draw(self, labels: Mapping[str, Label]) -> Offer | None:
        return next(self.offers(labels), None)

    def second_opinion(self, labels: Mapping[str, Label]) -> Offer | None:
        """A trace that only others have labelled, to measure how far people agree."""
        others = [
            content
            for content, label in labels.items()
            if label.passed is not None and not label.settled and self.author.name not in label.marks
        ]
        if not others:
            return None
        content = Random(repr((self.author.name, len(others)))).choice(others)
        return Offer(content=content, trace=labels[content].first.trace)

    def unsettled(self, labels: Mapping[str, Label]) -> Offer | None:
        """A trace on which people disagree, or that was skipped. Those skipped again go to the back."""
        waiting = {content: label for content, label in labels.items() if label.passed is None}
        if not waiting:
            return None
        content = min(waiting, key=lambda content: waiting[content].last_event)
        return Offer(content=content, trace=waiting[content].first.trace, settles=waiting[content].disputed)

    def again(self, event: LabelEvent) -> Offer:
        """The trace of a label that was taken back, as it was offered then."""
        said = event.labels[0]
        content = self.book.contents(event)[0]
        pool = self.book.pool(said.draw.pool) if said.draw and said.draw.pool else None
        drawn = pool if pool and content[:16] in pool.places else None
        return Offer(content=content, trace=said.trace, pool=drawn, settles=said.settles)

    def answer(self, offer: Offer, mark: Mark, reason: str | None = None) -> None:
        said = entry(offer.trace, mark, reason=reason, draw=offer.draw, settles=offer.settles)
        self.book.add([said], self.author, [offer.pool] if offer.pool else [])
