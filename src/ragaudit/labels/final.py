"""`ragaudit final judges`: the one way to measure a judge on judge-test, and each use is on record."""

from collections.abc import Mapping, Sequence

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.records import Verdict
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import LabelBook, on_side, open_books
from ragaudit.labels.validation import USES, judge_labels, judge_record, lone_panel, rates_on
from ragaudit.storage.events import Author, EventLog, current_person
from ragaudit.storage.project import Project


def measure_judge(project: Project, config: Config, book: LabelBook, author: Author) -> Json:
    """Judge each judge-test label at most once per fingerprint, so that no result can be drawn again.

    Labels that arrived since the last use, and errors, are judged now. `new` says whether there were any.
    """
    name, log = book.judge.name, EventLog(project, USES)
    panel = lone_panel(project, config, book.judge)
    pin = panel.pins()[name]
    by, labels = book.answer_key()
    test = on_side(labels, "test")
    before = judge_record(book, pin.fingerprint, log.read(), config.validation)
    last = before["test"]
    if not test or (last and not last["pending"] and not last["errors"]):
        return {**before, "new": False}
    known = {
        key: Verdict(result=row["result"], by=row["by"], reason="")
        for use in reversed(log.read())
        if (use["judge"], use["fingerprint"]) == (name, pin.fingerprint)
        for key, row in use["labels"].items()
        if key in test and row["result"] != "error"
    }
    verdicts = known | judge_labels(panel, name, {key: test[key] for key in test if key not in known})
    rows = {
        key: {
            "label": "pass" if label.passed else "fail",
            "stratum": label.first.draw["stratum"] if label.first.draw else None,
            "weight": label.weight,
            "result": verdicts[key].result,
            "by": verdicts[key].by,
        }
        for key, label in test.items()
    }
    use = {"judge": name, "fingerprint": pin.fingerprint, "model": pin.model, "labelled_by": by}
    log.append({**use, "rates": rates_on(test, verdicts), "labels": rows}, author)
    return {**judge_record(book, pin.fingerprint, log.read(), config.validation), "new": True}


def measure_judges(project: Project, config: Config, names: Sequence[str]) -> dict[str, Json]:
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


def exit_status(records: Mapping[str, Json]) -> int:
    if any(record["test"] is None or record["test"]["errors"] for record in records.values()):
        return 2
    return 0 if all(record["validated"] for record in records.values()) else 1
