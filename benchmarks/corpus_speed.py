"""Times for finding quotes and scoring retrieval, within one process.

python -m benchmarks.corpus_speed DATA
"""

import random
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ragaudit.core.records import Evidence, Passage, Trace
from ragaudit.corpus.evidence import Searchable
from ragaudit.corpus.extract import read_corpus
from ragaudit.evaluators.retrieval import evidence_documents, score_retrieval


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{what:72} {time.perf_counter() - start:6.1f} s", flush=True)


def sentences_of(folder: Path) -> tuple[dict[str, str], list[tuple[str, int, int]]]:
    texts = {doc_id: document.text for doc_id, document in read_corpus(folder / "corpus").items()}
    spans = [
        (doc_id, *found.span(1))
        for doc_id, text in texts.items()
        for found in re.finditer(r"(?:\. |。|\n)(\w[^.。\n]{30,}[.。])(?!\d)", text)
    ]
    return texts, spans


def quotes(data: Path) -> None:
    texts, spans = sentences_of(data / "qa" / "squad2")
    drawn = random.Random(0).choices(spans, k=60_000)
    for form, retype in {"exact": str, "in upper case": str.upper}.items():
        wanted = [(doc_id, retype(texts[doc_id][start:end])) for doc_id, start, end in drawn]
        with timed(f"60,000 quotes, {form}"):
            documents = {doc_id: Searchable(text) for doc_id, text in texts.items()}
            found = sum(documents[doc_id].find(quote) is not None for doc_id, quote in wanted)
        print(f"    found {found:,}")


def retrieval(data: Path) -> None:
    """Passages of 1,000 characters from the quote's own document. One of the four is cut near the quote."""
    for name in ("squad2", "xquad-zh"):
        texts, spans = sentences_of(data / "qa" / name)
        for form, step in {"from a fixed chunking": 1000, "cut afresh each time": 1}.items():
            chance = random.Random(0)
            traces = []
            for doc_id, start, end in chance.choices(spans, k=100_000):
                text = texts[doc_id]
                places = [max(start - chance.randrange(1000), 0) if step == 1 else start]
                places += [chance.randrange(len(text)) for _ in range(3)]
                chance.shuffle(places)
                chunks = [Passage(doc_id=doc_id, text=text[at - at % step :][:1000]) for at in places]
                evidence = [Evidence(doc_id=doc_id, quote=text[start:end])]
                traces.append(Trace(question="?", answer="", evidence=evidence, retrieved=chunks))
            with timed(f"100,000 traces of {name}, 4 passages {form}"):
                names = evidence_documents(traces)
                hits = sum(bool((scored := score_retrieval(each, names)) and scored.hit) for each in traces)
            print(f"    hits {hits:,}")


if __name__ == "__main__":
    quotes(Path(sys.argv[1]))
    retrieval(Path(sys.argv[1]))
