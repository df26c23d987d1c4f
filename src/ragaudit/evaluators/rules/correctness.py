"""Does the answer give the facts in the expected answer?"""

import re
from itertools import combinations

from ragaudit.core.errors import quoted
from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.rules.amounts import MONTH, YEAR, Closeness, kind_of
from ragaudit.evaluators.rules.claims import without_asterisks
from ragaudit.evaluators.rules.declining import Stance, declines
from ragaudit.evaluators.rules.edits import NAME, NUMBER, is_reliable
from ragaudit.evaluators.rules.expected import (
    ASKS_WHO,
    LIST,
    SENTENCE,
    SMALL_SHARE,
    Expected,
    ParsedAnswer,
    is_name,
    words,
)
from ragaudit.evaluators.rules.languages import READ
from ragaudit.evaluators.rules.lookalikes import are_lookalikes
from ragaudit.evaluators.rules.numbers import Loose
from ragaudit.evaluators.rules.other_amounts import (
    ROMAN,
    has_another_unit,
    is_worked_out,
    may_fit,
    may_give_an_amount,
)
from ragaudit.evaluators.rules.source import SourceText, is_figure
from ragaudit.evaluators.rules.taking_back import is_taken_back
from ragaudit.evaluators.rules.verdicts import failed, passed, skipped, undecided
from ragaudit.evaluators.rules.words import NOT, Sentence, as_written, is_unspaced
from ragaudit.evaluators.rules.yes_or_no import CONDITION, YES_OR_NO, yes_or_no

# An expected answer with more terms than this can be put in too many ways for a missing word to matter.
SHORT = 6
# The share of its own terms that the answer must hold: of a short expected answer, and of a long one.
_SHARE, _LONG_SHARE = 0.6, 0.8
_FEW_NUMBERS = 3
# An answer with more terms than this may hold a part of the expected one by chance.
LONG_ANSWER = 40
# The expected answer to such a question may be out of date.
_ASKS_ABOUT_NOW = re.compile(
    r"\b(?:last|latest|new|newest|next|current|currently|present|now|this year|recent)\b"
    r"|^when (?:does|do|is|will)\b|^who (?:won|wins) (?!.*(?:\d|first))",
    re.IGNORECASE,
)
_ASKS_FOR_THE_MOST = re.compile(r"(?:who|which)\b.*\bthe (?:most|first|best|\w{3,}est)\b", re.IGNORECASE)


def correctness(trace: Trace, stance: Stance) -> Verdict:
    if not trace.accepted_answers:
        return skipped("The case has no expected answer.")
    first = quoted(trace.accepted_answers[0])
    expects_refusal = any(map(declines, trace.accepted_answers)) if stance.refusal else False
    if stance.declines and expects_refusal:
        return passed(f"The answer declines, as does the expected {first}", 0.9)
    verdicts = []
    if stance.statements or stance.asides or not stance.declines:
        answer = ParsedAnswer(trace.answer, trace.question, stance)
        for text in trace.accepted_answers:
            verdicts.append(_against(" ".join(without_asterisks(text).split()), answer))
            if verdicts[-1].result == "pass":
                break
        verdicts = _without_longer_forms(trace.accepted_answers, verdicts)
    best = max(verdicts, key=_rank, default=None)
    if best is None or (stance.declines and _rank(best)[1] < 0.5):
        return failed(f"The answer declines, where {first} was expected.")
    if stance.declines:
        return undecided(f"The answer declines, but says some of what was expected: {first}", 0.3)
    if best.result == "undecided" and _quotes_something_else(trace, answer):
        return failed(f"The answer quotes the passages, but not where they say {first}", 0.08)
    bare_number = answer.own_figures and not answer.restates_question
    if best.result == "fail" and bare_number and _is_open(trace.accepted_answers, answer):
        return undecided(f"The answer is none of those expected, but the question has several: {first}", 0.2)
    return best


def _without_longer_forms(accepted: list[str], verdicts: list[Verdict]) -> list[Verdict]:
    """Where "Ada Quill" fails, "the master Ada Quill" leaves no doubt."""
    judged = list(zip(accepted, verdicts, strict=False))
    wrong = tuple(f" {text}" for text, verdict in judged if verdict.result == "fail" and is_name(text))
    return [verdict for text, verdict in judged if verdict.result == "pass" or not text.endswith(wrong)]


