"""The few answers whose verdict needs no reader: the expected answer said outright, or a bare refusal."""

from ragaudit.core.errors import quoted
from ragaudit.core.records import Trace
from ragaudit.evaluators.protocol import Judged
from ragaudit.evaluators.rules.claims import without_asterisks
from ragaudit.evaluators.rules.correctness import LONG_ANSWER, is_short, judge_fact, needed_parts
from ragaudit.evaluators.rules.declining import Stance, read_stance
from ragaudit.evaluators.rules.expected import Expected, ParsedAnswer
from ragaudit.evaluators.rules.languages import READ
from ragaudit.evaluators.rules.verdicts import failed, passed
from ragaudit.evaluators.rules.words import NOT, terms
from ragaudit.evaluators.rules.yes_or_no import YES_OR_NO

# A longer answer, in characters, is not even read: it has room to take back what it says.
_LONGEST = 500


def plain_verdicts(trace: Trace) -> Judged:
    if len(trace.answer) > _LONGEST:
        return Judged({})
    stance = read_stance(trace.answer, trace.question)
    verdicts = {}
    if (
        stance.declines
        and not (stance.statements or stance.asides)
        and all(map(_is_a_fact, trace.accepted_answers))
    ):
        reason = f"The answer declines, where {quoted(trace.accepted_answers[0])} was expected."
        verdicts = {"correctness": failed(reason)}
    elif given := _plainly_given(trace, stance):
        verdicts = {
            "correctness": passed(f"The answer plainly gives {quoted(given)}, so no model was asked."),
            "unnecessary_refusal": passed("The answer gives what was expected, so no model was asked.", 0.99),
        }
    return Judged(verdicts, stance.declines)


def _is_a_fact(expected: str) -> bool:
    """Whether it cannot be a refusal itself, as "Not stated" is."""
    stance = read_stance(expected)
    return stance.refusal is None and NOT not in terms(expected)


def _plainly_given(trace: Trace, stance: Stance) -> str | None:
    """A short accepted answer that the answer states outright, so that no reader is needed."""
    if stance.refusal or stance.may_be_refusal or not stance.statements:
        return None
    answer = ParsedAnswer(trace.answer, trace.question, stance)
    for text in trace.accepted_answers if len(answer.own) <= LONG_ANSWER else ():
        parts = [Expected(part.strip(), answer) for part in needed_parts(without_asterisks(text))]
        if not YES_OR_NO.match(text) and all(map(_is_plain, parts)):
            return text
    return None


def _is_plain(expected: Expected) -> bool:
    answer = expected.answer
    if not expected.terms or not is_short(expected):
        return False
    # A word of an unknown language could be a negation, and any answer may repeat the question.
    if answer.language not in READ or set(expected.terms) <= set(answer.question.terms):
        return answer.terms == expected.terms
    if expected.missing and not (expected.is_all_that_is_said or expected.is_short_form):
        return False
    return judge_fact(expected).result == "pass" and expected.is_said_outright
