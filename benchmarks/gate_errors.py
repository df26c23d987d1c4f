"""The gate's false alarms, and whether it catches the drop that it says it would.

    python -m benchmarks.gate_errors

A simulated system has four judges, retrieval and refusals, which vary independently. On each, a share of the
cases is flaky, with a chance of passing between 0 and 1, and of the rest 80% always pass. Each trial makes a
new system and runs it twice. Where the gate passes, it runs it twice more, the second time with cases broken
at random so that correctness truly drops by what the gate stated.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ragaudit.config.gate import GateSettings
from ragaudit.core.records import Score, Verdict
from ragaudit.core.retrieval import Retrieval
from ragaudit.gate.check import overall
from ragaudit.gate.regression import check_scores

JUDGES = ("correctness", "groundedness", "abstention", "unnecessary_refusal")
TRIALS = 1000


class Setting(NamedTuple):
    cases: int
    flaky: float
    repeats: int = 1
    allowed: float = 0


SETTINGS = [
    Setting(50, 0.1),
    Setting(50, 0.5),
    Setting(200, 0.1),
    Setting(200, 0.5),
    Setting(100, 0.5, repeats=3),
    Setting(200, 0.1, allowed=0.05),
    Setting(1000, 0.02),
    Setting(1000, 0.5),
]


def make_system(setting, random):
    """Each case's chance of a good result on the judges, of a hit, of a first rank and of no refusal."""
    shape = (setting.cases, len(JUDGES) + 3)
    return np.where(random.random(shape) < setting.flaky, random.random(shape), random.random(shape) < 0.8)


@cache
def _score(case, repeat, good):
    *passed, hit, first, answered = good
    return Score(
        case_id=str(case),
        case_hash="",
        question="",
        repeat=repeat,
        verdicts={
            judge: Verdict(result="pass" if each else "fail", reason="", by="exact")
            for judge, each in zip(JUDGES, passed, strict=True)
        },
        retrieval=Retrieval(hit=hit, recall=hit, reciprocal_rank=hit * (1 if first else 0.5)),
        contents=dict.fromkeys(JUDGES, f"{case} {good}"),
        refused=not answered,
        failure=None if all(passed) else "wrong_answer",
    )


def run(system, setting, random):
    return [
        _score(case, repeat, tuple(good))
        for repeat in range(setting.repeats)
        for case, good in enumerate((random.random(system.shape) < system).tolist())
    ]


def degrade(system, drop, random):
    broken = system.copy()
    broken[random.random(len(system)) < drop / system[:, 0].mean(), 0] = 0
    return broken


def simulate(setting, trials=TRIALS):
    """The share of false alarms, the mean stated drop, and the share of those drops that was caught.

    With an allowed drop, the false alarms are on a system that truly drops by just that much.
    """
    random, gate = np.random.default_rng(0), GateSettings(allowed_drop=setting.allowed)

    def gated(system, drop):
        return check_scores(
            run(system, setting, random), run(degrade(system, drop, random), setting, random), gate
        )

    alarms, stated, caught = 0, [], []
    for _ in range(trials):
        system = make_system(setting, random)
        checks = gated(system, setting.allowed)
        if overall(checks) != "pass":
            alarms += 1
        elif drop := checks[0].detectable:
            stated.append(drop)
            caught.append(gated(system, drop)[0].status == "fail")
    return alarms / trials, np.mean(stated), np.mean(caught)


def main():
    print(
        "| Cases | Flaky | Repeats | Allowed drop | False alarms | Stated drop | Caught |\n"
        + "|---" * 7
        + "|"
    )
    for setting in SETTINGS:
        alarms, stated, caught = simulate(setting)
        print(f"| {' | '.join(map(str, setting))} | {alarms:.1%} | {stated:.3f} | {caught:.1%} |", flush=True)
        _score.cache_clear()


if __name__ == "__main__":
    main()
