"""What a run's answers took, and how much its results vary from repeat to repeat."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, fsum, sqrt
from statistics import fmean, median
from typing import Self

from ragaudit.core.records import Score
from ragaudit.evaluators.metrics import value_of
from ragaudit.stats.rates import Z

# Each figure's title and format.
USAGE_FIGURES = {
    "median_latency_s": ("Median latency", "{:.3g} s"),
    "p95_latency_s": ("95th percentile latency", "{:.3g} s"),
    "median_first_token_s": ("Median time to the first token", "{:.3g} s"),
    "mean_tokens": ("Tokens of an answer", "{:,.0f}"),
    "mean_cost_usd": ("Cost of an answer", "${:.3g}"),
    "median_answer_length": ("Median answer length", "{:,.0f} characters"),
    "median_context_length": ("Median length of the passages", "{:,.0f} characters"),
}


def usage_in_words(name: str, value: float) -> str:
    """As `USAGE_FIGURES` has it, but never with an exponent."""
    if name.endswith("_s") and value < 0.001:
        return "under 1 ms"
    if name.endswith("_usd") and 0 < value < 0.0001:
        return f"${value:.7f}"
    return USAGE_FIGURES[name][1].format(value)


@dataclass(frozen=True, kw_only=True)
class Usage:
    """A figure is None unless every answer reports it."""

    median_latency_s: float | None
    p95_latency_s: float | None
    median_first_token_s: float | None
    mean_tokens: float | None
    mean_cost_usd: float | None
    median_answer_length: float | None
    median_context_length: float | None

    @classmethod
    def of(cls, scores: Iterable[Score]) -> Self:
        answered = [score for score in scores if not score.error]

        def reported(field: str) -> list[float]:
            figures = [getattr(score, field) for score in answered]
            return [] if None in figures else sorted(figures)

        latencies, tokens, costs = map(reported, ("latency_s", "tokens", "cost_usd"))
        answers, contexts = map(reported, ("answer_length", "context_length"))
        first_tokens = reported("first_token_s")
        return cls(
            median_latency_s=median(latencies) if latencies else None,
            p95_latency_s=latencies[ceil(0.95 * len(latencies)) - 1] if latencies else None,
            median_first_token_s=median(first_tokens) if first_tokens else None,
            mean_tokens=fmean(tokens) if tokens else None,
            mean_cost_usd=fmean(costs) if costs else None,
            median_answer_length=median(answers) if answers else None,
            median_context_length=median(contexts) if contexts else None,
        )


@dataclass(frozen=True, kw_only=True)
class Noise:
    """From the cases that were repeated. Two single runs of this system differ by `spread` or less, 95% of
    the time."""

    cases: int
    flaky: list[str]
    spread: float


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
