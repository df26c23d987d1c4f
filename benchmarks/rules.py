"""What the offline rules decide on answers that people labelled, and which model calls they spare.

    python -m benchmarks.rules DATA [--half tuning]

Each file in DATA/labelled is halved by a hash of its `group`, the question. The rules were tuned on one
half, and are measured on the other unless told otherwise.
"""

import argparse
import hashlib
import re
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

from ragaudit.core.files import read_jsonl
from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.certain import CertainRules
from ragaudit.evaluators.protocol import Job
from ragaudit.evaluators.rules import RULES
from ragaudit.evaluators.rules.declining import declines
from ragaudit.stats import rate

Row = dict[str, Any]
LEANINGS = [(0, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.85), (0.85, 1.01)]


def half_of(row: Row) -> str:
    return "test" if hashlib.sha256(str(row["group"]).encode()).digest()[0] % 2 else "tuning"


def trace_of(row: Row) -> Trace:
    given = {name: row[name] for name in ("question", "answer", "expected_answer") if row.get(name)}
    passages = [{"text": each["text"]} for each in row.get("retrieved") or []]
    return Trace.model_validate({"answer": "", **given, "retrieved": passages or None})


def share(k: int, n: int) -> str:
    return f"{k / n:.2f} ({k}/{n})" if n else "none"


def decided(name: str, rows: list[Row], verdicts: list[Verdict]) -> str:
    counts, n = Counter(verdict.result for verdict in verdicts), len(rows)
    least, most = rate(counts["pass"], n), rate(counts["pass"] + counts["undecided"], n)
    assert least and most
    people = fmean(row["label"] == "pass" for row in rows)
    agreed = sum(verdict.result == row["label"] for row, verdict in zip(rows, verdicts, strict=True))
    sure = counts["pass"] + counts["fail"]
    holds = "yes" if least.low <= people <= most.high else "NO"
    shown = f"{least.low:.2f} to {most.high:.2f}"
    return f"| {name} | {share(sure, n)} | {share(agreed, sure)} | {people:.2f} | {shown} | {holds} |"


def calibration(name: str, rows: list[Row], verdicts: list[Verdict]) -> str:
    cells = []
    for low, high in LEANINGS:
        passed = [
            row["label"] == "pass"
            for row, verdict in zip(rows, verdicts, strict=True)
            if verdict.result == "undecided" and low <= (verdict.leaning or 0) < high
        ]
        cells.append(share(sum(passed), len(passed)))
    return f"| {name} | {' | '.join(cells)} |"


def refusals(rows: list[Row]) -> str:
    found, false = ([declines(row["answer"]) for row in rows if row["refusal"] == x] for x in (True, False))
    return f"Refusals found: {share(sum(found), len(found))}. False: {share(sum(false), len(false))}."


def saved_calls(rows: list[Row]) -> str:
    """GPT-4's recorded verdicts stand in for the model. A reply that cannot be read agrees with nobody."""
    certain = CertainRules().evaluate([Job(trace_of(row), ["correctness"]) for row in rows])
    saved = alone = together = 0
    for row, judged in zip(rows, certain, strict=True):
        reply = re.match(r"\W*(?:(yes)|no)\b", row["gpt4_reply"] or "", re.IGNORECASE)
        model = reply and ("pass" if reply[1] else "fail")
        verdict = judged.verdicts.get("correctness")
        saved += verdict is not None
        alone += model == row["label"]
        together += (verdict.result if verdict else model) == row["label"]
    n = len(rows)
    return (
        f"calls saved {saved / n:.1%} ({saved}/{n}); agreement {share(alone, n)}, then {share(together, n)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=["test", "tuning"], default="test")
    arguments = parser.parse_args()
    table = ["| Set | Decided | Agree with people | People's rate | Range | Holds it |"]
    leanings = ["| People's passes by leaning | " + " | ".join(f"from {low}" for low, _ in LEANINGS) + " |"]
    notes = []
    for source in sorted((arguments.data / "labelled").glob("*.jsonl")):
        name, judge, _ = source.name.split(".")
        everything = list(read_jsonl(source))
        rows = [row for row in everything if half_of(row) == arguments.half]
        verdicts = [RULES[judge](trace_of(row)) for row in rows]
        table.append(decided(f"{name}, {judge}", rows, verdicts))
        leanings.append(calibration(name, rows, verdicts))
        if "refusal" in rows[0]:
            notes.append(f"{name}: {refusals(rows)}")
        if "gpt4_reply" in rows[0]:
            notes.append(f"{name}: {saved_calls(rows)}")
            if arguments.half == "test":
                notes.append(f"{name}, both halves: {saved_calls(everything)}")
    print("\n\n".join("\n".join(lines) for lines in (table, leanings, notes)))


if __name__ == "__main__":
    main()
