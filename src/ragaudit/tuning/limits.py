"""Limits on latency and cost, which a setting must keep however good it is."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean, pstdev

from ragaudit.config.gate import UsageLimits
from ragaudit.config.parsing import parse_settings
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Score
from ragaudit.experiments.usage import USAGE_FIGURES, Usage
from ragaudit.stats.significance import binomial_tail

# The share of the answers that may take longer.
_QUANTILES = {"median_latency_s": 0.5, "p95_latency_s": 0.05}
_CHANCE = 0.005


def read_limits(of_the_gate: UsageLimits, given: Sequence[str]) -> dict[str, float]:
    """The gate's limits, with each NAME=VALUE laid over them."""
    pairs = dict(each.partition("=")[::2] for each in given)
    limits = parse_settings(UsageLimits, of_the_gate.model_dump() | pairs, "--limit")
    return limits.model_dump(exclude_none=True)


def _is_clearly_over(scores: Sequence[Score], name: str, limit: float) -> bool:
    figures: list[float] = [getattr(each, name.partition("_")[2]) for each in scores if not each.error]
    if name in _QUANTILES:
        within = sum(figure <= limit for figure in figures)
        return binomial_tail(within, len(figures), 1 - _QUANTILES[name]) < _CHANCE
    return fmean(figures) - NormalDist().inv_cdf(1 - _CHANCE) * pstdev(figures) / sqrt(len(figures)) > limit


def broken_limit(scores: Sequence[Score], limits: dict[str, float], all_cases: bool) -> str | None:
    """On all cases this decides as the gate does. On fewer, only what chance cannot explain counts."""
    if not limits or all(each.error for each in scores):
        return None
    usage = Usage.of(scores)
    for name, limit in limits.items():
        (title, form), figure = USAGE_FIGURES[name], getattr(usage, name)
        if figure is None:
            raise RagauditError(
                f"{title} is not reported with every answer, so the limit on {name} cannot be kept. Have the "
                "system report it, or remove that from --limit and gate.limits."
            )
        if figure > limit and (all_cases or _is_clearly_over(scores, name, limit)):
            return f"{title} is {form.format(figure)}, over the limit of {form.format(limit)}."
    return None
