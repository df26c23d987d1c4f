"""Grouping questions by meaning. A sample is embedded, and its words place all the other questions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isqrt, log

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ragaudit.evaluators.rules.words import NOT, is_unspaced, terms
from ragaudit.stats.tallies import Codes
from ragaudit.systems.embedder import Vectors

Embed = Callable[[Sequence[str]], Vectors]

MOST_TOPICS = 24
_NAME_WORDS = 3
_MASKED = re.compile(r"\b(?:EMAIL|PHONE|CARD|KEY)-\d+")


def topic_terms(text: str) -> list[str]:
    """Numbers, and the placeholders of masked data, make no topic."""
    words = _MASKED.sub(" ", text)
    return [term for term in terms(words) if term != NOT and len(term) > 1 and term[0].isalpha()]


def _silhouette(distances: Vectors, group: Codes) -> float:
    members = np.eye(group.max() + 1, dtype=np.float32)[group]
    sizes, rows = members.sum(0), np.arange(len(group))
    totals = distances @ members
    own = totals[rows, group] / np.maximum(sizes[group] - 1, 1)
    totals[rows, group] = np.inf
    other = (totals / sizes).min(1)
    return float(((other - own) / np.maximum(np.maximum(own, other), 1e-6))[sizes[group] > 1].sum())


def cluster(vectors: Vectors) -> Codes:
    """Ward's method, cut where the groups stand furthest apart."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if (most := min(MOST_TOPICS, isqrt(2 * len(vectors)))) < 2:
        return np.zeros(len(vectors), np.intp)
    distances = np.maximum(1 - vectors @ vectors.T, 0)
    tree = linkage(np.sqrt(2 * distances[np.triu_indices(len(vectors), 1)]), "ward")
    cuts = [fcluster(tree, count, "maxclust") - 1 for count in range(2, most + 1)]
    best: Codes = max(cuts, key=lambda cut: _silhouette(distances, cut) if cut.any() else 0)
    # Ward's method never takes a merge back. Moving each question to its nearest centre does.
    for _ in range(10):
        centres = np.eye(best.max() + 1, dtype=np.float32)[best].T @ vectors
        nearest = (vectors @ (centres.T / np.linalg.norm(centres, axis=1))).argmax(1)
        best = np.unique(nearest, return_inverse=True)[1]
    return best


def names(questions: Sequence[str], group: Codes) -> list[str]:
    """The words that are common in a group and rare outside it, as people most often wrote them."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    inside: list[Counter[str]] = [Counter() for _ in range(int(group.max()) + 1)]
    for question, code in zip(questions, group, strict=True):
        words = [(term, word) for word in question.split() for term in topic_terms(word)]
        inside[code].update(dict.fromkeys((term for term, _ in words), 1))
        for term, word in words:
            spellings[term][term if is_unspaced(term) else word.strip(".,;:!?¿¡()\"'“”‘’")[:30]] += 1
    everywhere, found = sum(inside, Counter[str]()), list[str]()
    for counts, size in zip(inside, np.bincount(group), strict=True):
        # A word of one question alone may be a person's name.
        scores = {
            term: count * log(1 + count / size / (everywhere[term] / len(group))) * count / everywhere[term]
            for term, count in counts.items()
            if count > 1 or size == 1
        }
        best = sorted(scores, key=lambda term: -scores[term])[:_NAME_WORDS]
        best = [term for term in best if scores[term] > scores[best[0]] / 6]
        name = ", ".join(spellings[term].most_common(1)[0][0] for term in best) or "Various"
        found.append(f"{name} ({len(found) + 1})" if name in found else name)
    return found


@dataclass(frozen=True)
class Placer:
    """Gives each question its group, or -1 if it shares no word with the sample."""

    sample: pa.Array
    group: Codes
    vocabulary: dict[str, int]
    # By term and group: how strongly the term speaks for the group.
    weights: NDArray[np.float32]

    @classmethod
    def learn(cls, questions: Sequence[str], group: Codes) -> "Placer":
        held = [sorted(set(topic_terms(each))) for each in questions]
        vocabulary = {term: at for at, term in enumerate(dict.fromkeys(t for each in held for t in each))}
        counts = np.zeros((len(vocabulary), int(group.max()) + 1))
        for each, code in zip(held, group, strict=True):
            counts[[vocabulary[term] for term in each], code] += 1
        rarity = np.log(1 + len(questions) / counts.sum(1, keepdims=True))
        centroids = np.sqrt(counts) * rarity
        weights = centroids / np.maximum(np.linalg.norm(centroids, axis=0), 1e-9) * rarity
        return cls(pa.array(questions, pa.string()), group, vocabulary, weights.astype(np.float32))

    def place(self, questions: pa.Array) -> Codes:
        known = pc.index_in(questions, self.sample).fill_null(-1).to_numpy()
        placed = np.where(known < 0, -1, self.group[known])
        if (known < 0).any():
            placed[known < 0] = self._by_words(questions.filter(pa.array(known < 0)))
        return placed

    def _by_words(self, questions: pa.Array) -> Codes:
        from scipy.sparse import csr_array

        split = pc.utf8_split_whitespace(pc.replace_substring_regex(questions, r"\d+", " "))
        words = split.flatten().dictionary_encode()
        held = [
            [self.vocabulary[term] for term in terms(word) if term in self.vocabulary]
            for word in words.dictionary.to_pylist()
        ]
        ends = np.cumsum([0, *map(len, held)])
        in_words = csr_array(
            (np.ones(ends[-1], np.float32), [at for each in held for at in each], ends),
            (len(held), len(self.vocabulary)),
        )
        in_questions = csr_array(
            (np.ones(len(words), np.float32), words.indices.to_numpy(), split.offsets.to_numpy()),
            (len(questions), len(held)),
        )
        scores = in_questions @ (in_words @ self.weights)
        return np.where(scores.any(1), scores.argmax(1), -1)
