"""From a finished race to each setting's standing, the cheapest, the fastest and what to expect."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import inf
from typing import get_args

from ragaudit.config.systems import SystemSettings
from ragaudit.evaluators.metrics import higher_is_better, measure_metric
from ragaudit.experiments.usage import Usage
from ragaudit.stats.optimism import optimism
from ragaudit.stats.racing import Gap, Race, ranking
from ragaudit.tuning.grid import Setting
from ragaudit.tuning.sweep_result import ExpectedRate, Round, Standing, Tried
from ragaudit.tuning.trials import COST_FIGURES, Trial


def _round(trial: Trial, size: int) -> Round:
    least, most = trial.outcomes(size).rates
    return (
        Round(size, least, most) if higher_is_better(trial.dev.metric) else Round(size, 1 - most, 1 - least)
    )


def _measured(number: int, trial: Trial, race: Race) -> dict[str, object]:
    # After a disqualification the race may have needed fewer of its cases than it has had.
    size = len(race.outcomes[number]) if number in race.outcomes else trial.asked
    gap = race.gap(number, race.best) if number in race.outcomes and race.best is not None else None
    if gap and not higher_is_better(trial.dev.metric):
        gap = Gap(gap.value and -gap.value, -gap.high, -gap.low)
    rounds = [_round(trial, each) for each in race.sizes if each <= size]
    return {
        "cases": size,
        "measured": measure_metric(trial.scores(size), trial.dev.metric),
        "gap": None if number == race.best else gap,
        "usage": Usage.of(trial.scores(size)),
        "rounds": [each for each in rounds if abs(each.least) != inf],
    }


def tried_settings(
    grid: Sequence[Setting], trials: Mapping[int, Trial], race: Race, out: Mapping[int, tuple[Standing, str]]
) -> dict[int, Tried]:
    """By number in the grid, the best first."""
    found = {}
    for number in [*ranking(race.outcomes), *out]:
        standing, reason = out.get(number) or (race.standings[number], None)
        found[number] = Tried(
            values=grid[number].values,
            overrides=[choice.override for choice in grid[number].choices],
            standing=standing,
            reason=reason,
        ).model_copy(update=_measured(number, trials[number], race) if number in trials else {})
    order = get_args(Standing)
    return dict(sorted(found.items(), key=lambda item: (order.index(item[1].standing), -item[1].cases)))


def expected(best: Tried, race: Race, metric: str) -> ExpectedRate | None:
    """The interval is widened on the side that the choosing flatters, and left alone on the other."""
    measured = best.measured
    if race.best is None or measured.low is None or measured.high is None:
        return None
    shift = optimism(race) * (-1 if higher_is_better(metric) else 1)

    def moved(rate: float, by: float) -> float:
        return round(min(1, max(0, rate + by)), 4)

    return ExpectedRate(
        value=None if measured.value is None else moved(measured.value, shift),
        low=moved(measured.low, min(0, shift)),
        high=moved(measured.high, max(0, shift)),
        optimism=round(abs(shift), 4),
    )


def _figures(settings: Sequence[Tried], name: str) -> list[float]:
    """Of the best and those that cannot be told from it, if all of them report it."""
    figures = [getattr(each.usage, name) for each in settings if each.standing in ("best", "tied")]
    return [] if None in figures else figures


def cheapest(settings: Sequence[Tried]) -> tuple[int | None, str | None]:
    """Its place, and the figure that says so."""
    known = {name: figures for name in COST_FIGURES if any(figures := _figures(settings, name))}
    if not known:
        return None, None
    name = next((name for name, figures in known.items() if len(set(figures)) > 1), next(iter(known)))
    return known[name].index(min(known[name])), name


def fastest(settings: Sequence[Tried]) -> int | None:
    latencies = _figures(settings, "median_latency_s")
    return latencies.index(min(latencies)) if latencies else None


def idle_keys(grid: Sequence[Setting], trials: Mapping[int, Trial]) -> Iterator[str]:
    """A sentence for each key that changed nothing, which is often a fault of the system."""
    for place, choice in enumerate(grid[0].choices):
        groups: dict[tuple[str, ...], list[Trial]] = defaultdict(list)
        for number, trial in trials.items():
            if trial.traces:
                others = (each.override for at, each in enumerate(grid[number].choices) if at != place)
                groups[tuple(others)].append(trial)
        pairs = [(one.said, other.said) for group in groups.values() for one, other in pairwise(group)]
        if pairs and all(one[key] == other[key] for one, other in pairs for key in one.keys() & other.keys()):
            yield (
                f"{choice.key} changed no answer and no passage. Check that the system uses it, and does not "
                "keep what it built for the first value."
            )


def notes(settings: Sequence[Tried], system: SystemSettings) -> list[str]:
    ends = [each.measured for each in settings if each.standing in ("best", "tied")]
    said = {
        "Some verdicts are undecided, so settings are ranked by their certain passes and are harder to tell "
        "apart. A model as the judge, or people's labels, would settle them.": any(
            each.undecided for each in ends
        ),
        "Errors are in no rate. A setting is dropped only if it is behind however they would have gone, and "
        "none wins by them.": any(each.errors for each in ends),
        f"`limit` in params.yaml kept this to {system.limit} dev cases.": system.limit == settings[0].cases,
        "With `version: always`, each experiment asked every case again.": system.asks_always,
        "Each setting has a workspace in AnythingLLM. `ragaudit workspaces` lists and removes them.": (
            system.kind == "anythingllm"
        ),
    }
    return [sentence for sentence, holds in said.items() if holds]
