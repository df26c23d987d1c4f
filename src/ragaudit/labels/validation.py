"""results/validation.json: each judge against its judge-dev labels, and its record on judge-test."""

from collections.abc import Mapping, Sequence

from ragaudit.config.params import Config
from ragaudit.config.validation import ValidationSettings
from ragaudit.core.files import Json
from ragaudit.core.records import Verdict
from ragaudit.evaluators.judges import Judge, load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.labels.book import Label, LabelBook, on_side, open_books, tally
from ragaudit.labels.notes import read_notes
from ragaudit.labels.rates import judge_rates, pair
from ragaudit.labels.standing import VALIDATED, standing
from ragaudit.storage.events import EventLog
from ragaudit.storage.project import Project

USES = "judge_tests"


def lone_panel(project: Project, config: Config, judge: Judge) -> Panel:
    """A panel of one, since a label answers one judge's question and the others would cost for nothing."""
    return Panel.for_project(project, config, judges={judge.name: judge})


def judge_labels(panel: Panel, name: str, labels: Mapping[str, Label]) -> dict[str, Verdict]:
    verdicts = panel.judge([label.first.trace for label in labels.values()]) if labels else []
    return {key: each[name] for key, each in zip(labels, verdicts, strict=True)}


def rates_on(labels: Mapping[str, Label], verdicts: Mapping[str, Verdict]) -> Json:
    return judge_rates([pair(labels[key], verdict) for key, verdict in verdicts.items()])


def _test_record(use: Json, labels: Mapping[str, Label]) -> Json:
    """A measurement as it was made, and how far the labels have moved on since."""
    now = {key: "pass" if label.passed else "fail" for key, label in labels.items()}
    then = {key: row["label"] for key, row in use["labels"].items()}
    withdrawn = sum(now.get(key) != mark for key, mark in then.items())
    return {
        **use["rates"],
        "at": use["at"],
        "pending": withdrawn + len(now.keys() - then.keys()),
        "withdrawn": withdrawn,
        "labels": {
            key: {name: row[name] for name in ("label", "stratum", "weight")}
            for key, row in use["labels"].items()
        },
    }


def judge_record(
    book: LabelBook, fingerprint: str, uses: Sequence[Json], settings: ValidationSettings
) -> Json:
    """All that is known of a judge without asking it anything."""
    by, labels = book.answer_key()
    test = on_side(labels, "test")
    uses = [use for use in uses if use["judge"] == book.judge.name]
    current = [use for use in uses if (use["fingerprint"], use["labelled_by"]) == (fingerprint, by)]
    record = {
        "labelled_by": by if labels else None,
        "dev_labels": tally(on_side(labels, "dev")),
        "test_labels": tally(test),
        "test": _test_record(current[-1], test) if current else None,
        "uses": [
            {name: use[name] for name in ("at", "author", "fingerprint", "model", "labelled_by", "rates")}
            for use in uses
        ],
    }
    words = standing(record, settings)
    return {"fingerprint": fingerprint, "validated": words == VALIDATED, "standing": words, **record}


def validate_judges(project: Project, config: Config) -> Json:
    """The judges are asked about judge-dev labels only."""
    uses = EventLog(project, USES).read()
    judges, total = {}, 0
    for name, book in open_books(project, load_judges(project)).items():
        panel = lone_panel(project, config, book.judge)
        _, labels = book.answer_key()
        dev = on_side(labels, "dev")
        judges[name] = {
            **judge_record(book, panel.pins()[name].fingerprint, uses, config.validation),
            "dev": rates_on(dev, judge_labels(panel, name, dev)),
        }
        total += len(labels)
    return {"notes": len(read_notes(project)), "labels": total, "judges": judges}
