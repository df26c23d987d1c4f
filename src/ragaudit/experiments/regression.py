"""The gate's decision, from two runs' scores.

It fails only on what the cases demonstrate. It passes only if it still would with every missing result
counted against the new run. Anything in between is undecided.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, fsum
from statistics import fmean
from typing import Literal

from ragaudit.config.gate import GateSettings
from ragaudit.core.errors import RagauditError, some_of, suggest
from ragaudit.core.records import Score
from ragaudit.evaluators.metrics import EXACT, case_means, case_values, higher_is_better, is_lost, value_of
from ragaudit.experiments.pairing import Paired, Pairing, pair_scores
from ragaudit.stats import Difference, Rate, compare_paired, rate
from ragaudit.stats.paired import drop_p_value
from ragaudit.stats.significance import ALPHA, Sensitivity, binomial_tail, holm

Status = Literal["pass", "fail", "undecided"]

GATED = ("hit_rate", "recall", "mrr", "declined_answerable", "error_rate")
MOST_DECLINED = 0.9
MOST_REMOVED = 0.1


@dataclass(frozen=True, kw_only=True)
class Check:
    """`name` is a metric for the kinds "drop" and "floor", and otherwise a few words."""

    name: str
    kind: Literal["drop", "floor", "run"] = "run"
    status: Status
    sentence: str
    before: Rate | None = None
    after: Rate | None = None
    difference: Difference | None = None
    adjusted_p: float | None = None
    # The smallest drop that would have failed this check 80% of the time. None if there is none.
    detectable: float | None = None
    worsened: list[str] = field(default_factory=list)


def overall(checks: Iterable[Check]) -> Status:
    found = {check.status for check in checks}
    return "fail" if "fail" in found else "undecided" if "undecided" in found else "pass"


def gated_metrics(scores: Iterable[Score]) -> list[str]:
    return [*dict.fromkeys(name for score in scores for name in score.verdicts), *GATED]


def _filled(scores: Iterable[Score], metric: str, filling: float) -> dict[str, float]:
    """Each case's mean over its repeats, with `filling` in place of each error."""

    def filled(score: Score) -> float | None:
        value = value_of(score, metric)
        lost = value is None and is_lost(score, metric) and (score.answerable or metric not in EXACT)
        return filling if lost else value

    return case_means((score.case_id, filled(score)) for score in scores)


def _at_worst(metric: str, before: Sequence[Score], cases: Pairing) -> Paired:
    """On all of the reference's cases, as if each result that is missing had gone against the new run."""
    best = float(higher_is_better(metric))
    old, new = _filled(before, metric, best), _filled(cases.after, metric, 1 - best)
    return Paired(list(old), list(old.values()), [new.get(case_id, 1 - best) for case_id in old])


def _drop_p(metric: str, paired: Paired, settings: GateSettings) -> float:
    if not paired.case_ids:
        return 1.0
    old, new = (paired.before, paired.after) if higher_is_better(metric) else (paired.after, paired.before)
    return drop_p_value(old, new, settings.allowed(metric))


def _drop_check(
    metric: str, paired: Paired, p: float, p_at_worst: float, allowed: float, tests: int
) -> Check:
    if not paired.case_ids:
        sentence = "The reference measured this, but no case has it in both runs."
        return Check(name=metric, kind="drop", status="undecided", sentence=sentence)
    change, higher = compare_paired(paired.before, paired.after), higher_is_better(metric)
    worsened = [
        case_id for case_id, old, new in zip(*paired, strict=True) if (old - new) * (higher - 0.5) > 1e-9
    ]
    room = fmean(paired.before) if higher else 1 - fmean(paired.before)
    sensitivity = Sensitivity(churn=change.churn, level=ALPHA / tests, allowed=allowed)
    detectable = sensitivity.detectable(change.n, room)
    move = "drop" if higher else "rise"
    beyond = f" beyond the allowed {allowed:g}" if allowed else ""
    status: Status = "fail" if p <= ALPHA else "undecided" if p_at_worst <= ALPHA else "pass"
    missed = (
        f"one of less than {ceil(detectable * 100 - 1e-9) / 100:.2f}" if detectable else "one of any size"
    )
    sentences = {
        "fail": f"A {move}{beyond} is demonstrated. Cases that worsened: {some_of(worsened)}.",
        "undecided": f"Errors, or cases that are gone or no longer measured, could hide a {move}{beyond}.",
        "pass": f"No {move}{beyond} shown. Could have missed {missed}.",
    }
    return Check(
        name=metric,
        kind="drop",
        status=status,
        sentence=sentences[status],
        before=rate(fsum(paired.before), change.n),
        after=rate(fsum(paired.after), change.n),
        difference=change,
        adjusted_p=p,
        detectable=detectable,
        worsened=worsened,
    )


def _floor_check(
    metric: str, floor: float, measured: Rate | None, at_worst: Collection[float], p: float
) -> Check:
    status: Status = "undecided"
    if measured is None:
        sentence = "It has a floor, but was not measured."
    elif p <= ALPHA:
        status, sentence = "fail", f"Demonstrably below the floor of {floor:g}."
    elif measured.value < floor:
        sentence = f"Below the floor of {floor:g}, though by no more than chance could give."
    elif fmean(at_worst) < floor:
        sentence = f"Reaches the floor of {floor:g} only without its errors and the cases that are gone."
    else:
        status, sentence = "pass", f"Reaches the floor of {floor:g}."
    return Check(name=metric, kind="floor", status=status, sentence=sentence, after=measured, adjusted_p=p)


