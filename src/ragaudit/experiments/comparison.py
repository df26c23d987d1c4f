"""Whether one run is better or worse than another, metric by metric."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from math import ceil, fsum, sqrt
from statistics import fmean, median
from typing import Any, Generic, Literal

from typing_extensions import TypeVar

from ragaudit.config.gate import GateSettings
from ragaudit.core.files import Json, flatten
from ragaudit.core.records import Score
from ragaudit.evaluators.metrics import EXACT, NO_FAILURE, higher_is_better, value_of
from ragaudit.experiments.pairing import (
    Paired,
    Pairing,
    ScoredRun,
    incomparable_judges,
    pair_scores,
    scores_of,
)
from ragaudit.experiments.regression import demonstrated_drops
from ragaudit.experiments.results import Run
from ragaudit.stats import Difference, Rate, compare_paired, rate
from ragaudit.stats.rates import Z
from ragaudit.stats.significance import ALPHA, Sensitivity, holm

Finding = Literal["better", "worse", "cannot tell", "not comparable"]
AnyRun = TypeVar("AnyRun", bound=ScoredRun, default=Run, covariant=True)
_GATE = " The gate, which looks only for drops and in fewer metrics, does show one here."


@dataclass(frozen=True, kw_only=True)
class MetricComparison:
    """The rates are on the paired cases. If "not comparable", only `sentence` says anything."""

    metric: str
    finding: Finding
    sentence: str
    before: Rate | None = None
    after: Rate | None = None
    difference: Difference | None = None
    adjusted_p: float | None = None
    improved: list[str] = field(default_factory=list)
    worsened: list[str] = field(default_factory=list)
    # The smallest change that these cases would show 80% of the time. None if there is none.
    detectable: float | None = None
    sensitivity: Sensitivity | None = None
    # "Cannot tell", although the gate would fail on it if it allowed no drop.
    fails_gate: bool = False

    def more_cases(self, wanted: float) -> int | None:
        """How many more cases of the kind that this metric applies to would show a change of `wanted`."""
        if self.sensitivity is None or self.difference is None:
            return None
        return max(0, self.sensitivity.cases_needed(wanted) - self.difference.n)


@dataclass(frozen=True, kw_only=True)
class Noise:
    """From the cases that were repeated. Two single runs of this system differ by `spread` or less, 95% of
    the time."""

    cases: int
    flaky: list[str]
    spread: float


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Latency and cost of an answer. A figure is None unless every answer reports it."""

    median_latency_s: float | None
    p95_latency_s: float | None
    mean_cost_usd: float | None


_USAGE = {
    "median_latency_s": ("Median latency", "{:.3g} s"),
    "p95_latency_s": ("95th percentile latency", "{:.3g} s"),
    "mean_cost_usd": ("Cost of an answer", "${:.3g}"),
}


@dataclass(frozen=True, kw_only=True)
class Comparison(Generic[AnyRun]):
    before: AnyRun
    after: AnyRun
    primary: str
    cases: Pairing
    metrics: dict[str, MetricComparison]
    # Each is a pair: before, after.
    noise: tuple[dict[str, Noise], dict[str, Noise]]
    usage: tuple[Usage, Usage]

    def usage_rows(self) -> Iterator[list[str]]:
        """Each figure's title, and its value before and after."""
        for name, (title, form) in _USAGE.items():
            old, new = (getattr(side, name) for side in self.usage)
            before, after = ("unknown" if each is None else form.format(each) for each in (old, new))
            yield [title, before, after + (f" ({new / old:.2f} times)" if old and new else "")]

    def to_json(self, wanted: float) -> Json:
        sides = ("before", "after")
        return {
            "before": self.before.name,
            "after": self.after.name,
            "cases": {"shared": len(self.cases.shared)}
            | {how: getattr(self.cases, how) for how in ("removed", "added", "edited")},
            "wanted_sensitivity": wanted,
            "metrics": {
                name: {key: value for key, value in asdict(each).items() if key != "sensitivity"}
                | {"more_cases": each.more_cases(wanted), "footing": self.after.measured_by(name)}
                for name, each in self.metrics.items()
            },
            "noise": dict(zip(sides, self.noise, strict=True)),
            "usage": dict(zip(sides, self.usage, strict=True)),
        }


def _sentence(finding: Finding, change: Difference, flips: str, detectable: float | None) -> str:
    if finding != "cannot tell":
        return f"{finding.capitalize()}: {change}; {flips}."
    seen = f"{change}; {flips}" if change.gained or change.lost else f"none of {change.n:,} cases changed"
    chance = ", which chance could give among this many metrics" * (change.low > 0 or change.high < 0)
    reach = (
        f"would show a change of {detectable:.2f} or more" if detectable else "are too few to show a change"
    )
    return f"Cannot tell: {seen}{chance}. These cases {reach}."


