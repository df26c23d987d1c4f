"""Does "Use the nearest text" restore the example's quotes once words are left out of them?"""

from collections import Counter
from pathlib import Path

from ragaudit.core.folding import fold
from ragaudit.corpus.extract import read_corpus
from ragaudit.dataset.locating import Locator
from ragaudit.tables.cases import read_cases

ROOT = Path(__file__).parents[1]


def measure(left_out: int, everywhere: bool) -> Counter[str]:
    """The words go from the middle of each quote, or in turn from every place inside it."""
    locator, counts = Locator(read_corpus(ROOT / "corpus")), Counter[str]()
    for case in read_cases(ROOT / "data/cases.jsonl"):
        for evidence in case.evidence:
            words, whole = evidence.quote.split(), fold(evidence.quote)
            places = range(1, len(words) - left_out) if len(words) >= 2 * left_out + 2 else range(0)
            for at in places if everywhere else places[len(places) // 2 :][:1]:
                changed = evidence.model_copy(update={"quote": " ".join(words[:at] + words[at + left_out :])})
                if locator.find(changed):
                    continue
                nearest = locator.nearest(changed)
                offered = fold(nearest.quote) if nearest else ""
                answers = [each for each in map(fold, case.accepted_answers) if each in whole]
                outcome = "restored" if offered == whole else "longer" if whole in offered else "cut short"
                counts.update(["quotes", outcome if nearest else "nothing offered"])
                if nearest and answers and not any(each in offered for each in answers):
                    counts["lost the answer"] += 1
    return counts


if __name__ == "__main__":
    for left_out, everywhere in ((3, False), (3, True), (8, True)):
        print(
            f"{left_out} words, {'every place' if everywhere else 'middle'}:",
            dict(measure(left_out, everywhere)),
        )
