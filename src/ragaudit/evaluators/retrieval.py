"""Hit, recall, precision, reciprocal rank and nDCG, from a trace alone."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple
from zlib import crc32

from ragaudit.core.errors import some_of
from ragaudit.core.records import Evidence, Passage, Trace
from ragaudit.core.retrieval import Retrieval, Step, ndcg
from ragaudit.corpus.evidence import EvidenceRanks, fold, match_quote, searchable
from ragaudit.corpus.labels import is_relevant, ranks_by_id, ranks_of
from ragaudit.corpus.names import DocumentNames

# Fewer traces than this may all have retrieved only wrong documents.
_TRACES_TO_TELL = 10
_CHUNKS_KEPT = 3

log = logging.getLogger(__name__)


class RunNames:
    """The names and ids of a whole run, which show what one trace's mean."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._evidence = [each for trace in traces for each in trace.evidence]
        self._scored = [
            (each.evidence, each.retrieved) for each in traces if each.evidence and each.retrieved
        ]
        self._names = {each.doc_id for each in self._evidence if each.doc_id}
        self._documents = DocumentNames(self._names)

    @cached_property
    def _shares_no_name(self) -> bool:
        given = (each.doc_id for _, passages in self._scored for each in passages if each.doc_id)
        return len(self._scored) >= _TRACES_TO_TELL and not any(map(self._documents.resembles, given))

    @cached_property
    def has_other_names(self) -> bool:
        """Whether the passages' documents, such as database keys, say nothing about the evidence's."""
        if not (self._names and self._shares_no_name):
            return False
        if not any(each.quote or each.passage_id for each in self._evidence):
            _warn_of("document names", self._names, {each.doc_id for each in self._scored[0][1]})
            return True
        return any(
            match_quote(each, passages, [None] * len(passages)).found_at
            or (each.passage_id and any(each.passage_id == passage.id for passage in passages))
            for wanted, passages in self._scored
            for each in wanted
        )

    def sources(self, passages: Sequence[Passage]) -> list[str | None]:
        """Each passage's document, in the evidence's own terms."""
        return [None] * len(passages) if self.has_other_names else self._documents.sources(passages)

    @cached_property
    def passage_ids(self) -> set[str | None]:
        return {each.id for _, passages in self._scored for each in passages}

    @cached_property
    def labels_name_passages(self) -> bool:
        """And not only their documents, which stay the same under any chunking."""
        return any(each.passage_id in self.passage_ids for each in self._evidence if each.passage_id)

    @cached_property
    def has_other_ids(self) -> bool:
        """Whether the passages were cut or numbered anew since they were labelled."""
        labelled = {each.passage_id for each in self._evidence if each.passage_id}
        runs = [passages for wanted, passages in self._scored if wanted[0].passage_id]
        if len(runs) < _TRACES_TO_TELL or self.labels_name_passages:
            return False
        if any(each.doc_id in labelled for passages in runs for each in passages):
            return False
        _warn_of("passage ids", labelled, {each.id or each.doc_id for each in runs[0]})
        return True


def _warn_of(what: str, labelled: set[str], retrieved: set[str | None]) -> None:
    log.warning(
        f"No retrieved passage has any of the evidence's {what}, so retrieval by them is not scored. The "
        f"evidence has {some_of(sorted(labelled))}; the passages have "
        f"{some_of(sorted(filter(None, retrieved))) or 'none'}. If the documents have new chunks or names, "
        "label them again, or give quotes, which hold for any chunking."
    )


def evidence_documents(traces: Sequence[Trace]) -> RunNames:
    return RunNames(traces)


def _wanted(evidence: Sequence[Evidence], has_text: bool) -> list[Evidence]:
    """The relevant evidence, each once, at its highest grade."""
    if len(evidence) == 1:
        return list(filter(is_relevant, evidence))
    distinct: dict[object, Evidence] = {}
    for each in sorted(filter(is_relevant, evidence), key=_grade, reverse=True):
        quote = searchable(each.quote).skeleton if each.quote and has_text else None
        key = (each.doc_id, quote or (each.page, each.passage_id))
        if quote and key in distinct and fold(each.quote) != fold(distinct[key].quote):
            key = (each.doc_id, fold(each.quote))
        distinct.setdefault(key, each)
    return list(distinct.values())


def _grade(evidence: Evidence) -> float:
    return evidence.grade or 1


