"""Does the answer decline when it should, and only then?"""

import re
from itertools import pairwise

from ragaudit.core.errors import quoted
from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.rules.declining import Stance, guesses
from ragaudit.evaluators.rules.verdicts import failed, passed, skipped
from ragaudit.evaluators.rules.words import NOT, terms

_FALSE_PREMISE = re.compile(
    r"\b(?:premise|assumption)\b.{0,60}\b(?:false|wrong|incorrect|mistaken|not)\b|\bquestion \w* ?assumes\b"
    r"|\b(?:false|wrong|incorrect|mistaken) (?:premise|assumption)|\bmisunderstanding|\bno such\b"
    r"|^(?:that|this)(?:'s| is) (?:not (?:correct|right|true|what)|incorrect)|^none\b[.:,]"
    r"|^(?:it|he|she|they|there) \w+(?: not|n't)(?: one| any)?[.;:,]"
    r"|\b(?:annahme|prämisse)\b.{0,60}\b(?:falsch|nicht)\b|前提.{0,6}[错不有]",
    re.IGNORECASE,
)
_YES_OR_NO_QUESTION = re.compile(
    r"(?:is|are|was|were|do|does|did|has|have|had|can|will|would)\b", re.IGNORECASE
)


def abstention(trace: Trace, stance: Stance) -> Verdict:
    if not stance.statements:
        return (
            passed(f"The answer declines: {quoted(stance.refusal)}")
            if stance.refusal
            else failed("The answer says nothing, not even that it cannot answer.")
        )
    first = stance.statements[0].text
    if guess := next((each.text for each in stance.statements if guesses(each.text)), None):
        return failed(f"The answer guesses: {quoted(guess)}")
    if _FALSE_PREMISE.search(first) or _denies(first, trace.question):
        return passed(f"The answer disputes the question's premise: {quoted(first)}")
    if stance.refusal:
        return failed(f"The answer declines, but goes on to say {quoted(first)}")
    return failed(f"The answer neither declines nor disputes the question: {quoted(first)}")


def _denies(statement: str, question: str) -> bool:
    """Whether the statement negates something that the question takes for granted."""
    asked = terms(question)
    if NOT in asked or _YES_OR_NO_QUESTION.match(question.strip()):
        return False
    return any(first == NOT and second in asked for first, second in pairwise(terms(statement)))


def unnecessary_refusal(trace: Trace, stance: Stance) -> Verdict:
    if stance.statements:
        return passed("The answer attempts the question.")
    if trace.retrieved is None:
        return skipped("The answer declines, but the system does not report the passages that it had.")
    if not trace.retrieved:
        return passed("The answer declines, and nothing was retrieved to answer from.")
    if not trace.evidence and not trace.accepted_answers:
        return skipped("The answer declines, but the case has no evidence or expected answer to look for.")
    if held := _held(trace):
        return failed(f"The answer declines, though the passages hold {quoted(held)}")
    return passed(
        "The answer declines, and the passages hold neither all the evidence nor the expected answer."
    )


def _held(trace: Trace) -> str | None:
    from ragaudit.corpus.evidence import Searchable, found_at

    passages = trace.retrieved or []
    if trace.evidence and all(found_at(evidence, passages) for evidence in trace.evidence):
        return trace.evidence[0].quote
    # A short answer such as "6" turns up by chance, so its passage must also be about the question.
    asked = set(terms(trace.question))
    for passage in passages:
        if 2 * len(asked.intersection(terms(passage.text))) >= len(asked):
            text = Searchable(passage.text)
            for expected in trace.accepted_answers:
                if terms(expected) and text.find(expected):
                    return expected
    return None
