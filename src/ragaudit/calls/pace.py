"""How many calls may be in flight: as many as the server bears without refusing or queueing them."""

import asyncio
from dataclasses import dataclass
from time import monotonic

from ragaudit.calls.settings import CallSettings

# A server that queues takes twice as long over each of twice the calls.
_QUEUEING = 1.5


@dataclass(frozen=True)
class _Level:
    limit: int
    latency_s: float


@dataclass(frozen=True, slots=True)
class Turn:
    started: float
    round: int
    # The usual latency of a lone call, while it is unknown whether the server takes two at once.
    alone_s: float | None


class Pace:
    """Works in rounds. Each tries a wider limit, and keeps it unless the replies got slower."""

    def __init__(self, settings: CallSettings, ceiling: int) -> None:
        self.ceiling = settings.concurrency or ceiling
        self.limit = settings.concurrency or 1
        self.in_flight = 0
        self._gap_s = 60 / settings.requests_per_minute if settings.requests_per_minute else 0
        self._not_before = 0.0
        self._last_reply = 0.0
        self._round = 0
        self._latencies: list[float] = []
        self._narrower: _Level | None = None
        self._patience = 1
        self._pushed_back = False

    def begin(self) -> None:
        """Call in each new event loop. What was learned about the server carries over."""
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    async def enter(self) -> Turn:
        async with self._queue:
            while (delay := self._not_before - monotonic()) > 0 or self.in_flight >= self.limit:
                self._freed.clear()
                await (asyncio.sleep(delay) if delay > 0 else self._freed.wait())
        self.in_flight += 1
        now = monotonic()
        self._not_before = now + self._gap_s
        trying_two = self._narrower and self._narrower.limit == 1
        return Turn(now, self._round, self._narrower.latency_s if self._narrower and trying_two else None)

    def leave(self) -> None:
        self.in_flight -= 1
        self._freed.set()

    def narrow(self) -> None:
        """The server turned a call away, so it bears no more than those still in flight."""
        self.limit = max(1, min(self.limit, self.in_flight))
        self._narrower = None
        self._pushed_back = True

    def pause(self, seconds: float) -> None:
        self._not_before = max(self._not_before, monotonic() + seconds)

    def answered(self, turn: Turn) -> float:
        """The call's latency, without any wait behind the call that we sent to try two at once."""
        now = monotonic()
        latency, since_last = now - turn.started, now - self._last_reply
        self._last_reply = now
        if turn.round == self._round:
            self._latencies.append(latency)
            if len(self._latencies) >= (self.limit + 2) * (1 if self._narrower else self._patience):
                self._end_round()
        if turn.alone_s and latency > _QUEUEING * turn.alone_s and since_last > turn.alone_s / 2:
            return min(latency, since_last)
        return latency

    def _end_round(self) -> None:
        median = sorted(self._latencies)[len(self._latencies) // 2]
        self._latencies.clear()
        self._round += 1
        narrower, self._narrower = self._narrower, None
        if narrower and median > _QUEUEING * narrower.latency_s:
            self.limit = narrower.limit
            self._patience *= 4
        elif self.limit < self.ceiling:
            self._patience = 1 if narrower else self._patience
            self._narrower = _Level(self.limit, median)
            step = max(1, self.limit // 8) if self._pushed_back else self.limit
            self.limit = min(self.ceiling, self.limit + step)
