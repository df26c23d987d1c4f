"""What the labels that were drawn at random say of a run's other answers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from ragaudit.labels.book import Label
from ragaudit.labels.pools import Pool, Sample, band
from ragaudit.stats.corrected import Part, PassCounts, Sampled, sampled_parts
from ragaudit.stats.weighted import Observation, weighted_rate

# Fewer drawn labels than this only settle their own answers.
LEAST_SAMPLE = 10
# Neighbouring strata are joined until they have this many labels.
_LEAST_IN_STRATUM = 3
_USUAL = {"fail": 0.2, "undecided": 0.5, "pass": 0.85}
RESULTS = tuple(_USUAL)


class Answer(NamedTuple):
    """`cases` is 1, or less where a case was repeated, or more where several cases got the same answer."""

    content: str
    result: str
    cases: float = 1
    leaning: float | None = None
    exact: bool = False
    conversation: str | None = None


def count_cases(answers: Sequence[Answer], passed: Callable[[Answer], bool | None]) -> PassCounts:
    passes = sum(each.cases for each in answers if passed(each))
    return PassCounts(passes, sum(each.cases for each in answers if not passed(each)))


def _unshaped(labels: Mapping[str, Label], pools: Sequence[Pool], judge: str | None) -> dict[str, Label]:
    """The drawn labels that cannot have shaped the judge: judge-test's, and those given after it was made."""
    since = next((place for place, pool in enumerate(pools) if judge in pool.judges), len(pools))
    later = {pool.id for pool in pools[since:]}
    return {
        key: label
        for key, label in labels.items()
        if label.first.draw and (judge is None or label.first.side == "test" or label.pool_id in later)
    }


def _in_old_pool(contents: set[str], labels: Mapping[str, Label]) -> set[str]:
    """The answers that the queue of 0.1.0 could draw.

    It recorded only the size of its pool. A run was in that pool if it has its due share of the labels.
    """
    sample: list[Observation] = []
    size, before = 1, 0
    for place, (key, label) in enumerate(labels.items()):
        if label.first.draw and label.first.draw.out_of:
            size, before = max(size, len(sample) + label.first.draw.out_of), place
            sample.append(Observation(key in contents, label.weight, key))
    inside = weighted_rate(sample)
    if inside is None or inside.high < 0.95 * len(contents) / size:
        return set()
    return contents - {key for key in list(labels)[:before] if not labels[key].first.draw}


class Drawn:
    """`labels` are by content, oldest first. `judge` is the fingerprint of the judge that gave the verdicts,
    or None if no label can shape it."""

    def __init__(
        self, answers: Sequence[Answer], labels: Mapping[str, Label], pools: Sequence[Pool], judge: str | None
    ) -> None:
        self._answers, self._labels, self._pools = answers, labels, pools
        contents, usable = {each.content for each in answers}, _unshaped(labels, pools, judge)
        ids = {pool.id for pool in pools}
        from_pools = {key: label.pool_id for key, label in usable.items() if label.pool_id in ids}
        others = [key for key, label in labels.items() if label.first.draw and key not in from_pools]
        sample = Sample(pools, from_pools, others)
        self._density = {content: sample.density(content) for content in contents}
        # A label stands for the unlabelled answers that were as likely to be drawn.
        stands_for = {key: 1 / density for key in from_pools if (density := self._density.get(key))}
        usual = fmean(stands_for.values() or [1]) or 1
        self._old = _in_old_pool(contents, labels)
        self.weights = {key: count / usual for key, count in stands_for.items()} | {
            key: label.weight for key, label in usable.items() if key in self._old and not label.pool_id
        }

    def speaks_for(self, content: str) -> bool:
        """Also for an answer that was picked out and labelled later: the sample was drawn with it in."""
        label = self._labels.get(content)
        if len(self.weights) < LEAST_SAMPLE or (label and label.first.draw):
            return False
        return content in self._old or self._density[content] > 0

    def _chance(self, answer: Answer) -> float:
        if answer.leaning is not None:
            return answer.leaning
        # A model gives no leaning, and the pool has a guess.
        pool = next((pool for pool in reversed(self._pools) if answer.content in pool.places), None)
        return pool.strata[pool.places[answer.content]].chance if pool else _USUAL[answer.result]

    def _joined(self, groups: Iterable[list[Answer]]) -> list[list[Answer]]:
        strata: list[list[Answer]] = []
        count = _LEAST_IN_STRATUM
        for group in groups:
            if count >= _LEAST_IN_STRATUM:
                strata.append([])
                count = 0
            strata[-1] += group
            count += sum(bool(self.weights.get(each.content)) for each in group)
        if count < _LEAST_IN_STRATUM and len(strata) > 1:
            strata[-2:] = [strata[-2] + strata[-1]]
        return strata

    def _sampled(self, stratum: Sequence[Answer]) -> Sampled:
        labels, weights = self._labels, self.weights
        rest = [each for each in stratum if each.content not in weights]
        sample = [
            (bool(labels[each.content].passed), each.cases * weights[each.content])
            for each in stratum
            if weights.get(each.content)
        ]
        # The sample's own weights hide a thinly covered kind of answer, if it happens to hold none of them.
        densities = [] if self._old else [min(1e6, self._density[each.content]) for each in rest]
        unevenness = fmean(densities) * fmean(1 / each for each in densities) if densities else 1
        later = count_cases(
            [each for each in rest if each.content in labels], lambda a: labels[a.content].passed
        )
        return Sampled(
            [each.cases for each in rest], sample, fmean(map(self._chance, stratum)), unevenness, later
        )

    def parts(self) -> list[Part]:
        """The answers that the labels speak for, stratum by stratum."""
        alike: dict[str, defaultdict[int, list[Answer]]] = {result: defaultdict(list) for result in RESULTS}
        for each in self._answers:
            if each.content in self.weights or self.speaks_for(each.content):
                alike[each.result][band(self._chance(each))].append(each)
        # First among the answers with the same verdict.
        strata = (self._joined(bands[each] for each in sorted(bands)) for bands in alike.values())
        return sampled_parts(
            [*map(self._sampled, self._joined(stratum for each in strata for stratum in each))]
        )
