"""Offline versions of the four judges. They compare words, so each has limits that are shown with it."""

from collections.abc import Callable, Sequence
from functools import partial

from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.protocol import Judged
from ragaudit.evaluators.rules import citing, correctness, groundedness, refusals
from ragaudit.evaluators.rules.declining import read_stance
from ragaudit.evaluators.rules.follow_ups import with_earlier_words, with_history_as_passages
from ragaudit.evaluators.rules.verdicts import undecided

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
    verdicts = {name: _RULES[name](trace, stance) for name in names}
    if trace.history_seen:
        verdicts = {name: _despite_history(name, trace, each) for name, each in verdicts.items()}
    return Judged(verdicts, stance.declines)


def _despite_history(name: str, trace: Trace, verdict: Verdict) -> Verdict:
    """A verdict on a follow-up stands only if the words of the earlier turns would not change it."""
    # What the passages hold is supported, whatever was said before.
    supported = name in ("groundedness", "citations") and verdict.result == "pass"
    if supported or verdict.result not in ("pass", "fail"):
        return verdict
    readings = list(with_earlier_words(trace))
    if name == "groundedness":
        readings.append(with_history_as_passages(trace))
    if all(
        _RULES[name](each, read_stance(each.answer, each.question)).result == verdict.result
        for each in readings
    ):
        return verdict
    leaning = 0.7 if verdict.result == "pass" else 0.4
    return undecided(f"It depends on the earlier turns. Without them: {verdict.reason}", leaning)


def _verdict(name: str, trace: Trace) -> Verdict:
    return judge_by_rules(trace, [name]).verdicts[name]


RULES: dict[str, Callable[[Trace], Verdict]] = {name: partial(_verdict, name) for name in _RULES}
