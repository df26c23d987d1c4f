"""Offline versions of the four judges. They compare words, so each has limits that are shown with it."""

from collections.abc import Callable, Sequence
from functools import partial

from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.protocol import Judged
from ragaudit.evaluators.rules import citing, correctness, groundedness, refusals
from ragaudit.evaluators.rules.declining import read_stance

_RULES = {
    "groundedness": groundedness.groundedness,
    "correctness": correctness.correctness,
    "abstention": refusals.abstention,
    "unnecessary_refusal": refusals.unnecessary_refusal,
    "citations": citing.cites_rightly,
}

LIMITS = {
    "groundedness": "Decides answers that copy their passages, falsify a copy or share nothing with them. "
    "Reworded answers stay undecided, and a copy taken out of its context passes.",
    "correctness": "Decides where the expected words stand in the answer, or a number or name differs. "
    "Other wording stays undecided, and a wrong answer that mentions the expected words can pass.",
    "abstention": "Knows common ways to decline in 18 languages, and leaves doubtful answers undecided. "
    "It fails a false premise that is corrected without a negation.",
    "unnecessary_refusal": "Decides a refusal by looking for the case's evidence or expected answer in the "
    "passages. With neither it is undecided. It passes an answer that holds back only a part.",
    "citations": "Puts each cited sentence to the groundedness rule, with only the passages that it cites.",
}


def judge_by_rules(trace: Trace, names: Sequence[str]) -> Judged:
    """The named rules' verdicts, from one reading of the answer."""
    if not names:
        return Judged({})
    stance = read_stance(trace.answer, trace.question)
    return Judged({name: _RULES[name](trace, stance) for name in names}, stance.declines)


def _verdict(name: str, trace: Trace) -> Verdict:
    return judge_by_rules(trace, [name]).verdicts[name]


RULES: dict[str, Callable[[Trace], Verdict]] = {name: partial(_verdict, name) for name in _RULES}
