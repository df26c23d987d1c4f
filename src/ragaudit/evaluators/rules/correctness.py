"""Does the answer give the facts in the expected answer?"""

import re
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from ragaudit.core.errors import quoted
from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.rules.declining import Stance, declines
from ragaudit.evaluators.rules.edits import NUMBER, falsifying_edit
from ragaudit.evaluators.rules.numbers import Loose, is_number
from ragaudit.evaluators.rules.source import MONTH_TERMS, UNIT_TERMS, Source, figures, is_figure
from ragaudit.evaluators.rules.verdicts import failed, passed, skipped
from ragaudit.evaluators.rules.words import NOT, Sentence, as_written, is_unspaced, terms, unaccented

# The answer must hold more than this share of the expected answer's own terms.
_SHARE = 0.5
_YES_OR_NO = re.compile(
    r"(?:(?:the )?answer(?: is|:) )?(?:(yes|true|correct|ja|是的?|对)|no|false|incorrect|nein|不是?|否|没有)"
    r"(?:$|[,;:!，。！]|\.(?! \d)| ?[—–] ?| - )",
    re.IGNORECASE,
)
_ASKS_FOR_A_DAY = re.compile(r"\b(?:date|day|month|datum|tag)\b", re.IGNORECASE)
_NEGATING_PREFIXES = ("un", "in", "im", "il", "ir", "de", "non", "dis", "anti")


def correctness(trace: Trace, stance: Stance) -> Verdict:
    if not trace.accepted_answers:
        return skipped("The case has no expected answer.")
    if stance.declines and not any(map(declines, trace.accepted_answers)):
        return failed(f"The answer declines, where {quoted(trace.accepted_answers[0])} was expected.")
    answer = _Answer(stance.statements or [Sentence(trace.answer, terms(trace.answer))], trace.question)
    faults = [answer.fault(expected) for expected in trace.accepted_answers]
    if None in faults:
        return passed(f"The answer gives {quoted(trace.accepted_answers[faults.index(None)])}")
    return failed(f"The answer {faults[0]}. Expected: {quoted(trace.accepted_answers[0])}")


