"""How often the matcher finds sentences that another extractor copied from real PDFs, and altered ones.

    python -m benchmarks.evidence DATA [--show]

Every sentence of 8 to 60 words that pdftotext gives for each page of DATA/documents/*.pdf is looked up in
ragaudit's text of that file. A sentence starts with a capital, ends with a stop, and stays in one paragraph.
"""

import argparse
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ragaudit.corpus.evidence import Searchable
from ragaudit.corpus.extract import read_corpus


def sentences(pdf: Path) -> Iterator[str]:
    text = subprocess.run(["pdftotext", pdf, "-"], capture_output=True, check=True, text=True).stdout
    for paragraph in re.split(r"\n\n|\f", text):
        for sentence in re.split(r"(?<=[.!?])\s+(?=[A-Z])", paragraph.strip()):
            if 8 <= len(sentence.split()) <= 60 and sentence[0].isupper() and sentence[-1] in ".!?":
                yield sentence


def with_changed_number(sentence: str) -> Iterator[str]:
    """For each number: another last digit, a digit more, a digit fewer, a point more or fewer, a sign."""
    for found in re.finditer(r"\d+(?:\.\d+)?", sentence):
        number, before = found[0], sentence[: found.start()]
        changes = {number[:-1] + str((int(number[-1]) + 1) % 10), f"1{number}", number.replace(".", "")}
        if number.isdigit() and len(number) > 1:
            changes |= {number[1:], f"{number[0]}.{number[1:]}"}
        if re.search(r"[a-z]\s\Z", before):
            changes.add(f"-{number}")
        yield from (before + change + sentence[found.end() :] for change in changes - {number})


def with_not(sentence: str) -> Iterator[str]:
    for space in re.finditer(r"\s+", sentence):
        yield f"{sentence[: space.start()]} not {sentence[space.end() :]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true", help="print each sentence that goes wrong")
    arguments = parser.parse_args()
    folder = arguments.data / "documents"
    corpus = read_corpus(folder)
    tried: Counter[str] = Counter()
    found: Counter[str] = Counter()
    for pdf in sorted(folder.glob("*.pdf")):
        document = Searchable(corpus[pdf.name].text)
        copied = list(sentences(pdf))
        genuine = {" ".join(sentence.split()) for sentence in copied}
        for sentence in copied:
            tried["exact text search"] += 1
            found["exact text search"] += sentence in document.text
            kinds = {"changed number": with_changed_number(sentence), 'added "not"': with_not(sentence)}
            for kind, quotes in {pdf.name: [sentence], "all copied": [sentence], **kinds}.items():
                for quote in quotes:
                    if kind in kinds and " ".join(quote.split()) in genuine:
                        continue  # the change made another sentence of the same file
                    is_found = document.find(quote) is not None
                    tried[kind] += 1
                    found[kind] += is_found
                    if arguments.show and kind != "all copied" and is_found == (kind in kinds):
                        near = document.nearest(quote)
                        print(f"{kind}: {quote!r}\n    nearest: {near and document.text[slice(*near)]!r}")
    for kind in sorted(tried, key=lambda kind: not kind.endswith(".pdf")):
        print(f"{kind:36} found {found[kind]:5} of {tried[kind]:6}  {found[kind] / tried[kind]:.1%}")


if __name__ == "__main__":
    main()
