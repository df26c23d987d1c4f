"""Sabotage's changes to traces, on language models' own answers, judged by the offline rules.

    python -m benchmarks.sabotage_real_answers DATA

The traces are the answers in DATA/labelled/ragtruth-qa.groundedness.jsonl that RAGTruth's annotators passed.
They have no expected answers, so of the judges only groundedness can notice anything.
"""

import sys
import tempfile
from pathlib import Path

from ragaudit.config.gate import GateSettings
from ragaudit.config.judge import JudgeSettings
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.sabotage.detection import Scored, detect
from ragaudit.sabotage.edits import EDITS, Material, edit_traces
from ragaudit.sabotage.matrix import BreakageResult
from ragaudit.tables.labelled import read_labelled


def main(data, local):
    rows = read_labelled(Path(data) / "labelled/ragtruth-qa.groundedness.jsonl")
    traces = [row.trace for row in rows if row.passed]
    panel = Panel(load_judges(None), JudgeSettings(), Path(local))

    def scored(some):
        return list(map(Scored, some, panel.score(some)))

    intact, material = {each.score.case_id: each for each in scored(traces)}, Material(traces, panel.refusal)
    print(
        f"{len(intact)} traces\n\n| Change | Outcome | Groundedness worsened | Undecided |\n|---|---|---|---|"
    )
    for name, edit in EDITS.items():
        if changed := edit_traces(name, material):
            blank = BreakageResult(
                name=name, description="", target="traces", harmful=edit.harmful, outcome="not run"
            )
            row = detect(blank, intact, scored(changed), GateSettings())
            cell = row.cells["groundedness"]
            print(f"| `{name}` | {row.outcome} | {cell.worsened}/{cell.of} | {cell.undecided} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], folder)
