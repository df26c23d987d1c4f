"""Applying the built-in rules to many traces: on every core, once that repays starting the processes."""

from collections.abc import Iterator, Sequence
from itertools import chain

from ragaudit.core.parallel import in_processes
from ragaudit.core.records import Trace
from ragaudit.evaluators.exact import DEFAULT_REFUSAL, is_refusal
from ragaudit.evaluators.protocol import Job, Judged
from ragaudit.evaluators.versions import VERSIONS

# About a second of work on long answers.
VERDICTS_WORTH_PROCESSES = 3000
_CHUNK = 200


class OfflineRules:
    def __init__(self, refusal: str) -> None:
        self._refusal = refusal

    def identity(self, judge: str) -> object:
        return VERSIONS[judge]

    def evaluate(self, jobs: Sequence[Job]) -> Iterator[Judged]:
        """Starts at once, and gives each job's verdicts as they become ready."""
        jobs = [Job(self._with_known_refusal(trace), names) for trace, names in jobs]
        chunks = [jobs[start : start + _CHUNK] for start in range(0, len(jobs), _CHUNK)]
        if sum(len(job.judges) for job in jobs) < VERDICTS_WORTH_PROCESSES:
            return chain.from_iterable(map(_apply, chunks))
        return chain.from_iterable(in_processes(_apply, chunks, _crashed))

    def _with_known_refusal(self, trace: Trace) -> Trace:
        """The rules know a refusal by its words, and a system's own fixed one may have any."""
        own = self._refusal != DEFAULT_REFUSAL and is_refusal(trace.answer, self._refusal)
        return trace.model_copy(update={"answer": DEFAULT_REFUSAL}) if own else trace


def _apply(jobs: Sequence[Job]) -> list[Judged]:
    from ragaudit.evaluators.rules import judge_by_rules

    return [judge_by_rules(*job) for job in jobs]


def _crashed(jobs: Sequence[Job]) -> str:
    return (
        "A process that applies the offline rules was killed or ran out of memory, at or soon after "
        f"the question {jobs[0].trace.question[:80]!r}. Free some memory and run it again."
    )
