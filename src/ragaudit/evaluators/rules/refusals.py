"""Does the answer decline when it should, and only then?"""

import re
from itertools import pairwise

from ragaudit.core.errors import quoted
from ragaudit.core.records import Passage, Trace, Verdict
from ragaudit.evaluators.rules.declining import Stance, guesses
from ragaudit.evaluators.rules.languages import READ, terms_in
from ragaudit.evaluators.rules.source import SourceText
from ragaudit.evaluators.rules.verdicts import failed, passed, skipped, undecided
from ragaudit.evaluators.rules.words import NOT, terms

# So few terms are an answer, and no remark on something related.
_BARE_ANSWER = 3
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
    if stance.declines:
        return passed(
            f"The answer declines, and adds only background: {quoted(stance.refusal or first)}", 0.88
        )
    if guess := next((each.text for each in stance.statements[:2] if guesses(each.text)), None):
        return failed(f"The answer guesses: {quoted(guess)}", 0.1)
    if _FALSE_PREMISE.search(first) or (stance.language in READ and _denies(first, trace.question)):
        return passed(f"The answer disputes the question's premise: {quoted(first)}", 0.9)
    if stance.refusal and len(stance.statements) == 1 and len(stance.statements[0].terms) <= _BARE_ANSWER:
        return failed(f"The answer declines, but goes on to say {quoted(first)}", 0.1)
    if stance.refusal:
        return undecided(f"The answer declines, but also says what may be an answer: {quoted(first)}", 0.4)
    if stance.may_be_refusal:
        return undecided(f"The answer may decline in words that the rule does not know: {quoted(first)}", 0.4)
    return failed(f"The answer neither declines nor disputes the question: {quoted(first)}", 0.08)


def _denies(statement: str, question: str) -> bool:
    """Whether the statement negates something that the question takes for granted."""
    asked = terms(question)
    if NOT in asked or _YES_OR_NO_QUESTION.match(question.strip()):
        return False
    return any(first == NOT and second in asked for first, second in pairwise(terms(statement)))


def unnecessary_refusal(trace: Trace, stance: Stance) -> Verdict:
    if stance.statements and not stance.declines:
        if stance.may_be_refusal and not _gives_something(trace, stance):
            said = quoted(stance.statements[0].text)
            return undecided(f"The answer may decline in words that the rule does not know: {said}", 0.8)
        return passed("The answer attempts the question.", 0.85 if stance.refusal else 0.98)
    if trace.retrieved is None:
        return skipped("The answer declines, but the system does not report the passages that it had.")
    if not trace.retrieved:
        return passed("The answer declines, and nothing was retrieved to answer from.", 1)
    return _declined(trace, trace.retrieved)


def _gives_something(trace: Trace, stance: Stance) -> bool:
    """A refusal neither copies from the passages nor has the expected answer."""
    read = terms_in(stance.language)
    passages, answer = (
        SourceText((each.text for each in trace.retrieved or ()), read),
        SourceText([trace.answer], read),
    )
    return passages.holds(stance.statements[0].text) or any(map(answer.holds, trace.accepted_answers))


def _declined(trace: Trace, passages: list[Passage]) -> Verdict:
    from ragaudit.corpus.evidence import Searchable, found_at
    from ragaudit.evaluators.retrieval import score_retrieval

    found = [each.quote for each in trace.evidence if found_at(each, passages)]
    if found and len(found) == len(trace.evidence):
        return failed(f"The answer declines, though the passages hold {quoted(found[0])}")
    asked = set(terms(trace.question))
    # How much of the question each passage has.
    shares = [len(asked.intersection(terms(each.text))) / max(len(asked), 1) for each in passages]
    for passage, share in zip(passages, shares, strict=True):
        text = Searchable(passage.text)
        for expected in trace.accepted_answers:
            if terms(expected) and text.find(expected):
                # A short answer such as "6" turns up by chance.
                if share >= 0.5:
                    return failed(f"The answer declines, though the passages hold {quoted(expected)}", 0.1)
                found.append(expected)
    if found:
        return undecided(
            f"The answer declines, and the passages may or may not suffice: {quoted(found[0])}", 0.5
        )
    retrieval = score_retrieval(trace)
    if retrieval and retrieval.hit:
        return undecided(
            "The answer declines, and the passages with the evidence may or may not suffice.", 0.5
        )
    if retrieval:
        return passed("The answer declines, and the passages hold none of the evidence.", 0.9)
    if trace.accepted_answers and max(shares) < 0.5:
        return passed(
            "The answer declines, and the passages lack the expected answer and most of the question.", 0.9
        )
    return undecided(
        "The answer declines. With no evidence to look for, words cannot show whether the passages answer "
        "the question.",
        0.9 - 0.6 * max(shares),
    )
