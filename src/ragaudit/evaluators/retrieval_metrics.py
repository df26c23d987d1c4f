"""The metrics of retrieval, each read from a score."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from ragaudit.core.records import Score
from ragaudit.core.retrieval import Figures, Retrieval
from ragaudit.core.stored import Record

_CUTOFFS = (1, 2, 3, 5, 10, 20, 50, 100, 1000)


@dataclass(frozen=True)
class Exact:
    """A metric that needs no judge. `value` is None where it does not apply."""

    title: str
    value: Callable[[Score], float | None]
    higher_is_better: bool = True
    # False where a drop may be the price of a gain. It then counts only if the user asks for that.
    drop_is_regression: bool = True


def _retrieval(figure: str) -> Callable[[Score], float | None]:
    return lambda score: getattr(score.retrieval, figure) if score.retrieval else None


RETRIEVAL_METRICS = {
    "hit_rate": Exact("Hit rate", _retrieval("hit")),
    "recall": Exact("Recall@k", _retrieval("recall")),
    "mrr": Exact("MRR", _retrieval("reciprocal_rank")),
    # It falls whenever more passages are retrieved, even if every answer gains by that.
    "precision": Exact("Precision@k", _retrieval("precision"), drop_is_regression=False),
    "ndcg": Exact("nDCG", _retrieval("ndcg")),
    "document_hit_rate": Exact("Document hit rate", _retrieval("document_hit")),
    "document_recall": Exact("Document recall@k", _retrieval("document_recall")),
    "document_mrr": Exact("Document MRR", _retrieval("document_reciprocal_rank")),
}


class AtK(Record):
    """The means for the top k passages, over `cases` cases."""

    k: int
    cases: int
    hit_rate: float
    recall: float
    precision: float
    mrr: float
    ndcg: float


def by_k(retrievals: Iterable[tuple[str, Retrieval | None]], cutoffs: Iterable[int] = ()) -> list[AtK]:
    """From each trace's case id and retrieval. By default, for usual values of k up to the most retrieved."""
    ranked = [(case_id, each) for case_id, each in retrievals if each and each.ndcg is not None]
    repeats = Counter(case_id for case_id, _ in ranked)
    # A case counts once. Most traces are alike, so each kind is worked out once.
    weights: dict[Retrieval, float] = defaultdict(float)
    for case_id, each in ranked:
        weights[each] += 1 / repeats[case_id]
    if not (most := max((each.passages or 0 for each in weights), default=0)):
        return []

    def at(k: int) -> AtK:
        columns = zip(*filter(None, (each.at(k) for each in weights)), strict=True)
        means = (fmean(column, list(weights.values())) for column in columns)
        return AtK(k=k, cases=len(repeats), **dict(zip(Figures._fields, means, strict=True)))

    return [at(k) for k in list(cutoffs) or [*(k for k in _CUTOFFS if k < most), most]]
