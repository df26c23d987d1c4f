"""Which of a day's traces the judges see, and how many traces each of those stands for."""

import numpy as np
import pandas as pd

# How much likelier than the rest a suspect is to be drawn, and a thumb down.
_EMPHASIS = np.array([1, 3, 6])
# Suspects never take more of the sample than this, unless they are that much of the traffic.
_MOST_SUSPECTS = 0.5


def strata(table: pd.DataFrame) -> np.ndarray:
    """2 for a thumb down, 1 where an exact check found something, 0 for the rest, -1 with no answer."""
    suspect = table[["refusal", "empty_retrieval", "broken_citation"]].any(axis=1).to_numpy(bool)
    return np.select(
        [table.error.to_numpy(bool), (table.feedback == "down").to_numpy(), suspect], [-1, 2, 1], 0
    )


def allocate(sizes: np.ndarray, budget: int) -> np.ndarray:
    """How many to draw from each stratum. Each gets at least one, or the rates would not cover it."""
    if budget >= sizes.sum():
        return sizes
    wanted = sizes * _EMPHASIS.astype(float)
    if sizes[0] and wanted[1:].any():
        share = max(_MOST_SUSPECTS, sizes[1:].sum() / sizes.sum())
        wanted[1:] *= min(1, wanted[0] * share / (1 - share) / wanted[1:].sum())
    counts: np.ndarray = np.minimum(sizes, 1)
    # One at a time, so that a larger budget keeps all that a smaller one drew.
    for _ in range(budget - counts.sum()):
        counts[np.argmax(np.where(counts < sizes, wanted / (counts + 0.5), -1))] += 1
    return counts


def draw(ids: np.ndarray, stratum: np.ndarray, budget: int) -> dict[int, float]:
    """Weights by id. Ids are hashes, so their order is random and stays the same as late rows come."""
    members = [ids[stratum == each].astype(np.uint64) for each in range(len(_EMPHASIS))]
    counts = allocate(np.array([len(each) for each in members]), budget)
    # Occurrences of one row have ids that follow each other. Multiplying scatters them.
    chosen = (
        each[np.argsort(each * np.uint64(0x9E3779B97F4A7C15))[:n]]
        for each, n in zip(members, counts, strict=True)
    )
    return {
        int(number): len(every) / len(some)
        for every, some in zip(members, chosen, strict=True)
        for number in some
    }
