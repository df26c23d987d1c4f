"""What many scores add up to: the metrics, the failures, and the traces that left a rate."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median_low
from typing import Self

from ragaudit.core.records import Score
from ragaudit.core.retrieval import Retrieval
from ragaudit.core.stored import Record, added
from ragaudit.evaluators.failures import in_pipeline_order
from ragaudit.evaluators.judges import CONTEXT_CUT, NO_EVIDENCE, NO_EXPECTED_ANSWER, NO_PASSAGES
from ragaudit.evaluators.metrics import EXACT, NO_FAILURE, Metric, is_lost, is_undecided, value_of
from ragaudit.evaluators.retrieval_metrics import AtK, by_k

_CASES_NAMED = 5
_CUT = "the system cut its prompt, so not all passages reached its model"
_SKIPS = {
    CONTEXT_CUT: _CUT,
    NO_EVIDENCE: "the case has no evidence",
    NO_EXPECTED_ANSWER: "the case has no expected answer",
    NO_PASSAGES: "the system does not report its passages",
}
_NOTHING_TO_MATCH = "the case has no evidence, or the system reports no passages with its text, ids or pages"
_RETRIEVAL = ("hit_rate", "recall", "mrr", "precision", "ndcg")


class LeftOut(Record):
    """Traces that these metrics are meant for, and that are not in them. `cases` names the first few."""

    reason: str
    metrics: list[str]
    traces: int
    cases: list[str]


class Findings(Record):
    """`undecided` and `unjudged` traces (an error, or no verdict) are neither failures nor fine."""

    traces: int
    failures: dict[str, int]
    undecided: int = 0
    unjudged: int = added(0)
    left_out: list[LeftOut] = []
    median_answer_length: int | None = None
    median_context_length: int | None = None
    by_k: list[AtK] = added([])


def _left_out(score: Score) -> Iterator[tuple[str, str]]:
    """Each metric that lacks this score, and why."""
    for name, verdict in score.verdicts.items():
        if verdict.result == "error":
            yield name, "the system gave an error" if score.error else "the judge gave an error"
        elif verdict.result == "skip" and verdict.reason in _SKIPS:
            yield name, _SKIPS[verdict.reason]
    if score.answerable and score.retrieval is None:
        unknown = _NOTHING_TO_MATCH
        reason = "the system gave an error" if score.error else _CUT if score.context_cut else unknown
        yield from ((name, reason) for name in _RETRIEVAL)
    elif score.retrieval and score.retrieval.reciprocal_rank is None:
        yield from (
            (name, "the passages are not in the order of the search's ranking") for name in ("mrr", "ndcg")
        )


def _median(lengths: Iterable[int | None]) -> int | None:
    known = [length for length in lengths if length is not None]
    return median_low(known) if known else None


class Totals:
    """Takes a stream of scores without keeping them."""

    def __init__(self, judges: Iterable[str]) -> None:
        self.results: dict[str, Counter[str]] = {name: Counter() for name in judges}
        self.first_reason: dict[tuple[str, str], str] = {}
        self._case_ids: list[str] = []
        self._conversations: dict[str, str] = {}
        self._columns: dict[str, list[float | None]] = {name: [] for name in (*self.results, *EXACT)}
        self._undecided: dict[str, set[int]] = {name: set() for name in self._columns}
        self._lost: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        self._lengths: list[tuple[int | None, int | None]] = []
        self._retrievals: list[tuple[str, Retrieval]] = []
        self._alike: dict[object, Retrieval] = {}
        self._left_out: dict[tuple[str, str], list[str]] = {}

    @classmethod
    def of(cls, scores: Sequence[Score]) -> Self:
        totals = cls(dict.fromkeys(name for score in scores for name in score.verdicts))
        for score in scores:
            totals.add(score)
        return totals

    @property
    def traces(self) -> int:
        return len(self._case_ids)

    def add(self, score: Score) -> None:
        results = set()
        for name, verdict in score.verdicts.items():
            results.add(verdict.result)
            self.results[name][verdict.result] += 1
            self.first_reason.setdefault((name, verdict.result), verdict.reason)
        for name, column in self._columns.items():
            if (
                (value := value_of(score, name)) is None
                and "undecided" in results
                and is_undecided(score, name)
            ):
                self._undecided[name].add(len(column))
            column.append(value)
        if score.error or "error" in results:
            self._lost.update(name for name in self._columns if is_lost(score, name))
        if score.failure:
            self._failures[score.failure] += 1
        for gap in _left_out(score):
            self._left_out.setdefault(gap, []).append(score.case_id)
        if (found := score.retrieval) and found.ndcg is not None:
            alike = self._alike.setdefault((found.passages, found.steps, found.grades), found)
            self._retrievals.append((score.case_id, alike))
        self._lengths.append((score.answer_length, score.context_length))
        self._case_ids.append(score.case_id)
        if score.conversation:
            self._conversations[score.case_id] = score.conversation

    def why_skipped(self, judge: str) -> str | None:
        """The reason, if the judge skipped every trace."""
        return (
            self.first_reason[judge, "skip"]
            if self.results.get(judge, Counter())["skip"] == self.traces
            else None
        )

    def metrics(self) -> dict[str, Metric]:
        absent = [name for name, results in self.results.items() if not results]
        return {
            name: Metric.over(
                self._case_ids, column, self._undecided[name], self._lost[name], self._conversations
            )
            for name, column in self._columns.items()
            if name not in absent
        }

    def findings(self) -> Findings:
        groups: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        for (metric, reason), cases in self._left_out.items():
            groups.setdefault((reason, tuple(cases)), []).append(metric)
        return Findings(
            traces=self.traces,
            failures={mode: self._failures[mode] for mode in in_pipeline_order(self._failures)},
            undecided=len(self._undecided[NO_FAILURE]),
            unjudged=self._columns[NO_FAILURE].count(None) - len(self._undecided[NO_FAILURE]),
            median_answer_length=_median(answer for answer, _ in self._lengths),
            median_context_length=_median(context for _, context in self._lengths),
            by_k=by_k(self._retrievals),
            left_out=[
                LeftOut(
                    reason=reason,
                    metrics=metrics,
                    traces=len(cases),
                    cases=list(dict.fromkeys(cases))[:_CASES_NAMED],
                )
                for (reason, cases), metrics in groups.items()
            ],
        )
