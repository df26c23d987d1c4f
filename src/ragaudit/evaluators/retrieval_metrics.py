"""The metrics of retrieval, each read from a score."""

from collections.abc import Callable
from dataclasses import dataclass

from ragaudit.core.records import Score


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
    "document_hit_rate": Exact("Document hit rate", _retrieval("document_hit")),
    "document_recall": Exact("Document recall@k", _retrieval("document_recall")),
    "document_mrr": Exact("Document MRR", _retrieval("document_reciprocal_rank")),
}
