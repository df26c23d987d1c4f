"""Quantiles of the beta distribution. Written out, since importing SciPy outlasts a validation."""

from bisect import bisect_left
from itertools import count
from math import exp, lgamma, log

_STEPS = 2**40


def _below(x: float, a: float, b: float) -> float:
    """The chance of a value under `x`, by the incomplete beta function's continued fraction."""
    if not 0 < x < 1:
        return x
    # The fraction converges quickly on this side of the mean.
    if mirrored := x > (a + 1) / (a + b + 2):
        x, a, b = 1 - x, b, a
    fraction, upper, lower = 1.0, 1.0, 0.0
    for step in count(1):
        m = step // 2
        term = x * (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) / ((a + step - 1) * (a + step))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-13:
            break
    tail = exp(a * log(x) + b * log(1 - x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * fraction)
    return 1 - tail if mirrored else tail


def beta_quantile(share: float, a: float, b: float) -> float:
    return bisect_left(range(_STEPS), share, key=lambda step: _below(step / _STEPS, a, b)) / _STEPS
