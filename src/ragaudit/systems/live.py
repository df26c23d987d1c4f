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
from ragaudit.core.secrets import HIDDEN, redact_json, secrets
from ragaudit.corpus.documents import Corpus, corpus_digest
from ragaudit.storage.store import Store
from ragaudit.systems.system import AskedSystem, Question, TimedAnswer

L = TypeVar("L", bound=LiveSettings, covariant=True)

# An application takes fewer calls at once than a model provider. For more, the user sets `concurrency`.
_CEILING = 32
_FAILURES_IN_A_ROW = 10


def new_session() -> str:
    return str(uuid.uuid4())


class LiveSystem(AskedSystem[L]):
    """A kind gives `identify`, `cache_key_request`, `send` and `read`, and `opened` if it connects."""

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

    def cut_off(self, replies: dict[str, Json]) -> dict[str, str]:
        """By key, the replies that only the others show to be incomplete, each with its error."""
        return {}

    @contextmanager
    def _store(self) -> Iterator[Store]:
        folder = TemporaryDirectory() if self.settings.asks_always else nullcontext(self.project.local)
        with folder as path, Store(Path(path), ANSWERS) as store:
            yield store

    def answer(self, questions: Sequence[Question], corpus: Corpus, identity: Json) -> list[TimedAnswer]:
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
                usable=lambda key, reply: bool(reply) and not asking.read(key, reply).error,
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
            replies = {
                key: each.value
                for key, each in outcomes.items()
                if each.value and not asking.read(key, each.value).error
            }
            cut = self.cut_off(replies)
            store.put_many(dict.fromkeys(cut, b"{}"))
        if whole := [reply for key, reply in replies.items() if key not in cut]:
            self.check_replies(whole)
        return [
            TimedAnswer(asking.read(key, each.value), each.latency_s, each.at)
            if each.value and key not in cut
            else TimedAnswer(failure(texts[key], cut.get(key) or str(each.error)))
            for key, each in outcomes.items()
        ]


def failure(question: str, error: str) -> Trace:
    return Trace(question=question, answer="", error=error)


def _text_of(trace: Trace) -> str:
    passages = (part for each in trace.retrieved or [] for part in (each.text, each.doc_id))
    return "\n".join(filter(None, (trace.answer, trace.reasoning, *passages)))


class _Asking:
    """One run's calls, by key. It gives up on a system that only fails."""

    def __init__(self, system: LiveSystem[LiveSettings], questions: dict[str, str]) -> None:
        self._system = system
        self._questions = questions
        self.tolerated = system.settings.max_error_rate * len(questions)
        self._secrets = secrets()
        self._last_read: dict[str, tuple[Json, Trace]] = {}
        self._errors: list[str] = []
        self._in_a_row = 0

    def _content(self, key: str, reply: Json) -> Trace:
        """Reading is slow, so it is done once for each reply."""
        if key not in self._last_read or self._last_read[key][0] != reply:
            try:
                self._last_read[key] = reply, self._system.read(self._questions[key], reply)
            except Failed as fault:
                self._last_read[key] = reply, failure(self._questions[key], str(fault))
        return self._last_read[key][1]

    def read(self, key: str, reply: Json) -> Trace:
        """What a stored reply says, or why it is no answer."""
        content = self._content(key, reply)
        if _text_of(content).count(HIDDEN) > reply.get("hidden", 0):
            return failure(content.question, "Text was hidden in the stored reply as a possible key.")
        return content

    def _for_the_store(self, key: str, reply: Json) -> Json:
        """Without any key of the environment, unless that would rewrite the answer or a passage.

        `hidden` counts the marks that these came with. A reply that shows more of them when it is read
        later, as by a new mapping, has lost some of its text and is asked again.
        """
        text = _text_of(self._content(key, reply))
        if others := [secret for secret in self._secrets if secret not in text]:
            reply = redact_json(reply, others)
        return reply | {"hidden": text.count(HIDDEN)} if HIDDEN in text else reply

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
        reply = self._for_the_store(key, reply)
        if error := self.read(key, reply).error:
            self._fail(error)
        else:
            self._in_a_row = 0
        # A reply that does not fit is stored too, so that fixing the mapping costs no call.
        return reply

    def _fail(self, error: str) -> None:
        self._errors.append(error)
        self._in_a_row += 1
