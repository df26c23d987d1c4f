"""The system's true pass rate, estimated from a judge's verdicts and people's labels.

Each estimator draws every share that it rests on from that share's posterior, so its interval carries the
sampling error of the run and of the labels alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

    Draws = NDArray[float64]

DRAWS = 20_000


class PassCounts(NamedTuple):
    """Counts. They have fractions after weighting, or where a case's repeats differ."""

    passes: float = 0
    fails: float = 0

    @property
    def total(self) -> float:
        return self.passes + self.fails

    @property
    def share(self) -> float:
        return self.passes / self.total if self.total else 0.5


@dataclass(frozen=True, kw_only=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


_NONE = PassCounts()


def _draw(tally: PassCounts, stream: int) -> "Draws":
    """From Jeffreys' posterior. Each share has its own stream, so that their draws are independent."""
    import numpy as np

    return np.random.default_rng(stream).beta(tally.passes + 0.5, tally.fails + 0.5, DRAWS)


def _estimate(value: float, draws: "Draws", judged: PassCounts, exact: PassCounts) -> Estimate:
    """Join the judged cases' rate with the cases that an exact check settled, which need no correction."""
    import numpy as np

    if exact.total:
        settled = PassCounts(exact.total, judged.total)
        value += settled.share * (exact.share - value)
        draws = draws + _draw(settled, 3) * (_draw(exact, 4) - draws)
    low, high = np.quantile(draws, [0.025, 0.975])
    return Estimate(value=value, low=min(float(low), value), high=max(float(high), value))


def stratified(
    judged: PassCounts, when_passed: PassCounts, when_failed: PassCounts, exact: PassCounts = _NONE
) -> Estimate:
    """`when_passed` and `when_failed` are the labels of a random sample of each verdict of this very run."""
    value = judged.share * when_passed.share + (1 - judged.share) * when_failed.share
    passed = _draw(judged, 0)
    return _estimate(
        value, passed * _draw(when_passed, 1) + (1 - passed) * _draw(when_failed, 2), judged, exact
    )


def beats_chance(on_passes: PassCounts, on_fails: PassCounts) -> bool:
    """Whether the interval of TPR + TNR - 1 lies above zero. The tallies are as for `rogan_gladen`."""
    if not on_passes.total or not on_fails.total or on_passes.share <= on_fails.share:
        return False
    return bool((_draw(on_passes, 1) <= _draw(on_fails, 2)).mean() < 0.025)


def rogan_gladen(
    judged: PassCounts, on_passes: PassCounts, on_fails: PassCounts, exact: PassCounts = _NONE
) -> Estimate | None:
    """From the judge's verdicts on labelled passes and on labelled fails, of any run in which it errs alike.

    None when the judge is too weak to correct.
    """
    if not beats_chance(on_passes, on_fails):
        return None
    value = (judged.share - on_fails.share) / (on_passes.share - on_fails.share)
    false_passes = _draw(on_fails, 2)
    draws = (_draw(judged, 0) - false_passes) / (_draw(on_passes, 1) - false_passes).clip(1e-9)
    return _estimate(min(1.0, max(0.0, value)), draws.clip(0, 1), judged, exact)


def corrected_rate(verdicts: Sequence[bool], labels: Sequence[bool | None]) -> Estimate:
    """Stratified by verdict: the labels must be a random sample within each verdict of this run."""
    if len(verdicts) != len(labels):
        raise ValueError(f"{len(verdicts)} verdicts but {len(labels)} labels: use None where unlabelled")
    known = [
        (bool(given), bool(label)) for given, label in zip(verdicts, labels, strict=True) if label is not None
    ]
    if not known:
        raise ValueError("a corrected rate needs some labels, and every label is None")
    passes = sum(map(bool, verdicts))
    when = (PassCounts(known.count((given, True)), known.count((given, False))) for given in (True, False))
    return stratified(PassCounts(passes, len(verdicts) - passes), *when)
