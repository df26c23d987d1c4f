"""The best of many settings was partly the luckiest, so its rate on those cases is too high."""

import numpy as np

from ragaudit.stats.racing import Race

_DRAWS = 1000
# Luck also spreads the settings apart, so each gap is narrowed by so many standard errors.
_NARROWED = 1.0


def optimism(race: Race) -> float:
    """By how much the winner's rate is expected to exceed its true one.

    A multiplier bootstrap over clusters: each draw adds noise to every rival's gap, chooses again, and notes
    the luck of the one chosen.
    """
    assert race.best is not None
    winner = race.outcomes[race.best]
    cases, clusters = np.count_nonzero(~np.isnan(winner.least)), race.clusters.max() + 1
    gaps, residuals = [], []
    for rival in race.outcomes.values():
        change = rival.least - winner.least[: len(rival)]
        if paired := np.count_nonzero(known := ~np.isnan(change)):
            gap = change[known].mean()
            totals = np.bincount(race.clusters[: len(rival)][known], change[known] - gap, clusters)
            gaps.append(min(0, gap + _NARROWED * np.linalg.norm(totals) / paired))
            # The noise that the gap would have had on all of the cases.
            residuals.append(totals / np.sqrt(paired * cases))
    if len(gaps) < 2:
        return 0.0
    variances, axes = np.linalg.eigh(np.inner(residuals, residuals))
    luck = np.random.default_rng(0).standard_normal((_DRAWS, len(gaps))) @ (axes * variances.clip(0) ** 0.5).T
    # Each draw with its mirror image, so that a clear winner gets exactly nothing.
    luck = np.concatenate([luck, -luck])
    return max(0.0, round(float(luck[np.arange(len(luck)), (luck + gaps).argmax(axis=1)].mean()), 6))
