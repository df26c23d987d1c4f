"""Whether the score depends on the size of the chunks, or on the application's PDF extractor.

    python -m benchmarks.long_evidence DATA [--show]

Chunks: each FinanceBench case is searched with BM25 for 4,000 characters of passages, in chunks of 500 and
of 2,000. The oracle knows which letters of each quote those chunks hold.

Extractors: pages and sentences of DATA/documents/*.pdf, as pdftotext gives them, are the evidence. The
passage is the same page from another extractor (`pip install pypdf pdfplumber`).
"""

import argparse
import logging
import random
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.evidence import with_changed_number, with_not
from ragaudit.core.records import Evidence, Passage, Trace
from ragaudit.core.retrieval import Retrieval
from ragaudit.corpus.chunking import chunk_spans
from ragaudit.corpus.extract import read_corpus
from ragaudit.dataset.keywords import KeywordIndex
from ragaudit.evaluators.retrieval import score_retrieval
from ragaudit.tables.cases import read_cases


def scored(evidence: list[Evidence], passages: list[Passage]) -> Retrieval:
    retrieval = score_retrieval(Trace(question="", answer="", evidence=evidence, retrieved=passages))
    assert retrieval
    return retrieval


def chunk_sizes(folder: Path) -> None:
    corpus, cases = read_corpus(folder / "corpus"), read_cases(folder / "cases.jsonl")
    for size in (500, 2000):
        chunks = [(name, span) for name, each in corpus.items() for span in chunk_spans(each.text, size, 20)]
        passages = [Passage(doc_id=name, text=corpus[name].text[slice(*span)]) for name, span in chunks]
        index = KeywordIndex([f"{each.doc_id} {each.text}".replace("_", " ") for each in passages])
        rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        for case in cases:
            letters = []
            for each in case.evidence:
                start = corpus[str(each.doc_id)].text.index(each.quote)
                letters.append({(each.doc_id, start + at) for at, c in enumerate(each.quote) if c.isalnum()})
            places = [
                {(name, at) for at in range(*span)}
                if name in {each.doc_id for each in case.evidence}
                else set()
                for name, span in chunks
            ]
            touching = [at for at, held in enumerate(places) if any(held & each for each in letters)]
            rankings = {"BM25": index.rank(case.question)[: 4000 // size], "the evidence's chunks": touching}
            for name, ranking in rankings.items():
                held = set().union(*(places[at] for at in ranking))
                share = fmean(len(held & each) / len(each) for each in letters)
                found = scored(case.evidence, [passages[at] for at in ranking])
                rows[name].append((found.hit, share > 0, found.recall, share, abs(found.recall - share)))
        for name, results in rows.items():
            hit, touched, recall, share, error = map(fmean, zip(*results, strict=True))
            print(
                f"{size:5} {name:22} hit rate {hit:.2f} (oracle, any letter: {touched:.2f})  "
                f"recall {recall:.2f} (oracle: {share:.2f}; mean error {error:.3f})  of {len(results)}"
            )


def extractors(folder: Path, show: bool) -> None:
    import pdfplumber
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)

    chance = random.Random(0)
    results: dict[tuple[str, str], list[Retrieval]] = defaultdict(list)
    for pdf in sorted(folder.glob("*.pdf")):
        gold = subprocess.run(["pdftotext", pdf, "-"], capture_output=True, check=True, text=True).stdout
        with pdfplumber.open(pdf) as opened:
            readers = {"pypdf": pypdf.PdfReader(pdf).pages, "pdfplumber": opened.pages}
            texts = {name: [page.extract_text() for page in pages] for name, pages in readers.items()}
        for number, page in enumerate(gold.split("\f")[:-1]):
            sentences = [
                sentence
                for paragraph in page.split("\n\n")
                for sentence in re.split(r"(?<=[.!?])\s+(?=[A-Z])", paragraph.strip())
                if 8 <= len(sentence.split()) <= 60 and sentence[0].isupper() and sentence[-1] in ".!?"
            ]
            quotes = {"page": [page] * (len(page.split()) > 60), "sentence": sentences}
            for kind, alter in {"changed number": with_changed_number, 'added "not"': with_not}.items():
                quotes[f"sentence, {kind}"] = [each for sentence in sentences for each in alter(sentence)]
            for name, pages in texts.items():
                others = [Passage(text=text) for at, text in enumerate(pages) if at != number]
                results["page, against the other pages", name] += [
                    scored([Evidence(quote=quote)], others) for quote in quotes["page"]
                ]
                for kind, made in quotes.items():
                    for quote in chance.sample(made, min(len(made), 40)):
                        found = scored([Evidence(quote=quote)], [Passage(text=pages[number])])
                        results[kind, name].append(found)
                        if show and found.hit == ("," in kind):
                            print(f"{pdf.name} page {number + 1}, {name}, {kind}: {quote[:400]!r}")
    for (kind, name), each in sorted(results.items()):
        hits, recall = sum(found.hit for found in each), fmean(found.recall for found in each)
        print(f"{kind:30} {name:10} hits {hits:5} of {len(each):5}  recall {recall:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true", help="print each quote that goes wrong")
    arguments = parser.parse_args()
    chunk_sizes(arguments.data / "qa" / "financebench")
    extractors(arguments.data / "documents", arguments.show)


if __name__ == "__main__":
    main()
