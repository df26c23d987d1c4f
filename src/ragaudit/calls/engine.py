"""Make many slow calls, each once. A reply is stored as it arrives; an error never is."""

import asyncio
import random
import threading
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, groupby
from time import monotonic
from typing import IO

import orjson

from ragaudit.calls.claims import claim
from ragaudit.calls.event_loop import run_async
from ragaudit.calls.faults import Adapted, Busy, Failed, NoRoom, Retry, Unfinished, Unreachable, Unreadable
from ragaudit.calls.pace import Pace, Slot
from ragaudit.calls.progress import Progress
from ragaudit.calls.sharing import note_used, question_tag
from ragaudit.config.calls import CallSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.storage.store import Store

Attempt = Callable[[], Awaitable[Json]]
Usable = Callable[[str, Json], bool]

# Once another thread sets this event, nothing more is sent and the calls in flight are dropped, as by Ctrl-C.
stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)
_spare_work: ContextVar[Iterable[object]] = ContextVar("spare_work", default=())

# A longer Retry-After is a quota that has run out.
_LONGEST_WAIT_S = 300
# Being turned away while other calls get through is the price of finding the limit.
_CROWDED_OUT_WEIGHT = 0.25


@dataclass(frozen=True, slots=True)
class CallResult:
    """A value or an error. A stored one keeps the latency and the time (`at`) of the call that made it."""

    value: Json | None = None
    error: str | None = None
    latency_s: float | None = None
    at: str | None = None
    stored: bool = False
    # The error is the server's, and may be gone by the next run.
    temporary: bool = False
    # The `question_tag` of what was asked, by which `ragaudit forget` finds it in the store.
    about: str | None = None


@contextmanager
def while_waiting(steps: Iterator[object]) -> Iterator[None]:
    """Have the calls made within advance `steps` while they wait for replies. Some steps may be left."""
    token = _spare_work.set(steps)
    try:
        yield
    finally:
        _spare_work.reset(token)


async def _do_spare_work() -> None:
    # The first call is sent before this begins.
    await asyncio.sleep(0.01)
    pause_at = 0.0
    for _ in _spare_work.get():
        if monotonic() > pause_at:
            await asyncio.sleep(0)
            pause_at = monotonic() + 0.001


class _GivenUp(Exception):
    """No more calls are sent."""


