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
    r"\b((?:more|less|fewer) than|above|below|before|after|between \S+ and|(?:mehr|weniger) als"
    r"|(?:plus|moins|más|mais|menos) de|(?:più|meno) di|(?:meer|minder) dan) \W?\Z"
)
_AFTER = re.compile(
    r" (?:is|are|was|were|has been|should be) (replaced|succeeded|avoided|deprecated|contraindicated)\b"
)
_AFTER_A_NUMBER = re.compile(r" (until)\b")
_DENIAL = re.compile(r"(?: \w+)?(?: not(?! only)|n['’]t| never| nicht)\b")
_OWNS = re.compile(r"['’]s (\w+)")
_FROM = re.compile(r"\b(?:from|von)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"; |(?<=[a-z]{3})\. ")
_FORMER = re.compile(r"\b(?:former|previous|ex)[ -](\w+)")
# Each language has its own: in Portuguese, "no" is "in the".
_NEGATIONS = {
    "French": r"\b(?:ne|n|pas|jamais|aucune?|ni)\b",
    "Spanish": r"\b(?:no|nunca|jamás|ningún|ninguna|ni|tampoco)\b",
    "Italian": r"\b(?:non|mai|nessun[oa]?)\b",
    "Portuguese": r"\b(?:não|nunca|nenhuma?|nem)\b",
    "Dutch": r"\b(?:niet|geen|nooit)\b",
    "Polish": r"\b(?:nie|nigdy)\b",
    "Swedish": r"\b(?:inte|inge[nt]|aldrig)\b",
    "Danish or Norwegian": r"\b(?:ikke|ingen|aldrig?)\b",
    "Czech": r"\b(?:ne|není|nejsou|nebyl[aoiy]?|nikoliv?|nikdy)\b",
    "Romanian": r"\b(?:nu|nici|niciodată)\b",
    "Turkish": r"\b(?:değil|yok)",
    "Russian": r"\b(?:не|ни|нет|никогда)\b",
    "Japanese": "ではな|じゃな|ません",
    "Korean": "아니|아닙|않",
}


def is_taken_back(expected: Expected) -> bool:
    if _is_negated_in_another_language(expected):
        return True
    # An explanation has the other cues about other things.
    if len(expected.answer.own) > EXPLANATION:
        return False
    said, wanted = expected.closest.text.lower(), expected.text.lower().rstrip(".")
    found = re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", said)
    if found and _has_a_cue(expected, said[: found.start()], said[found.end() :]):
        return True
    return _has_a_rival_first(expected) or _answers_another_question(expected)


def _has_a_cue(expected: Expected, before: str, after: str) -> bool:
    question = expected.answer.question
    cues = [_BEFORE.search(before), _AFTER.match(after)]
    if expected.matches:
        cues += [_BEFORE_A_NUMBER.search(before), _AFTER_A_NUMBER.match(after)]
    if ASKS_WHO.match(question.text) and not before.strip():
        cues.append(_OWNS.match(after))
    denied = NOT not in question.terms and NOT not in expected.terms and _DENIAL.match(after)
    return bool(denied) or any(cue[1] not in question.text.lower() for cue in cues if cue)


def _is_negated_in_another_language(expected: Expected) -> bool:
    """Anywhere in its clause, since the rules do not know that language's order of words."""
    answer = expected.answer
    negation = _NEGATIONS.get(answer.language)
    if not negation or re.search(negation, f"{answer.question.text} {expected.text}".lower()):
        return False
    return any(
        re.search(negation, clause.lower()) and set(expected.own).intersection(answer.read(clause))
        for clause in re.split("[,;] |、", expected.closest.text)
    )


def _has_a_rival_first(expected: Expected) -> bool:
    """As "20 days, rising to 25 days" has for "25 days", and "It is Tom Stone; Ada Quill left" for her."""
    given = [each for each in expected.answer.own_figures if each[1]]
    if len(expected.matches) == 1 and given and not _FROM.search(expected.closest.text):
        [wanted] = expected.matches
        return wanted in given[1:] and given[0][1] == wanted[1] and given[0] != wanted
    clauses = _CLAUSE_END.split(expected.answer.text)
    return len(clauses) > 1 and expected.has_rival_names and expected.text not in clauses[0]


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
