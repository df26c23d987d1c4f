"""The answers that the queue drew from, in strata: groups that are about equally likely to pass.

A pool is stored with its first label. So it is known for good which answers a label can speak for, however
the runs and the judge change afterwards. Contents are named by their first 16 digits, as in a score.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import inf, log
from statistics import fmean, median
from typing import Literal

from ragaudit.core.files import digest
from ragaudit.core.records import Trace
from ragaudit.core.stored import Record

Guess = Literal["fail", "undecided", "pass"]

_BAND_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.96)
# A smaller stratum joins its neighbour: it would get too few labels to say anything.
_LEAST_SHARE = 0.06


def band(chance: float) -> int:
    return bisect(_BAND_EDGES, chance)


@dataclass(frozen=True, kw_only=True)
class PooledAnswer:
    """An answer that is worth a label. Whoever labels it sees the trace and nothing else."""

    content: str
    trace: Trace
    verdict: Guess
    # That a person passes it. A poor guess wastes labels, but biases no rate.
    chance: float
    # How much it moves the runs' rates: more in a small run, less as one of a case's many repeats.
    weight: float = 1


class Stratum(Record):
    """`chance` is the mean of its answers', and `share` their part of all the runs' rates."""

    verdict: Guess
    chance: float
    share: float
    contents: list[str]


class Pool(Record):
    id: str
    # The judges' fingerprints when it was drawn up. No label from this pool can have shaped those.
    judges: list[str]
    strata: list[Stratum]

    @cached_property
    def places(self) -> dict[str, int]:
        """For each content, the index of its stratum."""
        return {content: place for place, each in enumerate(self.strata) for content in each.contents}


def _in_bands(candidates: list[PooledAnswer], least: float) -> Iterator[list[PooledAnswer]]:
    left = sum(each.weight for each in candidates)
    joined: list[PooledAnswer] = []
    for _, alike in groupby(sorted(candidates, key=lambda each: each.chance), lambda each: band(each.chance)):
        joined += alike
        if least <= (weight := sum(each.weight for each in joined)) <= left - least:
            yield joined
            left, joined = left - weight, []
    if joined:
        yield joined


def make_pool(candidates: Sequence[PooledAnswer], judges: Iterable[str], stored: Sequence[Pool]) -> Pool:
    """Answers that no earlier pool held get strata of their own, since no label so far speaks for them."""
    contents = {each.content[:16] for each in candidates}
    offered = {content for pool in stored if pool.places.keys() != contents for content in pool.places}
    groups: defaultdict[tuple[Guess, int, bool], list[PooledAnswer]] = defaultdict(list)
    usual = median([each.weight for each in candidates] or [1])
    for each in candidates:
        # Far heavier answers get strata of their own too, so that they can be drawn more often.
        groups[each.verdict, round(log(each.weight / usual, 5)), each.content[:16] in offered].append(each)
    total = sum(each.weight for each in candidates)
    strata = [
        Stratum(
            verdict=key[0],
            chance=round(fmean(each.chance for each in alike), 4),
            share=round(sum(each.weight for each in alike) / total, 6),
            contents=sorted(each.content[:16] for each in alike),
        )
        for key in sorted(groups)
        for alike in _in_bands(groups[key], _LEAST_SHARE * total)
    ]
    judges = sorted(set(judges))
    return Pool(id=digest([judges, [each.contents for each in strata]])[:16], judges=judges, strata=strata)


class Sample:
    """How thickly labels cover each answer. `drawn` gives the id of the pool that each label came from.

    `others` are drawn answers whose labels are not to be used.
    """

    def __init__(self, pools: Sequence[Pool], drawn: Mapping[str, str], others: Iterable[str] = ()) -> None:
        taken = [*drawn, *others]
        self._pools = []
        for pool in pools:
            own = Counter(pool.places.get(content) for content in drawn if drawn[content] == pool.id)
            gone = Counter(map(pool.places.get, taken))
            left = [len(each.contents) - gone[place] for place, each in enumerate(pool.strata)]
            densities = [
                own[place] and (own[place] / count if count else inf) for place, count in enumerate(left)
            ]
            self._pools.append((pool.places, densities))

    def density(self, content: str) -> float:
        """Labels per unlabelled answer, among those that were as likely to be drawn. 0 if it never was."""
        total = 0.0
        for places, densities in self._pools:
            if content in places:
                total += densities[places[content]]
        return total
