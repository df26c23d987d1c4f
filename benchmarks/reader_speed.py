"""CPU time to read documents and spans, at a usual size and at ten times that.

python -m benchmarks.reader_speed
"""

import json
import tempfile
import time
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

import openpyxl
import pptx

from ragaudit.corpus.formats import READERS
from ragaudit.tables.traces import read_traces

SENTENCE = "The lock opens at dawn on weekdays, and barges pay a toll of four crowns. "


def saved(document: Any) -> bytes:
    document.save(file := BytesIO())
    return file.getvalue()


def slides(count: int) -> bytes:
    deck = pptx.Presentation()
    for number in range(count):
        title, body = deck.slides.add_slide(deck.slide_layouts[1]).placeholders
        title.text, body.text = f"Lock {number}", f"{SENTENCE}\n" * 6
    return saved(deck)


def workbook(rows: int) -> bytes:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for number in range(rows):
        sheet.append([number, f"Lock {number}", SENTENCE, number / 7, "open"])
    return saved(book)


def spans(traces: int) -> bytes:
    """Each request is a chain, a search for four passages of about 1,000 characters, and a model's call."""
    lines = []
    for number in range(traces):
        question, passages = (
            f"When does lock {number} open?",
            [f"{rank} {SENTENCE * 13}" for rank in range(4)],
        )
        steps = {
            "CHAIN": {"input.value": question, "output.value": SENTENCE},
            "RETRIEVER": {
                f"retrieval.documents.{at}.document.content": text for at, text in enumerate(passages)
            },
            "LLM": {"input.value": "\n".join([*passages, question]), "output.value": SENTENCE},
        }
        for kind, attributes in steps.items():
            span = {
                "context": {"trace_id": str(number), "span_id": kind},
                "parent_id": None if kind == "CHAIN" else "CHAIN",
                "start_time": "2030-05-01T08:00:00Z",
                "attributes": {"openinference.span.kind": kind, **attributes},
            }
            lines.append(json.dumps(span))
    return "\n".join(lines).encode()


def read_spans(content: bytes) -> object:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "spans.jsonl")).write_bytes(content)
        return list(read_traces(path))


KINDS: list[tuple[str, int, Callable[[int], bytes], Callable[[bytes], object]]] = [
    ("slides of PPTX", 50, slides, READERS[".pptx"]),
    ("rows of XLSX", 5000, workbook, READERS[".xlsx"]),
    ("rows of CSV", 5000, lambda rows: f'1,Lock,"{SENTENCE}",0.5,open\n'.encode() * rows, READERS[".csv"]),
    (
        "paragraphs of MDX",
        1000,
        lambda count: f"<Note>{SENTENCE}</Note>\n\n".encode() * count,
        READERS[".mdx"],
    ),
    ("traces of spans", 1000, spans, read_spans),
]

if __name__ == "__main__":
    for what, usual, make, read in KINDS:
        read(make(1))  # loads its libraries
        for size in (usual, 10 * usual):
            content = make(size)
            start = time.process_time()
            read(content)
            print(f"{size:7,} {what:20} {time.process_time() - start:6.2f} s", flush=True)
