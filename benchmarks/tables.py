"""Time the table reader, imports included: python -m benchmarks.tables"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import pandas as pd
import yaml
from openpyxl import Workbook

from benchmarks.measuring import run_timed
from ragaudit.core.files import Json, write_jsonl
from ragaudit.tables.writing import write_csv

# The garbage collector is set as the `ragaudit` command sets it.
READ = """
import gc, pathlib, sys
from ragaudit.cli import COLLECT_AFTER
gc.set_threshold(COLLECT_AFTER)
from ragaudit.tables.source import Source
from ragaudit.tables.{kind} import read_{kind}
file, qrels = map(pathlib.Path, sys.argv[1:])
print(sum(1 for _ in read_{kind}(Source(file, qrels=qrels if qrels.exists() else None))))
gc.freeze()
"""
RANDOM = random.Random(0)
WORDS = ["".join(RANDOM.choices("etaoinshrdlucmfw", k=RANDOM.randint(2, 9))) for _ in range(5000)] + ["café"]
PASSAGES = [" ".join(RANDOM.choices(WORDS, k=138)) for _ in range(1000)]


def traces(count: int) -> Iterator[Json]:
    for number in range(count):
        texts = RANDOM.choices(PASSAGES, k=4)
        yield {
            "case_id": f"q-{number}",
            "question": f"{texts[0][:70]}?",
            "retrieved": [
                {"doc_id": f"report-{len(text)}.pdf", "score": 0.8, "text": text} for text in texts
            ],
            "answer": texts[1][:300],
            "latency_s": 1.4,
        }


def cases(count: int) -> Iterator[Json]:
    for number in range(count):
        text = RANDOM.choice(PASSAGES)
        yield {
            "id": f"q-{number}",
            "question": f"{text[:70]}?",
            "answerable": True,
            "expected_answer": text[70:100],
            "evidence": [{"doc_id": "report.pdf", "quote": text[:180].strip()}],
        }


def conversations(count: int) -> Iterator[Json]:
    """Of five turns each."""
    for number in range(count // 5):
        said = [(role, RANDOM.choice(PASSAGES)[:200]) for role in ("user", "assistant") * 5]
        yield {"id": number, "messages": [{"role": role, "content": text} for role, text in said]}


def nested(count: int) -> Iterator[Json]:
    for row in traces(count):
        yield {"inputs": {"question": row.pop("question")}, "outputs": row}


def rankings(count: int) -> Iterator[Json]:
    """Of 100 results each, five of them relevant."""
    for number in range(count):
        yield {"id": number, "found": RANDOM.sample(range(10**6), 100)}


def save_run(path: Path, rows: Iterator[Json]) -> None:
    with path.open("w") as run, path.with_name("qrels").open("w") as qrels:
        for row in rows:
            ranked = enumerate(row["found"], 1)
            run.writelines(f"{row['id']} Q0 d{name} {rank} {1 / rank:.4f} run\n" for rank, name in ranked)
            qrels.writelines(f"{row['id']} 0 d{name} 1\n" for name in row["found"][::20])


def save(path: Path, rows: Iterator[Json]) -> None:
    if path.stem == "stored":
        write_jsonl(path, rows)
    elif path.suffix == ".jsonl":
        with path.open("wb") as file:
            file.writelines(orjson.dumps(row) + b"\n" for row in rows)
    elif path.suffix == ".csv":
        write_csv(path, rows)
    elif path.suffix == ".parquet":
        pd.DataFrame(rows).to_parquet(path)
    elif path.suffix == ".yaml":
        path.write_text(yaml.dump(list(rows), Dumper=yaml.CSafeDumper))
    elif path.suffix == ".trec":
        save_run(path, rows)
    else:
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.append(["id", "question", "answerable", "expected_answer", "evidence"])
        for row in rows:
            sheet.append([*list(row.values())[:-1], orjson.dumps(row["evidence"]).decode()])
        book.save(path)


def main() -> None:
    for make, count, name in [
        (traces, 5_000, "user.jsonl"),
        (traces, 100_000, "user.jsonl"),
        (traces, 100_000, "stored.jsonl"),
        (traces, 20_000, "user.csv"),
        (cases, 60_000, "user.jsonl"),
        (cases, 60_000, "stored.jsonl"),
        (cases, 60_000, "user.csv"),
        (cases, 10_000, "user.xlsx"),
        *((traces, count, "user.parquet") for count in (5_000, 50_000)),
        *((cases, count, "user.yaml") for count in (1_000, 10_000)),
        *((conversations, count, "chats.jsonl") for count in (5_000, 50_000)),
        *((nested, count, "nested.jsonl") for count in (5_000, 50_000)),
        *((rankings, count, "run.trec") for count in (1_000, 10_000)),
    ]:
        with TemporaryDirectory() as folder:
            path = Path(folder, name)
            save(path, make(count))
            kind = "cases" if make is cases else "traces"
            took = run_timed(sys.executable, "-c", READ.format(kind=kind), path, path.with_name("qrels"))
            size = f"{path.stat().st_size / 1e6:.0f} MB"
            print(f"| {int(took.output):,} {kind}, {name} | {size} | {took} |", flush=True)


if __name__ == "__main__":
    main()