def _matches(
    wanted: list[Evidence],
    passages: list[Passage],
    sources: list[str | None],
    names: RunNames,
    has_text: bool,
) -> list[EvidenceRanks] | None:
    """None if the passages lack what it takes to tell: their text, id, document or page."""
    by_id = {}
    if ids := {each.passage_id for each in wanted if each.passage_id and not (each.quote and has_text)}:
        if passages and (names.has_other_ids or not any(each.id or each.doc_id for each in passages)):
            return None
        by_id = ranks_by_id(passages, ids, names.passage_ids)
    matches = []
    for each in wanted:
        if each.quote and has_text:
            matches.append(match_quote(each, passages, sources))
        elif (each.quote and not each.passage_id) or (
            ranks := ranks_of(each, passages, sources, by_id)
        ) is None:
            return None
        else:
            matches.append(EvidenceRanks(ranks[0] if ranks else None, tuple([(rank, 1) for rank in ranks])))
    return matches


def _steps(grades: Sequence[float], matches: Sequence[EvidenceRanks]) -> tuple[Step, ...]:
    """The highest grades come first, and so do their steps within one rank."""
    events = [(rank, at, share) for at, match in enumerate(matches) for rank, share in match.shares]
    shares = [0.0] * len(matches)
    steps = []
    for rank, at, share in sorted(events):
        shares[at] = share
        steps.append((rank, sum(shares) / len(matches), grades[at] if rank == matches[at].found_at else 0))
    return tuple(steps)


def _hash(text: str) -> str:
    return f"{crc32(text.encode(errors='ignore')):x}"


def _chunks(passages: list[Passage]) -> tuple[str, ...]:
    return tuple(
        f"{_hash(f'{each.doc_id} {each.id}')}:{_hash(searchable(each.text).skeleton)}"
        for each in passages[:_CHUNKS_KEPT]
        if each.id and each.text
    )


class _Found(NamedTuple):
    """All that a trace's figures rest on."""

    passages: int
    ranked: bool
    # These two have an item for each piece of evidence.
    matches: tuple[EvidenceRanks, ...]
    grades: tuple[float, ...]
    # The first rank of each document, or 0. Empty unless passages and evidence both name theirs.
    documents: tuple[int, ...]
    uses_all_evidence: bool
    by_place: bool
    chunks: tuple[str, ...]


# Most traces of a run have their evidence at the same few ranks.
@lru_cache(maxsize=1024)
def _measured(found: _Found) -> Retrieval:
    steps, ranked = _steps(found.grades, found.matches), found.ranked
    first = min([match.found_at for match in found.matches if match.found_at], default=None)
    grades = tuple(Counter(found.grades).items())
    by_document: tuple[bool | None, float | None, float | None] = None, None, None
    if found.documents:
        ranks = list(filter(None, found.documents))
        by_document = bool(ranks), len(ranks) / len(found.documents), 1 / min(ranks) if ranks else 0.0
    return Retrieval(
        hit=bool(first),
        recall=steps[-1][1] if steps else 0,
        reciprocal_rank=(1 / first if first else 0) if ranked else None,
        document_hit=by_document[0],
        document_recall=by_document[1],
        document_reciprocal_rank=by_document[2] if ranked else None,
        precision=len({step[0] for step in steps}) / found.passages if found.passages else 0,
        ndcg=ndcg(steps, grades) if ranked else None,
        passages=found.passages,
        steps=steps if ranked else (),
        grades=grades,
        whole_quotes=found.uses_all_evidence and all(match.is_plain for match in found.matches),
        by_place=found.by_place,
        chunks=found.chunks,
    )


def score_retrieval(trace: Trace, names: RunNames | None = None) -> Retrieval | None:
    """None when there is nothing to measure: no evidence to find, passages not reported, or a failed call.

    With the `names` of the whole run, documents with like names are told apart.
    """
    passages = trace.retrieved
    if trace.error or not trace.answerable or not trace.evidence or passages is None:
        return None
    names = names or RunNames([trace])
    has_text = not passages or bool(passages[0].text) or any(each.text for each in passages)
    wanted = _wanted(trace.evidence, has_text)
    documents = {each.doc_id for each in wanted}
    sources: list[str | None] = names.sources(passages) if any(documents) else [None] * len(passages)
    if not (matches := _matches(wanted, passages, sources, names, has_text)):
        return None
    has_documents = all(documents) and all(sources) and not names.has_other_names
    firsts = [sources.index(each) + 1 if each in sources else 0 for each in documents if has_documents]
    ids = [each.passage_id for each in wanted if not each.quote]
    return _measured(
        _Found(
            passages=len(passages),
            ranked=trace.ranked,
            matches=tuple(matches),
            grades=tuple(map(_grade, wanted)),
            documents=tuple(firsts),
            uses_all_evidence=len(wanted) == len(trace.evidence),
            by_place=not all(ids),
            chunks=_chunks(passages) if any(ids) and has_text and names.labels_name_passages else (),
        )
    )