def _metric_checks(
    before: Sequence[Score], after: Sequence[Score], cases: Pairing, names: list[str], settings: GateSettings
) -> list[Check]:
    """Drops for `names`, and every floor. They are corrected as one family."""
    at_worst = {name: _at_worst(name, before, cases) for name in names if settings.allowed(name) < 1}
    paired = {name: cases.values(name) for name in at_worst if at_worst[name].case_ids}
    floors = {name: floor for name in settings.metrics if (floor := settings.floor(name)) is not None}
    rates = {name: rate(fsum((v := case_values(after, name)).values()), len(v)) for name in floors}
    below = [
        binomial_tail(ceil(found.k - 1e-9), found.n, floors[name]) if found else 1.0
        for name, found in rates.items()
    ]
    seen = {name: _drop_p(name, values, settings) for name, values in paired.items()}
    feared = [
        seen[name] if at_worst[name] == paired[name] else _drop_p(name, at_worst[name], settings)
        for name in paired
    ]
    adjusted = holm([*seen.values(), *below])
    checks = [
        _drop_check(name, paired[name], p, p_at_worst, settings.allowed(name), len(adjusted))
        for name, p, p_at_worst in zip(paired, adjusted, holm([*feared, *below]), strict=False)
    ]
    for name, p in zip(floors, adjusted[len(paired) :], strict=True):
        # A case that is gone keeps its old result, so that dropping failures lifts nothing over a floor.
        whole = case_values(before, name) | _filled(after, name, 0)
        checks.append(_floor_check(name, floors[name], rates[name], whole.values(), p))
    return checks


def _answers_check(after: Sequence[Score]) -> Check:
    """A system that never helps has nothing left to lose, so no comparison would fail it."""
    answered = [score for score in after if score.answerable and not score.error]
    declined = sum(score.declined or score.refused for score in answered)
    right = case_values(answered, "correctness")
    if answered and declined >= MOST_DECLINED * len(answered):
        sentence = f"The system declined {declined:,} of {len(answered):,} answerable questions."
    elif right and not any(right.values()):
        sentence = f"The system answered none of {len(right):,} answerable questions correctly."
    elif not answered:
        return Check(name="Answers", status="undecided", sentence="No answerable question was answered.")
    else:
        sentence = (
            f"The system answered {len(answered) - declined:,} of {len(answered):,} answerable questions."
        )
        return Check(name="Answers", status="pass", sentence=sentence)
    return Check(name="Answers", status="fail", sentence=sentence)


def _errors_check(after: Sequence[Score], without_trace: int, tolerated: float) -> Check:
    lost = without_trace + sum(
        bool(score.error) or any(verdict.result == "error" for verdict in score.verdicts.values())
        for score in after
    )
    total = len(after) + without_trace
    sentence = f"{lost:,} of {total:,} questions have no trace, or an error of the system or a judge."
    if lost > tolerated * total:
        sentence += f" They may be the hard ones. Fix them, or raise gate.max_error_rate from {tolerated:g}."
    return Check(name="Errors", status="undecided" if lost > tolerated * total else "pass", sentence=sentence)


def _cases_check(cases: Pairing) -> Check:
    gone = cases.removed + cases.edited
    if len(gone) > MOST_REMOVED * (len(gone) + len(cases.shared)):
        advice = f"Over {MOST_REMOVED:.0%} of the reference's cases are gone or edited: {some_of(gone)}."
        return Check(name="Cases", status="undecided", sentence=f"{cases.sentence} {advice}")
    return Check(name="Cases", status="pass", sentence=cases.sentence)


def _require_known(settings: GateSettings, names: Sequence[str]) -> None:
    for name, limits in settings.metrics.items():
        if name not in names:
            raise RagauditError(
                f"params.yaml: gate.metrics.{name} is no gated metric. {suggest(name, names)}"
            )
        if limits.floor is not None and not higher_is_better(name):
            raise RagauditError(f"params.yaml: gate.metrics.{name} is better when lower. Remove its floor.")


def demonstrated_drops(before: Sequence[Score], after: Sequence[Score], settings: GateSettings) -> list[str]:
    """The metrics on which the gate would fail for a drop."""
    cases = pair_scores(before, after)
    paired = {name: cases.values(name) for name in gated_metrics(before) if settings.allowed(name) < 1}
    seen = {name: _drop_p(name, values, settings) for name, values in paired.items() if values.case_ids}
    floors = [1.0 for name in settings.metrics if settings.floor(name) is not None]
    return [name for name, p in zip(seen, holm([*seen.values(), *floors]), strict=False) if p <= ALPHA]


def check_scores(
    before: Sequence[Score],
    after: Sequence[Score],
    settings: GateSettings,
    unlike: Mapping[str, str] | None = None,
    without_trace: int = 0,
) -> list[Check]:
    """`unlike` holds the reference's judges that changed or are gone, each with the reason."""
    unlike = unlike or {}
    names = gated_metrics([*before, *after])
    _require_known(settings, names)
    cases = pair_scores(before, after)
    checks = _metric_checks(before, after, cases, [name for name in names if name not in unlike], settings)
    checks += [
        Check(name=name, kind="drop", status="undecided", sentence=f"Not comparable: {reason}.")
        for name, reason in unlike.items()
        if settings.allowed(name) < 1
    ]
    if overall(checks) == "pass" and not any(
        check.detectable or check.kind == "floor" for check in checks if higher_is_better(check.name)
    ):
        sentence = "No judge or retrieval metric has enough cases to show a drop of any size. Add cases."
        checks.append(Check(name="Sensitivity", status="undecided", sentence=sentence))
    return [
        *checks,
        _answers_check(after),
        _errors_check(after, without_trace, settings.max_error_rate),
        _cases_check(cases),
    ]
