"""Coverage and false alarms where the turns of a conversation fail together, on seeded draws.

    python -m benchmarks.conversations

Each figure is given for the product, and for the same scores with their conversations taken away.
"""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from ragaudit.config.validation import ValidationSettings
from ragaudit.core.records import Score, Trace, Verdict
from ragaudit.evaluators.metrics import measure_metric
from ragaudit.experiments.chance import ChangeTest
from ragaudit.experiments.changes import measure_changes
from ragaudit.experiments.pairing import pair_scores
from ragaudit.labels.drawn import Answer
from ragaudit.labels.pools import PooledAnswer
from ragaudit.labels.queue import Queue
from ragaudit.labels.true_rate import true_rate
from tests.support.labelling import ONE, label_many, memory_book

JUDGE = "correctness"
_VERDICTS = {
    True: {JUDGE: Verdict(result="pass", reason="", by="rule")},
    False: {JUDGE: Verdict(result="fail", reason="", by="rule")},
}


class Setting(NamedTuple):
    """`shared` is the chance that a conversation's turns all have one result."""

    conversations: int
    longest: int
    shared: float
    rate: float
    singles: int = 0


class Figures(NamedTuple):
    coverage: float
    width: float
    false_findings: float
    false_gate: float


def run(setting: Setting, sizes: list[int], random: Random, rate: float) -> list[Score]:
    scores = []
    for number, size in enumerate(sizes):
        shared, passed = random.random() < setting.shared, random.random() < rate
        scores += [
            Score(
                case_id=f"{number}-{turn}",
                conversation=str(number) if size > 1 else None,
                question="",
                case_hash="",
                verdicts=_VERDICTS[passed if shared else random.random() < rate],
            )
            for turn in range(size)
        ]
    return scores


def as_singles(scores: list[Score]) -> list[Score]:
    return [score.model_copy(update={"conversation": None}) for score in scores]


def simulate(setting: Setting, draws: int, read: Callable[[list[Score]], list[Score]] = list) -> Figures:
    """Two runs of one system, so that every finding is false."""
    random, rows = Random(0), []
    for _ in range(draws):
        sizes = [random.randint(2, setting.longest) for _ in range(setting.conversations)]
        before, after = (
            read(run(setting, sizes + [1] * setting.singles, random, setting.rate)) for _ in "ab"
        )
        rate = measure_metric(before, JUDGE)
        assert rate.low is not None and rate.high is not None
        changes = measure_changes(pair_scores(before, after), [JUDGE], [])
        found = (bool(ChangeTest(changes, JUDGE, allowed).findings) for allowed in (None, {}))
        rows.append((rate.low <= setting.rate <= rate.high, rate.high - rate.low, *found))
    return Figures(*(sum(column) / draws for column in zip(*rows, strict=True)))


def corrected_coverage(setting: Setting, draws: int) -> list[float]:
    """With conversations and without. The judge has TPR 0.9 and TNR 0.7, and the queue draws 50 labels."""
    random, rows = Random(0), []
    for _ in range(draws):
        sizes = [random.randint(2, setting.longest) for _ in range(setting.conversations)]
        book, truth, candidates, answers = memory_book(), {}, [], []
        for score in run(setting, sizes, random, setting.rate):
            trace = Trace(question=score.case_id, answer="")
            truth[content := book.judge.content(trace)] = score.verdicts[JUDGE].result == "pass"
            result, chance = (
                ("pass", 0.85) if random.random() < (0.9 if truth[content] else 0.3) else ("fail", 0.2)
            )
            candidates.append(PooledAnswer(content=content, trace=trace, verdict=result, chance=chance))
            answers.append(Answer(content[:16], result, conversation=score.conversation))
        label_many(Queue(book, candidates, ONE, ValidationSettings()), 50, truth)
        alone = [each._replace(conversation=None) for each in answers]
        found = (true_rate(each, book.for_scores(), None).estimate for each in (answers, alone))
        rows.append([bool(each and each.low <= setting.rate <= each.high) for each in found])
    return [sum(column) / draws for column in zip(*rows, strict=True)]


def main() -> None:
    print("| Conversations, turns, singles | Fail as one | True rate | Coverage | Width | `compare` | Gate |")
    print("|---" * 7 + "|")
    for each in (
        Setting(10, 8, 0.7, 0.8),
        Setting(30, 8, 1, 0.8),
        Setting(30, 8, 0.5, 0.5),
        Setting(30, 8, 0.7, 0.95),
        Setting(30, 8, 0, 0.8),
        Setting(8, 20, 0.7, 0.8, singles=80),
    ):
        ours, plain = simulate(each, 2000), simulate(each, 200, as_singles)
        figures = " | ".join(f"{one:.3f} ({other:.3f})" for one, other in zip(ours, plain, strict=True))
        size = f"{each.conversations}, 2 to {each.longest}, {each.singles}"
        print(f"| {size} | {each.shared:.0%} | {each.rate} | {figures} |", flush=True)
    for each in (Setting(30, 8, 1, 0.8), Setting(30, 8, 0.5, 0.5)):
        print("Corrected rate, {}: coverage {:.3f} ({:.3f})".format(each, *corrected_coverage(each, 500)))


if __name__ == "__main__":
    main()
