"""`ragaudit final judges`: the one way to measure a judge on judge-test, and each use is on record."""

from collections.abc import Mapping, Sequence

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Verdict
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import LabelBook, on_side, open_books
from ragaudit.labels.standing import JudgeRecord
from ragaudit.labels.validation import (
    JudgedLabel,
    JudgeTestEvent,
    judge_labels,
    judge_record,
    rates_on,
    single_judge_panel,
    uses_of,
)
from ragaudit.storage.events import Author, Events, current_person
from ragaudit.storage.project import Project


class FinalRecord(JudgeRecord):
    # Whether this call measured anything.
    new: bool


def measure_judge(project: Project, config: Config, book: LabelBook, author: Author) -> FinalRecord:
    """Judge each judge-test label at most once per fingerprint, so that no result can be drawn again.

    Labels that arrived since the last use, and errors, are judged now.
    """
    name, log = book.judge.name, Events(project, JudgeTestEvent)
    panel = single_judge_panel(project, config, book.judge)
    by, labels = book.answer_key()
    test = on_side(labels, "test")
    before = judge_record(project, config, book, panel)
    if not test or (before.test and not before.test.pending and not before.test.errors):
        return FinalRecord(**dict(before), new=False)
    verdicts: dict[str, Verdict | JudgedLabel] = {
        key: row
        for use in reversed(uses_of(project, config, book, panel, log.everywhere()))
        for key, row in use.labels.items()
        if key in test and row.result != "error"
    }
    verdicts |= judge_labels(panel, name, {key: test[key] for key in test if key not in verdicts})
    rows = {
        key: JudgedLabel(
            label="pass" if label.passed else "fail",
            stratum=label.first.draw.stratum if label.first.draw else None,
            weight=label.weight,
            result=verdicts[key].result,
            by=verdicts[key].by,
        )
        for key, label in test.items()
    }
    pin = panel.pins()[name]
    log.append(
        JudgeTestEvent(
            author=author,
            judge=name,
            fingerprint=pin.fingerprint,
            model=pin.model,
            labelled_by=by,
            rates=rates_on(test, verdicts),
            labels=rows,
        )
    )
    return FinalRecord(**dict(judge_record(project, config, book, panel)), new=True)


def measure_judges(project: Project, config: Config, names: Sequence[str]) -> dict[str, FinalRecord]:
    """The record of each named judge, or of all that have labels."""
    books = open_books(project, load_judges(project, names))
    names = names or [name for name, book in books.items() if book.answer_key()[1]]
    if not names:
        raise RagauditError(
            "There are no labels to measure a judge on. Make some on the dashboard's Labelling page, "
            "or bring them in with `ragaudit import FILE --judge NAME`."
        )
    import_shared_replies(project)
    return {name: measure_judge(project, config, books[name], current_person(project)) for name in names}


def exit_status(records: Mapping[str, JudgeRecord]) -> int:
    if any(record.test is None or record.test.errors for record in records.values()):
        return 2
    return 0 if all(record.validated for record in records.values()) else 1
