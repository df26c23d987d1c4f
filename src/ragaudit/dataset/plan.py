"""The plan beside the dataset: each dimension's target and actual shares, and what is missing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from ragaudit.config.dataset import FIRST, FOLLOW_UP, TURN, Shares
from ragaudit.config.systems import Chunking, SystemSettings
from ragaudit.core.records import Score, Trace
from ragaudit.corpus.chunking import chunk_spans
from ragaudit.corpus.documents import Corpus
from ragaudit.dataset.checks import Checked
from ragaudit.dataset.locating import Found, Locator
from ragaudit.dataset.measures import crosses_boundary

BOUNDARY = "chunk_boundary"

DimensionCounts = dict[str, Counter[str]]


class Cuts:
    """Where one system cuts the corpus into chunks. Only the built-in system's cuts are known exactly."""

    def __init__(self, corpus: Corpus, system: SystemSettings) -> None:
        self.chunking = chunking = system.chunking or Chunking()
        self.estimate = system.kind != "builtin"
        self._chunks = cache(lambda doc_id: chunk_spans(corpus[doc_id].text, chunking.size, chunking.overlap))

    def crosses(self, found: Found) -> bool:
        return crosses_boundary(found.span, self._chunks(found.doc_id))

    def boundary_of(self, found: Sequence[Found]) -> str | None:
        """None for evidence that has no known place."""
        if not found:
            return None
        return "crosses" if any(map(self.crosses, found)) else "inside"

    def boundary(self, checked: Checked) -> str | None:
        return self.boundary_of([each for each in checked.found if each and checked.case.answerable])


def with_boundaries(
    scores: Sequence[Score], traces: Sequence[Trace], corpus: Corpus, system: SystemSettings
) -> list[Score]:
    """Each score with the dimension that differs from variant to variant.

    Traces stay without it, because it would tell a reader which variant they came from.
    """
    locator, cuts = Locator(corpus), Cuts(corpus, system)
    name = f"{BOUNDARY}_estimate" if cuts.estimate else BOUNDARY
    measured = []
    for score, trace in zip(scores, traces, strict=True):
        found = [places[0] for each in trace.evidence if (places := locator.find(each))]
        if boundary := cuts.boundary_of(found if trace.answerable else []):
            score = score.model_copy(update={"dimensions": score.dimensions | {name: boundary}})
        measured.append(score)
    return measured


def tally(results: Iterable[Checked], cuts: Cuts) -> DimensionCounts:
    counts: DimensionCounts = defaultdict(Counter)
    for checked in results:
        dimensions = {TURN: FOLLOW_UP if checked.case.history else FIRST} | checked.case.dimensions
        if boundary := cuts.boundary(checked):
            dimensions = dimensions | {BOUNDARY: boundary}
        for name, value in dimensions.items():
            counts[name][value] += 1
    return counts


@dataclass(frozen=True)
class Coverage:
    """One value of a dimension. Shares are of the cases that have the dimension."""

    value: str
    target: float
    count: int
    total: int

    @property
    def missing(self) -> int:
        return max(round(self.target * self.total) - self.count, 0)


def coverage(targets: Mapping[str, Shares], counts: DimensionCounts) -> dict[str, list[Coverage]]:
    """Values that the cases have and the plan lacks are listed with a target of 0."""
    return {
        name: [
            Coverage(value, shares.get(value, 0), counts[name][value], counts[name].total())
            for value in dict.fromkeys([*shares, *counts[name]])
        ]
        for name, shares in targets.items()
    }


def shortage(shares: Shares, counts: Counter[str], value: str) -> float:
    """How many cases `value` would be short of its share, were one more case added with another value."""
    return shares.get(value, 0) * (counts.total() + 1) - counts[value]
