"""A judge against labels: TPR is the share of labelled passes that it passed, TNR of fails that it failed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from typing import NamedTuple

from ragaudit.core.files import Json
from ragaudit.core.records import Result, Verdict
from ragaudit.labels.book import Label
from ragaudit.stats import Rate
from ragaudit.stats.weighted import Observation, weighted_rate


class Pair(NamedTuple):
    """A label and the judge's result on the same content."""

    passed: bool
    result: Result
    weight: float
    question: str


def pair(label: Label, verdict: Verdict) -> Pair:
    # An exact check is no opinion of the judge's, so it is no part of the judge's error.
    result = "skip" if verdict.by == "exact" and verdict.result != "error" else verdict.result
    return Pair(bool(label.passed), result, label.weight, label.first.question)


def judge_rates(pairs: Sequence[Pair]) -> Json:
    """Both rates, each None without data. Errors and skipped traces are counted beside them."""
    results = Counter(each.result for each in pairs)

    def typical_weight(result: Result) -> float:
        weights = [each.weight for each in pairs if each.result == result] or [each.weight for each in pairs]
        return sum(weight**2 for weight in weights) / sum(weights) if weights else 1.0

    def agreeing(right: Result, wrong: Result) -> Json | None:
        sample = [
            Observation(each.result == right, each.weight, each.question)
            for each in pairs
            if each.passed == (right == "pass") and each.result in (right, wrong)
        ]
        found = weighted_rate(sample, hit_weight=typical_weight(right), miss_weight=typical_weight(wrong))
        return found.to_json() if found else None

    return {
        "tpr": agreeing("pass", "fail"),
        "tnr": agreeing("fail", "pass"),
        "errors": results["error"],
        "skipped": results["skip"],
    }


def describe_rate(rate: Json | None) -> str:
    if rate is None:
        return "not measurable"
    plain = Rate(**{each.name: rate[each.name] for each in fields(Rate)})
    return f"{plain}, weighted" if rate["weighted"] else str(plain)
