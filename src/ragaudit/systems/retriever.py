"""The built-in system's search: cosine similarity over chunks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ragaudit.config.systems import BuiltinSettings
from ragaudit.core.records import Passage
from ragaudit.corpus.chunking import chunk_spans
from ragaudit.corpus.documents import Corpus
from ragaudit.systems.embedder import TextEmbedder, Vectors

_SCORES_AT_ONCE = 4_000_000


class _Chunk(NamedTuple):
    text: str
    doc_id: str
    page: int | None


def retrieve(
    questions: Vectors, corpus: Corpus, embedder: TextEmbedder, settings: BuiltinSettings
) -> Iterator[list[Passage]]:
    """For each question, the closest chunks that reach the threshold, closest first."""
    chunks = [
        _Chunk(document.text[span.start : span.end], doc_id, document.page_at(span.start))
        for doc_id, document in sorted(corpus.items())
        for span in chunk_spans(document.text, settings.chunking.size, settings.chunking.overlap)
    ]
    # In double precision and rounded, a score is the same whichever questions are asked beside it.
    index = embedder.embed([chunk.text for chunk in chunks], settings.embedder.passage_prefix).astype(float)
    top_n = min(settings.retrieval.top_n, len(chunks))
    step = max(1, _SCORES_AT_ONCE // len(chunks))
    for start in range(0, len(questions), step):
        for scores in (questions[start : start + step] @ index.T).round(6):
            lowest = max(np.partition(scores, -top_n)[-top_n], settings.retrieval.similarity_threshold)
            closest = sorted(np.flatnonzero(scores >= lowest).tolist(), key=lambda at: -scores[at])
            yield [Passage(**chunks[at]._asdict(), score=scores[at]) for at in closest[:top_n]]
