"""Correctness where the expected answer starts with yes or no."""

import re

from ragaudit.core.errors import quoted
from ragaudit.core.records import Verdict
from ragaudit.evaluators.rules.amounts import Closeness
from ragaudit.evaluators.rules.expected import SENTENCE, SMALL_SHARE, Expected, ParsedAnswer, words
from ragaudit.evaluators.rules.languages import READ
from ragaudit.evaluators.rules.verdicts import failed, passed, undecided
from ragaudit.evaluators.rules.vocabulary import DIMINISHERS, HEDGES
from ragaudit.evaluators.rules.words import NOT, Sentence

YES_OR_NO = re.compile(
    r"(?:(?:the )?answer(?: is|:) )?(?:(yes|true|correct|ja|oui|s[íì]|sim|是的?|对)"
    r"|no|false|incorrect|nein|non|não|nee|不是?|否|没有)(?:$|[,;:!，。！]|\.(?! \d)| ?[—–] ?| - )",
    re.IGNORECASE,
)
# "No, unless it is approved" and "Yes, if it is approved" say the same.
CONDITION = re.compile(r"\b(?:if|unless|only|except|wenn|nur|außer|si|sauf|seulement)\b", re.IGNORECASE)
# With this many terms, a yes or no gives a reason.
_REASON = 4
_CLAUSE_END = re.compile(r"[,;]| (?:and|but|so|und|aber) ")
_DOUBTS = HEDGES | DIMINISHERS | {"far"}


def yes_or_no(wanted: bool, rest: Expected, answer: ParsedAnswer) -> Verdict | None:
    """None where the answer says neither, and must be judged by the rest of what is expected."""
    word = "yes" if wanted else "no"
    if not (given := YES_OR_NO.match(answer.text)):
        denies = wanted and NOT in answer.statements[0].terms and NOT not in rest.terms
        return None if rest.terms and not denies else _restated(wanted, answer)
    if bool(given[1]) != wanted and CONDITION.search(rest.text) and CONDITION.search(answer.text):
        return undecided(
            f"The answer does not say {word}, but may set the same condition: {quoted(rest.text)}", 0.5
        )
    if bool(given[1]) != wanted:
        return failed(f"The answer says {'no' if wanted else 'yes'}, where {word} was expected.", 0.1)
    if rest.terms and rest.edit:
        return failed(f"The answer says {word}, but {rest.edit}. Expected: {quoted(rest.text)}", 0.1)
    if any(closeness < Closeness.ROUNDED for closeness in rest.matches.values()) and answer.own_figures:
        return undecided(f"The answer says {word}, but with other figures than {quoted(rest.text)}", 0.75)
    other_reasons = min(len(rest.own), len(answer.own)) >= _REASON and rest.share < SMALL_SHARE
    if other_reasons or (len(rest.own) > SENTENCE and rest.share < 0.5):
        return undecided(f"The answer says {word}, but may differ from {quoted(rest.text)}", 0.8)
    return passed(f"The answer says {word}, as expected.", 0.93)


def _restated(wanted: bool, answer: ParsedAnswer) -> Verdict:
    """A sentence that repeats all of the question's words says yes, or with a negation no."""
    word, asked = "yes" if wanted else "no", set(answer.question.terms)
    for statement in answer.statements if asked and NOT not in asked and answer.language in READ else []:
        if asked.issubset(statement.terms) and not _is_in_doubt(statement, answer):
            if (NOT not in statement.terms) == wanted:
                return passed(f"The answer means {word}: {quoted(statement.text)}", 0.9)
            return failed(f"The answer does not mean {word}: {quoted(statement.text)}", 0.1)
    return undecided(f"The answer says neither yes nor no in so many words. Expected: {word}", 0.45)


def _is_in_doubt(statement: Sentence, answer: ParsedAnswer) -> bool:
    """Whether it adds a "rarely" or a "whether", or negates only in a clause about something else."""
    added = set(words(statement.text)).difference(words(answer.question.text))
    clauses = (answer.read(each) for each in _CLAUSE_END.split(statement.text))
    plain = any(NOT not in each and set(answer.question.terms).issubset(each) for each in clauses)
    return not added.isdisjoint(_DOUBTS) or (plain and NOT in statement.terms)
