"""How long the Production page takes to answer, with made-up logs of 90 days.

python -m benchmarks.production_page [TRACES] [FOLDER]

A FOLDER keeps the project for the next run.
"""

import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import orjson
import psutil

from benchmarks.example_traffic import FIRES, OTHERS, UNCOVERED
from benchmarks.measuring import run_timed
from tests.support.browser import chromium, new_page, serving_dashboard, visit

VIEWS = {
    "Trends": "",
    "Another rate, by week": "metric=groundedness&by=week",
    "A slice": "slice=channel%3Dweb",
    "Topics": "view=Topics",
    "Two weeks compared": "view=Compare",
    "Two versions compared": "view=Compare&before=version%3D1&after=version%3D2",
    "The traces of a day": "view=Traces&days=2026-02-01",
    "A slice's refusals": "view=Traces&show=refusal_rate&slice=channel%3Dmail",
    "A trace by its id": "view=Traces&id=req-500",
}


def write_log(path, count):
    random, start = Random(0), datetime(2026, 1, 1, tzinfo=UTC)
    asked = [question for questions in (FIRES | OTHERS).values() for question in questions] + UNCOVERED
    with path.open("wb") as file:
        for number in range(count):
            later, channel = number > count * 2 / 3, random.choice(["web", "app", "mail"])
            refuses = random.random() < (0.1 if later and channel == "mail" else 0.05)
            row = {
                "trace_id": f"req-{number}",
                "timestamp": start + timedelta(90 * number / count),
                "session_id": number // 3,
                "version": str(1 + later),
                "dimensions": {"channel": channel, "customer": f"c{random.randrange(20)}"},
                "question": f"{random.choice(asked)} Ticket {number}.",
                "answer": "I don't know." if refuses else "It left at 9:15 [1].",
                "contexts": ["It left at 9:15."],
                "latency_s": random.lognormvariate(0, 0.5),
                "feedback": random.choices([None, "up", "down"], [90, 7, 3])[0],
            }
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def measure(root):
    with serving_dashboard(root) as server, chromium() as browser:
        page, process = new_page(browser), psutil.Process(server.pid)
        visit(page, f"{server.url}/production?metric=error_rate&slice=channel%3Dapp")
        for name, query in VIEWS.items():
            cpu, start = sum(process.cpu_times()[:2]), time.perf_counter()
            visit(page, f"{server.url}/production?{query}")
            cpu = sum(process.cpu_times()[:2]) - cpu
            print(f"{name}: {cpu:.2f} CPU s in the server, {time.perf_counter() - start:.1f} s to load")
        print(f"The server holds {process.memory_info().rss / 2**20:.0f} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(sys.argv[2] if sys.argv[2:] else scratch, "project")
        if not root.exists():
            run_timed("ragaudit", "init", root)
            write_log(root / "log.jsonl", int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
            run_timed("ragaudit", "import", "log.jsonl", cwd=root)
        took = run_timed("ragaudit", "monitor", cwd=root, allowed=(0, 1))
        print(f"Judged and summarised in {took}. {took.output.splitlines()[-1]}", flush=True)
        measure(root)
