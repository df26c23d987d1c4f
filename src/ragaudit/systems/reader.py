"""Answering without a language model, by copying the sentence or table row that fits the question best."""

import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ragaudit.corpus.documents import Corpus
from ragaudit.evaluators.rules.words import sentences, terms
from ragaudit.records import Passage
from ragaudit.systems.embedder import TextEmbedder, Vectors
from ragaudit.systems.settings import BuiltinSettings
from ragaudit.systems.system import Question

NOTHING_TO_COPY = "I don't know."

_HEADING_OR_RULE = re.compile(r"#{1,6} .*|[\W_]*")
_TABLE_ROW = re.compile(r"\|.*\|")
# How a sentence's fit is made up, and the least fit that is worth an answer in query mode.
_MEANING, _WORDS, _SUBJECT, _PASSAGE = 0.3, 0.35, 0.15, 0.2
_ENOUGH = 0.4
_NEARLY_AS_GOOD = 0.02
# Fits differ by hundredths, where a model's logits differ by units.
_TEMPERATURE_SCALE = 0.05


class _Sentence(NamedTuple):
    text: str
    terms: frozenset[str]
    vector: int


def _units(text: str) -> list[str]:
    """Sentences and whole table rows, without headings."""
    blocks = re.split(r"^(\|.*\||#{1,6} .*)$", text, flags=re.MULTILINE)
    units = (
        unit for block in blocks for unit in ([block] if _TABLE_ROW.fullmatch(block) else sentences(block))
    )
    return [unit for unit in units if not _HEADING_OR_RULE.fullmatch(unit)]


class Reader:
    def __init__(
        self, passages: set[str], corpus: Corpus, embedder: TextEmbedder, settings: BuiltinSettings
    ) -> None:
        self._settings = settings
        units = {text: _units(text) for text in passages}
        rows = {unit: row for row, unit in enumerate({unit for each in units.values() for unit in each})}
        self._vectors = embedder.embed(list(rows), settings.embedder.passage_prefix) if rows else np.empty(0)
        self._sentences = {
            text: [_Sentence(unit, frozenset(terms(unit)), rows[unit]) for unit in each]
            for text, each in units.items()
        }
        self._context = {text: frozenset(terms(text)) for text in passages}
        self._titles: dict[str | None, frozenset[str]] = {
            doc_id: frozenset(terms(document.text.lstrip().partition("\n")[0][:120]))
            for doc_id, document in corpus.items()
        }
        everything = [set(terms(each)) for document in corpus.values() for each in sentences(document.text)]
        self._counts = Counter(term for each in everything for term in each)
        self._total = len(everything)

    def _fits(self, question: str, vector: Vectors, passages: Sequence[Passage]) -> dict[str, float]:
        rarity = {term: math.log(1 + self._total / (1 + self._counts[term])) for term in terms(question)}
        whole = sum(rarity.values()) or 1

        def share(found: frozenset[str]) -> float:
            return sum(weight for term, weight in rarity.items() if term in found) / whole

        fits: dict[str, float] = {}
        for passage in passages:
            # A document's sentences are about its title's subject, whether or not they repeat it.
            title = self._titles[passage.doc_id]
            setting = _SUBJECT * share(title | self._context[passage.text]) + _PASSAGE * (passage.score or 0)
            for sentence in self._sentences[passage.text]:
                meaning = float(self._vectors[sentence.vector] @ vector)
                fit = setting + _MEANING * meaning + _WORDS * share(title | sentence.terms)
                fits[sentence.text] = max(fit, fits.get(sentence.text, fit))
        return fits

    def read(self, question: Question, vector: Vectors, passages: Sequence[Passage]) -> str:
        generation, temperature = self._settings.generation, self._settings.llm.temperature
        fits = self._fits(question.text, vector, passages)
        if generation.mode == "query" and max(fits.values(), default=0) < _ENOUGH:
            return generation.refusal_response
        if not fits:
            return NOTHING_TO_COPY
        if temperature:
            # Gumbel noise makes the best of these a draw from the softmax of the fits.
            draw, scale = random.Random(str(question)).random, temperature * _TEMPERATURE_SCALE
            fits = {text: fit - scale * math.log(-math.log(draw())) for text, fit in fits.items()}
        ranked = sorted(fits, key=fits.__getitem__, reverse=True)
        return "\n".join(text for text in ranked[:2] if fits[text] >= fits[ranked[0]] - _NEARLY_AS_GOOD)
