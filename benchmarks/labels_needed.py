"""How many labels a corrected rate needs, and how often its interval holds people's rate.

    python -m benchmarks.labels_needed DATA [--ppi PYTHON] [--old PYTHON] [--replays N] [--half tuning]

A replay samples a run from the half of a labelled set that the rules were not tuned on, and labels it
through the real queue. `--ppi` is a Python with ppi-python, and `--old` one with ragaudit 0.1.0.
"""

import argparse
import json
import subprocess
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np

from benchmarks.rules import half_of
from ragaudit.config.judge import JudgeSettings
from ragaudit.config.validation import ValidationSettings
from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.experiments.pool import guess
from ragaudit.labels.drawn import Answer
from ragaudit.labels.pools import PooledAnswer
from ragaudit.labels.queue import Queue
from ragaudit.labels.table import read_verdict
from ragaudit.labels.true_rate import true_rate
from ragaudit.stats.rates import wilson
from ragaudit.tables.traces import read_traces
from tests.support.labelling import ONE, label_many, memory_book

RUN = 1000
STEP = 10
COUNTS = (50, 100)
# Someone who looks after every STEP labels stops at one of these widths.
NARROW_ENOUGH = (0.2, 0.15)
PEER_COUNTS = (30, 50, 75, 100, 150, 200, 300, 400)
PEER_REPLAYS = 400
PEERS = Path(__file__).with_name("labels_needed_peers.py")


def sets(data, half):
    """For each judge and set: its rows, each with a verdict and the rule's guess at its chance of a pass."""
    for path in sorted((data / "labelled").glob("*.jsonl")):
        name, question, _ = path.name.split(".")
        rows = [row for row in map(json.loads, path.read_bytes().splitlines()) if half_of(row) == half]
        judges, traces = load_judges(None, [question]), list(read_traces(rows))
        with tempfile.TemporaryDirectory() as folder:
            by_rule = [each[question] for each in Panel(judges, JudgeSettings(), Path(folder)).judge(traces)]
        found = {"Rule": by_rule}
        if "gpt4_reply" in rows[0]:
            found["GPT-4"] = [read_verdict(row["gpt4_reply"] or "") for row in rows]
        for who, verdicts in found.items():
            judged = [
                row
                | {"verdict": verdict.to_json(), "chance": guess(judges[question], trace, verdict, rule)[1]}
                for row, trace, verdict, rule in zip(rows, traces, verdicts, by_rule, strict=True)
                if verdict.result in ("pass", "fail", "undecided")
            ]
            yield f"{who}, {name}", question, judged


@cache
def traces_of(size):
    judge = memory_book().judge
    made = (Trace(question=f"Question {number}?", retrieved=[], answer="") for number in range(size))
    return {judge.content(each): each for each in made}


def replay(rows, seed, size=RUN):
    """The estimate after every STEP labels, up to 100 and on until it is narrow enough or all are given."""
    book, truth, candidates, answers = memory_book(), {}, [], []
    run = Random(seed).choices(rows, k=size)
    for (content, trace), row in zip(traces_of(size).items(), run, strict=True):
        verdict, truth[content] = Verdict(**row["verdict"]), row["label"] == "pass"
        answers.append(Answer(content[:16], verdict.result, 1, verdict.leaning, verdict.by == "exact"))
        if verdict.by != "exact":
            candidates.append(
                PooledAnswer(content=content, trace=trace, verdict=verdict.result, chance=row["chance"])
            )
    queue, estimates = Queue(book, candidates, ONE, ValidationSettings(), ["the judge"]), []
    while (given := len(estimates) * STEP) < 100 or (
        given < size and width(estimates[-1]) > min(NARROW_ENOUGH)
    ):
        label_many(queue, STEP, truth)
        estimates.append(true_rate(answers, book.for_scores(), "the judge").estimate)
    return estimates


def people_pass(rows):
    return fmean(row["label"] == "pass" for row in rows)


def after(count, replays):
    return [each[count // STEP - 1] for each in replays]


def on_stopping(wanted, replays):
    return [next((one for one in each if width(one) <= wanted), each[-1]) for each in replays]


def coverage(estimates, truth):
    """Of the intervals that were given."""
    return fmean(each.low <= truth <= each.high for each in estimates if each)


def ideal_width(rows, count):
    """If the true spread within each verdict and tenth of chance were known, with Neyman's allocation."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["verdict"]["result"], int(row["chance"] * 10)].append(row["label"] == "pass")
    shares = np.array([len(each) / len(rows) for each in groups.values()])
    spreads = np.array([np.std(each) for each in groups.values()])
    truth = people_pass(rows)
    variance = (shares @ spreads) ** 2 / count + (truth * (1 - truth) - shares @ spreads**2) / RUN
    low, high = wilson(truth, truth * (1 - truth) / variance)
    return float(high - low)


def width(estimate):
    return estimate.high - estimate.low if estimate else 1


def peer(python, which, question, rows):
    """By number of labels, a peer's mean width."""
    job = {
        "peer": which,
        "judge": question,
        "rows": rows,
        "run": RUN,
        "replays": PEER_REPLAYS,
        "counts": PEER_COUNTS,
    }
    done = subprocess.run(
        [python, "-P", PEERS], input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def labels_for(wanted, widths):
    """A squared width is close to a straight line in 1 / labels."""
    count = 1 / np.interp(wanted**2, np.square(widths[::-1]), 1 / np.array(PEER_COUNTS[::-1]))
    return f"{'over ' * (wanted < widths[-1])}{count:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--ppi")
    parser.add_argument("--old")
    parser.add_argument("--replays", type=int, default=2000)
    parser.add_argument("--half", choices=("test", "tuning"), default="test")
    options = parser.parse_args()
    print(
        "| Judge and set | Width at 50, 100 | Labels for those: 0.1.0 | PPI++ "
        "| Coverage at 50, 100 | Stopping at 0.20, 0.15 | Ideal width | 0.1.0's labels for that |"
    )
    print("|---" * 8 + "|")
    for name, question, rows in sets(options.data, options.half):
        truth, replays = people_pass(rows), [replay(rows, seed) for seed in range(options.replays)]
        widths = [fmean(map(width, after(count, replays))) for count in COUNTS]
        ideal = [ideal_width(rows, count) for count in COUNTS]
        old = options.old and peer(options.old, "0.1.0", question, rows)
        ppi = options.ppi and peer(options.ppi, "PPI++", question, rows)
        cells = [
            [name],
            [f"{each:.3f}" for each in widths],
            [labels_for(each, old) for each in widths if old],
            [labels_for(each, ppi) for each in widths if ppi],
            [f"{coverage(after(count, replays), truth):.1%}" for count in COUNTS],
            [f"{coverage(on_stopping(wanted, replays), truth):.1%}" for wanted in NARROW_ENOUGH],
            [f"{each:.3f}" for each in ideal],
            [labels_for(each, old) for each in ideal if old],
        ]
        print(f"| {' | '.join(map(', '.join, cells))} |", flush=True)


if __name__ == "__main__":
    main()
