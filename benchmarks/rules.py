"""How well the offline judges agree with people's labels, beside plain word overlap.

    python -m benchmarks.rules DATA [--half tuning]

Each file in DATA/labelled is halved by a hash of its `group`. The rules and the baseline's threshold were
chosen on the tuning half. Both are measured by `ragaudit validate`, on the test half unless told otherwise.
"""

import argparse
import hashlib
import json
import re
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.measuring import run_timed

Row = dict[str, Any]


def half_of(row: Row) -> str:
    return "test" if hashlib.sha256(str(row["group"]).encode()).digest()[0] % 2 else "tuning"


def share_found(text: str, source: str) -> float:
    wanted, found = (set(re.findall(r"\w+", each.lower())) - {"a", "an", "the"} for each in (text, source))
    return len(wanted & found) / len(wanted) if wanted else 0.0


def overlap(row: Row, judge: str) -> float:
    """The share of the answer's words in the passages, or of an expected answer's words in the answer."""
    if judge == "groundedness":
        return share_found(row["answer"], " ".join(passage["text"] for passage in row["retrieved"]))
    return max(share_found(expected, row["answer"]) for expected in row["expected_answer"])


def best_threshold(rows: list[Row], judge: str) -> float:
    passes, fails = ([overlap(row, judge) for row in rows if row["label"] == x] for x in ("pass", "fail"))

    def accuracy(least: float) -> float:
        return sum(x >= least for x in passes) / len(passes) + sum(x < least for x in fails) / len(fails)

    return max((step / 100 for step in range(101)), key=accuracy)


def validate(file: Path, judge: str, *options: str) -> str:
    command = ["ragaudit", "validate", file, "--judge", judge, "--json", *options]
    result = json.loads(run_timed(*command, cwd=file.parent, allowed=(0, 1)).output)
    rates = [result["tpr"], result["tnr"]]
    cells = ["{value:.2f} ({k}/{n}; {low:.2f} to {high:.2f})".format(**rate) for rate in rates]
    return " | ".join([*cells, f"{sum(rate['value'] for rate in rates) / 2:.3f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=["test", "tuning"], default="test")
    arguments = parser.parse_args()
    print("| Set | Judge | TPR | TNR | Balanced accuracy |\n|---|---|---|---|---|")
    for source in sorted((arguments.data / "labelled").glob("*.jsonl")):
        name, judge, _ = source.name.split(".")
        rows = [json.loads(line) for line in source.read_bytes().splitlines()]
        least = best_threshold([row for row in rows if half_of(row) == "tuning"], judge)
        measured = [
            {**row, "baseline": "pass" if overlap(row, judge) >= least else "fail"}
            for row in rows
            if half_of(row) == arguments.half
        ]
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / source.name
            file.write_text("".join(json.dumps(row) + "\n" for row in measured))
            print(f"| {name} | {judge} rule | {validate(file, judge)} |")
            print(f"| | overlap of {least:.2f} or more | {validate(file, judge, '--verdicts', 'baseline')} |")


if __name__ == "__main__":
    main()
