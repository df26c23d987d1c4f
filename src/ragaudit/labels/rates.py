"""A judge against labels: TPR is the share of labelled passes that it passed, TNR of fails that it failed."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ragaudit.core.records import Result
from ragaudit.core.stored import Record
from ragaudit.stats.weighted import Observation, WeightedRate, weighted_rate


class Pair(NamedTuple):
    """A label and the judge's result on the same content."""

    passed: bool
    result: Result
    weight: float
    question: str


class JudgeRates(Record):
    """A rate is None without data. Errors, skipped traces and undecided verdicts are in neither."""

    tpr: WeightedRate | None
    tnr: WeightedRate | None
    errors: int
    skipped: int
    undecided: int = 0
    # Of the answers that were put to the judge. None where it left none undecided.
    decided: WeightedRate | None = None


def judge_rates(pairs: Sequence[Pair]) -> JudgeRates:
    results = Counter(each.result for each in pairs)

    def typical_weight(*kinds: Result) -> float:
        weights = [each.weight for each in pairs if each.result in kinds] or [each.weight for each in pairs]
        return sum(weight**2 for weight in weights) / sum(weights) if weights else 1.0

    def share(among: Sequence[Pair], hits: list[Result], misses: list[Result]) -> WeightedRate | None:
        sample = [
            Observation(each.result in hits, each.weight, each.question)
            for each in among
            if each.result in hits + misses
        ]
        return weighted_rate(sample, hit_weight=typical_weight(*hits), miss_weight=typical_weight(*misses))

    return JudgeRates(
        tpr=share([each for each in pairs if each.passed], ["pass"], ["fail"]),
        tnr=share([each for each in pairs if not each.passed], ["fail"], ["pass"]),
        errors=results["error"],
        skipped=results["skip"],
        undecided=results["undecided"],
        decided=share(pairs, ["pass", "fail"], ["undecided"]) if results["undecided"] else None,
    )


def describe_rate(rate: WeightedRate | None) -> str:
    return str(rate or "not measurable")


def describe_undecided(rates: JudgeRates) -> str:
    """Empty for a judge that decided every answer."""
    if not rates.undecided:
        return ""
    return f"Share decided {rates.decided}. The {rates.undecided:,} undecided are in neither TPR nor TNR."
