"""Scoring a file of any length in bounded memory, keeping what was scored if it has to stop."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Score, Trace
from ragaudit.evaluators.metrics import EXACT, Metric, case_means, is_lost, value_of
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


class Totals:
    """The metrics of a stream of scores, without keeping the scores. A case counts once."""

    def __init__(self, judges: Iterable[str]) -> None:
        self.traces = 0
        self.results: dict[str, Counter[str]] = {name: Counter() for name in judges}
        self.first_reason: dict[tuple[str, str], str] = {}
        self._case_ids: list[str] = []
        self._columns: dict[str, list[float | None]] = {name: [] for name in (*self.results, *EXACT)}
        self._lost: Counter[str] = Counter()

    def add(self, score: Score) -> None:
        self.traces += 1
        self._case_ids.append(score.case_id)
        for name, column in self._columns.items():
            column.append(value_of(score, name))
        for name, verdict in score.verdicts.items():
            self.results[name][verdict.result] += 1
            self.first_reason.setdefault((name, verdict.result), verdict.reason)
        if score.error or any(verdict.result == "error" for verdict in score.verdicts.values()):
            self._lost.update(name for name in self._columns if is_lost(score, name))

    def metrics(self) -> dict[str, Metric]:
        return {
            name: Metric.over(case_means(zip(self._case_ids, column, strict=True)), self._lost[name])
            for name, column in self._columns.items()
        }
