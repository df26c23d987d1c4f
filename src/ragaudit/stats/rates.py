"""A rate with its counts and interval."""

from dataclasses import asdict, dataclass
from math import sqrt

Z = 1.959963984540054


@dataclass(frozen=True, kw_only=True)
class Rate:
    """`k` of `n`. `k` has a fraction where cases score between 0 and 1, as in recall or over repeats."""

    k: float
    n: int
    value: float
    low: float
    high: float

    @property
    def counts(self) -> str:
        return f"{self.k:,.1f}".removesuffix(".0") + f"/{self.n:,}"

    @property
    def interval(self) -> str:
        return f"{self.low:.2f} to {self.high:.2f}"

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.interval}; {self.counts})"

    def to_json(self) -> dict[str, float]:
        return asdict(self)


def wilson(share: float, n: float) -> tuple[float, float]:
    """Wilson's interval, written out because importing scipy.stats takes longer than most commands."""
    spread = Z * Z / n
    centre = (share + spread / 2) / (1 + spread)
    half = sqrt(spread * share * (1 - share) + spread * spread / 4) / (1 + spread)
    return (0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half)


def rate(k: float, n: int, effective_n: float | None = None) -> Rate | None:
    """No data gives no rate. For scores between 0 and 1 the interval errs on the wide side.

    `effective_n` is how many independent cases would say as much, if these are not.
    """
    if not 0 <= k <= n:
        raise ValueError(f"a rate needs 0 <= k <= n, not {k} of {n}")
    if n == 0:
        return None
    low, high = wilson(k / n, effective_n or n)
    return Rate(k=int(k) if k == int(k) else k, n=n, value=k / n, low=low, high=high)
