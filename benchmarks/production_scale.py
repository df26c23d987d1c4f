"""Time and memory of reading, checking, sampling and summing up a log: python -m benchmarks.production_scale

The log is made up from the example's documents. No two answers or passages are the same, so no cache helps.
"""

import argparse
import gzip
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import orjson
import psutil

from benchmarks.measuring import run_timed
from ragaudit.core.bundle import BUNDLE

DAYS = 30
START = datetime(2026, 3, 1, tzinfo=UTC)


def write_log(path: Path, count: int, days: range) -> None:
    text = " ".join(" ".join(each.read_text().split()) for each in sorted((BUNDLE / "corpus").rglob("*.md")))
    sentences = [each for each in re.split(r"(?<=[.!?]) ", text) if 40 < len(each) < 200]
    chance = Random(days.start)
    with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
        for number in range(count):
            said = chance.sample(sentences, 3)
            starts = [chance.randrange(len(text) - 900) for _ in range(4)]
            passages = [
                {"text": f"{text[at : at + 660]} {own}", "doc_id": f"{at % 50}.md", "score": chance.random()}
                for at, own in zip(starts, [*said, said[0]], strict=True)
            ]
            cites = number % 4 == 0
            answer = " ".join(f"{each} [{at}]" if cites else each for at, each in enumerate(said, 1))
            refuses = chance.random() < 0.05
            seconds = (days.start + len(days) * number / count) * 86400 + chance.random()
            row = {
                "trace_id": f"{chance.getrandbits(128):032x}",
                "timestamp": START + timedelta(seconds=seconds),
                "session_id": f"s{days.start}-{number // 3}",
                "user_id": f"u{chance.randrange(50_000)}",
                "app_version": "1.4" if seconds < 20 * 86400 else "1.5",
                "dimensions": {"channel": chance.choice(["web", "app", "mail"])},
                "question": f"What does it say about {said[0][:50]} (ticket {number})?",
                "answer": f"I could not find ticket {number} in the documents." if refuses else answer,
                "retrieved": passages,
                "latency_s": round(chance.lognormvariate(0, 0.5), 3),
                "cost_usd": 0.002,
                "feedback": chance.choices([None, "up", "down"], [90, 7, 3])[0],
            }
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def measure(command: list[str], cwd: Path) -> str:
    """Memory is the most that the command and its workers held together."""
    start, peak = time.perf_counter(), 0
    cpu: dict[int, float] = {}
    with psutil.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL) as running:
        while running.poll() is None:
            try:
                every = [running, *running.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in every))
                cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in every}
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.1)
    if running.returncode not in (0, 1):
        sys.exit(f"{command} exited {running.returncode}")
    return f"{time.perf_counter() - start:.1f} s, {sum(cpu.values()):.1f} CPU s, {peak / 2**20:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    parser.add_argument(
        "--stage", action="store_true", help="Time the pipeline's stage, and then one more day."
    )
    parser.add_argument("--gzip", action="store_true")
    options = parser.parse_args()
    count, ragaudit = options.traces, [sys.executable, "-m", "ragaudit"]
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "logs")).mkdir()
        suffix, halves = ".jsonl.gz" if options.gzip else ".jsonl", [range(15), range(15, DAYS)]
        logs = [folder / f"{days.start}{suffix}" for days in halves]
        with ProcessPoolExecutor(2) as pool:
            list(pool.map(write_log, logs, [count // 2] * 2, halves))
        print(f"{count:,} traces, {sum(log.stat().st_size for log in logs) / 2**20:,.0f} MB", flush=True)
        if not options.stage:
            print(f"monitor: {measure([*ragaudit, 'monitor', 'logs', '--by', 'day'], Path(name))}")
            return
        project, stage = Path(name, "project"), [*ragaudit, "stage", "production"]
        run_timed(*ragaudit, "init", project)
        print(f"No logs: {measure(stage, project)}")
        with (project / "params.yaml").open("a") as params:
            params.write("production: {logs: ../logs}\n")
        print(f"{DAYS} days: {measure(stage, project)}")
        write_log(folder / f"{DAYS}{suffix}", count // DAYS, range(DAYS, DAYS + 1))
        print(f"One more day: {measure(stage, project)}")


if __name__ == "__main__":
    main()
