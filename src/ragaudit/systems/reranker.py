"""Ordering passages with a cross-encoder, which reads the question and a passage together."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ragaudit.config.systems import Reranker
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.core.records import Passage
from ragaudit.storage.project import Project
from ragaudit.systems.embedder import OnnxModel, Vectors, computed_once, on_all_cores
from ragaudit.systems.embedder_files import identify_embedder

Pair = tuple[str, str]


def rerank(
    project: Project, settings: Reranker, questions: Sequence[str], found: Sequence[list[Passage]]
) -> list[list[Passage]]:
    """Each passage keeps the search's score, which is what the threshold is about."""
    identity = identify_embedder(settings, project.home)

    @cache
    def model() -> OnnxModel:
        loaded = OnnxModel(identity, project.home, "reranker")
        loaded.tokenizer.enable_truncation(loaded.window)
        return loaded

    def logit(encoding: Any) -> Any:
        output = model().run([encoding.ids], [encoding.type_ids])
        if output.ndim > 2 or output.size > 2:
            raise RagauditError(
                f"reranker.model: {settings.model} gives no single score for a question and a passage. "
                "Name a cross-encoder, such as cross-encoder/ms-marco-MiniLM-L6-v2."
            )
        logits = output.ravel()
        # Of two classes, the second is "relevant".
        return np.diff(logits) if logits.size == 2 else logits

    def logits(pairs: list[Pair]) -> Vectors:
        return np.asarray(on_all_cores(logit, model().tokenizer.encode_batch(pairs)), dtype=np.float32)

    asked = list(zip(questions, found, strict=True))
    files = digest(identity.files)
    keys = {
        (question, each.text): digest(["reranker", files, question, each.text])
        for question, passages in asked
        for each in passages
    }
    rows = computed_once(project, "Reranking", keys, logits)
    fit = {pair: float(np.frombuffer(row, dtype=np.float32)[0]) for pair, row in rows.items()}
    return [sorted(passages, key=lambda each: -fit[question, each.text]) for question, passages in asked]
