"""The built-in RAG system: chunks, embeddings and top-N, then an extractive reader or a language model."""

import time
from collections.abc import Sequence

from ragaudit.corpus.documents import Corpus
from ragaudit.errors import RagauditError
from ragaudit.files import Json
from ragaudit.records import Trace
from ragaudit.systems.embedder_files import identify_embedder
from ragaudit.systems.settings import BuiltinSettings
from ragaudit.systems.system import AskedSystem, Question, now

READER = "extractive reader"


class BuiltinSystem(AskedSystem[BuiltinSettings]):
    def identify(self) -> Json:
        return {"embedder": identify_embedder(self.settings.embedder, self.project.home), "llm": None}

    def answer(self, questions: Sequence[Question], corpus: Corpus, identity: Json) -> list[Trace]:
        from ragaudit.systems.embedder import TextEmbedder
        from ragaudit.systems.reader import Reader
        from ragaudit.systems.retriever import retrieve

        if not any(document.text.strip() for document in corpus.values()):
            raise RagauditError(
                "The built-in system has nothing to search. Put documents in corpus/, or set system.kind in "
                "params.yaml to evaluate your own application."
            )
        settings = self.settings
        embedder = TextEmbedder(self.project, settings.embedder)
        vectors = embedder.embed([question.text for question in questions], settings.embedder.query_prefix)
        found = list(retrieve(vectors, corpus, embedder, settings))
        reader = Reader({passage.text for each in found for passage in each}, corpus, embedder, settings)
        traces = []
        for question, vector, passages in zip(questions, vectors, found, strict=True):
            start = time.perf_counter()
            answer = reader.read(question, vector, passages)
            traces.append(
                Trace(
                    question=question.text,
                    retrieved=passages,
                    answer=answer,
                    model=READER,
                    latency_s=round(time.perf_counter() - start, 6),
                    tokens=0,
                    cost_usd=0,
                    answered_at=now(),
                )
            )
        return traces
