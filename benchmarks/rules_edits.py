"""What the groundedness rule makes of real sentences that are copied or falsified, and how fast it is.

    python -m benchmarks.rules_edits DATA

Each answerable case in DATA/qa gets the 4,000 characters around its evidence as four passages, and answers
made from that evidence. The time is processor time in the rule.
"""

import argparse
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from ragaudit.core.records import Passage, Trace
from ragaudit.corpus.extract import read_corpus
from ragaudit.evaluators.rules import RULES
from ragaudit.tables.cases import read_cases

SUPPORTED = ("expected answer", "copied", "copied, with preface and citation")
# What to look for in English, German or Chinese, and what to put in its place.
EDITS = {
    "changed number": [(r"\d+", r"1\g<0>")],
    "changed name": [(r"(?<=[a-z] )[A-Z][a-z]{3,}", "Quimby"), (r"(?<=·)\w\w", "朱庇")],
    "added not": [
        (r"\b(?:were|is|are|had|would)\b(?! not?)", r"\g<0> not"),
        (r"\b(?:ist|wurde|sind)\b(?! nicht)", r"\g<0> nicht"),
        (r"(?<!不)是", "不是"),
    ],
    "dropped not": [(r" not\b(?! only)| nicht\b(?! nur)|不(?=[是会能])|没(?=有)", "")],
}


def answers(folder: Path) -> Iterator[tuple[str, Trace]]:
    corpus = read_corpus(folder / "corpus")
    cases = [case for case in read_cases(folder / "cases.jsonl") if case.answerable]
    draw = random.Random(0)
    for case in cases:
        evidence, other = case.evidence[0], draw.choice(cases).evidence[0]
        text, quote = corpus[evidence.doc_id or ""].text, evidence.quote
        start = max(min(text.find(quote) - 1100, len(text) - 4000), 0)
        first, last = text.find(quote), text.find(quote) + len(quote)
        cuts = sorted([start, first, last, max(start + 3000, last), max(start + 4000, last)])
        passages = [Passage(text=text[cuts[index] : cuts[index + 1]]) for index in range(4)]
        made = dict(zip(SUPPORTED, [case.accepted_answers[0], quote, f"Sure! **{quote}** [1]"], strict=True))
        for kind, edits in EDITS.items():
            for pattern, replacement in edits:
                if re.search(pattern, quote):
                    made[kind] = re.sub(pattern, replacement, quote, count=1)
        if other.doc_id != evidence.doc_id:
            made["sentence added from another document"] = f"{quote} {other.quote}"
        for kind, answer in made.items():
            yield kind, Trace(question=case.question, answer=answer, retrieved=passages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    rule = RULES["groundedness"]
    for name in ("squad2", "xquad-de", "xquad-zh"):
        by_kind = defaultdict(list)
        for kind, trace in answers(arguments.data / "qa" / name):
            by_kind[kind].append(trace)
        for kind, traces in by_kind.items():
            started = time.process_time()
            results = Counter(rule(trace).result for trace in traces)
            each = (time.process_time() - started) / len(traces)
            right, wrong = ("pass", "fail") if kind in SUPPORTED else ("fail", "pass")
            counts = f"{results[right]} right, {results['undecided']} undecided, {results[wrong]} wrong"
            print(f"{name}, {kind}: {counts}; {each * 1000:.2f} ms each")


if __name__ == "__main__":
    main()
