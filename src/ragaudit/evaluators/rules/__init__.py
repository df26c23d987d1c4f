"""Offline versions of the four judges. They compare words, so each has limits that are shown with it."""

from collections.abc import Callable

from ragaudit.evaluators.rules import correctness, groundedness, refusals
from ragaudit.records import Trace, Verdict

RULES: dict[str, Callable[[Trace], Verdict]] = {
    "groundedness": groundedness.groundedness,
    "correctness": correctness.correctness,
    "abstention": refusals.abstention,
    "unnecessary_refusal": refusals.unnecessary_refusal,
}

LIMITS = {
    "groundedness": "Compares words and numbers, not meaning: it fails free paraphrase and arithmetic, "
    "and passes a false claim made of the passages' own words.",
    "correctness": "Looks for the expected answer's words and numbers: it fails a right answer in other "
    "words or units, and passes a wrong one that mentions them.",
    "abstention": "Knows common ways to decline in English, German and Chinese: it misses unusual ones, "
    "and fails a refusal that adds related facts.",
    "unnecessary_refusal": "Sees only outright refusals where the passages hold the evidence or expected "
    "answer word for word: it misses an answer that holds back a part.",
}
