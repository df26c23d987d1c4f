"""A sweep's time beside that of `dvc exp run --queue` on the same grid.

    python -m benchmarks.sweep_time DATA FOLDER sweep|queue

Both start from the same project of 1,000 SQuAD cases. FOLDER keeps it, with every vector already stored.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import run_timed
from tests.support.commands import commit_all, ending_queue_workers

GRID = [
    "-Ssystem.chunking.size=500,1000",
    "-S+system.retrieval.search=dense,keyword,hybrid",
    "-Ssystem.retrieval.top_n=1,2,4,8",
]


def prepare(data, root):
    run_timed("ragaudit", "init", root)
    shutil.copytree(
        data / "qa/squad2/corpus", root / "corpus", dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    (root / "corpus").chmod(0o755)
    cases = map(json.loads, (data / "qa/squad2/cases.jsonl").read_text().splitlines())
    distinct = list({case["question"].lower(): case for case in cases if case["answerable"]}.values())
    chosen = distinct[::2][:1000]
    (root / "data/cases.jsonl").write_text(
        "".join(json.dumps(case | {"split": "dev"}) + "\n" for case in chosen)
    )
    if (vectors := root.parent / ".ragaudit").exists():  # left by benchmarks.sweep
        shutil.copytree(vectors, root / ".ragaudit", dirs_exist_ok=True)
    run_timed("dvc", "repro", cwd=root)
    commit_all(root)
    # These embed every chunk, and the sentences that the reader can meet.
    for size in (500, 1000):
        widest = ["-S+system.retrieval.search=hybrid", "-Ssystem.retrieval.top_n=16"]
        run_timed("dvc", "exp", "run", "--temp", f"-Ssystem.chunking.size={size}", *widest, cwd=root)
    run_timed("dvc", "exp", "remove", "--all-commits", cwd=root)


def sweep(root):
    took = run_timed("ragaudit", "sweep", *GRID, "--metric", "hit_rate", "--json", cwd=root)
    found = json.loads(took.output)
    print(f"sweep: {took.seconds:.0f} s, {found['calls']:,} of {found['grid_calls']:,} calls")
    print(found["best"], found["experiments"])


def queue(root):
    queued = run_timed("dvc", "exp", "run", "--queue", *GRID, cwd=root)
    with ending_queue_workers(root):
        ran = run_timed("dvc", "exp", "run", "--run-all", "--jobs", 2, cwd=root)
    made = run_timed("dvc", "exp", "list", "--name-only", cwd=root).output.split()
    print(f"queue: {queued.seconds + ran.seconds:.0f} s with two workers, {len(made)} experiments")


def main(data, folder, which):
    if not (original := Path(folder, "project")).exists():
        prepare(Path(data), original)
    with TemporaryDirectory(dir=folder) as copy:
        {"sweep": sweep, "queue": queue}[which](shutil.copytree(original, Path(copy, "project")))
    print(f"Load: {os.getloadavg()[1]:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:4])
