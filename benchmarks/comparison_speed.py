"""How long it takes to compare two simulated runs and to decide the gate, from their stored scores.

python -m benchmarks.comparison_speed
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.gate_errors import Setting, make_system, run
from benchmarks.measuring import run_timed
from ragaudit.config.gate import GateSettings
from ragaudit.experiments.comparison import compare_runs
from ragaudit.gate.regression import check_scores
from ragaudit.storage.project import Project
from tests.support.runs import store_run


def best_ms(work):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return 1000 * min(once() for _ in range(3))


def main():
    print("| Cases | `compare_runs` | The gate's checks | `ragaudit compare` |\n" + "|---" * 4 + "|")
    for cases in (100, 1000, 10_000):
        setting, random = Setting(cases, flaky=0.3), np.random.default_rng(0)
        system = make_system(setting, random)
        with tempfile.TemporaryDirectory() as folder:
            project = Project.at(Path(folder))
            for name in ("params.yaml", "dvc.yaml"):
                (project.root / name).touch()
            before, after = (store_run(project, name, run(system, setting, random)) for name in "ab")
            compared = best_ms(partial(compare_runs, before, after))
            gated = best_ms(partial(check_scores, before.scores, after.scores, GateSettings()))
            whole = min(
                run_timed("ragaudit", "compare", "a", "b", cwd=project.root, allowed=(1, 2)) for _ in range(3)
            )
        print(f"| {cases:,} | {compared:.0f} ms | {gated:.0f} ms | {whole} |")


if __name__ == "__main__":
    main()
