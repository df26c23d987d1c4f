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
from ragaudit.calls.sharing import ANSWERS
from ragaudit.config.systems import LiveSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest
from ragaudit.core.records import Trace
from ragaudit.corpus.documents import Corpus, corpus_digest
from ragaudit.storage.store import Store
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
    def cache_key_request(self, question: str) -> object:
        """All that the system gets for a question, as JSON, but for the session and keys."""

    @abstractmethod
    async def send(self, question: str, session_id: str) -> Json:
        """The raw reply, never empty, which is what is stored. Raises the faults of `calls.faults`."""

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
        with folder as path, Store(Path(path), ANSWERS) as store:
            yield store

    def answer(self, questions: Sequence[Question], corpus: Corpus, identity: Json) -> list[Trace]:
        from ragaudit.calls.engine import Engine

        stem = digest([self.settings.kind, identity, corpus_digest(corpus)])
        texts = {
            digest([stem, self.cache_key_request(text), text, repeat]): text for text, repeat in questions
        }
        asking = _Asking(self, texts)
        with self._store() as store:
            outcomes = Engine(store, self.settings, "system", _CEILING).run(
                {key: partial(asking.attempt, key) for key in texts},
                self.opened(corpus),
                usable=asking.usable,
            )
            fresh = [key for key, outcome in outcomes.items() if not outcome.stored]
            failed = sum(outcome.error is not None for outcome in outcomes.values())
            # After too many failures the run stops anyway, and they say more than a dead version.url would.
            if fresh and failed <= asking.tolerated and self.identify() != identity:
                store.put_many(dict.fromkeys(fresh, b"{}"))
                raise RagauditError(
                    "The system's version changed during the run, so its answers are of two versions and "
                    "were dropped. Run again once it is settled."
                )
        traces, replies = [], []
        for key, outcome in outcomes.items():
            if outcome.value is None:
                traces.append(Trace(question=texts[key], answer="", error=outcome.error))
                continue
            timing = {"latency_s": outcome.latency_s, "answered_at": outcome.at}
            traces.append(asking.traces[key].model_copy(update=timing))
            if not traces[-1].error:
                replies.append(outcome.value)
        if replies:
            self.check_replies(replies)
        return traces


class _Asking:
    """One run's calls, by key. It reads each reply once, and gives up on a system that only fails."""

    def __init__(self, system: LiveSystem[LiveSettings], questions: dict[str, str]) -> None:
        self._system = system
        self._questions = questions
        self.tolerated = system.settings.max_error_rate * len(questions)
        self.traces: dict[str, Trace] = {}
        self._errors: list[str] = []
        self._in_a_row = 0

    def usable(self, key: str, reply: Json) -> bool:
        if not reply:
            return False
        try:
            self.traces[key] = self._system.read(self._questions[key], reply)
        except Failed as fault:
            self.traces[key] = Trace(question=self._questions[key], answer="", error=str(fault))
        return not self.traces[key].error

    async def attempt(self, key: str) -> Json:
        if self._in_a_row >= _FAILURES_IN_A_ROW and len(self._errors) > self.tolerated:
            raise RagauditError(
                f"Stopped after {self._in_a_row} failures in a row. {self._errors[-1]}\n"
                f"{self._system.settings.what_is_kept()}"
            )
        try:
            reply = await self._system.send(self._questions[key], new_session())
        except Failed as fault:
            self._fail(str(fault))
            raise
        if self.usable(key, reply):
            self._in_a_row = 0
        else:
            self._fail(str(self.traces[key].error))
        # A reply that does not fit is stored too, so that fixing the mapping costs no call.
        return reply

    def _fail(self, error: str) -> None:
        self._errors.append(error)
        self._in_a_row += 1