class Engine:
    def __init__(
        self,
        store: Store,
        settings: CallSettings,
        label: str,
        ceiling: int = 256,
        *,
        timed: bool = True,
        first_alone: bool = False,
    ) -> None:
        """`ceiling` bounds a concurrency that is left unset. That widens sooner unless calls are `timed`.

        With `first_alone`, calls go one at a time until one is answered, whatever the concurrency.
        """
        self._store = store
        self._settings = settings
        self._label = label
        self._pace = Pace(settings, ceiling, timed, first_alone)
        self._has_answered = False

    def stored(self, keys: Iterable[str], usable: Usable | None = None) -> dict[str, CallResult]:
        found = {
            key: CallResult(**orjson.loads(raw), stored=True)
            for key, raw in self._store.get_many(keys).items()
        }
        found = {key: each for key, each in found.items() if not usable or usable(key, each.value or {})}
        note_used(self._store, found)
        return found

    def run(
        self,
        calls: Mapping[str, Attempt],
        opened: AbstractAsyncContextManager[object] | None = None,
        *,
        usable: Usable | None = None,
        note: Callable[[], str] | None = None,
        series: Callable[[str], Hashable] = str,
        question: Callable[[str], str] = lambda _: "",
    ) -> dict[str, CallResult]:
        """The outcome of each call, by its key: a digest of everything that could change the reply.

        `opened` is entered around the calls, if any is needed. `note` adds to the progress bar. After a
        RagauditError nothing more is sent, and it is raised once the calls in flight are stored.
        Neighbours in `calls` that have the same `series` are made one after the other.
        `question` gives the user's question that a call is about, if there is one.
        """
        self._outcomes = self.stored(calls, usable)
        missing = [(key, attempt) for key, attempt in calls.items() if key not in self._outcomes]
        if missing:
            self._usable, self._question = usable, question
            self._progress = Progress(self._label, len(missing), note)
            with self._store.path.with_suffix(".claims").open("ab", buffering=0) as claims:
                queues = [list(each) for _, each in groupby(missing, lambda call: series(call[0]))]
                run_async(self._run(queues, opened or nullcontext(), claims))
            made = ((key, self._outcomes[key].value) for key, _ in missing)
            note_used(
                self._store, (key for key, value in made if value and (not usable or usable(key, value)))
            )
        return {key: self._outcomes[key] for key in calls}

    async def _run(
        self,
        queues: list[list[tuple[str, Attempt]]],
        opened: AbstractAsyncContextManager[object],
        claims: IO[bytes],
    ) -> None:
        self._pace.begin()
        self._sending: set[object] = set()
        self._stopping = False
        self._refusals = 0
        self._given_up: str | None = None
        self._stop_signal = stop_signal.get() or threading.Event()
        self._check_signal()
        async with opened:
            waiting = iter(queues)
            shares = (chain.from_iterable(waiting) for _ in range(min(len(queues), self._pace.ceiling)))
            workers = [asyncio.create_task(self._work(share, claims)) for share in shares]
            extras = [asyncio.create_task(each) for each in (self._progress.show(), _do_spare_work())]
            try:
                working = set(workers)
                while working:
                    self._check_signal()
                    ended, working = await asyncio.wait(
                        working, timeout=0.1, return_when=asyncio.FIRST_EXCEPTION
                    )
                    for task in ended:
                        task.result()
            finally:
                self._stopping = True
                this = asyncio.current_task()
                interrupted = self._stop_signal.is_set() or (this and this.cancelling())
                for task in (*extras, *workers):
                    if interrupted or task not in self._sending:
                        task.cancel()
                await asyncio.gather(*extras, *workers, return_exceptions=True)

    def _check_signal(self) -> None:
        if self._stop_signal.is_set():
            raise RagauditError("Stopped. Every reply so far is stored.")

    async def _work(self, waiting: Iterator[tuple[str, Attempt]], claims: IO[bytes]) -> None:
        for key, attempt in waiting:
            try:
                async with claim(claims, key):
                    # Another process may have made this call since we looked.
                    outcome = self.stored([key], self._usable).get(key) or await self._call(key, attempt)
            except RagauditError:
                self._stopping = True
                raise
            self._outcomes[key] = outcome
            self._progress.done += 1
            self._progress.errors += outcome.error is not None
            if self._stopping:
                return

    async def _call(self, key: str, attempt: Attempt) -> CallResult:
        tries = 0.0
        while not self._stopping:
            try:
                return await self._send(key, attempt)
            except NoRoom:
                self._pace.narrow()
                continue
            except (Adapted, Unfinished):
                continue
            except Failed as fault:
                return CallResult(error=str(fault))
            except _GivenUp:
                break
            except Unreadable as fault:
                last, weight, wait_s = CallResult(error=str(fault)), 1.0, 0.0
            except Retry as fault:
                last = CallResult(error=str(fault), temporary=True)
                weight, wait_s = self._back_off(fault, tries)
            tries += weight
            if tries > self._settings.retries:
                return last
            if not self._stopping:
                await asyncio.sleep(wait_s)
        return CallResult(error=self._given_up or "Stopped.", temporary=True)

    async def _send(self, key: str, attempt: Attempt) -> CallResult:
        turn = await self._pace.enter()
        self._sending.add(worker := asyncio.current_task())
        try:
            self._check_signal()
            if self._given_up or self._stopping:
                raise _GivenUp
            async with asyncio.timeout(self._settings.timeout_s):
                value = await attempt()
        except Unfinished:
            self._answered(turn)
            raise
        except TimeoutError as error:
            seconds = self._settings.timeout_s
            raise Busy(f"No reply within {seconds:g} s. If it is just slow, raise timeout_s.") from error
        finally:
            self._sending.discard(worker)
            self._pace.leave()
        latency_s = self._answered(turn)
        at = datetime.now(UTC).isoformat(timespec="seconds")
        about = {"about": question_tag(asked)} if (asked := self._question(key)) else {}
        self._store.put(key, orjson.dumps({"value": value, "latency_s": latency_s, "at": at, **about}))
        return CallResult(value, latency_s=latency_s, at=at)

    def _answered(self, turn: Slot) -> float:
        self._has_answered = True
        self._refusals = 0
        return round(self._pace.answered(turn), 4)

    def _back_off(self, fault: Retry, tries: float) -> tuple[float, float]:
        """How much of a try the fault uses up, and how long its call waits."""
        if isinstance(fault, Unreachable) and not self._has_answered:
            raise RagauditError(f"{fault} Start the server, or fix its address.") from fault
        if fault.wait_s and fault.wait_s > _LONGEST_WAIT_S:
            raise RagauditError(
                f"{fault}\nIt asks for a wait of {fault.wait_s / 60:,.0f} minutes. "
                "Every reply so far is stored: run it again then."
            ) from fault
        self._pace.narrow()
        wait_s = fault.wait_s if fault.wait_s is not None else min(30, 2**tries * random.uniform(0.15, 0.3))
        if not isinstance(fault, Busy):
            return 1, wait_s
        if self._pace.in_flight:
            return _CROWDED_OUT_WEIGHT, wait_s
        # Even a single call is turned away, so every call waits, and in the end every call gives up.
        self._refusals += 1
        # A server that has worked is taken at its word a few times, and then given longer than it asks.
        refusals = self._refusals - (3 if fault.wait_s is not None and self._has_answered else 0)
        if refusals > max(3, self._settings.retries):
            self._given_up = str(fault)
        elif fault.wait_s is not None and not self._has_answered:
            self._pace.pause(fault.wait_s)
        else:
            # Five of these add up to a minute, the usual window of a rate limit.
            self._pace.pause(max(fault.wait_s or 0, min(30, 3**refusals / 4)))
        return 1, 0
