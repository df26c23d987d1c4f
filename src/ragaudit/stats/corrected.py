"""The system's true pass rate, estimated from a judge's verdicts and people's labels."""

from collections.abc import Sequence
from dataclasses import dataclass

DRAWS = 20_000


@dataclass(frozen=True, kw_only=True)
class Estimate:
    value: float
    low: float
    high: float


def corrected_rate(verdicts: Sequence[bool], labels: Sequence[bool | None]) -> Estimate:
    """Stratified by verdict: the labels must be a random sample within each verdict of this run."""
    import numpy as np

    if len(verdicts) != len(labels):
        raise ValueError(f"{len(verdicts)} verdicts but {len(labels)} labels: use None where unlabelled")
    if all(label is None for label in labels):
        raise ValueError("a corrected rate needs some labels, and every label is None")
    random = np.random.default_rng(0)
    passes = sum(map(bool, verdicts))
    passed = random.beta(passes + 0.5, len(verdicts) - passes + 0.5, DRAWS)
    value, draws = 0.0, np.zeros(DRAWS)
    for verdict, size, weight in ((True, passes, passed), (False, len(verdicts) - passes, 1 - passed)):
        sample = [
            bool(label)
            for given, label in zip(verdicts, labels, strict=True)
            if label is not None and bool(given) == verdict
        ]
        value += size / len(verdicts) * (sum(sample) / len(sample) if sample else 0.5)
        draws += weight * random.beta(sum(sample) + 0.5, len(sample) - sum(sample) + 0.5, DRAWS)
    low, high = np.quantile(draws, [0.025, 0.975])
    return Estimate(value=value, low=min(float(low), value), high=max(float(high), value))
