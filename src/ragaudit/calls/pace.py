"""How many calls may be in flight: as many as the server takes without refusing or queueing them."""

import asyncio
from dataclasses import dataclass
from statistics import median_high
from time import monotonic

from ragaudit.config.calls import CallSettings

# A server that queues takes twice as long over each of twice the calls.
_QUEUEING = 1.5
_HEAD_START = 8


@dataclass(frozen=True)
class _Level:
    limit: int
    latency_s: float


@dataclass(frozen=True, slots=True)
class Slot:
    started: float
    round: int
    # The usual latency of a single call, while it is unknown whether the server takes two at once.
    alone_s: float | None


class Pace:
    """Works in rounds. Each tries a wider limit, and keeps it unless the replies got slower."""

    def __init__(self, settings: CallSettings, ceiling: int, timed: bool, first_alone: bool) -> None:
        self._timed = timed
        self._timeout_s = settings.timeout_s
        self.ceiling = settings.concurrency or ceiling
        self.limit = 1 if first_alone else settings.concurrency or 1
        self._after_the_first = settings.concurrency if first_alone else None
        self.in_flight = 0
        self._gap_s = 60 / settings.requests_per_minute if settings.requests_per_minute else 0
        self._not_before = 0.0
        self._last_reply = 0.0
        self._newest_answered = 0.0
        self._round = 0
        self._latencies: list[float] = []
        self._narrower: _Level | None = None
        self._patience = 1
        self._pushed_back = False

    def begin(self) -> None:
        """Call in each new event loop. What was learned about the server carries over."""
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    async def enter(self) -> Slot:
        # Not in the queue, which lets only one call through for each pass of the event loop.
        while self._after_the_first and self.in_flight:
            self._freed.clear()
            await self._freed.wait()
        async with self._queue:
            while (delay := self._not_before - monotonic()) > 0 or self.in_flight >= self.limit:
                self._freed.clear()
                await (asyncio.sleep(delay) if delay > 0 else self._freed.wait())
        self.in_flight += 1
        now = monotonic()
        self._not_before = now + self._gap_s
        trying_two = self._narrower and self._narrower.limit == 1
        return Slot(now, self._round, self._narrower.latency_s if self._narrower and trying_two else None)

    def leave(self) -> None:
        self.in_flight -= 1
        self._freed.set()

    def narrow(self) -> None:
        """The server turned a call away, so it takes no more than those still in flight."""
        self.limit = max(1, min(self.limit, self.in_flight))
        self._narrower = None
        self._pushed_back = True

    def pause(self, seconds: float) -> None:
        self._not_before = max(self._not_before, monotonic() + seconds)

    def answered(self, turn: Slot) -> float:
        """The call's latency, without any wait behind the call that we sent to try two at once."""
        now = monotonic()
        latency, since_last = now - turn.started, now - self._last_reply
        # A call sent well after this one came back first, which a queue does not allow.
        overtaken = self._newest_answered - turn.started > latency / 10
        self._last_reply, self._newest_answered = now, max(self._newest_answered, turn.started)
        if self._after_the_first:
            self.limit, self._after_the_first = self._after_the_first, None
            self._round += 1
        elif not self._timed and self._round == 0 and self.limit == 1 and not self._pushed_back:
            # As many as would still end in time if the server took them one by one.
            self.limit = max(1, int(min(self.ceiling, _HEAD_START, self._timeout_s / 4 / (latency + 0.001))))
            self._round += 1
        elif turn.round == self._round:
            self._latencies.append(latency)
            if (keeps_up := self._keeps_up(overtaken)) is not None:
                self._end_round(keeps_up)
        queued = (
            turn.alone_s
            and not overtaken
            and latency > _QUEUEING * turn.alone_s
            and since_last > turn.alone_s / 2
        )
        return min(latency, since_last) if queued else latency

    def _keeps_up(self, overtaken: bool) -> bool | None:
        """Whether the server keeps up with the present limit, or None while it is too soon to say."""
        count, needed = len(self._latencies), self.limit + 2
        if self._narrower is None:
            return count >= needed * self._patience or None
        slow = _QUEUEING * self._narrower.latency_s
        if self._narrower.limit > 1:
            return median_high(self._latencies) <= slow if count >= needed else None
        # So few latencies say little unless they are steady, and a mistake here would double them all.
        if overtaken or (count >= needed and max(self._latencies) <= slow):
            return True
        return False if count >= 2 * needed else None

    def _end_round(self, keeps_up: bool) -> None:
        level = _Level(self.limit, median_high(self._latencies))
        self._latencies.clear()
        self._round += 1
        narrower, self._narrower = self._narrower, None
        if narrower and not keeps_up:
            self.limit = narrower.limit
            self._patience *= 4
        elif self.limit < self.ceiling:
            self._patience = 1 if narrower else self._patience
            self._narrower = level
            step = max(1, self.limit // 8) if self._pushed_back else self.limit
            self.limit = min(self.ceiling, self.limit + step)