def _compare_metric(
    metric: str, paired: Paired, change: Difference, p: float, tests: int
) -> MetricComparison:
    sign = 1 if higher_is_better(metric) else -1
    moves = {case_id: sign * round(new - old, 9) for case_id, old, new in zip(*paired, strict=True)}
    improved = [case_id for case_id, move in moves.items() if move > 0]
    worsened = [case_id for case_id, move in moves.items() if move < 0]
    shown = p <= ALPHA and not change.low <= 0 <= change.high
    finding: Finding = "cannot tell" if not shown else "better" if sign * change.difference > 0 else "worse"
    # A change that was shown to be real is not part of the noise.
    churn = max(0, change.churn - abs(change.difference)) if shown else change.churn
    sensitivity = Sensitivity(churn=churn, level=ALPHA / 2 / tests)
    start = fmean(paired.before)
    detectable = sensitivity.detectable(change.n, room=max(start, 1 - start))
    flips = f"of {change.n:,} cases, {len(improved):,} improved and {len(worsened):,} worsened"
    return MetricComparison(
        metric=metric,
        finding=finding,
        sentence=_sentence(finding, change, flips, detectable),
        before=rate(fsum(paired.before), change.n),
        after=rate(fsum(paired.after), change.n),
        difference=change,
        adjusted_p=p,
        improved=improved,
        worsened=worsened,
        detectable=detectable,
        sensitivity=sensitivity,
    )


def run_noise(scores: Sequence[Score], metrics: Sequence[str]) -> dict[str, Noise]:
    """By metric. Empty for a run without repeats."""
    if not any(score.repeat for score in scores):
        return {}
    noise = {}
    for metric in metrics:
        values: dict[str, list[float]] = defaultdict(list)
        for score in scores:
            if (value := value_of(score, metric)) is not None:
                values[score.case_id].append(value)
        if repeated := {case_id: each for case_id, each in values.items() if len(each) > 1}:
            flaky = {case_id: each for case_id, each in repeated.items() if min(each) != max(each)}
            variance = fsum(
                (fsum(value**2 for value in each) - fsum(each) ** 2 / len(each)) / (len(each) - 1)
                for each in flaky.values()
            )
            spread = Z * sqrt(2 * variance) / len(repeated)
            noise[metric] = Noise(cases=len(repeated), flaky=list(flaky), spread=spread)
    return noise


def _usage(scores: Sequence[Score]) -> Usage:
    answered = [score for score in scores if not score.error]
    latencies = sorted(score.latency_s for score in answered if score.latency_s is not None)
    costs = [score.cost_usd for score in answered if score.cost_usd is not None]
    timed, priced = (0 < len(figures) == len(answered) for figures in (latencies, costs))
    return Usage(
        median_latency_s=median(latencies) if timed else None,
        p95_latency_s=latencies[ceil(0.95 * len(latencies)) - 1] if timed else None,
        mean_cost_usd=fmean(costs) if priced else None,
    )


def _failing_the_gate(cases: Pairing, metrics: dict[str, MetricComparison]) -> list[str]:
    """The metrics of which only the gate's narrower test shows a drop."""
    unsure = [
        name
        for name, each in metrics.items()
        if each.finding == "cannot tell" and each.difference and each.difference.p_value <= 2 * ALPHA
    ]
    shown = demonstrated_drops(cases.before, cases.after, GateSettings()) if unsure else []
    return [name for name in unsure if name in shown]


def compare_runs(before: AnyRun, after: AnyRun, primary: str = NO_FAILURE) -> Comparison[AnyRun]:
    """Every metric that either run measured, on the cases that they share, with Holm's correction."""
    cases = pair_scores(scores_of(before), scores_of(after))
    names = [
        name
        for name in (*{**before.judges, **after.judges}, *EXACT)
        if any(value_of(score, name) is not None for run in (before, after) for score in run.scores)
    ]
    unlike = incomparable_judges(before, after)
    paired = {
        name: values for name in names if name not in unlike and (values := cases.values(name)).case_ids
    }
    changes = {name: compare_paired(values.before, values.after) for name, values in paired.items()}
    adjusted = dict(zip(changes, holm([change.p_value for change in changes.values()]), strict=True))
    metrics = {
        name: _compare_metric(name, paired[name], changes[name], adjusted[name], len(changes))
        if name in changes
        else MetricComparison(
            metric=name,
            finding="not comparable",
            sentence=f"Not comparable: {unlike.get(name, 'no case was measured in both runs')}.",
        )
        for name in names
    }
    for name in _failing_the_gate(cases, metrics):
        metrics[name] = replace(metrics[name], sentence=metrics[name].sentence + _GATE, fails_gate=True)
    return Comparison(
        before=before,
        after=after,
        primary=primary,
        cases=cases,
        metrics=metrics,
        noise=(run_noise(cases.before, names), run_noise(cases.after, names)),
        usage=(_usage(cases.before), _usage(cases.after)),
    )


def _parameters(run: Run) -> Json:
    manifest = run.manifest
    return {
        **flatten(manifest.config, "system."),
        **flatten(manifest.components, "components."),
        "corpus": manifest.corpus_sha256[:8],
        "dataset": manifest.dataset_sha256[:8],
        **{f"judge.{name}": f"{pin.judged_by} ({pin.fingerprint[:8]})" for name, pin in run.judges.items()},
    }


def parameter_differences(runs: Sequence[Run]) -> dict[str, list[Any]]:
    """Each setting, component or judge that differs, with its value in each run (None where absent)."""
    parameters = [_parameters(run) for run in runs]
    rows = {key: [each.get(key) for each in parameters] for known in parameters for key in known}
    return {key: values for key, values in rows.items() if any(value != values[0] for value in values)}
