"""What one change did, case by case, and what that is worth in failures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import fsum, log2
from statistics import fmean, median

from ragaudit.core.files import Json
from ragaudit.core.records import Score, Trace
from ragaudit.evaluators.metrics import NO_FAILURE, Metric, conversations_in, is_undecided, value_of
from ragaudit.experiments.changes import MetricChanges, OpenCase, measure_changes
from ragaudit.experiments.pairing import pair_scores
from ragaudit.tuning.diagnosis.bench import DiagnosedRun, Scores, Traces
from ragaudit.tuning.diagnosis.records import MeasuredOn, Topic

RECALL = "recall"
# A change that is worth less than this share of the cases is no finding, however sure it is.
LEAST_GAIN = 0.03

_BYTES_A_TOKEN = 4
# More context nearly always finds more. Up to here that costs a change nothing in the ranking.
_USUAL_TOKENS = 1250
_NEARLY_AS_GOOD = 0.9

# The least and the most that a case's value can be, or can have risen.
Span = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class ProposedChange:
    """Trials with one `name` are alternatives, of which the best is reported."""

    name: str
    topic: Topic
    change: str
    measured_on: MeasuredOn
    changes: MetricChanges
    removes: float
    at_most: bool = False
    answers: MetricChanges | None = None
    # Before and after: the tokens of a question's passages, and all of its tokens.
    context: tuple[float, float] | None = None
    tokens: tuple[float, float] | None = None
    added_latency_s: float | None = None
    settings: Json = field(default_factory=dict)
    note: str = ""

    @property
    def worth(self) -> float:
        """A ceiling counts half, and so does a gain that takes four times the context."""
        before, after = self.context or (0, 0)
        dearer = max(1, after / max(before, _USUAL_TOKENS))
        return self.removes / (1 + log2(dearer) / 2) / (1 + self.at_most)


def best_of(trials: Sequence[ProposedChange]) -> ProposedChange:
    """The first that is nearly as good as the best, so give the cheapest first."""
    most = max(each.worth for each in trials)
    return next(each for each in trials if each.worth >= min(most, _NEARLY_AS_GOOD * most))


def fine(score: Score) -> Span | None:
    """Whether it has no failure. None where nothing could judge it."""
    if (value := value_of(score, NO_FAILURE)) is not None:
        return float(value), float(value)
    return (0, 1) if is_undecided(score, NO_FAILURE) else None


def net(changes: MetricChanges) -> float:
    return fsum([*changes.least.values(), *changes.most.values()]) / 2


def changes_of(
    bench: DiagnosedRun, metric: str, cases: Iterable[str], rises: Mapping[str, Span]
) -> MetricChanges:
    """For changes that were worked out, and have no scores."""
    return MetricChanges(
        metric=metric,
        cases=list(cases),
        before=Metric(None),
        after=Metric(None),
        least={case: least for case, (least, _) in rises.items() if least},
        most={case: most for case, (_, most) in rises.items() if most},
        open={case: OpenCase(frozenset(), frozenset()) for case, (low, high) in rises.items() if low != high},
        conversations=conversations_in(bench.scores.values()),
    )


def judged_cases(bench: DiagnosedRun) -> dict[str, Span]:
    return {case: span for case, score in bench.scores.items() if (span := fine(score))}


def success_with_evidence(bench: DiagnosedRun) -> float:
    """How often the system gets a case right once it has the evidence."""
    spans = [span for case, span in judged_cases(bench).items() if bench.recall.get(case) == 1]
    return (fsum(map(fmean, spans)) + 1) / (len(spans) + 1)


def recall_changes(bench: DiagnosedRun, rises: Mapping[str, float]) -> tuple[MetricChanges, float]:
    """From each case's rise in recall. Also how many failures that would remove."""
    spans = {case: (round(rise, 9),) * 2 for case, rise in rises.items()}
    passing = {case: fmean(span) for case, span in judged_cases(bench).items()}
    # More evidence does nothing for an answer that was right without it.
    useful = fsum(rise * (1 - passing.get(case, 0)) if rise > 0 else rise for case, rise in rises.items())
    return changes_of(bench, RECALL, rises, spans), useful * success_with_evidence(bench)


def tokens_of(texts: Iterable[str]) -> float:
    return sum(len(text.encode()) for text in texts) / _BYTES_A_TOKEN


def context_tokens(traces: Iterable[Trace], k: int | None = None) -> float:
    return fmean([tokens_of(each.text for each in (trace.retrieved or [])[:k]) for trace in traces] or [0])


def _all_tokens(traces: Sequence[Trace], reported: bool) -> float:
    if reported:
        return fmean(each.tokens or 0 for each in traces)
    return context_tokens(traces) + tokens_of(each.answer for each in traces) / len(traces)


def compared(bench: DiagnosedRun, scores: Scores, metrics: Iterable[str]) -> Mapping[str, MetricChanges]:
    """As `ragaudit compare` counts them."""
    pairing = pair_scores([bench.scores[case] for case in scores], list(scores.values()))
    found = measure_changes(pairing, bench.panel.judges, metrics)
    return {metric: changes for metric, changes in found.items() if changes.cases}


def as_run(bench: DiagnosedRun, trial: ProposedChange, traces: Traces, scores: Scores) -> ProposedChange:
    """The trial once the system has answered with its settings."""
    changes = compared(bench, scores, (NO_FAILURE, RECALL))
    answers = changes.get(NO_FAILURE)
    old, new = [bench.traces[case] for case in traces], list(traces.values())
    reported = all(any(each.tokens for each in side) for side in (old, new))
    times = [
        after.latency_s - before.latency_s
        for before, after in zip(old, new, strict=True)
        if before.latency_s is not None and after.latency_s is not None
    ]
    priced = replace(
        trial,
        answers=answers,
        tokens=(_all_tokens(old, reported), _all_tokens(new, reported)),
        added_latency_s=median(times) if times else None,
    )
    if trial.at_most or not answers:
        return priced
    return replace(
        priced,
        measured_on="system",
        changes=changes.get(trial.changes.metric, answers),
        removes=net(answers),
        context=(context_tokens(old), context_tokens(new)),
        note="",
    )
