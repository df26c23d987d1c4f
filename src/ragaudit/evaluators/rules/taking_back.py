"""Words beside an expected answer that may take it back: "more than 2 years", "Ada Quill's successor"."""

import re

from ragaudit.evaluators.rules.edits import OPPOSITE_TERMS
from ragaudit.evaluators.rules.expected import ASKS_WHO, EXPLANATION, Expected
from ragaudit.evaluators.rules.words import NOT

_BEFORE = re.compile(
    r"\b((?:any\w+|every\w+|all) but|except|other than|instead of|used to be|avoid|außer|statt"
    r"|(?:moved|changed|switched|renamed) from|(?:north|south|east|west) of)(?: for)?(?: the)? \W?\Z"
)
_BEFORE_A_NUMBER = re.compile(
    r"\b((?:more|less|fewer) than|above|below|before|after|between \S+ and|(?:mehr|weniger) als) \W?\Z"
)
_AFTER = re.compile(
    r" (?:is|are|was|were|has been|should be) (replaced|succeeded|avoided|deprecated|contraindicated)\b"
)
_AFTER_A_NUMBER = re.compile(r" (until)\b")
_DENIAL = re.compile(r"(?: \w+)?(?: not(?! only)|n['’]t| never| nicht)\b")
_OWNS = re.compile(r"['’]s (\w+)")
_FORMER = re.compile(r"\b(?:former|previous|ex)[ -](\w+)")


def is_taken_back(expected: Expected) -> bool:
    """Only in a brief answer. An explanation has such words about other things."""
    answer = expected.answer
    if len(answer.own) > EXPLANATION:
        return False
    said, wanted = expected.closest.text.lower(), expected.text.lower().rstrip(".")
    found = re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", said)
    if found and _has_a_cue(expected, said[: found.start()], said[found.end() :]):
        return True
    return _answers_another_question(expected)


def _has_a_cue(expected: Expected, before: str, after: str) -> bool:
    question = expected.answer.question
    cues = [_BEFORE.search(before), _AFTER.match(after)]
    if expected.matches:
        cues += [_BEFORE_A_NUMBER.search(before), _AFTER_A_NUMBER.match(after)]
    if ASKS_WHO.match(question.text) and not before.strip():
        cues.append(_OWNS.match(after))
    denied = NOT not in question.terms and NOT not in expected.terms and _DENIAL.match(after)
    return bool(denied) or any(cue[1] not in question.text.lower() for cue in cues if cue)


def _answers_another_question(expected: Expected) -> bool:
    """As "It starts in May" does when asked for the end, and "the former chair" when asked for the chair."""
    answer = expected.answer
    asked, added = set(answer.question.terms), set(answer.own).difference(expected.terms)
    if any((one, other) in OPPOSITE_TERMS for one in asked.difference(answer.terms) for other in added):
        return True
    former = _FORMER.search(expected.closest.text.lower())
    return bool(
        former and not _FORMER.search(answer.question.text.lower()) and asked & {*answer.read(former[1])}
    )
