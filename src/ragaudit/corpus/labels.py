"""Evidence with no quote: a document, a page of one, or a passage's id."""

from collections.abc import Container, Mapping, Sequence

from ragaudit.core.records import Evidence, Passage
from ragaudit.corpus.names import DocumentNames


def is_relevant(evidence: Evidence) -> bool:
    """A grade of 0 says that someone looked, and found it of no use."""
    return evidence.grade is None or evidence.grade > 0


def place_in_words(evidence: Evidence) -> str:
    parts = (
        evidence.doc_id,
        evidence.page is not None and f"page {evidence.page}",
        evidence.passage_id and f"passage {evidence.passage_id}",
        evidence.grade is not None and f"grade {evidence.grade:g}",
    )
    return " · ".join(part for part in parts if part)


def ranks_by_id(
    passages: Sequence[Passage], wanted: Container[str | None], ids: Container[str | None]
) -> dict[str | None, list[int]]:
    """A label names a passage by its id, or else by its document, unless it is among the run's `ids`."""
    ranks: dict[str | None, list[int]] = {}
    for rank, passage in enumerate(passages, 1):
        if passage.id in wanted:
            ranks.setdefault(passage.id, []).append(rank)
        name = passage.doc_id
        if name in wanted and name != passage.id and (passage.id is None or name not in ids):
            ranks.setdefault(name, []).append(rank)
    return ranks


def ranks_of(
    evidence: Evidence,
    passages: Sequence[Passage],
    sources: Sequence[str | None],
    by_id: Mapping[str | None, list[int]],
) -> list[int] | None:
    """The passages that it names. None if the passages do not say where they are from."""
    if evidence.passage_id:
        ranks = by_id.get(evidence.passage_id, [])
        fitting = (None, evidence.doc_id, evidence.passage_id)
        return [rank for rank in ranks if sources[rank - 1] in fitting] if evidence.doc_id else ranks
    if not evidence.doc_id and evidence.page is None:
        return None
    if passages and evidence.doc_id and not any(sources):
        return None
    ranks = [
        rank for rank, source in enumerate(sources, 1) if not evidence.doc_id or source == evidence.doc_id
    ]
    if evidence.page is None:
        return ranks
    # Where no passage has a page, misses could be told and hits could not, which would bias the rate.
    if passages and all(passage.page is None for passage in passages):
        return None
    return [rank for rank in ranks if passages[rank - 1].page == evidence.page]


def labelled_ranks(evidence: Sequence[Evidence], passages: Sequence[Passage]) -> set[int]:
    """The passages that evidence with no quote names."""
    labels = [each for each in evidence if not each.quote and is_relevant(each)]
    sources = DocumentNames(each.doc_id for each in labels if each.doc_id).sources(passages)
    by_id = ranks_by_id(passages, {each.passage_id or "" for each in labels}, {each.id for each in passages})
    return {rank for each in labels for rank in ranks_of(each, passages, sources, by_id) or ()}