def _quotes_something_else(trace: Trace, answer: ParsedAnswer) -> bool:
    """Whole sentences from the documents are no rewording, so they would have the expected words."""
    if not trace.retrieved or len(answer.terms) < SHORT or answer.language not in READ:
        return False
    for text in trace.accepted_answers:
        expected = Expected(text, answer)
        if YES_OR_NO.match(text) or not 0 < len(expected.own) <= SENTENCE or expected.share > SMALL_SHARE:
            return False
    source = SourceText((passage.text for passage in trace.retrieved), answer.read)
    return all(source.holds(each.text) for each in answer.statements if each.terms)


def _is_open(accepted: list[str], answer: ParsedAnswer) -> bool:
    """Whether two accepted answers have nothing in common, so that there may be others."""
    found = [set(answer.read(each)) for each in accepted]
    return any(one.isdisjoint(other) for one, other in combinations(found, 2))


def _rank(verdict: Verdict) -> tuple[int, float]:
    return ("fail", "undecided", "pass").index(verdict.result), verdict.leaning or 0


def _against(text: str, answer: ParsedAnswer) -> Verdict:
    if wanted := YES_OR_NO.match(text):
        rest = Expected(text[wanted.end() :], answer)
        if verdict := yes_or_no(bool(wanted[1]), rest, answer):
            return verdict
        text = rest.text
    parts = needed_parts(text)
    if len(parts) > 1 and len(answer.read(text)) > SENTENCE:  # in a paragraph they are only punctuation
        parts = [text]
    return min((judge_fact(Expected(part.strip(), answer)) for part in parts), key=_rank)


def needed_parts(expected: str) -> list[str]:
    """Brackets hold optional detail, and semicolons part facts that are all needed."""
    parts = (re.sub(r"\([^)]*\)", "", expected).strip() or expected).split(";")
    return [part for part in parts if part.strip()] or [expected]


def judge_fact(expected: Expected) -> Verdict:
    verdict, answer = _by_its_terms(expected), expected.answer
    if verdict.result != "pass":
        return verdict
    # The rest of the answer is read only to clear the sentence that gives it.
    said = (expected.closest.text, answer.text)
    if has_another_unit(expected) or all(
        are_lookalikes(expected.text, each, answer.question.text) for each in said
    ):
        return undecided(f"The answer differs in a small detail from {quoted(expected.text)}", 0.3)
    if is_taken_back(expected):
        return undecided(f"The answer mentions {quoted(expected.text)}, but may not mean it.", 0.5)
    if expected.is_turned_round:
        return undecided(f"The answer has the words of {quoted(expected.text)}, the other way round.", 0.5)
    return verdict


def _by_its_terms(expected: Expected) -> Verdict:
    answer, shown = expected.answer, quoted(expected.text)
    if not expected.terms:  # such as "The Who"
        if f" {' '.join(words(expected.text))} " in f" {' '.join(words(answer.text))} ":
            return passed(f"The answer gives {shown}", 0.9)
        return undecided(f"The answer lacks {shown}, but may say it in other words.", 0.2)
    if verdict := _contradiction(expected):
        return verdict
    if not _is_given(expected):
        return _not_found(expected)
    if expected.is_qualified or (
        set(expected.terms) <= set(answer.question.terms) and answer.own and not expected.is_chosen
    ):
        return undecided(f"The answer has the words of {shown}, but may mean something else by them.", 0.6)
    if expected.is_negated or expected.is_one_of_several or expected.is_set_aside:
        return undecided(f"The answer mentions {shown}, but may deny it or leave a choice.", 0.8)
    return passed(f"The answer gives {shown}", 0.9 if expected.missing else 0.97)


def is_short(expected: Expected) -> bool:
    """A script without spaces has about three terms to a word."""
    return len(expected.own) <= SHORT * (2 if is_unspaced(expected.own[0]) else 1)


def _is_given(expected: Expected) -> bool:
    if any(is_figure(term) and not isinstance(term, Loose) for term in expected.missing):
        return False
    if expected.answer.language not in READ:
        # An unknown word beside it could be a negation, and pairs of letters match by chance.
        whole = expected.stands_whole or (not expected.missing and not any(map(is_unspaced, expected.own)))
        return whole and not (is_short(expected) and any(map(expected.rivals, expected.matches)))
    if NOT in expected.missing:
        return False
    if not is_short(expected):
        return expected.share >= _LONG_SHARE and not expected.has_a_word_replaced
    if LIST.search(expected.text):
        return not expected.missing
    if len(expected.answer.own) > LONG_ANSWER:
        return not expected.missing or (is_name(expected.text) and expected.is_short_form)
    return (expected.share >= _SHARE and not expected.has_a_word_replaced) or expected.is_short_form


