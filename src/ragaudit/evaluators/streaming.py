"""Scoring a file of any length in bounded memory, keeping what was scored if it has to stop."""

from collections.abc import Callable, Iterable, Iterator

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Score, Trace
from ragaudit.evaluators.panel import Panel

_BATCH_TRACES = 5_000
_BATCH_CHARACTERS = 30_000_000


class Batches:
    """Traces in batches. A bad row ends them, and is kept as `problem`."""

    def __init__(self, read: Callable[[], Iterable[Trace]]) -> None:
        self._read = read
        self.problem: RagauditError | None = None
        self.several = False

    def __iter__(self) -> Iterator[list[Trace]]:
        batch: list[Trace] = []
        characters = 0
        try:
            for trace in self._read():
                if len(batch) == _BATCH_TRACES or characters > _BATCH_CHARACTERS:
                    self.several = True
                    yield batch
                    batch, characters = [], 0
                batch.append(trace)
                characters += len(trace.answer) + sum(len(passage.text) for passage in trace.retrieved or ())
        except RagauditError as problem:
            self.problem = problem
        if batch:
            yield batch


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
