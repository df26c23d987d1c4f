"""The peers of labels_needed, each run by its own Python. Prints the mean width for each number of labels."""

import json
import sys
import tempfile
from pathlib import Path
from random import Random
from statistics import fmean


def ppi(job):
    """PPI++ on plain random labels. It is given the same chance of a pass that our queue has."""
    import numpy as np
    from ppi_py import ppi_mean_ci

    for seed in range(job["replays"]):
        run = Random(seed).choices(job["rows"], k=job["run"])
        labels, guesses = np.array([[row["label"] == "pass", row["chance"]] for row in run]).T
        ends = [ppi_mean_ci(labels[:n], guesses[:n], guesses[n:], alpha=0.05) for n in job["counts"]]
        yield [float(high[0] - low[0]) for low, high in ends]


def old_verdicts(job):
    from ragaudit.evaluators.judges import load_judges
    from ragaudit.evaluators.panel import Panel
    from ragaudit.evaluators.settings import JudgeSettings
    from ragaudit.records import Trace

    name, rows = job["judge"], job["rows"]
    if rows[0]["verdict"]["by"] == "model":
        return [row["verdict"]["result"] for row in rows]
    traces = [
        Trace(**{key: row.get(key) for key in ("question", "retrieved", "answer", "expected_answer")})
        for row in rows
    ]
    with tempfile.TemporaryDirectory() as folder:
        return [
            each[name].result
            for each in Panel(load_judges(None, [name]), JudgeSettings(), Path(folder)).judge(traces)
        ]


def old(job):
    """Its rule, queue and stratified estimator, even where it would have refused a judge as too weak."""
    from ragaudit.evaluators.judges import load_judges
    from ragaudit.experiments.corrected import _effective
    from ragaudit.labels.book import LabelBook
    from ragaudit.labels.content import side_of
    from ragaudit.labels.queue import Candidate, Queue
    from ragaudit.stats.corrected import Tally, stratified
    from ragaudit.stats.weighted import Observation, draw_weights, weighted_rate

    def tally(sample):
        usual = fmean([each.weight for each in sample] or [1])
        rate = weighted_rate(sample, hit_weight=usual, miss_weight=usual)
        return _effective(rate and rate.to_json())

    book = LabelBook(None, load_judges(None)[job["judge"]])
    rows = [
        (row["label"] == "pass", verdict) for row, verdict in zip(job["rows"], old_verdicts(job), strict=True)
    ]
    for seed in range(job["replays"]):
        run = {
            f"Question {seed}, {n}?": row for n, row in enumerate(Random(seed).choices(rows, k=job["run"]))
        }
        verdicts = [verdict for _, verdict in run.values()]
        candidates = [Candidate(content=key, trace=None, stratum=run[key][1]) for key in run]
        queue, draws, widths = Queue(book, candidates, {"name": "tester"}), {}, []
        for count in job["counts"]:
            while len(draws) < count:
                offer = queue.draw(draws)
                draws[offer.content] = offer.draw["chance"], offer.draw["out_of"]
            samples = {"pass": [], "fail": []}
            for key, weight in zip(draws, draw_weights(list(draws.values())), strict=True):
                if side_of(key) == "test":
                    samples[run[key][1]].append(Observation(run[key][0], weight, key))
            found = stratified(Tally(*map(verdicts.count, samples)), *map(tally, samples.values()))
            widths.append(found.high - found.low)
        yield widths


if __name__ == "__main__":
    job = json.load(sys.stdin)
    replays = {"PPI++": ppi, "0.1.0": old}[job["peer"]](job)
    print(json.dumps([fmean(widths) for widths in zip(*replays, strict=True)]))
