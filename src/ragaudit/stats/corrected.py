"""The system's true pass rate, estimated from a judge's verdicts and people's labels.

Each interval carries the sampling error of the run and of the labels alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, Self

from ragaudit.stats.rates import Z, wilson

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

    Draws = NDArray[float64]

DRAWS = 20_000
# This, times a stratum's squared share of the answers, is the least chance that its guess is wrong.
_DOUBT = 1.5


class PassCounts(NamedTuple):
    """Counts. They have fractions after weighting, or where a case's repeats differ."""

    passes: float = 0
    fails: float = 0

    @property
    def total(self) -> float:
        return self.passes + self.fails

    @property
    def share(self) -> float:
        return self.passes / self.total if self.total else 0.5


@dataclass(frozen=True, kw_only=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


class Spread(NamedTuple):
    """The variance of a count of passes, worked out as if there were `shift` more than were estimated."""

    variance: float = 0
    shift: float = 0


class Part(NamedTuple):
    """Some of a run's cases, and how many of them pass. All its figures count cases."""

    cases: float
    passes: float
    # Of `passes`, where a sample gave it: for the interval's low end, and for its high end.
    spreads: tuple[Spread, Spread] = (Spread(), Spread())
    # How far off it may well be for another reason.
    below: float = 0
    above: float = 0
    # How far off it can be, where nothing is known.
    open_below: float = 0
    open_above: float = 0

    @classmethod
    def scaled(cls, rate: Estimate, cases: float) -> Self:
        """Without the part of the interval that is due to the choice of cases, which `combine` adds."""
        below, above = (
            sqrt(max(0, (end - rate.value) ** 2 - (plain - rate.value) ** 2))
            for end, plain in zip((rate.low, rate.high), wilson(rate.value, cases), strict=True)
        )
        return cls(cases, rate.value * cases, below=below * cases, above=above * cases)


class Sampled(NamedTuple):
    """Answers, as the cases that each counts for, and weighted labels of others like them."""

    answers: Sequence[float]
    labels: Sequence[tuple[bool, float]]
    # Of a pass, as guessed without labels.
    chance: float
    # The least factor by which unequal chances of being drawn raise the variance.
    unevenness: float = 1
    # Labels of these very answers. They were not drawn at random, and so only bound the estimate.
    known: PassCounts = PassCounts()

    @property
    def share(self) -> float:
        total = sum(weight for _, weight in self.labels)
        return sum(weight for passed, weight in self.labels if passed) / total if total else self.chance

    @property
    def effective(self) -> float:
        """How many labels of equal weight would say as much."""
        weights = [weight for _, weight in self.labels]
        even = sum(weights) ** 2 / sum(each**2 for each in weights) if weights else 0.5
        return min(even, max(0.5, len(weights) / self.unevenness))

    def bounded(self, passes: float) -> float:
        return min(max(passes, self.known.passes), sum(self.answers) - self.known.fails)


def _fitted(chance: float, guessed: float, found: float) -> float:
    """`chance`, stretched between 0 and 1 so that a mean of `guessed` becomes `found`."""
    if found > guessed:
        return 1 - (1 - chance) * (1 - found) / (1 - guessed)
    return chance * found / guessed if guessed else chance


def _spread(stratum: Sampled, guess: float, passes: float) -> Spread:
    size, count = sum(stratum.answers), stratum.effective
    likely = (stratum.share * count + guess) / (count + 1)
    # A small sample looks more alike than the answers that it came from.
    of_one = likely * (1 - likely) * (count + 2) / (count + 1)
    variance = of_one * (size**2 / count + sum(n**2 for n in stratum.answers))
    return Spread(
        min(variance, ((size - stratum.known.total) / Z) ** 2), stratum.bounded(size * likely) - passes
    )


def sampled_parts(strata: Sequence[Sampled]) -> list[Part]:
    """A stratum's guessed chance counts as one more label, once all guesses are fitted to the labels."""
    cases = [sum(each.answers) for each in strata]
    guessed = fmean([each.chance for each in strata], cases)
    found = fmean([each.share for each in strata], cases)
    # No guess is surer than so many labels could show.
    least = min(0.5, 2 / sum(each.effective for each in strata))
    parts = []
    for size, each in zip(cases, strata, strict=True):
        count, guess, weight = each.effective, _fitted(each.chance, guessed, found), size / sum(cases)
        # The fit came partly from this stratum's own labels.
        passes = each.bounded(size * (each.share * count + guess * (1 - weight)) / (count + 1 - weight))
        # Labels that all agree do not show that the rest do. Unseen fails can only lower the rate, and
        # unseen passes raise it. Small strata's surprises even out, and a large one's do not.
        doubt = min(0.5, max(least, _DOUBT * weight**2))
        for_low, for_high = min(1 - doubt, max(least, guess)), min(1 - least, max(doubt, guess))
        parts.append(Part(size, passes, (_spread(each, for_low, passes), _spread(each, for_high, passes))))
    return parts


def _as_plain_labels(spreads: Sequence[Spread], value: float, cases: float, together: float) -> float:
    """How many would give the same variance. Both are taken at the same rate, which matters near 0 and 1."""
    rate = value + sum(each.shift for each in spreads) / cases
    of_one = max(rate * (1 - rate), 1 / (cases + 4))
    return of_one / (of_one * together / cases + sum(each.variance for each in spreads) / cases**2)


def combine(parts: Sequence[Part], together: float = 1) -> Estimate:
    """Wilson's interval for as many plain labels as would say as much, widened by what is not sampled.

    `together` is how many cases may pass or fail as one.
    """
    cases = sum(each.cases for each in parts)
    value = min(1.0, max(0.0, sum(each.passes for each in parts) / cases))
    (low, _), (_, high) = (
        wilson(value, _as_plain_labels(spreads, value, cases, together))
        for spreads in zip(*(each.spreads for each in parts), strict=True)
    )
    below = hypot(value - low, *(each.below / cases for each in parts))
    above = hypot(high - value, *(each.above / cases for each in parts))
    return Estimate(
        value=value,
        low=max(0.0, value - below - sum(each.open_below for each in parts) / cases),
        high=min(1.0, value + above + sum(each.open_above for each in parts) / cases),
    )


def _draw(tally: PassCounts, stream: int) -> "Draws":
    """From Jeffreys' posterior. Each share has its own stream, so that their draws are independent."""
    import numpy as np

    return np.random.default_rng(stream).beta(tally.passes + 0.5, tally.fails + 0.5, DRAWS)


def _estimate(value: float, draws: "Draws") -> Estimate:
    import numpy as np

    low, high = np.quantile(draws, [0.025, 0.975])
    return Estimate(value=value, low=min(float(low), value), high=max(float(high), value))


def beats_chance(on_passes: PassCounts, on_fails: PassCounts) -> bool:
    """Whether the interval of TPR + TNR - 1 lies above zero. The tallies are as for `rogan_gladen`."""
    if not on_passes.total or not on_fails.total or on_passes.share <= on_fails.share:
        return False
    return bool((_draw(on_passes, 1) <= _draw(on_fails, 2)).mean() < 0.025)


def rogan_gladen(judged: PassCounts, on_passes: PassCounts, on_fails: PassCounts) -> Estimate | None:
    """From the judge's verdicts on labelled passes and on labelled fails, of any run in which it errs alike.

    None when the judge is too weak to correct.
    """
    if not beats_chance(on_passes, on_fails):
        return None
    value = (judged.share - on_fails.share) / (on_passes.share - on_fails.share)
    false_passes = _draw(on_fails, 2)
    draws = (_draw(judged, 0) - false_passes) / (_draw(on_passes, 1) - false_passes).clip(1e-9)
    return _estimate(min(1.0, max(0.0, value)), draws.clip(0, 1))


def corrected_rate(verdicts: Sequence[bool], labels: Sequence[bool | None]) -> Estimate:
    """Stratified by verdict: the labels must be a random sample within each verdict of this run."""
    if len(verdicts) != len(labels):
        raise ValueError(f"{len(verdicts)} verdicts but {len(labels)} labels: use None where unlabelled")
    known = [
        (bool(given), bool(label)) for given, label in zip(verdicts, labels, strict=True) if label is not None
    ]
    if not known:
        raise ValueError("a corrected rate needs some labels, and every label is None")
    judged = PassCounts(passes := sum(map(bool, verdicts)), len(verdicts) - passes)
    passed, failed = (
        PassCounts(known.count((each, True)), known.count((each, False))) for each in (True, False)
    )
    value, share = judged.share * passed.share + (1 - judged.share) * failed.share, _draw(judged, 0)
    return _estimate(value, share * _draw(passed, 1) + (1 - share) * _draw(failed, 2))
