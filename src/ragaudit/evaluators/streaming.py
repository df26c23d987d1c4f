"""Scoring a file of any length in bounded memory, keeping what was scored if it has to stop."""

from collections.abc import Callable, Iterable, Iterator

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Score, Trace
from ragaudit.evaluators.panel import Panel

_BATCH_TRACES = 5_000
_BATCH_BYTES = 40_000_000
# What a passage takes in memory beside its text.
_PASSAGE_BYTES = 600
# As a share of the batch before.
_SHORTEST = 0.2


class Batches:
    """Traces in batches. A bad row ends them, and is kept as `problem`."""

    def __init__(self, read: Callable[[], Iterable[Trace]]) -> None:
        self._read = read
        self.problem: RagauditError | None = None
        self.several = False

    def __iter__(self) -> Iterator[list[Trace]]:
        # What a run's ids mean is told from each batch, so a few last traces join the batch before them.
        full: list[Trace] = []
        batch: list[Trace] = []
        size = 0
        try:
            for trace in self._read():
                is_full = len(batch) == _BATCH_TRACES or size > _BATCH_BYTES
                if full and (is_full or len(batch) >= _SHORTEST * len(full)):
                    self.several = True
                    yield full
                    full = []
                if is_full:
                    full, batch, size = batch, [], 0
                batch.append(trace)
                size += len(trace.answer) + sum(
                    _PASSAGE_BYTES + len(each.text) for each in trace.retrieved or ()
                )
        except RagauditError as problem:
            self.problem = problem
        if batch:
            yield full + batch


def stream_scores(panel: Panel, batches: Batches) -> Iterator[Score]:
    """Each trace's score, in order. What stops the judging is raised after the scores that were reached."""
    yield from _by_model(panel, batches) if panel.asks_model else _offline(panel, batches)
    if batches.problem:
        raise batches.problem


def _offline(panel: Panel, batches: Batches) -> Iterator[Score]:
    """A batch is handed out before the last one is written, so that the other processes never wait."""
    last: Iterable[Score] = ()
    for batch in batches:
        started = panel.each_score(batch)
        yield from last
        last = started
    yield from last


def _by_model(panel: Panel, batches: Batches) -> Iterator[Score]:
    for number, batch in enumerate(batches):
        if number == 0 and batches.several:
            panel.announce(panel.estimate(batches))
        try:
            scores = panel.each_score(batch)
        except (RagauditError, KeyboardInterrupt):
            if panel.spend.calls or panel.spend.reused:
                yield from panel.each_score(batch, stored_only=True)
            raise
        yield from scores
