"""What was measured of one trace's retrieval."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice, repeat
from math import log2
from typing import NamedTuple

from ragaudit.core.stored import Record, added

# A rank whose passage holds evidence, the recall reached there, and the grade of what it found, or 0.
Step = tuple[int, float, float]
# Each grade of the evidence, highest first, with how many have it.
Grades = tuple[tuple[float, int], ...]


class Figures(NamedTuple):
    """Of the top k passages."""

    hit_rate: float
    recall: float
    precision: float
    mrr: float
    ndcg: float


class Retrieval(Record):
    """The document-level figures are None unless both the passages and the evidence name documents.

    The reciprocal ranks and nDCG are None unless the passages are ranked. Scores from before precision was
    measured have none of the fields from there on.
    """

    hit: bool
    recall: float
    reciprocal_rank: float | None
    document_hit: bool | None = None
    document_recall: float | None = None
    document_reciprocal_rank: float | None = None
    precision: float | None = added(None)
    ndcg: float | None = added(None)
    # Enough to work out the figures for any k.
    passages: int | None = added(None)
    steps: tuple[Step, ...] = added(())
    grades: Grades = added(((1, 1),))
    # False if it rests on more than finding each quote whole, which is all that those earlier scores did.
    whole_quotes: bool = added(True)
    # Some evidence is a whole document or page, so a passage from there may still lack the answer.
    by_place: bool = added(False)
    # For evidence by passage id: "ID:TEXT" as short hashes, of a few passages. It shows a change of chunking.
    chunks: tuple[str, ...] = added(())

    @property
    def figures(self) -> tuple[float | None, ...]:
        """All that a metric or a failure mode rests on."""
        by_document = self.document_hit, self.document_recall, self.document_reciprocal_rank
        return (
            self.hit,
            self.recall,
            self.reciprocal_rank,
            self.precision,
            self.ndcg,
            self.by_place,
            *by_document,
        )

    def at(self, k: int) -> Figures | None:
        """None unless the passages are ranked. As in trec_eval, precision is out of k, however many came."""
        if self.ndcg is None:
            return None
        steps = [step for step in self.steps if step[0] <= k]
        first = next((rank for rank, _, grade in steps if grade), None)
        return Figures(
            hit_rate=bool(first),
            recall=steps[-1][1] if steps else 0,
            precision=len({step[0] for step in steps}) / k,
            mrr=1 / first if first else 0,
            ndcg=ndcg(steps, self.grades, k),
        )


@lru_cache(maxsize=4096)
def _best_gain(grades: Grades, k: int | None) -> float:
    best_first = islice(chain.from_iterable(repeat(*each) for each in grades), k)
    return sum(grade / log2(rank + 1) for rank, grade in enumerate(best_first, 1))


def ndcg(steps: Iterable[Step], grades: Grades, k: int | None = None) -> float:
    gain, found = 0.0, 0
    for rank, _, grade in steps:
        if grade:
            found += 1
            # One passage may hold several quotes. They count as no earlier than in the best ranking.
            place = max(rank, found)
            gain += grade / log2(place + 1) if k is None or place <= k else 0
    return min(gain / _best_gain(grades, k), 1.0)
