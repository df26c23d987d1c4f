"""Whether the system refuses at the right score."""

from collections.abc import Mapping
from dataclasses import replace
from math import floor, log10
from statistics import fmean

from ragaudit.evaluators.metrics import NO_FAILURE
from ragaudit.stats import Rate, rate
from ragaudit.tuning.diagnosis.bench import THRESHOLD, CannotTry, DiagnosedRun, Scores, Traces, Unpaid
from ragaudit.tuning.diagnosis.examination import Examination
from ragaudit.tuning.diagnosis.records import Cutoff, MeasuredOn
from ragaudit.tuning.diagnosis.searching import recalls
from ragaudit.tuning.diagnosis.trials import (
    ProposedChange,
    Span,
    changes_of,
    context_tokens,
    fine,
    judged_cases,
    net,
    success_with_evidence,
)

_STEPS = 12
_NOTHING = float("-inf")


def _best_scores(traces: Traces) -> dict[str, float]:
    """Of the cases whose passages all have a score."""
    scores = {
        case: [each.score for each in trace.retrieved]
        for case, trace in traces.items()
        if trace.retrieved is not None
    }
    return {
        case: max((each for each in own if each is not None), default=_NOTHING)
        for case, own in scores.items()
        if None not in own
    }


def _cutoffs(bench: DiagnosedRun, best: Mapping[str, float]) -> list[float]:
    """Just above evenly spaced best scores, of all questions and of the unanswerable ones."""
    everything = sorted(each for each in set(best.values()) if each != _NOTHING)
    if len(everything) < 2:
        return []
    unanswerable = sorted({best[case] for case in best if not bench.cases[case].answerable} - {_NOTHING})
    step = 10.0 ** (floor(log10(everything[-1] - everything[0])) - 1)
    picks = [
        scores[(len(scores) - 1) * at // _STEPS]
        for scores in (everything, unanswerable)
        if scores
        for at in range(_STEPS + 1)
    ]
    return sorted({round((floor(round(each / step, 6)) + 1) * step, 12) for each in picks})


def _curve(
    bench: DiagnosedRun, best: Mapping[str, float], scores: Scores, cutoffs: list[float]
) -> list[Cutoff]:
    def declining(cutoff: float, answerable: bool) -> Rate | None:
        cases = [case for case in best if bench.cases[case].answerable == answerable]
        return rate(sum(scores[case].declined or best[case] < cutoff for case in cases), len(cases))

    return [
        Cutoff(threshold=each, abstention=declining(each, False), needless_refusals=declining(each, True))
        for each in cutoffs
    ]


def _trial(
    bench: DiagnosedRun, change: str, rises: Mapping[str, Span], measured_on: MeasuredOn
) -> ProposedChange:
    changes = changes_of(bench, NO_FAILURE, judged_cases(bench), rises)
    return ProposedChange(
        name="threshold",
        topic="threshold",
        change=change,
        measured_on=measured_on,
        changes=changes,
        removes=net(changes),
    )


def _refusing_below(
    bench: DiagnosedRun, cutoff: float, best: Mapping[str, float], scores: Scores
) -> ProposedChange:
    """`scores` are of a run with a lower threshold."""
    rises: dict[str, Span] = {}
    for case, (least, most) in judged_cases(bench).items():
        if case in best and best[case] < cutoff:
            right = not bench.cases[case].answerable
            rises[case] = right - most, right - least
        elif scores is not bench.scores and case in scores and (after := fine(scores[case])):
            is_same = scores[case].contents == bench.scores[case].contents
            rises[case] = (0, 0) if is_same else (after[0] - most, after[1] - least)
    now = bench.value(THRESHOLD)
    change = f"Refuse below a score of {cutoff:g}" + (f", not {now:g}" if now is not None else "")
    return replace(_trial(bench, change, rises, "traces"), settings=bench.takes({THRESHOLD: cutoff}))


def _held_back(exam: Examination, best: Mapping[str, float]) -> ProposedChange | None:
    """The refusals below the lowest score at which the system ever answered, for one that cannot be set."""
    bench, judged = exam.bench, judged_cases(exam.bench)
    answered = [best[case] for case in best if not bench.scores[case].declined and bench.passages(case)]
    below = [case for case in judged if case in best and best[case] < min(answered, default=_NOTHING)]
    empty = [case for case in judged if bench.traces[case].retrieved == []]
    found = {case: bench.recall.get(case, 0) for case in below}
    measured_on: MeasuredOn = "traces"
    if any(case in bench.recall for case in empty):
        with exam.trying("threshold", "What a lower threshold would let through"):
            ours = recalls(exam.reference.search({}))
            found |= {case: ours.get(case, 0) for case in empty}
            measured_on = "reference"
    rises: dict[str, Span] = {}
    for case, recall in found.items():
        if not bench.cases[case].answerable and judged[case][1]:
            rises[case] = -1, 0  # The model may still decline it.
        elif recall == 1 and not judged[case][1] and case not in exam.lost:
            rises[case] = 1, 1
    if not any(least > 0 for least, _ in rises.values()):
        return None
    trial = _trial(bench, "Lower the score below which the system refuses", rises, measured_on)
    right = fmean(
        [
            1,
            *(
                fmean(span)
                for case, span in judged.items()
                if bench.recall.get(case) == 1 and case not in found
            ),
        ]
    )
    note = (
        "Recovered: refused with the evidence at hand. Undecided: unanswerable, and then left to the model."
    )
    return replace(trial, removes=trial.removes * max(right, success_with_evidence(bench)), note=note)


def _without_threshold(exam: Examination) -> tuple[Traces, Scores] | None:
    """The system's run with its threshold off, if that is set and keeps anything from it."""
    bench = exam.bench
    cut_short = sum(
        len(bench.passages(case)) < bench.top_n or bench.scores[case].declined
        for case, each in bench.cases.items()
        if each.answerable and bench.scores[case].failure
    )
    now = bench.value(THRESHOLD)
    if (now is not None and now <= 0) or cut_short < exam.least_gain:
        return None
    with exam.trying("threshold", "A lower threshold on the system itself"):
        if not (settings := bench.takes({THRESHOLD: 0})):
            raise CannotTry(bench.how_to_pass(THRESHOLD))
        try:
            return bench.run(settings, bench.cases.values())
        except Unpaid:
            bench.expect(bench.cases.values(), "threshold")
            raise
    return None


def threshold(exam: Examination) -> None:
    bench = exam.bench
    lowered = _without_threshold(exam)
    traces, scores = lowered or (bench.traces, bench.scores)
    best = _best_scores(traces)
    cutoffs = _cutoffs(bench, best)
    exam.thresholds = _curve(bench, best, scores, cutoffs)
    trials = [_refusing_below(bench, each, best, scores) for each in ([0, *cutoffs] if lowered else cutoffs)]
    if lowered:
        context = context_tokens(bench.traces.values()), context_tokens(traces.values())
        trials = [replace(each, context=context) for each in trials]
    elif held_back := _held_back(exam, best):
        trials.append(held_back)
    if (kept := exam.keep(trials)) and kept.worth >= exam.least_gain and kept.name in exam.gains():
        exam.misjudged = set(kept.changes.improved)
    if not cutoffs:
        raise CannotTry(
            "The passages have no scores that differ. Have the system return each passage's score."
        )
    if all(each.answerable for each in bench.cases.values()):
        exam.note("threshold", "No case is unanswerable, so nothing shows what a lower threshold would cost.")
