"""`ragaudit score` on a TREC run against ranx, as whole processes.

    python -m benchmarks.ranking_speed PYTHON_WITH_RANX [--queries 10000]

Each query has 100 results and 10 graded labels. ranx runs once beforehand, to cache its compiled code.
"""

import argparse
import json
import random
import resource
import tempfile
from pathlib import Path

from benchmarks.measuring import run_timed

RANX = """
import json, sys
from ranx import Qrels, Run, evaluate
qrels, run = Qrels.from_file(sys.argv[1], kind="trec"), Run.from_file(sys.argv[2], kind="trec")
print(json.dumps(evaluate(qrels, run, ["hit_rate", "recall", "mrr", "precision", "ndcg"])))
"""


def write_files(qrels: Path, run: Path, queries: int) -> None:
    chance = random.Random(0)
    with qrels.open("w") as labels, run.open("w") as results:
        for query in range(queries):
            pool = chance.sample(range(1_000_000), 200)
            labels.writelines(
                f"q{query} 0 d{each} {chance.randint(1, 3)}\n" for each in chance.sample(pool, 10)
            )
            results.writelines(
                f"q{query} Q0 d{each} {rank} {100 - rank + chance.random() / 2:.4f} run\n"
                for rank, each in enumerate(pool[:100], 1)
            )


def timed(name: str, *command: object, cwd: Path) -> str:
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    took = run_timed(*command, cwd=cwd)
    print(f"{name:20} {took}, {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start:.1f} s of CPU")
    return took.output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("--queries", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder / "qrels.txt", folder / "run.trec", arguments.queries)
        score = ("ragaudit", "score", "run.trec", "--qrels", "qrels.txt", "--out", "scores.jsonl", "--json")
        ours = json.loads(timed("ragaudit", *score, cwd=folder))["metrics"]
        for label in ("ranx, first run", "ranx"):
            output = timed(
                label, arguments.python.absolute(), "-c", RANX, "qrels.txt", "run.trec", cwd=folder
            )
        for metric, value in json.loads(output).items():
            print(f"{metric:10} ragaudit {ours[metric]['value']:.4f}  ranx {value:.4f}")


if __name__ == "__main__":
    main()
