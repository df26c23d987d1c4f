"""Hit, recall and reciprocal rank, at passage and document level, from a trace alone."""

from collections.abc import Sequence

from ragaudit.core.records import Passage, Trace
from ragaudit.core.retrieval import Retrieval
from ragaudit.corpus.evidence import rank_among
from ragaudit.corpus.names import DocumentNames

# Fewer traces than this may all have retrieved only wrong documents.
_TRACES_TO_TELL = 10


class _Unrelated(DocumentNames):
    """For a system whose ids, such as database keys, say nothing about the evidence's documents."""

    def sources(self, passages: Sequence[Passage]) -> list[str | None]:
        return [None] * len(passages)


def evidence_documents(traces: Sequence[Trace]) -> DocumentNames:
    """The documents that a run's evidence names, to set its passages' ids against."""
    names = DocumentNames(each.doc_id for trace in traces for each in trace.evidence if each.doc_id)
    scored = [(trace.evidence, trace.retrieved) for trace in traces if trace.evidence and trace.retrieved]
    given = (passage.doc_id for _, passages in scored for passage in passages if passage.doc_id)
    if len(scored) < _TRACES_TO_TELL or any(map(names.resembles, given)):
        return names
    found = (
        rank_among(each, passages, [None] * len(passages)) for wanted, passages in scored for each in wanted
    )
    return _Unrelated([]) if any(found) else names


def score_retrieval(trace: Trace, names: DocumentNames | None = None) -> Retrieval | None:
    """None when there is nothing to measure: no evidence to find, passages not reported, or a failed call.

    With the `evidence_documents` of the whole run as `names`, documents with like names are told apart.
    """
    if trace.error or not trace.answerable or not trace.evidence or trace.retrieved is None:
        return None
    sources = (names or evidence_documents([trace])).sources(trace.retrieved)
    hit, recall, reciprocal_rank = _measure(
        [rank_among(evidence, trace.retrieved, sources) for evidence in trace.evidence]
    )
    wanted = {evidence.doc_id for evidence in trace.evidence}
    by_document: tuple[bool | None, float | None, float | None] = None, None, None
    if all(wanted) and all(sources) and not isinstance(names, _Unrelated):
        by_document = _measure([sources.index(each) + 1 if each in sources else None for each in wanted])
    return Retrieval(
        hit=hit,
        recall=recall,
        reciprocal_rank=reciprocal_rank if trace.ranked else None,
        document_hit=by_document[0],
        document_recall=by_document[1],
        document_reciprocal_rank=by_document[2] if trace.ranked else None,
    )


def _measure(ranks: list[int | None]) -> tuple[bool, float, float]:
    found = [rank for rank in ranks if rank]
    return bool(found), len(found) / len(ranks), 1 / min(found) if found else 0.0
