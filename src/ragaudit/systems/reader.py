"""Answering without a language model, by copying the sentences or table rows that fit the question best."""

import math
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ragaudit.config.systems import BuiltinSettings
from ragaudit.core.records import Passage
from ragaudit.core.sentences import sentences
from ragaudit.corpus.documents import Corpus
from ragaudit.evaluators.rules.words import terms
from ragaudit.systems.embedder import TextEmbedder
from ragaudit.systems.system import Question

NOTHING_TO_COPY = "I don't know."

_HEADING_OR_RULE = re.compile(r"#{1,6} .*|[\W_]*")
_TABLE_ROW = re.compile(r"\|.*\|")
# A sentence's fit is its likeness in meaning, and the question's words in it and in its passage.
_MEANING, _WORDS, _PASSAGE = 0.4, 0.4, 0.2
_ENOUGH = 0.38
_NEARLY_AS_GOOD = 0.1
_MOST_SENTENCES = 3
# Fits differ by hundredths, where a model's logits differ by units.
_TEMPERATURE_SCALE = 0.05


def _units(text: str) -> list[str]:
    """Sentences and whole table rows, without headings."""
    blocks = re.split(r"^(\|.*\||#{1,6} .*)$", text, flags=re.MULTILINE)
    units = (
        unit for block in blocks for unit in ([block] if _TABLE_ROW.fullmatch(block) else sentences(block))
    )
    return [unit for unit in units if not _HEADING_OR_RULE.fullmatch(unit)]


class Reader:
    """A document's sentences are taken to be about its title's subject, whether or not they repeat it."""

    def __init__(
        self,
        found: Mapping[Question, Sequence[Passage]],
        corpus: Corpus,
        embedder: TextEmbedder,
        settings: BuiltinSettings,
    ) -> None:
        self._found = found
        self._settings = settings
        self._titles: dict[str | None, frozenset[str]] = {
            doc_id: frozenset(terms(document.text.lstrip().partition("\n")[0][:120]))
            for doc_id, document in corpus.items()
        }
        everything = [set(terms(each)) for document in corpus.values() for each in sentences(document.text)]
        self._counts = Counter(term for each in everything for term in each)
        self._total = len(everything)
        self._units = {text: _units(text) for text in {each.text for got in found.values() for each in got}}
        units = list({unit for each in self._units.values() for unit in each})
        self._terms = {text: frozenset(terms(text)) for text in (*self._units, *units)}
        self._meanings = dict(
            zip(units, embedder.embed(units, settings.embedder.passage_prefix), strict=True)
        )
        asked = embedder.embed([self._point(each) for each in found], settings.embedder.query_prefix)
        self._asked = dict(zip(found, asked, strict=True))

    def _point(self, question: Question) -> str:
        """The question without its subject, which would favour any sentence that merely names it."""
        if not (passages := self._found[question]):
            return question.text
        title = self._titles[passages[0].doc_id]
        kept = (word for word in question.text.split() if not (own := terms(word)) or not title >= set(own))
        return " ".join(kept) or question.text

    def _fits(self, question: Question) -> dict[str, float]:
        rarity = {term: math.log(1 + self._total / (1 + self._counts[term])) for term in terms(question.text)}
        whole = sum(rarity.values()) or 1

        def share(text: str, title: frozenset[str]) -> float:
            own = self._terms[text]
            return sum(weight for term, weight in rarity.items() if term in own or term in title) / whole

        fits: dict[str, float] = {}
        for passage in self._found[question]:
            title = self._titles[passage.doc_id]
            around = _PASSAGE * share(passage.text, title)
            for unit in self._units[passage.text]:
                meaning = float(self._meanings[unit] @ self._asked[question])
                fit = around + _MEANING * meaning + _WORDS * share(unit, title)
                fits[unit] = max(fit, fits.get(unit, fit))
        return fits

    def read(self, question: Question) -> str:
        generation, temperature = self._settings.generation, self._settings.llm.temperature
        fits = self._fits(question)
        if generation.mode == "query" and max(fits.values(), default=0) < _ENOUGH:
            return generation.refusal_response
        if not fits:
            return NOTHING_TO_COPY
        if temperature:
            # Gumbel noise makes the best of these a draw from the softmax of the fits.
            seed = f"Question(text={question.text!r}, repeat={question.repeat})"
            draw, scale = random.Random(seed).random, temperature * _TEMPERATURE_SCALE
            fits = {text: fit - scale * math.log(-math.log(draw())) for text, fit in fits.items()}
        best = sorted(fits, key=fits.__getitem__, reverse=True)[: generation.sentences or _MOST_SENTENCES]
        floor = -math.inf if generation.sentences else fits[best[0]] - _NEARLY_AS_GOOD
        return "\n\n".join(text for text in best if fits[text] >= floor)
