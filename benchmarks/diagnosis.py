"""Plant each defect in an application, and see whether `ragaudit diagnose` ranks its remedy first.

    python -m benchmarks.diagnosis SET [python|http|recorded] [--cases N] [--only DEFECT]

SET is `example`, `invented`, or a folder with corpus/ and cases.jsonl. From a folder, a fifth of the
documents are taken out, and their questions serve as unanswerable ones.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from ragaudit.storage.project import Project
from ragaudit.tuning.diagnosis.diagnose import diagnose
from tests.support.application import Application
from tests.support.planted import REMEDIES, invented, plant

ROOT = Path(__file__).parents[1]
# A recording does not show these: only asking again does.
NEEDS_ASKING = {"lost_endings", "distracted"}


def read(corpus: Path, path: Path) -> tuple[dict, list]:
    cases = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    documents = {each.name: each.read_text("utf-8") for each in sorted(corpus.iterdir())}
    return documents, [case for case in cases if not case.get("conversation_id")]


def public(folder: Path, count: int) -> tuple[dict, list]:
    documents, cases = read(folder / "corpus", folder / "cases.jsonl")
    gone = set(list(documents)[2::5])
    distinct = {case["question"].strip(): case for case in cases if case.get("evidence")}
    return {name: text for name, text in documents.items() if name not in gone}, [
        {"question": question, "answerable": False}
        if any(each["doc_id"] in gone for each in case["evidence"])
        else case | {"question": question}
        for question, case in random.Random(0).sample(sorted(distinct.items()), min(count, len(distinct)))
    ]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("set")
    parser.add_argument("kind", nargs="?", default="python")
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--only", choices=REMEDIES)
    given = parser.parse_args()
    top_n = 4
    if given.set == "example":
        (documents, cases), top_n = read(ROOT / "corpus", ROOT / "data/cases.jsonl"), 12
    else:
        documents, cases = (
            invented(1, 20) if given.set == "invented" else public(Path(given.set), given.cases)
        )
    skipped = NEEDS_ASKING.copy() if given.kind == "recorded" else set()
    if not all(text.startswith("# ") for text in documents.values()):
        skipped.add("no_titles")
    defects = [each for each in REMEDIES if each not in skipped and given.only in (None, each)]
    right = 0
    with tempfile.TemporaryDirectory() as folder, Application() as server:
        root = Path(folder) / "project"
        plant(root, documents, cases, defects, given.kind, server, top_n)
        for defect in defects:
            start = time.process_time()
            found = diagnose(Project.at(root), defect, spend=True)
            right += (is_right := next((each.name for each in found.remedies), None) == REMEDIES[defect])
            ranking = ", ".join(f"{each.name} {each.failures_removed:g}" for each in found.remedies)
            print(
                f"{defect:17}{'right' if is_right else 'WRONG'}  {found.failures:3}/{found.cases} fail  "
                f"{time.process_time() - start:4.1f} CPU s  {ranking or 'nothing found'}",
                flush=True,
            )
    print(f"{right} of {len(defects)} right.")


if __name__ == "__main__":
    main()
