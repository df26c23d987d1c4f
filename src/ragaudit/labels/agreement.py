"""How far people agree with each other, which bounds what can be asked of a judge."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from ragaudit.labels.book import Label
from ragaudit.stats import Rate, rate


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """`kappa` is Cohen's. It is None where both gave one and the same label throughout."""

    authors: tuple[str, str]
    same: Rate
    kappa: float | None


def agreements(labels: Iterable[Label]) -> list[Agreement]:
    """For each two authors, on the traces that both labelled, before any disagreement was settled."""
    shared: defaultdict[tuple[str, str], list[tuple[bool, bool]]] = defaultdict(list)
    for label in labels:
        passed = {name: mark == "pass" for name, mark in label.marks.items() if mark != "skip"}
        for one, other in combinations(sorted(passed), 2):
            shared[one, other].append((passed[one], passed[other]))
    found = []
    for authors, pairs in sorted(shared.items()):
        if same := rate(sum(one == other for one, other in pairs), len(pairs)):
            first, second = (sum(column) / len(pairs) for column in zip(*pairs, strict=True))
            by_chance = first * second + (1 - first) * (1 - second)
            kappa = (same.value - by_chance) / (1 - by_chance) if by_chance < 1 else None
            found.append(Agreement(authors=authors, same=same, kappa=kappa))
    return found
