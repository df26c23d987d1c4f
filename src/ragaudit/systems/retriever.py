"""The built-in system's search over chunks: by cosine similarity, by BM25, or by both."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragaudit.config.systems import BuiltinChunking, BuiltinSettings
from ragaudit.core.records import Passage
from ragaudit.corpus.chunking import chunk_spans
from ragaudit.corpus.documents import Corpus, Document
from ragaudit.evaluators.rules.words import terms
from ragaudit.storage.project import Project
from ragaudit.systems.embedder import TextEmbedder
from ragaudit.systems.reranker import rerank
from ragaudit.systems.system import Question

Scores = NDArray[np.float64]

_SCORES_AT_ONCE = 4_000_000
_K1 = 1.2
_LONGEST_TITLE = 120
_HEADING = re.compile(r"^# +(\S.*)", re.MULTILINE)


class Chunk(NamedTuple):
    text: str
    doc_id: str
    page: int | None


def title_of(document: Document) -> str:
    """A heading at its top, or else the file's name, with the first line if that is no sentence."""
    if heading := _HEADING.search(document.text[:500]):
        return heading[1].strip()[:_LONGEST_TITLE]
    name = PurePosixPath(document.doc_id).stem.replace("_", " ")
    line = document.text.lstrip().partition("\n")[0].strip()
    is_title = line and len(line) <= _LONGEST_TITLE and line[-1] not in ".!?。！？"
    return f"{name}: {line}" if is_title else name


def chunks_of(corpus: Corpus, chunking: BuiltinChunking) -> list[Chunk]:
    chunks = []
    for doc_id, document in sorted(corpus.items()):
        title = f"# {title_of(document)}" if chunking.titles else ""
        for span in chunk_spans(document.text, chunking.size, chunking.overlap):
            text = document.text[span.start : span.end]
            text = text if text.startswith(title) else f"{title}\n\n{text}"
            chunks.append(Chunk(text, doc_id, document.page_at(span.start)))
    return chunks


def _dense(
    questions: Sequence[Question], texts: list[str], embedder: TextEmbedder, settings: BuiltinSettings
) -> Iterator[Scores]:
    prefix = settings.embedder.query_prefix
    asked = embedder.embed([each.text for each in questions], prefix).copy()
    # A follow-up is searched for half-way between itself and the questions before it.
    if follow_ups := [at for at, each in enumerate(questions) if each.asked_before]:
        before = [" ".join(reversed(questions[at].asked_before)) for at in follow_ups]
        both = asked[follow_ups] + embedder.embed(before, prefix)
        asked[follow_ups] = both / (both**2).sum(axis=1, keepdims=True) ** 0.5
    index = embedder.embed(texts, settings.embedder.passage_prefix).astype(float)
    step = max(1, _SCORES_AT_ONCE // len(texts))
    for start in range(0, len(asked), step):
        yield from asked[start : start + step] @ index.T


def _keyword(questions: Sequence[Question], texts: list[str]) -> Iterator[Scores]:
    """BM25, as a share of what a chunk of average length gets that has each of the question's words once."""
    import bm25s

    logging.getLogger("bm25s").setLevel(logging.WARNING)
    words = [terms(text) for text in texts]
    holders = Counter(word for each in words for word in set(each))
    index = bm25s.BM25(k1=_K1, method="lucene", dtype="float64")
    if holders:
        index.index(words, show_progress=False)

    def scores(text: str) -> Scores:
        if not (known := sorted({word for word in terms(text) if word in holders})):
            return np.zeros(len(texts))
        rarity = np.log((len(texts) + 1) / (np.array([holders[word] for word in known]) + 0.5))
        return np.asarray(index.get_scores(known) * (1 + _K1) / rarity.sum())

    for each in questions:
        own = scores(each.text)
        yield (own + scores(" ".join(each.asked_before))) / 2 if each.asked_before else own


def _scores(
    questions: Sequence[Question], texts: list[str], embedder: TextEmbedder, settings: BuiltinSettings
) -> Iterator[Scores]:
    dense, keyword = _dense(questions, texts, embedder, settings), _keyword(questions, texts)
    # Scores are averaged, and not ranks: an embedder that cannot read a language still ranks it.
    hybrid = ((one + other) / 2 for one, other in zip(dense, keyword, strict=True))
    return {"dense": dense, "keyword": keyword, "hybrid": hybrid}[settings.retrieval.search]


def retrieve(
    project: Project,
    questions: Sequence[Question],
    corpus: Corpus,
    embedder: TextEmbedder,
    settings: BuiltinSettings,
) -> list[list[Passage]]:
    """For each question, the best chunks that reach the threshold, best first."""
    chunks, retrieval, reranker = chunks_of(corpus, settings.chunking), settings.retrieval, settings.reranker
    count = min(max(retrieval.top_n, reranker.candidates if reranker.model else 0), len(chunks))
    # A chunk that shares no word with the question is no result of a keyword search.
    floor = max(retrieval.similarity_threshold, 1e-6 if retrieval.search == "keyword" else -1)
    found = []
    for exact in _scores(questions, [chunk.text for chunk in chunks], embedder, settings):
        # In double precision and rounded, a score is the same whichever questions are asked beside it.
        scores = exact.round(6)
        enough = np.flatnonzero(scores >= max(np.partition(scores, -count)[-count], floor))
        best = enough[np.argsort(-scores[enough], kind="stable")[:count]]
        found.append([Passage(**chunks[at]._asdict(), score=scores[at]) for at in best])
    if reranker.model:
        asked = [" ".join([*each.asked_before[-1:], each.text]) for each in questions]
        found = rerank(project, reranker, asked, found)
    return [passages[: retrieval.top_n] for passages in found]
