"""A system that is asked one question at a time, with each reply stored as it arrives."""

import uuid
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from ragaudit.calls.faults import Failed
from ragaudit.corpus.documents import Corpus, corpus_digest
from ragaudit.errors import RagauditError
from ragaudit.files import Json, digest
from ragaudit.records import Trace
from ragaudit.store import Store
from ragaudit.systems.settings import LiveSettings
from ragaudit.systems.system import AskedSystem, Question

L = TypeVar("L", bound=LiveSettings, covariant=True)

# An application bears less than a model provider does, so more in flight has to be asked for.
_CEILING = 32
_FAILURES_IN_A_ROW = 10


def new_session() -> str:
    return str(uuid.uuid4())


class LiveSystem(AskedSystem[L]):
    """A kind gives `identify`, `sent`, `send` and `read`, and `opened` if it connects or provisions."""

    def opened(self, corpus: Corpus) -> AbstractAsyncContextManager[object]:
        """Entered around the calls to `send`, and only if there are any."""
        return nullcontext()

    @abstractmethod
    def sent(self, question: str) -> object:
        """All that the system gets for a question, as JSON, but for the session and keys."""

    @abstractmethod
    async def send(self, question: str, session_id: str) -> Json:
        """The raw reply, which is what is stored. Raises the faults of `calls.faults`."""

    @abstractmethod
    def read(self, question: str, reply: Json) -> Trace:
        """The raw reply as a trace. Raises Failed if it holds no answer."""

    def check_replies(self, replies: Sequence[Json]) -> None:
        """Raise RagauditError for a mistake that shows only across all the replies of a run."""

    async def ask(self, question: str, session_id: str | None = None) -> Trace:
        """One question, inside `opened`, neither stored nor retried."""
        return self.read(question, await self.send(question, session_id or new_session()))

    @contextmanager
    def _store(self) -> Iterator[Store]:
        folder = TemporaryDirectory() if self.settings.asks_always else nullcontext(self.project.local)
        with folder as path, Store(Path(path), "answers") as store:
            yield store

    def _trace(self, question: str, reply: Json) -> Trace:
        try:
            return self.read(question, reply)
        except Failed as fault:
            return Trace(question=question, answer="", error=str(fault))

    async def _attempt(self, question: str, tolerated: float) -> Json:
        if self._in_a_row >= _FAILURES_IN_A_ROW and self._failures > tolerated:
            raise RagauditError(
                f"Stopped after {self._in_a_row} failures in a row. {self._last_error}\n"
                "The answers so far are kept, and the next run asks only for the missing ones."
            )
        try:
            reply = await self.send(question, new_session())
        except Failed as fault:
            self._count(str(fault))
            raise
        # A reply that does not fit is stored too, so that mending the mapping costs no call.
        self._count(self._trace(question, reply).error)
        return reply

    def _count(self, error: str | None) -> None:
        self._in_a_row: int = self._in_a_row + 1 if error else 0
        self._failures: int = self._failures + bool(error)
        self._last_error = error

    def answer(self, questions: Sequence[Question], corpus: Corpus, identity: Json) -> list[Trace]:
        from ragaudit.calls.engine import Engine

        stem = digest([self.settings.kind, identity, corpus_digest(corpus)])
        keys = [digest([stem, self.sent(text), text, repeat]) for text, repeat in questions]
        texts = {key: question.text for key, question in zip(keys, questions, strict=True)}
        tolerated = self.settings.max_error_rate * len(keys)
        self._in_a_row = self._failures = 0
        with self._store() as store:
            outcomes = Engine(store, self.settings, "system", _CEILING).run(
                {key: partial(self._attempt, text, tolerated) for key, text in texts.items()},
                self.opened(corpus),
                usable=lambda key, reply: bool(reply) and not self._trace(texts[key], reply).error,
            )
            fresh = [key for key, outcome in outcomes.items() if not outcome.stored]
            failed = sum(outcome.error is not None for outcome in outcomes.values())
            if fresh and failed <= tolerated and self.identify() != identity:
                store.put_many(dict.fromkeys(fresh, b"{}"))
                raise RagauditError(
                    "The system's version changed during the run, so its answers are of two versions and "
                    "were dropped. Run again once it is settled."
                )
        traces = []
        for key, outcome in outcomes.items():
            if outcome.value is None:
                traces.append(Trace(question=texts[key], answer="", error=outcome.error))
            else:
                timing = {"latency_s": outcome.latency_s, "answered_at": outcome.at}
                traces.append(self._trace(texts[key], outcome.value).model_copy(update=timing))
        if replies := [
            o.value for o, t in zip(outcomes.values(), traces, strict=True) if o.value and not t.error
        ]:
            self.check_replies(replies)
        return traces
