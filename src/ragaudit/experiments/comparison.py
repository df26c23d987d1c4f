"""Whether one run is better or worse than another, metric by metric."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Generic, Literal

from typing_extensions import TypeVar

from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError, counted, suggest
from ragaudit.core.files import Json
from ragaudit.evaluators.metrics import EXACT, NO_FAILURE, Metric, can_regress, measure_metric
from ragaudit.evaluators.retrieval_metrics import RETRIEVAL_METRICS
from ragaudit.experiments.chance import ChangeTest
from ragaudit.experiments.changes import MetricChanges, measure_changes
from ragaudit.experiments.differences import parameters
from ragaudit.experiments.pairing import (
    Pairing,
    ScoredRun,
    incomparable_judges,
    labels_for,
    pair_scores,
    scores_of,
)
from ragaudit.experiments.results import Run
from ragaudit.experiments.unlike_retrieval import unlike_retrieval
from ragaudit.experiments.usage import Noise, Usage, run_noise
from ragaudit.labels.settling import PeopleLabels
from ragaudit.stats import Difference
from ragaudit.stats.significance import Sensitivity

Finding = Literal["better", "worse", "cannot tell", "not comparable"]
AnyRun = TypeVar("AnyRun", bound=ScoredRun, default=Run, covariant=True)
SomeRun = TypeVar("SomeRun", bound=ScoredRun)


@dataclass(frozen=True, kw_only=True)
class MetricComparison:
    """The rates are on the paired cases. If "not comparable", only `reason` says anything."""

    metric: str
    finding: Finding
    reason: str
    before: Metric | None = None
    after: Metric | None = None
    difference: Difference | None = None
    adjusted_p: float | None = None
    improved: list[str] = field(default_factory=list)
    worsened: list[str] = field(default_factory=list)
    # Cases whose answer changed, and where undecided verdicts leave open whether for better or worse.
    undecided: list[str] = field(default_factory=list)
    # Shared cases that only one of the runs measured.
    left_out: int = 0
    # The smallest change that these cases would show 80% of the time. None if there is none.
    detectable: float | None = None
    sensitivity: Sensitivity | None = None
    # "Cannot tell", although the gate would fail on it if it allowed no drop.
    fails_gate: bool = False

    @property
    def sentence(self) -> str:
        return f"{self.finding.capitalize()}: {self.reason}"

    def more_cases(self, wanted: float) -> int | None:
        """How many more cases of the kind that this metric applies to would show a change of `wanted`."""
        if self.sensitivity is None or self.difference is None:
            return None
        return max(0, self.sensitivity.cases_needed(wanted) - self.difference.n)

    def to_json(self, wanted: float) -> Json:
        as_they_are = (
            "adjusted_p",
            "improved",
            "worsened",
            "undecided",
            "left_out",
            "detectable",
            "fails_gate",
        )
        return {
            "metric": self.metric,
            "finding": self.finding,
            "sentence": self.sentence,
            "before": self.before and self.before.to_json(),
            "after": self.after and self.after.to_json(),
            "difference": self.difference and asdict(self.difference),
            **{name: getattr(self, name) for name in as_they_are},
            "more_cases": self.more_cases(wanted),
        }


@dataclass(frozen=True, kw_only=True)
class Comparison(Generic[AnyRun]):
    before: AnyRun
    after: AnyRun
    # The metric that gives the overall finding.
    primary: str
    cases: Pairing
    metrics: dict[str, MetricComparison]
    # Each is a pair: before, after.
    noise: tuple[dict[str, Noise], dict[str, Noise]]
    usage: tuple[Usage, Usage]

    @property
    def finding(self) -> Finding:
        return self.metrics[self.primary].finding

    @property
    def has_regression(self) -> bool:
        worse = (name for name, each in self.metrics.items() if each.finding == "worse")
        return any(can_regress(name, self.primary) for name in worse)

    def to_json(self, wanted: float) -> Json:
        sides = ("before", "after")
        return {
            "before": self.before.name,
            "after": self.after.name,
            "primary": self.primary,
            "finding": self.finding,
            "cases": {"shared": len(self.cases.shared)}
            | {how: getattr(self.cases, how) for how in ("removed", "added", "edited")},
            "wanted_sensitivity": wanted,
            "metrics": {
                name: each.to_json(wanted) | {"footing": self.after.measured_by(name)}
                for name, each in self.metrics.items()
            },
            "noise": dict(zip(sides, self.noise, strict=True)),
            "usage": dict(zip(sides, self.usage, strict=True)),
        }


def _reason(found: MetricChanges, change: Difference, is_shown: bool, detectable: float | None) -> str:
    counts = f"{len(found.improved):,} improved and {len(found.worsened):,} worsened"
    if found.open:
        counts += f", and {len(found.open):,} changed with a verdict undecided"
    reason = f"{change}; of {counted(change.n, 'case')}, {counts}."
    if not (found.least or found.most):
        reason = f"none of {counted(change.n, 'case')} changed."
    if found.reworded:
        reason += f" {counted(found.reworded, 'refusal')} only changed in wording, which is no difference."
    if is_shown or found.open:
        return reason
    if detectable:
        return f"{reason} These cases would show a change of {detectable:.2g} or more."
    return f"{reason} These cases are too few to show a change."


def _compare_metric(found: MetricChanges, test: ChangeTest, fails_gate: bool) -> MetricComparison:
    finding = test.findings.get(found.metric)
    change = test.difference(found.metric, finding)
    sensitivity, start = test.sensitivity(found.metric, change), found.before.k / change.n
    detectable = sensitivity.detectable(change.n, max(start + found.before.undecided / change.n, 1 - start))
    return MetricComparison(
        metric=found.metric,
        finding=finding or "cannot tell",
        reason=_reason(found, change, bool(finding), detectable),
        before=found.before,
        after=found.after,
        difference=change,
        adjusted_p=test.p_values[found.metric],
        improved=found.improved,
        worsened=found.worsened,
        undecided=list(found.open),
        left_out=found.left_out,
        detectable=detectable,
        sensitivity=sensitivity,
        fails_gate=fails_gate and not finding,
    )


def compare_changes(changes: Mapping[str, MetricChanges], primary: str) -> dict[str, MetricComparison]:
    paired = {metric: found for metric, found in changes.items() if found.cases}
    test = ChangeTest(paired, primary)
    falling = any(sum(paired[metric].most.values()) < 0 for metric in paired.keys() - test.findings.keys())
    drops = ChangeTest(paired, primary, allowed={}).findings if falling else {}
    return {metric: _compare_metric(found, test, metric in drops) for metric, found in paired.items()}


def compare_runs(
    before: SomeRun, after: SomeRun, primary: str = NO_FAILURE, labels: PeopleLabels | None = None
) -> Comparison[SomeRun]:
    """Every metric that either run measured, on the cases that they share, in one joint test."""
    cases = pair_scores(scores_of(before, labels), scores_of(after, labels))
    judges = list({**before.judges, **after.judges})
    if primary not in (known := [*judges, *EXACT]):
        raise RagauditError(f"These runs have no metric '{primary}'. {suggest(primary, known)}")
    unlike = incomparable_judges(before, after)
    used = [name for name in unlike if any(measure_metric(run.scores, name).n for run in (before, after))]
    if changed := [judge for judge in used if judge in before.judges and judge in after.judges]:
        unlike[NO_FAILURE] = f"it rests on judges that differ between the runs ({', '.join(changed)})"
        used.append(NO_FAILURE)
    retrieval = unlike_retrieval(cases)
    changes = measure_changes(
        retrieval.taken_from(cases),
        *([name for name in names if name not in unlike] for names in (judges, EXACT)),
    )
    if retrieval.cases:
        measured = [*cases.before, *cases.after]
        affected = [name for name in RETRIEVAL_METRICS if measure_metric(measured, name).n]
        unlike |= dict.fromkeys(affected, retrieval.reason)
        used += affected
    names = [name for name in known if name in (*changes, *used, primary)]
    compared = compare_changes(changes, primary)
    for name in compared.keys() & RETRIEVAL_METRICS.keys() if retrieval.cases else ():
        compared[name] = replace(compared[name], reason=f"{compared[name].reason} {retrieval.sentence}")
    metrics = {
        name: compared.get(name)
        or MetricComparison(
            metric=name,
            finding="not comparable",
            reason=f"{unlike.get(name, 'no case was measured in both runs')}.",
        )
        for name in names
    }
    return Comparison(
        before=before,
        after=after,
        primary=primary,
        cases=cases,
        metrics=metrics,
        noise=(run_noise(cases.before, names), run_noise(cases.after, names)),
        usage=(Usage.of(cases.before), Usage.of(cases.after)),
    )


def primary_metric(before: Run, after: Run) -> str:
    """The project's, unless these runs are from before it had that judge."""
    try:
        chosen = load_config(after.experiment.project).gate.primary_metric
    except RagauditError:
        return NO_FAILURE  # Results stay comparable while params.yaml is half edited.
    is_past = "workspace" not in (before.experiment.kind, after.experiment.kind)
    return NO_FAILURE if is_past and chosen not in (*before.judges, *after.judges, *EXACT) else chosen


def compare_stored(before: Run, after: Run, primary: str | None = None) -> Comparison[Run]:
    """With the project's primary metric, and with people's labels."""
    return compare_runs(before, after, primary or primary_metric(before, after), labels_for(before, after))


def parameter_differences(runs: Sequence[Run]) -> dict[str, list[object]]:
    """Each setting, component or judge that differs, with its value in each run (None where absent)."""
    found = [parameters(run) for run in runs]
    rows = {key: [each.get(key) for each in found] for known in found for key in known}
    return {key: values for key, values in rows.items() if any(value != values[0] for value in values)}
