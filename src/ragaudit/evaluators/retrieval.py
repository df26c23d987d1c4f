"""Hit, recall and reciprocal rank, at passage and document level, from a trace alone."""

from collections.abc import Sequence

from ragaudit.corpus.evidence import rank_among
from ragaudit.corpus.names import DocumentNames
from ragaudit.records import Retrieval, Trace


def evidence_documents(traces: Sequence[Trace]) -> DocumentNames:
    return DocumentNames(
        evidence.doc_id for trace in traces for evidence in trace.evidence if evidence.doc_id
    )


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
    if all(wanted) and all(sources):
        by_document = _measure([sources.index(each) + 1 if each in sources else None for each in wanted])
    return Retrieval(
        hit=hit,
        recall=recall,
        reciprocal_rank=reciprocal_rank,
        document_hit=by_document[0],
        document_recall=by_document[1],
        document_reciprocal_rank=by_document[2],
    )


def _measure(ranks: list[int | None]) -> tuple[bool, float, float]:
    found = [rank for rank in ranks if rank]
    return bool(found), len(found) / len(ranks), 1 / min(found) if found else 0.0
