"""Which changes are more than chance. `compare`, the gate and sabotage all ask here."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from ragaudit.evaluators.metrics import higher_is_better
from ragaudit.experiments.changes import MetricChanges
from ragaudit.stats import Difference
from ragaudit.stats.paired import MeanChange, p_value_alone
from ragaudit.stats.rates import Z
from ragaudit.stats.significance import Sensitivity

Direction = Literal["better", "worse"]

# The chance of any false finding is promised to be at most 5%. The margins cover the error of the random
# draws and, both ways, that of counting half of a tie.
_LEVEL_BOTH_WAYS = 0.045
_LEVEL_DROPS = 0.04
_Z_ONE_WAY = 1.645
_PRIMARY_WEIGHT = 2.5


def _weight(cases: float) -> float:
    """A few cases cannot give a tiny p-value however many are lost, so noise elsewhere would drown them."""
    return min(4, max(1, 30 / max(1, cases)))


def _shifted(changes: Mapping[str, float], found: MetricChanges, allowed: float) -> Mapping[str, float]:
    if not allowed:
        return found.pooled({case: change for case, change in changes.items() if change})
    whole = dict.fromkeys(found.cases, 0.0) | dict(changes)
    return found.pooled(
        {case: shifted for case, change in whole.items() if (shifted := round(change + allowed, 9))}
    )


def _mean(changes: Mapping[str, float], found: MetricChanges, cases: int) -> MeanChange:
    return MeanChange(found.pooled(changes).values(), cases / found.together)


class ChangeTest:
    """The joint test on `changes`. A finding holds however the undecided verdicts go.

    The turns of a conversation count as one case.

    Given `allowed`, it looks only for drops beyond those. `instead` then replaces some metrics' changes.
    """

    def __init__(
        self,
        changes: Mapping[str, MetricChanges],
        primary: str,
        allowed: Mapping[str, float] | None = None,
        instead: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        from ragaudit.stats.joint import JointTest  # NumPy is slow to import

        self._changes, self._drops_only = changes, allowed is not None
        self._allowed = {metric: (allowed or {}).get(metric, 0) for metric in changes}
        self._tested = {
            metric: found.most if self._drops_only or sum(found.most.values()) < 0 else found.least
            for metric, found in changes.items()
        } | dict(instead or {})
        weights = {metric: _weight(len(found.cases) / found.together) for metric, found in changes.items()}
        if primary in weights:
            weights[primary] *= _PRIMARY_WEIGHT
        self._test = JointTest(
            {name: _shifted(each, changes[name], self._allowed[name]) for name, each in self._tested.items()},
            _LEVEL_DROPS if self._drops_only else _LEVEL_BOTH_WAYS,
            weights,
            drops_only=self._drops_only,
        )
        self.p_values = self._test.p_values

    def _finding(self, metric: str) -> Direction | None:
        tested, found = self._tested[metric], self._changes[metric]
        # The interval must exclude "no change" too.
        z = _mean(tested, found, len({*found.cases, *tested})).z(-self._allowed[metric])
        if self._drops_only:
            return "worse" if z < -_Z_ONE_WAY else None
        if z < -Z and tested is found.most:
            return "worse"
        return "better" if z > Z and tested is found.least else None

    @cached_property
    def findings(self) -> dict[str, Direction]:
        shown = (metric for metric, p in self.p_values.items() if p <= self._test.level)
        return {metric: finding for metric in shown if (finding := self._finding(metric))}

    def difference(self, metric: str, finding: Direction | None) -> Difference:
        """Its interval excludes "no change", or the allowed drop, exactly when there is a finding."""
        found, bound = self._changes[metric], -self._allowed[metric]
        least = most = _mean(found.least, found, len(found.cases))
        if found.open:
            most = _mean(found.most, found, len(found.cases))
        z, away = Z, max(-most.z(bound), 0 if self._drops_only else least.z(bound))
        if finding and away <= Z:
            z = _Z_ONE_WAY
        elif not finding and away >= Z:
            z = max(self._test.t_needed(metric), away + 0.1)
        ends = (least.low(z), most.high(z))
        counts = (len(found.improved), len(found.worsened))
        sign = 1 if higher_is_better(metric) else -1
        (low, high), (gained, lost) = ends[::sign], counts[::sign]
        is_open = found.open and sum(found.least.values()) <= 0 <= sum(found.most.values())
        return Difference(
            difference=None if found.open else sign * least.value + 0.0,
            low=sign * low + 0.0,
            high=sign * high + 0.0,
            p_value=1.0 if is_open else p_value_alone(found.pooled(self._tested[metric]).values()),
            n=len(found.cases),
            gained=gained,
            lost=lost,
            churn=max(least.churn, most.churn),
        )

    def sensitivity(self, metric: str, difference: Difference) -> Sensitivity:
        # A change that was shown to be real is not part of the noise.
        real = abs(difference.difference or 0) if metric in self.findings else 0
        return Sensitivity(
            churn=max(0, difference.churn - real),
            t_needed=self._test.t_needed(metric),
            ties=1 if self._drops_only else 0.25,
            allowed=self._allowed[metric],
            together=self._changes[metric].together,
        )