def _contradiction(expected: Expected) -> Verdict | None:
    answer, shown = expected.answer, quoted(expected.text)
    wrong = [figure for figure, closeness in expected.matches.items() if closeness == Closeness.DIFFERENT]
    for number, _ in wrong if is_short(expected) else ():
        if number in dict(answer.own_figures) and len(answer.own_figures) <= len(expected.matches):
            return failed(f"The answer gives {number} with another unit. Expected: {shown}", 0.1)
    rivalled = [figure for figure in wrong if expected.rivals(figure) and not isinstance(figure[0], Loose)]
    # Among several numbers, one that is worked out from the others may be what the expected sentence means.
    few = len(answer.own_figures) <= _FEW_NUMBERS and all(
        len(expected.rivals(each)) == 1 for each in rivalled
    )
    plain = few or all(map(is_figure, expected.own))
    if rivalled and plain and is_short(expected):
        figure, rivals = rivalled[0], expected.rivals(rivalled[0])
        said = (
            f"The answer gives {as_written(rivals, answer.text)} for {as_written([figure[0]], expected.text)}"
        )
        bare_date = kind_of(figure) in (YEAR, MONTH) and not answer.restates_question
        if (bare_date or _ASKS_ABOUT_NOW.search(answer.question.text)) and not figure[1]:
            return undecided(f"{said}, but may mean another occasion. Expected: {shown}", 0.3)
        if may_fit(expected):
            return undecided(f"{said}, which may fit all the same. Expected: {shown}", 0.35)
        if len(wrong) < len(expected.matches) and not (
            figure[1] or expected.edit or YEAR in map(kind_of, rivalled)
        ):
            return undecided(f"{said}, and is partly right. Expected: {shown}", 0.4)
        return failed(f"{said}. Expected: {shown}", 0.12)
    if edit := expected.edit:
        original = Sentence(expected.text, expected.terms)
        if edit == NUMBER:
            sure = not is_worked_out(expected)
        else:
            sure = is_reliable(edit, expected.closest, original, answer.language)
            sure = sure and not (CONDITION.search(expected.text) and expected.share < _LONG_SHARE)
        if not sure or (edit in (NAME, NUMBER) and len(expected.terms) < SHORT):
            return undecided(
                f"The answer {edit}, which may be another way to put it. Expected: {shown}", 0.35
            )
        return failed(f"The answer {edit}. Expected: {shown}", 0.15)
    return None


def _has_one_name(expected: Expected) -> bool:
    """Whether what is asked for can hardly go by other words: a full name, or the first or largest thing."""
    question, restated = expected.answer.question.text, expected.answer.restates_question
    if _ASKS_ABOUT_NOW.search(question) or LIST.search(expected.text):
        return False
    if ASKS_WHO.match(question) and len(expected.answer.own) in (1, 2) and not expected.answer.names:
        return False  # "your supervisor" may be the "Line Manager"
    if is_name(expected.text) and len(expected.terms) > 1:
        return expected.terms[-1] not in expected.answer.terms and (
            restated or bool(ASKS_WHO.match(question))
        )
    return restated and bool(
        _ASKS_FOR_THE_MOST.match(question) or (ASKS_WHO.match(question) and is_name(expected.text))
    )


def _not_found(expected: Expected) -> Verdict:
    answer, shown = expected.answer, quoted(expected.text)
    lacks = f"The answer lacks {as_written(expected.missing, expected.text)}"
    if not is_short(expected):
        reason = f"{lacks}, but a long expected answer can be put in other words. Expected: {shown}"
        return undecided(reason, 0.35 + 0.65 * expected.share)
    if {Closeness.CLOSE, Closeness.DOUBTFUL}.intersection(expected.matches.values()):
        return undecided(f"The answer's number is close to {shown}, or on another scale.", 0.45)
    if expected.share == 0 and answer.language in READ:
        wants_a_number = all(map(is_figure, expected.own)) and re.search(r"\d", expected.text)
        if wants_a_number and not may_give_an_amount(expected):
            return failed(f"The answer gives no number or date. Expected: {shown}", 0.12)
        wants_words = not (any(map(is_figure, expected.terms)) or ROMAN.search(expected.text))
        if wants_words and answer.own and all(map(is_figure, answer.own)):
            return failed(f"The answer gives only a number or date. Expected: {shown}", 0.12)
        if (_has_one_name(expected) and not expected.may_be_abbreviated) or expected.is_passed_over:
            return failed(f"The answer does not name {shown}", 0.1)
    # A longer answer has more room to say the same in other words.
    leaning = 0.2 + 0.7 * expected.share + min(len(answer.own), 30) / 200
    return undecided(f"{lacks}, but may say it in other words. Expected: {shown}", min(leaning, 0.85))
