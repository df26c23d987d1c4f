"""What a sweep costs and how well it chooses, replayed on the built-in system's real outcomes.

    python -m benchmarks.sweep DATA FOLDER

FOLDER keeps the vectors and the outcome tables, so only the first run has to make them.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from ragaudit.config.systems import parse_system
from ragaudit.core.records import Trace
from ragaudit.corpus.extract import read_corpus
from ragaudit.evaluators.retrieval import score_retrieval
from ragaudit.stats.optimism import optimism
from ragaudit.stats.racing import CaseResults, Race, round_sizes, usual_budget
from ragaudit.stats.rates import wilson
from ragaudit.storage.project import Project
from ragaudit.systems.builtin import BuiltinSystem
from ragaudit.tables.cases import read_cases

CASES, REPLAYS = 1000, 400
SIZES = round_sizes(range(CASES), [True] * CASES)
# Chunk size, search and top_n.
WIDE = list(product((500, 1000), ("dense", "keyword", "hybrid"), (1, 2, 4, 8)))
CLOSE = list(product((500, 1000), ("keyword", "hybrid"), (5, 6, 7, 8, 9, 10)))
GRIDS = [
    ("squad2", "wide", WIDE, "hit"),
    ("squad2", "wide", WIDE, "reciprocal_rank"),
    ("xquad-de", "wide", WIDE, "hit"),
    ("squad2", "close", CLOSE, "hit"),
    ("squad2", "close", CLOSE, "reciprocal_rank"),
]


def outcomes(data, folder, name, size, search, top_n):
    """Of one setting on every answerable case."""
    path = folder / "tables" / f"{name}-{size}-{search}-{top_n}.npz"
    if not path.exists():
        cases = [case for case in read_cases(data / "qa" / name / "cases.jsonl") if case.answerable]
        settings = parse_system({"chunking": {"size": size}, "retrieval": {"search": search, "top_n": top_n}})
        system = BuiltinSystem(Project.at(folder), settings)
        found = system.search(system.questions(cases), read_corpus(data / "qa" / name / "corpus"))
        passages = {question.text: each for question, each in found.items()}
        scored = [
            score_retrieval(Trace(question="", answer="", retrieved=passages[case.question]).with_case(case))
            for case in cases
        ]
        figures = {
            figure: [getattr(each, figure) for each in scored] for figure in ("hit", "reciprocal_rank")
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, length=[sum(len(one.text) for one in passages[c.question]) for c in cases], **figures)
    return np.load(path)


def replay(table, lengths, seed, budget):
    """The table's cases stand for all questions, so its rates are the true ones. A sweep sees a sample."""
    drawn = table[:, np.random.default_rng(seed).integers(table.shape[1], size=CASES)]
    asked = {}

    def measure(setting, size):
        asked[setting] = size
        values = drawn[setting, :size]
        return CaseResults(values, values, np.full(size, setting), (lengths[setting],))

    race = Race(np.arange(CASES), SIZES, budget)
    race.run(len(table), measure)
    # A finalist has had all the cases by now, and its experiment asks nothing.
    assert all(asked[each] == CASES for each, how in race.standings.items() if how in ("best", "tied"))
    truth, seen, shift = table.mean(axis=1), drawn[race.best].mean(), optimism(race)
    true, (low, high) = truth[race.best], wilson(seen, CASES)
    return {
        "calls": sum(asked.values()) / drawn.size,
        "near": truth.max() - true <= 0.02,
        "grid near": truth.max() - truth[drawn.mean(axis=1).argmax()] <= 0.02,
        "holds": low - shift <= true <= high,
        "plain holds": low <= true <= high,
        "bias": seen - shift - true,
        "plain bias": seen - true,
    }


def row(label, table, lengths):
    replays = [replay(table, lengths, seed, usual_budget(len(table), SIZES)) for seed in range(REPLAYS)]
    mean = {name: np.mean([each[name] for each in replays]) for name in replays[0]}
    thorough = np.mean([replay(table, lengths, seed, table.size)["calls"] for seed in range(REPLAYS // 10)])
    truth = table.mean(axis=1)
    cells = [
        label,
        f"{truth.min():.2f} to {truth.max():.2f}; {np.sum(truth.max() - truth <= 0.02)}",
        f"{mean['calls']:.1%} ({max(each['calls'] for each in replays):.1%})",
        f"{thorough:.0%}",
        f"{mean['near']:.1%} ({mean['grid near']:.1%})",
        f"{mean['holds']:.1%} ({mean['plain holds']:.1%})",
        f"{mean['bias']:+.3f} ({mean['plain bias']:+.3f})",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def main(data, folder):
    print("| Grid | Rates; near the best | Calls (most) | Thorough | Within 0.02 (grid) | Holds | Bias |")
    for name, kind, grid, figure in GRIDS:
        found = [outcomes(data, folder, name, *setting) for setting in grid]
        table = np.array([each[figure] for each in found], float)
        row(f"{name}, {kind}, {figure}", table, [np.median(each["length"]) for each in found])
    # The worst case for the estimate: equally good settings that share no luck.
    one = outcomes(data, folder, "squad2", 1000, "dense", 4)["hit"].astype(float)
    shuffled = np.array([np.random.default_rng(seed).permutation(one) for seed in range(24)])
    row("one setting, shuffled 24 times", shuffled, [0] * 24)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
