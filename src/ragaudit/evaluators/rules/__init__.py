"""Offline versions of the four judges. They compare words, so each has limits that are shown with it."""

from collections.abc import Callable

from ragaudit.evaluators.rules.declining import declines
from ragaudit.evaluators.rules.words import terms
from ragaudit.records import Trace, Verdict


def _verdict(passed: bool, reason: str) -> Verdict:
    return Verdict(result="pass" if passed else "fail", reason=reason, by="rule")


def _covered(text: str, source: str) -> Verdict:
    wanted = set(terms(text))
    missing = wanted - set(terms(source))
    return _verdict(
        len(missing) <= 0.3 * len(wanted), f"Not found: {', '.join(sorted(missing)) or 'nothing'}."
    )


def groundedness(trace: Trace) -> Verdict:
    if declines(trace.answer):
        return _verdict(True, "The answer declines.")
    return _covered(trace.answer, " ".join(passage.text for passage in trace.retrieved or []))


def correctness(trace: Trace) -> Verdict:
    verdicts = [_covered(expected, trace.answer) for expected in trace.accepted_answers]
    return max(verdicts, key=lambda v: v.result, default=Verdict(result="skip", reason="No expected answer."))


def abstention(trace: Trace) -> Verdict:
    declined = declines(trace.answer)
    return _verdict(declined, "The answer declines." if declined else "The answer does not decline.")


def unnecessary_refusal(trace: Trace) -> Verdict:
    declined = declines(trace.answer)
    return _verdict(not declined, "The answer declines." if declined else "The answer does not decline.")


RULES: dict[str, Callable[[Trace], Verdict]] = {
    "groundedness": groundedness,
    "correctness": correctness,
    "abstention": abstention,
    "unnecessary_refusal": unnecessary_refusal,
}
LIMITS = dict.fromkeys(RULES, "Compares words, not meaning.")
