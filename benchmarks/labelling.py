"""Labelling: the time from key to next trace, the queue's bias, and the replay of a real judge.

python -m benchmarks.labelling [keys] [queue] [replay] [--data FOLDER]
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean, median, quantiles

from ragaudit.labels.book import LabelEvent
from ragaudit.stats.weighted import WeightedRate
from ragaudit.storage.events import Events
from ragaudit.storage.project import Project
from tests.support.browser import chromium, new_page, serving_dashboard, visit
from tests.support.commands import ragaudit
from tests.support.labelling import add_traces, press, simulate

SCENARIOS = {
    "TPR 0.95, TNR 0.60": {},
    "the same, the judge changed after 50 labels": {"earlier_judge": 50},
    "the same, 300 traces": {"size": 300},
    "TPR 0.85, TNR 0.85, 60% pass": {"tpr": 0.85, "tnr": 0.85, "pass_rate": 0.6},
}


def keys(options):
    with tempfile.TemporaryDirectory() as folder:
        ragaudit("init", Path(folder) / "project")
        project = Project.at(Path(folder) / "project")
        add_traces(project, options.traces)
        with serving_dashboard(project.root) as server, chromium() as browser:
            page = new_page(browser)
            visit(page, f"{server.url}/labelling")
            times = [press(page, "pf"[number % 2]) for number in range(50)]
        stored = len(Events(project, LabelEvent).read())
    print(
        f"{options.traces:,} traces, {stored} labels stored: median {median(times):.0f} ms from key to next "
        f"trace, 90th percentile {quantiles(times, n=10)[-1]:.0f} ms"
    )


def queue(options):
    for title, scenario in SCENARIOS.items():
        found = [simulate(seed, **scenario) for seed in range(options.runs)]
        runs = [rates.to_json() for rates, _ in found]
        print(f"{title} ({options.runs} runs, {mean(labels for _, labels in found):.0f} labels)")
        for name, usual in (("tpr", 0.95), ("tnr", 0.6)):
            true, rates = scenario.get(name, usual), [run[name] for run in runs]
            print(
                f"  {name.upper()}: mean {mean(rate['value'] for rate in rates):.3f}, "
                f"unweighted {mean(rate['k'] / rate['n'] for rate in rates):.3f}, "
                f"coverage {mean(rate['low'] <= true <= rate['high'] for rate in rates):.1%}, "
                f"width {mean(rate['high'] - rate['low'] for rate in rates):.2f}"
            )


def replay(options):
    if options.data is None:
        print("The replay needs --data, the folder that holds labelled/nq301.correctness.jsonl.")
        return
    table = options.data / "labelled" / "nq301.correctness.jsonl"
    done = ragaudit(
        "validate", table, "--judge", "correctness", "--verdicts", "gpt4_reply", "--json", expect=2
    )
    found = json.loads(done.stdout)
    print(f"TPR {WeightedRate(**found['tpr'])}, TNR {WeightedRate(**found['tnr'])}, {found['errors']} errors")


if __name__ == "__main__":
    parts = {"keys": keys, "queue": queue, "replay": replay}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--traces", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=500)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)
