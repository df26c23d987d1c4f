"""Keyword search with BM25, which needs no model and works in any language."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log

from ragaudit.core.records import Passage
from ragaudit.corpus.chunking import chunk_spans
from ragaudit.corpus.documents import Corpus
from ragaudit.evaluators.rules.words import terms

_K1, _B = 1.2, 0.75
_PASSAGE_SIZE = 700


class KeywordIndex:
    def __init__(self, texts: Sequence[str]) -> None:
        counted = [Counter(terms(text)) for text in texts]
        mean_length = sum(each.total() for each in counted) / max(len(counted), 1) or 1
        self._size = len(texts)
        self._weights: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for index, counts in enumerate(counted):
            damping = _K1 * (1 - _B + _B * counts.total() / mean_length)
            for term, count in counts.items():
                self._weights[term].append((index, count / (count + damping)))

    def rank(self, query: str) -> list[int]:
        """The texts that share a term with the query, best first."""
        scores: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(terms(query)):
            if holders := self._weights.get(term):
                rarity = log((self._size + 1) / (len(holders) + 0.5))
                for index, weight in holders:
                    scores[index] += rarity * weight
        return sorted(scores, key=lambda index: -scores[index])


class PassageSearch:
    """The passages most likely to answer a question that is said to have no answer."""

    def __init__(self, corpus: Corpus) -> None:
        self._passages = [
            Passage(text=each.text[span.start : span.end], doc_id=each.doc_id, page=each.page_at(span.start))
            for each in corpus.values()
            for span in chunk_spans(each.text, _PASSAGE_SIZE, 0)
        ]
        # A passage seldom names its subject, and the document's name often does.
        self._index = KeywordIndex([f"{each.doc_id} {each.text}" for each in self._passages])

    def likeliest(self, question: str, count: int = 3) -> list[Passage]:
        return [self._passages[index] for index in self._index.rank(question)[:count]]
