"""What rules can catch in a dataset before a person reads it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ragaudit.core.errors import quoted, suggest
from ragaudit.core.files import Json
from ragaudit.core.records import Case, Evidence
from ragaudit.dataset.counts import ProblemReport, Severity
from ragaudit.dataset.duplicates import Duplicates, expect_the_same
from ragaudit.dataset.locating import Found, Locator
from ragaudit.dataset.measures import LOCATIONS, overall_location
from ragaudit.dataset.wording import copied_share
from ragaudit.tables.parts import has_unanswerable_type

TOO_EASY_SHARE = 0.75
# Looking for the nearest text is slow, and a list of thousands has one cause. Review shows it for any case.
MAX_NEAREST = 100
MAX_NEAREST_WORK = 10**10


@dataclass(frozen=True)
class Problem:
    case_id: str
    code: str
    message: str
    severity: Severity = "error"
    # Which of the case's quotes is at fault, counted from 0.
    quote: int | None = None


@dataclass
class Checked:
    """`case` names documents as the corpus does, and has its evidence location measured."""

    case: Case
    found: list[Found | None]
    problems: list[Problem] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(problem.severity == "warning" for problem in self.problems)

    def fail(self, code: str, message: str, quote: int | None = None) -> None:
        self.problems.append(Problem(self.case.id, code, message, quote=quote))

    def warn(self, code: str, message: str) -> None:
        self.problems.append(Problem(self.case.id, code, message, "warning"))


def check_case(case: Case, locator: Locator) -> Checked:
    """The checks that need no other case. With an empty corpus, quotes are not checked."""
    places = [locator.find(evidence) for evidence in case.evidence]
    checked = Checked(_as_measured(case, places, locator), [found[0] if found else None for found in places])
    if not case.cluster:
        checked.fail("empty_question", "The question has no words. Write one, or remove the case.")
    if case.answerable and has_unanswerable_type(case.dimensions):
        checked.warn(
            "type_conflict",
            f"It is marked answerable, so it is not judged on abstention, but its type is "
            f"{quoted(case.dimensions['question_type'])}. Change one of the two.",
        )
    for index, (evidence, found) in enumerate(zip(case.evidence, places, strict=True)):
        if found or not locator.corpus:
            continue
        doc_id = locator.names.resolve(evidence.doc_id or "")
        if not evidence.quote and evidence.passage_id:
            continue  # Only the system knows its passages' ids.
        if evidence.doc_id and not doc_id:
            message = f"The corpus has no one document named {quoted(evidence.doc_id)}."
            checked.fail("unknown_document", message, index)
        elif not evidence.quote:
            pages = len(locator.corpus[doc_id].page_starts) if doc_id else 0
            if pages and evidence.page is not None and not locator.page(evidence):
                message = f"{doc_id} has no page {evidence.page}. Its pages count from 1 to {pages:,}."
                checked.fail("unknown_page", message)
        else:
            message = f"The quote {quoted(evidence.quote)} is not in {evidence.doc_id or 'any document'}."
            checked.fail("quote_not_found", message, index)
    if case.answerable and (quotes := [evidence.quote for evidence in case.evidence if evidence.quote]):
        share = copied_share(case.question, *quotes)
        if share >= TOO_EASY_SHARE:
            checked.warn(
                "too_easy",
                f"The question copies {share:.0%} of its words from its evidence, so a keyword search would "
                "find it. Put it in other words.",
            )
    return checked


def _as_measured(case: Case, places: Sequence[list[Found]], locator: Locator) -> Case:
    quoted_at = [found for each, found in zip(case.evidence, places, strict=True) if each.quote]
    if not quoted_at or not all(quoted_at):
        return case
    # A quote that names no document and stands in several may come from any of them.
    evidence = [
        each
        if len(found) != 1 or each.doc_id == found[0].doc_id
        else each.model_copy(update={"doc_id": found[0].doc_id})
        for each, found in zip(case.evidence, places, strict=True)
    ]
    changes: Json = {"evidence": evidence}
    if case.answerable:
        measured = overall_location(locator.location(found[0]) for found in quoted_at)
        stated = case.dimensions.get("evidence_location", measured)
        # A PDF's text does not mark its tables, so there "narrative" only means that nothing was recognised.
        unsure = measured == "narrative" and locator.corpus[quoted_at[0][0].doc_id].page_starts
        if stated in LOCATIONS and not unsure:
            stated = measured
        changes["dimensions"] = case.dimensions | {"evidence_location": stated}
    return case.model_copy(update=changes)


class Uniqueness:
    """The checks across cases. Of two that clash, the one that is admitted first stays."""

    def __init__(self, locator: Locator) -> None:
        self._ids: set[str] = set()
        self._duplicates = Duplicates(locator.corpus)

    def admit(self, checked: Checked) -> None:
        case = checked.case
        if case.id in self._ids and all(each.code != "duplicate_id" for each in checked.problems):
            checked.fail("duplicate_id", "Another case has this id. Give this one an id of its own.")
        self._ids.add(case.id)
        if checked.passed and (original := self._duplicates.original_of(case)):
            clash = "" if expect_the_same(case, original) else ", but expects another answer"
            checked.fail(
                "near_duplicate",
                f"It repeats {original.id}, {quoted(original.question)}{clash}. Reword it or remove it.",
            )


def fail_rival_versions(results: Iterable[Checked]) -> None:
    """A merge can leave a case's old line beside its new one, and order does not tell them apart."""
    by_id = defaultdict(list)
    for checked in results:
        by_id[checked.case.id].append(checked)
    for first, *others in by_id.values():
        if any(other.case != first.case for other in others):
            for checked in (first, *others):
                checked.fail(
                    "duplicate_id",
                    f"{len(others) + 1} lines have this id and differ, so none is used. Delete the outdated "
                    "one, or if they are different cases, give each an id of its own.",
                )


def check_cases(cases: Iterable[Case], locator: Locator) -> list[Checked]:
    uniqueness = Uniqueness(locator)
    results = [check_case(case, locator) for case in cases]
    fail_rival_versions(results)
    for checked in results:
        uniqueness.admit(checked)
    return results


def _advice(problem: Problem, evidence: Evidence, nearest: Evidence | None, locator: Locator) -> str:
    if nearest:
        return f"The nearest text is {quoted(nearest.quote, 300)} in {nearest.doc_id}."
    if problem.code == "unknown_document":
        return suggest(evidence.doc_id or "", locator.corpus)
    return "Nothing there is like it: copy the quote from the document."


def problem_reports(results: Iterable[Checked], locator: Locator) -> list[ProblemReport]:
    """Every problem, errors first, with the nearest text for the first quotes that were not found."""
    reports, searches, work = [], 0, 0
    for checked in results:
        for problem in checked.problems:
            message, nearest = problem.message, None
            if problem.quote is not None and searches < MAX_NEAREST and work < MAX_NEAREST_WORK:
                evidence = checked.case.evidence[problem.quote]
                nearest = locator.nearest(evidence)
                message += f" {_advice(problem, evidence, nearest, locator)}"
                searches, work = searches + 1, work + locator.nearest_work(evidence)
            reports.append(
                ProblemReport(
                    case_id=problem.case_id,
                    code=problem.code,
                    message=message,
                    severity=problem.severity,
                    nearest=nearest,
                )
            )
    return sorted(reports, key=lambda report: report.severity)
