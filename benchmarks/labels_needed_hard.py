"""The corrected rate's coverage where it is hardest to keep, replayed through the real queue.

python -m benchmarks.labels_needed_hard [--replays N]
"""

import argparse
from statistics import fmean
from typing import NamedTuple

from benchmarks.labels_needed import (
    NARROW_ENOUGH,
    RUN,
    after,
    coverage,
    on_stopping,
    people_pass,
    replay,
    width,
)


class Kind(NamedTuple):
    """`percent` of the answers get this verdict and leaning, and people pass `passed` of them."""

    percent: int
    result: str
    leaning: float
    passed: float


def rows_of(*kinds):
    return [
        {
            "verdict": {"result": kind.result, "reason": "", "by": "rule", "leaning": kind.leaning},
            "chance": kind.leaning,
            "label": "pass" if number < round(100 * kind.passed) else "fail",
        }
        for kind in kinds
        for number in range(100)
        for _ in range(kind.percent)
    ]


def sure_passes(percent, passed):
    rest = (100 - percent) // 2
    return rows_of(
        Kind(percent, "pass", 0.97, passed), Kind(rest, "undecided", 0.5, 0.5), Kind(rest, "fail", 0.03, 0.02)
    )


def meaningless(passed):
    undecided = (Kind(12, "undecided", leaning, passed) for leaning in (0.05, 0.2, 0.4, 0.6, 0.8))
    return rows_of(Kind(20, "pass", 0.97, passed), *undecided, Kind(20, "fail", 0.03, passed))


def cases():
    """A title, the answers, and the size of the run."""
    yield "Nearly all pass", rows_of(Kind(90, "pass", 0.97, 0.99), Kind(10, "undecided", 0.5, 0.85)), RUN
    yield "Nearly all fail", rows_of(Kind(80, "fail", 0.03, 0.01), Kind(20, "undecided", 0.4, 0.08)), RUN
    yield "5% of sure passes are wrong", sure_passes(80, 0.95), RUN
    yield "10% of sure passes are wrong", sure_passes(70, 0.9), RUN
    yield "15% of sure passes are wrong", sure_passes(60, 0.85), RUN
    yield "Leanings are upside down", rows_of(Kind(55, "pass", 0.97, 0.3), Kind(45, "fail", 0.03, 0.8)), RUN
    yield "Leanings mean nothing", meaningless(0.6), RUN
    yield "The same, and most pass", meaningless(0.92), RUN
    yield "A run of 60", sure_passes(60, 0.93), 60


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replays", type=int, default=1000)
    options = parser.parse_args()
    print("| Case | True rate | Width at 50, 100 | Coverage at 10, 20, 50, 100 | Stopping at 0.20, 0.15 |")
    print("|---" * 5 + "|")
    for title, rows, size in cases():
        truth, replays = people_pass(rows), [replay(rows, seed, size) for seed in range(options.replays)]
        cells = [
            [title],
            [f"{truth:.2f}"],
            [f"{fmean(map(width, after(count, replays))):.3f}" for count in (50, 100)],
            [f"{coverage(after(count, replays), truth):.1%}" for count in (10, 20, 50, 100)],
            [f"{coverage(on_stopping(wanted, replays), truth):.1%}" for wanted in NARROW_ENOUGH],
        ]
        print(f"| {' | '.join(map(', '.join, cells))} |", flush=True)


if __name__ == "__main__":
    main()
