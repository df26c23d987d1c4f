"""What was measured of one trace's retrieval."""

from ragaudit.core.stored import Record


class Retrieval(Record):
    """The document-level figures are None unless both the passages and the evidence name documents.

    The reciprocal ranks are None unless the passages are ranked.
    """

    hit: bool
    recall: float
    reciprocal_rank: float | None
    document_hit: bool | None = None
    document_recall: float | None = None
    document_reciprocal_rank: float | None = None
