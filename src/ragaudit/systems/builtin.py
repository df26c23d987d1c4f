"""The built-in RAG system: chunks and a search, then an extractive reader or a language model."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ragaudit.config.systems import BuiltinSettings, SystemSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.records import Case, Passage, Trace
from ragaudit.corpus.documents import Corpus
from ragaudit.models.request import Request
from ragaudit.storage.project import Project
from ragaudit.systems.embedder_files import identify_embedder
from ragaudit.systems.prompt import fitting, prompt
from ragaudit.systems.system import AskedSystem, Question, TimedAnswer, now, sample_cases

if TYPE_CHECKING:
    from ragaudit.systems.embedder import TextEmbedder

READER = "extractive reader"
_KEY = "system.llm"
_FOR_A_MODEL_ONLY: tuple[str, ...] = ("generation.system_prompt", "llm.params.")
_FOR_THE_READER_ONLY = ("generation.sentences",)


class BuiltinSystem(AskedSystem[BuiltinSettings]):
    def identify(self) -> Json:
        components = {"embedder": identify_embedder(self.settings.embedder, self.project.home).to_json()}
        if self.settings.reranker.model:
            components["reranker"] = identify_embedder(self.settings.reranker, self.project.home).to_json()
        if self.settings.llm.model:
            from ragaudit.models.pins import identify

            components["llm"] = {"name": self.settings.llm.model} | identify(self.settings.llm, _KEY)
        return components

    def unreached(self) -> dict[str, str]:
        idle, advice = (
            _FOR_A_MODEL_ONLY,
            "The extractive reader has no use for it. Set llm.model, or remove it.",
        )
        if self.settings.llm.model:
            idle, advice = (
                _FOR_THE_READER_ONLY,
                "Only the extractive reader uses it. Remove it, or llm.model.",
            )
        unreached = {key: advice for key in self.settings.given() if key.startswith(idle)}
        if not self.settings.reranker.model and self.settings.reranker.digest:
            unreached["reranker.digest"] = "Set reranker.model, or remove it."
        return unreached

    def why_no_passages(self) -> str | None:
        return None

    @cached_property
    def _embedder(self) -> "TextEmbedder":
        from ragaudit.systems.embedder import TextEmbedder

        return TextEmbedder(self.project, self.settings.embedder)

    def search(self, questions: Sequence[Question], corpus: Corpus) -> dict[Question, list[Passage]]:
        """The passages that the reader or the model gets for each question."""
        from ragaudit.systems.retriever import retrieve

        if not any(document.text.strip() for document in corpus.values()):
            raise RagauditError(
                "The built-in system has nothing to search. Put documents in corpus/, or set system.kind in "
                "params.yaml to evaluate your own application."
            )
        if self.given:
            found = [self.given[each.text] for each in questions]
        else:
            found = retrieve(self.project, questions, corpus, self._embedder, self.settings)
        return {
            question: fitting(question, passages, self.settings)
            for question, passages in zip(questions, found, strict=True)
        }

    def requests(self, found: dict[Question, list[Passage]]) -> dict[Question, Request[str]]:
        """In query mode the model is not asked when nothing was retrieved."""
        requests = {}
        for question, passages in found.items():
            if passages or self.settings.generation.mode == "chat":
                system, user = prompt(question.text, passages, self.settings.generation)
                requests[question] = Request(
                    system=system,
                    history=question.history,
                    user=user,
                    parse=str,
                    repeat=question.repeat,
                    keep_cut=True,
                    question=question.text,
                )
        # Prompts that start alike go one after another, so that the server's prompt cache serves them.
        return dict(sorted(requests.items(), key=lambda item: item[1].user))

    def answer(self, questions: Sequence[Question], corpus: Corpus, identity: Json) -> list[TimedAnswer]:
        found = self.search(questions, corpus)
        answers = self._generate(found) if self.settings.llm.model else self._extract(found, corpus)
        refusal = self.settings.generation.refusal_response
        return [
            answers.get(each) or TimedAnswer(_unpaid(each, found[each], refusal), answered_at=now())
            for each in questions
        ]

    def _extract(self, found: dict[Question, list[Passage]], corpus: Corpus) -> dict[Question, TimedAnswer]:
        from ragaudit.systems.reader import Reader

        reader = Reader(found, corpus, self._embedder, self.settings)
        answers = {}
        for question, passages in found.items():
            start = time.perf_counter()
            answer = reader.read(question)
            latency_s = round(time.perf_counter() - start, 6)
            answers[question] = TimedAnswer(_unpaid(question, passages, answer, READER), latency_s, now())
        return answers

    def _generate(self, found: dict[Question, list[Passage]]) -> dict[Question, TimedAnswer]:
        from ragaudit.models.budget import project_budget
        from ragaudit.models.client import ModelClient

        client = ModelClient(self.settings.llm, self.project.local, project_budget(self.project), _KEY)
        requests = self.requests(found)
        answers = {}
        for question, reply in zip(requests, client.ask(list(requests.values())), strict=True):
            content = Trace(
                question=question.text,
                retrieved=found[question],
                answer=reply.value or "",
                reasoning=reply.reasoning,
                model=reply.model,
                tokens=reply.tokens,
                cost_usd=reply.cost_usd,
                error=reply.error,
            )
            answers[question] = TimedAnswer(content, reply.latency_s, reply.answered_at)
        return answers


def _unpaid(question: Question, passages: list[Passage], answer: str, model: str | None = None) -> Trace:
    return Trace(question=question.text, retrieved=passages, answer=answer, model=model, tokens=0, cost_usd=0)


def llm_requests(
    project: Project, settings: SystemSettings, cases: Sequence[Case], corpus: Corpus
) -> list[Request[str]]:
    """What a run would ask of our model client, without asking."""
    if not (isinstance(settings, BuiltinSettings) and settings.llm.model and cases):
        return []
    system = BuiltinSystem(project, settings)
    found = system.search(system.questions(sample_cases(cases, settings.limit)), corpus)
    return list(system.requests(found).values())
