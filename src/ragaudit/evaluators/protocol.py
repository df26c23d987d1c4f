"""What exact checks, offline rules, users' functions and models have in common."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from ragaudit.core.records import Trace, Verdict
from ragaudit.core.stored import Record
from ragaudit.evaluators.metrics import NO_FAILURE
from ragaudit.storage.files_read import FilesRead


class Job(NamedTuple):
    """A trace, and the names of the judges whose verdicts on it are wanted."""

    trace: Trace
    judges: list[str]


class Judged(NamedTuple):
    """A trace's verdicts by judge. `declines` is known if a rule has read the answer."""

    verdicts: dict[str, Verdict]
    declines: bool | None = None


class Evaluator(Protocol):
    """One may serve several judges, so that they share their work on a trace."""

    def identity(self, judge: str) -> object:
        """As JSON, all that could change this judge's verdicts. It is never made from our own source code."""

    def evaluate(self, jobs: Sequence[Job]) -> Iterable[Judged]:
        """One for each job, in order. A verdict that is left out is asked of the next evaluator."""


class JudgePin(Record):
    """What a judge is. Its fingerprint changes with anything that could change its verdicts."""

    fingerprint: str
    by: Literal["rule", "model"]
    model: str | None = None
    failure_mode: str | None = None
    same_family: bool = False
    # What a Python rule read, so that a clone knows its fingerprint without running it.
    files: FilesRead | None = None

    @property
    def judged_by(self) -> str:
        if self.by == "rule":
            return "offline rule"
        return (self.model or "no model") + ", same family as the system" * self.same_family


def measured_by(metric: str, judges: Mapping[str, JudgePin], standings: Mapping[str, str]) -> str:
    """Who measured `metric`, and how far to trust them."""
    if metric in judges:
        return f"{judges[metric].judged_by}; {standings[metric]}"
    return "all judges together" if metric == NO_FAILURE else "exact"
