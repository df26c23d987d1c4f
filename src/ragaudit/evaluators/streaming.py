"""Scoring a file of any length in bounded memory, keeping what was scored if it has to stop."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from math import fsum

from ragaudit.errors import RagauditError
from ragaudit.evaluators.metrics import EXACT, Metric, value_of
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.scoring import each_score, score_traces
from ragaudit.records import Score, Trace
from ragaudit.stats import rate

_BATCH_TRACES = 10_000
_BATCH_CHARACTERS = 30_000_000


class Batches:
    """Traces in batches. A bad row ends them, and is kept as `problem`."""

    def __init__(self, read: Callable[[], Iterable[Trace]], rereadable: bool = True) -> None:
        self._read = read
        self.rereadable = rereadable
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
    for number, batch in enumerate(batches):
        if not panel.asks_model:
            # Scores are written while other processes still judge the rest of the batch.
            yield from each_score(batch, panel.judge_offline(batch), panel.refusal)
            continue
        if number == 0 and batches.several and batches.rereadable:
            panel.client.announce(panel.client.estimate(map(panel.requests, batches)))
        try:
            verdicts = panel.judge(batch)
        except (RagauditError, KeyboardInterrupt):
            if panel.spend.calls or panel.spend.reused:
                yield from score_traces(batch, panel.judge(batch, stored_only=True), panel.refusal)
            raise
        yield from score_traces(batch, verdicts, panel.refusal)
    if batches.problem:
        raise batches.problem


class Tally:
    """The metrics of a stream of scores, without keeping the scores. A case counts once."""

    def __init__(self, judges: Iterable[str]) -> None:
        self.traces = 0
        self.results: dict[str, Counter[str]] = {name: Counter() for name in judges}
        self.first_reason: dict[tuple[str, str], str] = {}
        self._names = (*self.results, *EXACT)
        self._values: dict[str, list[tuple[float | None, ...]]] = defaultdict(list)
        self._system_errors = 0

    def add(self, score: Score) -> None:
        self.traces += 1
        self._system_errors += bool(score.error)
        self._values[score.case_id].append(tuple([value_of(score, name) for name in self._names]))
        for name, verdict in score.verdicts.items():
            self.results[name][verdict.result] += 1
            self.first_reason.setdefault((name, verdict.result), verdict.reason)

    def metrics(self) -> dict[str, Metric]:
        return {name: self._metric(column, name) for column, name in enumerate(self._names)}

    def _metric(self, column: int, name: str) -> Metric:
        means = [
            fsum(known) / len(known)
            for repeats in self._values.values()
            if (known := [value for row in repeats if (value := row[column]) is not None])
        ]
        lost = (
            self.results[name]["error"]
            if name in self.results
            else self._system_errors * (name != "error_rate")
        )
        return Metric(rate(fsum(means), len(means)), lost)
