"""Applying the built-in rules to many traces: on every core, once that repays starting the processes."""

from collections.abc import Iterator, Sequence
from itertools import chain

from ragaudit.evaluators.rules import Judged, judge_by_rules
from ragaudit.parallel import in_processes
from ragaudit.records import Trace

# A trace, and the names of the rules to apply to it.
Job = tuple[Trace, list[str]]

# About a second of work on long answers.
VERDICTS_WORTH_PROCESSES = 3000
_CHUNK = 200


def apply_rules(jobs: Sequence[Job]) -> Iterator[Judged]:
    """Each job's verdicts, in order and as they become ready."""
    chunks = [jobs[start : start + _CHUNK] for start in range(0, len(jobs), _CHUNK)]
    if sum(len(names) for _, names in jobs) < VERDICTS_WORTH_PROCESSES:
        return chain.from_iterable(map(_apply, chunks))
    return chain.from_iterable(in_processes(_apply, chunks, _crashed))


def _apply(jobs: Sequence[Job]) -> list[Judged]:
    return [judge_by_rules(trace, names) for trace, names in jobs]


def _crashed(jobs: Sequence[Job]) -> str:
    return (
        "A process that applies the offline rules was killed or ran out of memory, at or soon after "
        f"the question {jobs[0][0].question[:80]!r}. Free some memory and run it again."
    )
