"""How often each 95% interval holds the true pass rate, and how wide it is, on the same seeded draws.

    python -m benchmarks.corrected_rates [PYTHON_WITH_JUDGY]

Each draw is a run of traces and a judge with a known TPR and TNR. Rogan-Gladen and judgy get the same labels,
half passes and half fails, from another run. The stratified estimator gets as many from the run itself, half
of them from each verdict where there are enough.
"""

import json
import subprocess
import sys
from typing import NamedTuple

import numpy as np

from ragaudit.stats import corrected_rate, rate
from ragaudit.stats.corrected import PassCounts, rogan_gladen

DRAWS = 1000

_JUDGY = """
import json, sys
import numpy as np
from judgy import estimate_success_rate

np.random.seed(0)
for line in sys.stdin:
    run, on_passes, on_fails = ([1] * passes + [0] * fails for passes, fails in json.loads(line))
    labels = [1] * len(on_passes) + [0] * len(on_fails)
    try:
        _, low, high = estimate_success_rate(labels, on_passes + on_fails, run, bootstrap_iterations=500)
        print(json.dumps([float(low), float(high)]))
    except ValueError:
        print("null")
"""


class Setting(NamedTuple):
    traces: int
    labels: int
    truth: float
    tpr: float
    tnr: float


SETTINGS = [
    Setting(50, 50, 0.8, 0.95, 0.95),
    Setting(50, 50, 0.6, 0.85, 0.85),
    Setting(100, 100, 0.8, 0.95, 0.6),
    Setting(100, 50, 0.95, 0.9, 0.9),
    Setting(300, 50, 0.3, 0.9, 0.8),
    Setting(300, 100, 0.7, 0.95, 0.95),
    Setting(1000, 50, 0.8, 0.95, 0.9),
    Setting(1000, 100, 0.8, 0.95, 0.6),
    Setting(1000, 100, 0.9, 0.9, 0.7),
    Setting(1000, 100, 0.6, 0.85, 0.85),
]


def draw(setting, random):
    """The run's verdicts, its own labels, and the tallies that Rogan-Gladen needs."""
    truths = random.random(setting.traces) < setting.truth
    verdicts = random.random(setting.traces) < np.where(truths, setting.tpr, 1 - setting.tnr)
    half = setting.labels // 2
    # The traces are in random order, so the first of each verdict are a random sample of it.
    rarer, commoner = sorted((np.flatnonzero(verdicts), np.flatnonzero(~verdicts)), key=len)
    labelled = {*rarer[:half], *commoner[: setting.labels - len(rarer[:half])]}
    labels = [bool(truth) if index in labelled else None for index, truth in enumerate(truths)]
    passed = (int(verdicts.sum()), random.binomial(half, setting.tpr), random.binomial(half, 1 - setting.tnr))
    tallies = [PassCounts(k, n - k) for k, n in zip(passed, (setting.traces, half, half), strict=True)]
    return verdicts.tolist(), labels, tallies


def intervals(setting, draws=DRAWS, judgy_python=None):
    """By estimator, each draw's interval, or None where it gave none."""
    random = np.random.default_rng(0)
    drawn = [draw(setting, random) for _ in range(draws)]
    estimates = {
        "Raw judge rate": [rate(sum(verdicts), len(verdicts)) for verdicts, _, _ in drawn],
        "Rogan-Gladen": [rogan_gladen(*tallies) for _, _, tallies in drawn],
        "Stratified": [corrected_rate(verdicts, labels) for verdicts, labels, _ in drawn],
    }
    found = {name: [each and (each.low, each.high) for each in given] for name, given in estimates.items()}
    if judgy_python:
        lines = "".join(json.dumps(tallies) + "\n" for _, _, tallies in drawn)
        done = subprocess.run(
            [judgy_python, "-c", _JUDGY], input=lines, capture_output=True, text=True, check=True
        )
        found["judgy"] = [json.loads(line) for line in done.stdout.splitlines()]
    return found


def coverage(found, truth):
    return np.mean([low <= truth <= high for low, high in filter(None, found)])


def describe(found, truth):
    width = np.mean([high - low for low, high in filter(None, found)])
    none = f" ({found.count(None)} none)" if None in found else ""
    return f"{coverage(found, truth):.1%} / {width:.2f}{none}"


def main(judgy_python=None):
    for index, setting in enumerate(SETTINGS):
        found = intervals(setting, judgy_python=judgy_python)
        if not index:
            print(f"| Traces | Labels | True rate | TPR | TNR | {' | '.join(found)} |")
            print("|---" * (5 + len(found)) + "|")
        cells = [*map(str, setting), *(describe(each, setting.truth) for each in found.values())]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
