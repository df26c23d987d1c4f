"""The metrics of retrieval, each read from a score."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from ragaudit.core.records import Score
from ragaudit.core.retrieval import Figures, Retrieval

_CUTOFFS = (1, 2, 3, 5, 10, 20, 50, 100, 1000)


@dataclass(frozen=True)
class Exact:
    """A metric that needs no judge. `value` is None where it does not apply."""

    title: str
    value: Callable[[Score], float | None]
    higher_is_better: bool = True


def _retrieval(figure: str) -> Callable[[Score], float | None]:
    return lambda score: getattr(score.retrieval, figure) if score.retrieval else None


RETRIEVAL_METRICS = {
    "hit_rate": Exact("Hit rate", _retrieval("hit")),
    "recall": Exact("Recall@k", _retrieval("recall")),
    "mrr": Exact("MRR", _retrieval("reciprocal_rank")),
    "precision": Exact("Precision@k", _retrieval("precision")),
    "ndcg": Exact("nDCG", _retrieval("ndcg")),
    "document_hit_rate": Exact("Document hit rate", _retrieval("document_hit")),
    "document_recall": Exact("Document recall@k", _retrieval("document_recall")),
    "document_mrr": Exact("Document MRR", _retrieval("document_reciprocal_rank")),
}


@dataclass(frozen=True)
class AtK:
    """The means for the top k passages, over `cases` cases."""

    k: int
    cases: int
    figures: Figures


def _mean(figures: Iterable[Figures]) -> Figures:
    return Figures(*map(fmean, zip(*figures, strict=True)))


def by_k(retrievals: Iterable[tuple[str, Retrieval | None]], cutoffs: Iterable[int] = ()) -> list[AtK]:
    """From each trace's case id and retrieval. By default, for usual values of k up to the most retrieved."""
    cases: dict[str, list[Retrieval]] = defaultdict(list)
    for case_id, retrieval in retrievals:
        if retrieval and retrieval.ndcg is not None:
            cases[case_id].append(retrieval)
    most = max((each.passages or 0 for repeats in cases.values() for each in repeats), default=0)
    if not most:
        return []
    # Most cases are alike, so each kind is worked out once.
    kinds = Counter(map(tuple, cases.values()))

    def at(k: int) -> Figures:
        means = [_mean(filter(None, (each.at(k) for each in repeats))) for repeats in kinds]
        return Figures(*(fmean(column, kinds.values()) for column in zip(*means, strict=True)))

    return [AtK(k, len(cases), at(k)) for k in list(cutoffs) or [*(k for k in _CUTOFFS if k < most), most]]
