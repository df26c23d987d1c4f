"""How often `compare` finds a real change, how often a false one, and whether "Detects" is true.

    python -m benchmarks.comparison_power

top_n_4_against_8.csv counts the outcomes of the example's 127 dev cases with `top_n` 4 and 8, as version
0.1.0 scored them: the initial of each judge's verdict, whether the system refused, and the retrieval figures.
"""

import csv
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.gate_errors import Setting, degrade, make_system, run
from ragaudit.core.records import Score, Verdict
from ragaudit.core.retrieval import Retrieval
from ragaudit.experiments.comparison import compare_runs
from tests.support.unstored import Unstored

JUDGES = ("groundedness", "correctness", "abstention", "unnecessary_refusal")
RESULTS = {"p": "pass", "f": "fail", "s": "skip"}
TRIALS = 2000


@cache
def _score(case, verdicts, refused, retrieval):
    figures = dict(zip(Retrieval.model_fields, map(float, retrieval.split()), strict=False))
    return Score(
        case_id=str(case),
        case_hash="",
        question="",
        answerable=bool(figures),
        verdicts={
            judge: Verdict(result=RESULTS[initial], reason="", by="rule")
            for judge, initial in zip(JUDGES, verdicts, strict=True)
        },
        retrieval=Retrieval(**figures) if figures else None,
        refused=refused == "1",
        failure="wrong_answer" if "f" in verdicts else None,
    )


@cache
def example_outcomes():
    """For each case, its outcome with 4 passages and with 8."""
    _, *rows = csv.reader(Path(__file__).with_name("top_n_4_against_8.csv").read_text().splitlines())
    return [(row[1:4], row[4:]) for row in rows for _ in range(int(row[0]))]


def compare_outcomes(outcomes, primary="no_failure"):
    sides = ([_score(case, *pair[side]) for case, pair in enumerate(outcomes)] for side in (0, 1))
    return compare_runs(*map(Unstored, sides), primary)


def resampled(cases, primary, trials=TRIALS, *, shuffled=False):
    """Comparisons of cases drawn from the example. If `shuffled`, a coin decides which run is which."""
    random, outcomes = np.random.default_rng(0), example_outcomes()
    for _ in range(trials):
        drawn = [outcomes[index] for index in random.integers(len(outcomes), size=cases)]
        yield compare_outcomes(
            [pair[::-1] if shuffled and random.random() < 0.5 else pair for pair in drawn], primary
        )


def finds_the_gain(comparisons):
    return np.mean([each.metrics["correctness"].finding == "better" for each in comparisons])


def finds_anything(comparisons):
    return np.mean(
        [any(m.finding in ("better", "worse") for m in each.metrics.values()) for each in comparisons]
    )


def simulated(setting, drop, trials):
    """Comparisons of two runs of a system from benchmarks.gate_errors, whose correctness drops by `drop`."""
    random = np.random.default_rng(0)
    for _ in range(trials):
        system = make_system(setting, random)
        sides = (run(each, setting, random) for each in (system, degrade(system, drop, random)))
        yield compare_runs(*map(Unstored, sides))


def found_share(setting, drop, trials):
    return np.mean(
        [each.metrics["correctness"].finding == "worse" for each in simulated(setting, drop, trials)]
    )


def stated_change(setting, trials=20):
    return np.mean([each.metrics["correctness"].detectable for each in simulated(setting, 0, trials)])


def true_change(setting, near, trials=300):
    """The drop that is found 80% of the time."""
    drops = near * np.array([0.7, 0.85, 1, 1.15, 1.3])
    return np.interp(0.8, [found_share(setting, drop, trials) for drop in drops], drops)


def main():
    print("| Cases | Primary metric | Correctness found better | False findings |\n|---|---|---|---|")
    for cases, primary in ((150, "correctness"), (180, "no_failure")):
        found = finds_the_gain(resampled(cases, primary))
        false = finds_anything(resampled(cases, primary, shuffled=True))
        print(f"| {cases} | `{primary}` | {found:.1%} | {false:.1%} |", flush=True)
    print("\n| Cases | Flaky | False findings | Detects | Simulated truth |\n|---|---|---|---|---|")
    for setting in (
        Setting(50, 0),
        Setting(50, 0.3),
        Setting(200, 0),
        Setting(200, 0.1),
        Setting(200, 0.5),
        Setting(1000, 0.1),
    ):
        false, stated = finds_anything(simulated(setting, 0, 1000)), stated_change(setting)
        truth = true_change(setting, stated)
        print(
            f"| {setting.cases:,} | {setting.flaky} | {false:.1%} | {stated:.3f} | {truth:.3f} |", flush=True
        )


if __name__ == "__main__":
    main()