class _Answer:
    def __init__(self, statements: list[Sentence], question: str) -> None:
        self.text = " ".join(statement.text for statement in statements)
        self.question = Sentence(question, terms(question))
        self.statements = statements
        self.terms = [term for statement in self.statements for term in statement.terms]
        self.own = [term for term in self.terms if term not in self.question.terms]

    def fault(self, expected: str) -> str | None:
        """What keeps this answer from giving the expected one."""
        expected = " ".join(expected.replace("*", "").split())
        if wanted := _YES_OR_NO.match(expected):
            given = _YES_OR_NO.match(self.text)
            expected = expected[wanted.end() :]
            if given or not terms(expected):
                says_yes = bool(given[1]) if given else self._affirms()
                if says_yes is None or says_yes != bool(wanted[1]):
                    return f"does not say {'yes' if wanted[1] else 'no'}"
                return self._edit(expected) if terms(expected) else None
        # Brackets hold optional detail, and semicolons part facts that are all needed.
        parts = (re.sub(r"\([^)]*\)", "", expected).strip() or expected).split(";")
        return next(filter(None, (self._lacks(part) for part in parts if part.strip())), None)

    def _affirms(self) -> bool | None:
        """Whether a sentence that restates the question means yes. None if there is no such sentence."""
        asked = set(self.question.terms)
        for statement in self.statements:
            if asked and 2 * len(asked.intersection(statement.terms)) > len(asked):
                return (NOT in statement.terms) == (NOT in asked)
        return None

    def _lacks(self, expected: str) -> str | None:
        wanted = terms(expected)
        if not wanted:  # such as "The Who"
            found = f" {' '.join(_words(expected))} " in f" {' '.join(_words(self.text))} "
            return None if found else f"lacks {quoted(expected)}"
        if fault := self._wrong_figure(wanted, expected) or self._edit(expected):
            return fault
        own = [term for term in dict.fromkeys(wanted) if term not in self.question.terms] or wanted
        own = [term for term in own if term not in UNIT_TERMS] or own
        missing = [term for term in own if not self._holds(term, wanted)]
        if len(missing) < (1 - _SHARE) * len(own) or self._is_short_form(expected, own, missing):
            return None
        return f"lacks {as_written(missing, expected)}"

    def _wrong_figure(self, wanted: list[str], expected: str) -> str | None:
        given = figures(self.terms)
        for figure, unit in figures(wanted):
            if figure in self.question.terms or self._date_implies(figure, wanted):
                continue
            units = {its_unit for other, its_unit in given if other == figure}
            rivals = [other for other, its_unit in given if unit and its_unit == unit and other not in wanted]
            if rivals and unit not in units:
                return f"gives {as_written(rivals, self.text)} for {as_written([figure], expected)}"
            if not units and not (isinstance(figure, Loose) and unit is None):
                return f"lacks {as_written([figure], expected)}"
            if unit and units and units.isdisjoint([unit, None]):
                return f"gives {as_written([figure], expected)} with another unit"
        return None

    def _date_implies(self, figure: str, wanted: list[str]) -> bool:
        """Whether the figure is a day or month that the answer's coarser date, with the right year, omits."""
        years = [term for term in wanted if term.isdigit() and len(term) in (3, 4)]
        if not years or years[0] not in self.own or _ASKS_FOR_A_DAY.search(self.question.text):
            return False
        if figure in MONTH_TERMS:
            return MONTH_TERMS.isdisjoint(self.own)
        return figure in _days(wanted) and not _days(self.terms)

    def _edit(self, expected: str) -> str | None:
        """How the statement closest to the expected answer contradicts it."""
        original = Sentence(expected, terms(expected))
        wanted = set(original.terms)
        own = wanted.difference(self.question.terms) or wanted
        if own.issubset(self.terms) and (NOT in wanted or NOT not in self.own):
            return None
        closest = max(self.statements, key=lambda each: len(wanted.intersection(each.terms)), default=None)
        edit = falsifying_edit(closest, original, Source([expected])) if closest else None
        # The expected numbers may be spread over several statements.
        return None if edit == NUMBER and set(filter(is_figure, wanted)).issubset(self.terms) else edit

    def _holds(self, term: str, wanted: list[str]) -> bool:
        if term in self.terms or is_figure(term):
            return term in self.terms or self._date_implies(term, wanted)
        if is_unspaced(term):
            return term in self.text
        for other in self.own if len(term) >= 5 else []:
            # One letter's difference in a long word, or the last part of a compound.
            if len(term) >= 6 and other[0] == term[0] and Levenshtein.distance(term, other) == 1:
                return True
            prefix = other.removesuffix(term)
            if 2 <= len(prefix) < len(other) and prefix not in _NEGATING_PREFIXES:
                return True
        return False

    def _is_short_form(self, expected: str, own: list[str], missing: list[str]) -> bool:
        """Whether one is the other with initials, an acronym, or the first names left out."""
        wanted = terms(expected)
        initials, given = ("".join(term[0] for term in each) for each in (wanted, self.terms))
        if len(initials) > 1 and initials in self.own:
            return True
        if expected.isupper() and len(wanted) == 1 and len(wanted[0]) > 2 and wanted[0] in given:
            return True
        if len(missing) == len(own) or is_unspaced(wanted[-1]):
            return False
        if len(wanted) > 4 or not {"and", "und"}.isdisjoint(_words(expected)):
            return False
        if all(term in wanted for term in self.own):
            return True
        first, last = _words(expected)[0], _words(expected)[-1]
        words = _words(self.text)
        before = words[max(words.index(last) - 3, 0) : words.index(last)] if last in words else []
        return first != "the" and any(_same_first_name(first, word) for word in before)


def _same_first_name(one: str, other: str) -> bool:
    length = 1 if 1 in (len(one), len(other)) else 3
    return one[:length] == other[:length]


def _days(found: list[str]) -> set[str]:
    pairs = (pair for pair in pairwise(found) if not MONTH_TERMS.isdisjoint(pair))
    return {term for pair in pairs for term in pair if is_number(term) and len(term) <= 2}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", unaccented(text).lower()) or [text]
