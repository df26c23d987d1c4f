"""Time `ragaudit check`, and count what it removes: python -m benchmarks.check DATA"""

import random
import sys
from collections import Counter
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from tempfile import TemporaryDirectory

import orjson
from rapidfuzz import fuzz, process, utils

from benchmarks.measuring import run_timed
from ragaudit.core.records import Case, Evidence
from ragaudit.dataset.duplicates import Duplicates
from ragaudit.tables.cases import read_cases

RUNS = 3


def report(name: str, cases: Path, corpus: Path) -> None:
    command = ("ragaudit", "check", cases, "--corpus", corpus, "--json")
    took = sorted(run_timed(*command, cwd=cases.parent, allowed=(0, 1)) for _ in range(RUNS))[RUNS // 2]
    result = orjson.loads(took.output)
    codes = Counter(problem["code"] for problem in result["problems"])
    print(f"{name}: {result['cases']:,} cases in {took}; {dict(codes)}")


def save(path: Path, cases: list[Case]) -> Path:
    path.write_bytes(b"".join(orjson.dumps(case.to_json()) + b"\n" for case in cases))
    return path


def tenfold(source: Path, folder: Path) -> Path:
    """Ten copies of the cases and the corpus, each in a rotated alphabet so that no work is reused."""
    cases, originals = [], read_cases(source / "cases.jsonl")
    for shift in range(10):
        rotated = "".join(each[shift:] + each[:shift] for each in (ascii_lowercase, ascii_uppercase))
        table = str.maketrans(ascii_lowercase + ascii_uppercase, rotated)
        for path in (source / "corpus").iterdir():
            (folder / f"{shift}-{path.name}").write_text(path.read_text("utf-8").translate(table), "utf-8")
        cases += [
            Case(
                id=f"{shift}-{case.id}",
                question=case.question.translate(table),
                answerable=case.answerable,
                expected_answer=[answer.translate(table) for answer in case.accepted_answers],
                evidence=[
                    Evidence(doc_id=f"{shift}-{each.doc_id}", quote=each.quote.translate(table))
                    for each in case.evidence
                ],
            )
            for case in originals
        ]
    return save(folder.parent / "tenfold.jsonl", cases)


def templated(count: int) -> list[Case]:
    """Questions that are all alike: the worst case for near-duplicate removal."""
    draw = random.Random(0)
    items = ("".join(draw.choices(ascii_lowercase, k=9)) for _ in range(count))
    return [Case(id=item, question=f"What is the price of {item}?", expected_answer="5") for item in items]


def compare_with_a_threshold(cases: list[Case]) -> None:
    """What removing every question that is 90% like an earlier one would have lost."""
    questions = [utils.default_process(case.question) for case in cases]
    duplicates, lost = Duplicates({}), Counter[bool]()
    for place, case in enumerate(cases):
        alike = process.extractOne(questions[place], questions[:place], scorer=fuzz.ratio, score_cutoff=90)
        if not duplicates.original_of(case) and alike:
            lost[cases[alike[2]].answerable != case.answerable] += 1
    print(f"Kept although 90% alike: {lost.total()}, of which {lost[True]} differ in being answerable")


def main(data: Path) -> None:
    for name in ("squad2", "xquad-de", "xquad-zh"):
        report(name, data / name / "cases.jsonl", data / name / "corpus")
    with TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        cases = tenfold(data / "squad2", corpus)
        report("squad2 x 10", cases, corpus)
        report("one template", save(Path(scratch, "templated.jsonl"), templated(60_000)), corpus)
        report("squad2, wrong corpus", data / "squad2" / "cases.jsonl", data / "xquad-de" / "corpus")
    compare_with_a_threshold(read_cases(data / "squad2" / "cases.jsonl"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() / "qa")
