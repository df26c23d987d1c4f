"""Retrieval metrics from passage text, against an oracle that knows every chunk's offsets.

    python -m benchmarks.retrieval DATA [--show]

Each answerable case of DATA/qa/* gets a shuffled ranking: each chunk that touches its quote with probability
0.8, and three other chunks of the same document. The oracle's rank is the first at which the chunks cover
every letter and digit of some verbatim copy of the quote.
"""

import json
import random
import sys
from collections.abc import Callable
from pathlib import Path

from ragaudit.core.records import Evidence, Passage
from ragaudit.corpus.chunking import chunk_spans
from ragaudit.corpus.evidence import Searchable, Span, found_at
from ragaudit.corpus.extract import read_corpus
from ragaudit.corpus.search import occurrences


def blind(size: int, overlap: int) -> Callable[[str], list[Span]]:
    return lambda text: [Span(start, start + size) for start in range(0, len(text), size - overlap)]


CHUNKINGS: dict[str, tuple[Callable[[str], list[Span]], str]] = {
    "at breaks, 1000/20": (lambda text: chunk_spans(text, 1000, 20), "{}"),
    "at breaks, 200/0": (lambda text: chunk_spans(text, 200, 0), "{}"),
    "anywhere, 500/50": (blind(500, 50), "{}"),
    "anywhere, 100/0": (blind(100, 0), "{}"),
    "anywhere, 30/0": (blind(30, 0), "{}"),
    "anywhere, 200/0, wrapped": (blind(200, 0), "<source>file 7</source>\n\n{}\n[end]"),
}


def oracle(text: str, quote: str, ranking: list[Span]) -> int | None:
    letters = [at for at, character in enumerate(quote) if character.isalnum()]
    copies = [{start + at for at in letters} for start in occurrences(quote, text)]
    for rank, chunk in enumerate(ranking, 1):
        copies = [{at for at in copy if not chunk.start <= at < chunk.end} for copy in copies]
        if not all(copies):
            return rank
    return None


def compare(folder: Path) -> None:
    texts = {
        doc_id: document.text.replace("\ufeff", "")
        for doc_id, document in read_corpus(folder / "corpus").items()
    }
    with (folder / "cases.jsonl").open(encoding="utf-8") as lines:
        cases = [json.loads(line.replace("\ufeff", "")) for line in lines]
    quotes = [Evidence(**each) for case in cases for each in case.get("evidence", [])]
    documents = {doc_id: Searchable(text) for doc_id, text in texts.items()}
    present = sum(documents[str(each.doc_id)].find(each.quote) is not None for each in quotes)
    print(f"{folder.name}: {present} of {len(quotes)} quotes found in their documents")
    for name, (chunker, wrapper) in CHUNKINGS.items():
        chunks = {doc_id: chunker(text) for doc_id, text in texts.items()}
        chance = random.Random(0)
        hits = early = late = 0
        for evidence in quotes:
            text, spans = texts[str(evidence.doc_id)], chunks[str(evidence.doc_id)]
            start = text.index(evidence.quote)
            touching = [
                span for span in spans if span.start < start + len(evidence.quote) and start < span.end
            ]
            others = sorted(set(spans) - set(touching))
            ranking = [span for span in touching if chance.random() < 0.8]
            ranking += chance.sample(others, min(3, len(others)))
            chance.shuffle(ranking)
            expected = oracle(text, evidence.quote, ranking)
            rank = found_at(evidence, [Passage(text=wrapper.format(text[a:b])) for a, b in ranking])
            hits += expected is not None
            early += (rank or sys.maxsize) < (expected or sys.maxsize)
            late += (rank or sys.maxsize) > (expected or sys.maxsize)
            if rank != expected and "--show" in sys.argv:
                print(f"    {rank} for {expected}: {evidence.quote!r} in {[text[a:b] for a, b in ranking]}")
        print(f"  {name:26} oracle hits {hits:5}   found too early {early:3}   too late or never {late:3}")


if __name__ == "__main__":
    for each in sorted((Path(sys.argv[1]) / "qa").iterdir()):
        compare(each)
