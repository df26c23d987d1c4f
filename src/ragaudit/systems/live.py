"""A system that is asked one question at a time, with each reply stored as it arrives."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from ragaudit.calls.faults import Failed, Retry, Unfinished
from ragaudit.calls.sharing import ANSWERS
from ragaudit.config.systems import LiveSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest
from ragaudit.core.records import Trace, Turn
from ragaudit.core.secrets import HIDDEN, redact_json, secrets
from ragaudit.corpus.documents import Corpus, corpus_digest
from ragaudit.storage.store import Store
from ragaudit.systems.sessions import EARLIER, Session, in_playing_order, opening
from ragaudit.systems.system import AskedSystem, Question, TimedAnswer

L = TypeVar("L", bound=LiveSettings, covariant=True)

# An application takes fewer calls at once than a model provider. For more, the user sets `concurrency`.
_CEILING = 32
_FAILURES_IN_A_ROW = 10


class NotStored(Exception):
    """So many calls are needed, and `stored_only` forbids them."""

    def __init__(self, calls: int) -> None:
        self.calls = calls


class LiveSystem(AskedSystem[L]):
    """A kind gives `identify`, `cache_key_request`, `send` and `read`, and `opened` if it connects."""

    stored_only = False

    def opened(self, corpus: Corpus) -> AbstractAsyncContextManager[object]:
        """Entered around the calls to `send`, and only if there are any."""
        return nullcontext()

    @property
    @abstractmethod
    def keeps_session(self) -> bool:
        """It is not sent the history, but remembers what was said under a session's id."""

    @abstractmethod
    def cache_key_request(self, question: str, history: Sequence[Turn] = ()) -> object:
        """All that the system gets for a question, as JSON, but for the session and keys."""

    @abstractmethod
    async def send(self, question: str, session_id: str, history: Sequence[Turn] = ()) -> Json:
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

    def _cache_key(self, stem: str, question: Question) -> str:
        # A session gets only the user's turns, so the others cannot change its answer.
        history = [turn for turn in question.history if turn.role == "user" or not self.keeps_session]
        earlier = [self.keeps_session, *(turn.to_json() for turn in history)] if history else []
        request = self.cache_key_request(question.text, history)
        return digest([stem, request, question.text, question.repeat, *earlier])

    def answer(self, questions: Sequence[Question], corpus: Corpus, identity: Json) -> list[TimedAnswer]:
        from ragaudit.calls.engine import Engine

        stem = digest([self.settings.kind, identity, corpus_digest(corpus)])
        keys = {question: self._cache_key(stem, question) for question in questions}
        asked = {keys[each]: each for each in (in_playing_order(keys) if self.keeps_session else keys)}
        asking = _Asking(self, asked)

        def usable(key: str, reply: Json) -> bool:
            return bool(reply) and not asking.read(key, reply).error

        with self._store() as store:
            engine = Engine(store, self.settings, "system", _CEILING)
            if self.stored_only and (missing := asked.keys() - engine.stored(asked, usable).keys()):
                earlier = sum(len(asked[key].asked_before) for key in missing) if self.keeps_session else 0
                raise NotStored(len(missing) + earlier)
            outcomes = engine.run(
                {key: partial(asking.attempt, key) for key in asked},
                self.opened(corpus),
                usable=usable,
                series=asking.series,
                question=lambda key: asked[key].text,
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

        def timed(question: Question) -> TimedAnswer:
            outcome = outcomes[key := keys[question]]
            if not outcome.value or key in cut:
                return TimedAnswer(failure(question.text, cut.get(key) or str(outcome.error)))
            content = asking.read(key, outcome.value)
            if self.keeps_session and question.history and not content.error:
                content = content.model_copy(update={"session_history": content.session_history or []})
            return TimedAnswer(content, outcome.latency_s, outcome.at)

        return list(map(timed, questions))


def failure(question: str, error: str) -> Trace:
    return Trace(question=question, answer="", error=error)


def _text_of(trace: Trace) -> str:
    passages = (part for each in trace.retrieved or [] for part in (each.text, each.doc_id))
    return "\n".join(filter(None, (trace.answer, trace.reasoning, *passages)))


class _Asking:
    """One run's calls, by key. It gives up on a system that only fails."""

    def __init__(self, system: LiveSystem[LiveSettings], questions: dict[str, Question]) -> None:
        self._system = system
        self._questions = questions
        self.tolerated = system.settings.max_error_rate * len(questions)
        self._secrets = secrets()
        self._last_read: dict[Hashable, tuple[Json, Trace]] = {}
        self._sessions: dict[Hashable, Session] = {}
        self._errors: list[str] = []
        self._in_a_row = 0

    def series(self, key: str) -> Hashable:
        """Questions that may share a session are asked one after the other."""
        return opening(self._questions[key]) if self._system.keeps_session else key

    def _content(self, key: str, text: str, reply: Json) -> Trace:
        """Reading is slow, so it is done once for each reply."""
        if (key, text) not in self._last_read or self._last_read[key, text][0] != reply:
            try:
                self._last_read[key, text] = reply, self._system.read(text, reply)
            except Failed as fault:
                self._last_read[key, text] = reply, failure(text, str(fault))
        return self._last_read[key, text][1]

    def _read_turn(self, key: str, text: str, reply: Json) -> Trace:
        content = self._content(key, text, reply)
        if _text_of(content).count(HIDDEN) > reply.get("hidden", 0):
            return failure(text, "Text was hidden in the stored reply as a possible key.")
        return content

    def read(self, key: str, reply: Json) -> Trace:
        """What a stored reply says, or why it is no answer."""
        question, history = self._questions[key], list[Turn]()
        for text, earlier in zip(question.asked_before, reply.get(EARLIER, ()), strict=False):
            if (turn := self._read_turn(key, text, earlier)).error:
                return failure(question.text, turn.error)
            history += [Turn(role="user", content=text), Turn(role="assistant", content=turn.answer)]
        content = self._read_turn(key, question.text, reply)
        return content.model_copy(update={"session_history": history}) if history else content

    def _for_the_store(self, key: str, asked: str, reply: Json) -> Json:
        """Without any key of the environment, unless that would rewrite the answer or a passage.

        `hidden` counts the marks that these came with. A reply that shows more of them when it is read
        later, as by a new mapping, has lost some of its text and is asked again.
        """
        text = _text_of(self._content(key, asked, reply))
        if others := [secret for secret in self._secrets if secret not in text]:
            reply = redact_json(reply, others)
        return reply | {"hidden": text.count(HIDDEN)} if HIDDEN in text else reply

    async def _next_turn(self, key: str) -> Json:
        """Raises Unfinished if that was an earlier turn, played into the session."""
        question, in_session = self._questions[key], self._system.keeps_session
        before = question.asked_before if in_session else ()
        # It is put back only after a good reply: nobody knows what a session kept of a turn that failed.
        session = self._sessions.pop(self.series(key), None)
        if not (session and session.leads_to(before)):
            session = Session()
        turn = len(session.asked)
        is_earlier, text = turn < len(before), (*before, question.text)[turn]
        where = f"In earlier turn {turn + 1} of {len(before)}: " * is_earlier
        try:
            reply = await self._system.send(text, session.id, () if in_session else question.history)
        except (Failed, Retry) as fault:
            fault.args = (f"{where}{fault}",)
            raise
        reply = self._for_the_store(key, text, reply)
        if error := self._read_turn(key, text, reply).error:
            if is_earlier:
                raise Failed(f"{where}{error}")
        elif in_session:
            self._sessions[self.series(key)] = session.after(text, reply)
        if is_earlier:
            raise Unfinished
        return reply | {EARLIER: list(session.replies)} if before else reply

    async def attempt(self, key: str) -> Json:
        if self._in_a_row >= _FAILURES_IN_A_ROW and len(self._errors) > self.tolerated:
            raise RagauditError(
                f"Stopped after {self._in_a_row} failures in a row. {self._errors[-1]}\n"
                f"{self._system.settings.what_is_kept()}"
            )
        try:
            reply = await self._next_turn(key)
        except Failed as fault:
            self._fail(str(fault))
            raise
        if error := self.read(key, reply).error:
            self._fail(error)
        else:
            self._in_a_row = 0
        # A reply that does not fit is stored too, so that fixing the mapping costs no call.
        return reply

    def _fail(self, error: str) -> None:
        self._errors.append(error)
        self._in_a_row += 1
