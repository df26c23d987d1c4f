"""Each judge against its judge-dev labels, and its record on judge-test."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Literal

from ragaudit.config.params import Config
from ragaudit.core.records import Result, Verdict
from ragaudit.core.stored import Record
from ragaudit.evaluators.judges import BUILT_IN, Judge, load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.labels.book import Label, LabelBook, on_side, open_books, tally
from ragaudit.labels.notes import read_notes
from ragaudit.labels.rates import JudgeRates, Pair, judge_rates
from ragaudit.labels.standing import VALIDATED, JudgeRecord, LabelledBy, Measured, Use, Validation, standing
from ragaudit.storage.events import Event, Events
from ragaudit.storage.project import Project


class JudgedLabel(Record):
    label: Literal["pass", "fail"]
    stratum: str | None
    weight: float
    result: Result
    by: str


class JudgeTestEvent(Event):
    """A measurement on judge-test. `labels` is by content hash."""

    folder = "judge_tests"

    judge: str
    fingerprint: str
    model: str | None
    labelled_by: LabelledBy
    rates: JudgeRates
    labels: dict[str, JudgedLabel]


def single_judge_panel(project: Project, config: Config, judge: Judge) -> Panel:
    """A panel of one, since a label answers one judge's question and the others would cost for nothing."""
    return Panel.for_project(project, config, judges={judge.name: judge})


def judge_labels(
    panel: Panel, name: str, labels: Mapping[str, Label], *, stored_only: bool = False
) -> dict[str, Verdict]:
    traces = [label.first.trace for label in labels.values()]
    verdicts = panel.judge(traces, stored_only=stored_only) if traces else []
    return {key: each[name] for key, each in zip(labels, verdicts, strict=True)}


def own_result(result: Result, by: str) -> Result:
    """An exact check is no opinion of the judge's, so it is no part of the judge's error."""
    return "skip" if by == "exact" and result != "error" else result


def pair(label: Label, verdict: Verdict | JudgedLabel) -> Pair:
    result = own_result(verdict.result, verdict.by)
    return Pair(bool(label.passed), result, label.weight, label.cluster)


def rates_on(labels: Mapping[str, Label], verdicts: Mapping[str, Verdict | JudgedLabel]) -> JudgeRates:
    return judge_rates([pair(labels[key], verdict) for key, verdict in verdicts.items()])


def decidable(panel: Panel, name: str, labels: Mapping[str, Label]) -> dict[str, Label]:
    """The labels that can enter TPR or TNR. No model is asked: one that has not answered yet will decide."""
    verdicts = judge_labels(panel, name, labels, stored_only=True).items()
    left_out = {key for key, each in verdicts if own_result(each.result, each.by) in ("skip", "undecided")}
    return {key: label for key, label in labels.items() if key not in left_out}


def _measured(use: JudgeTestEvent, labels: Mapping[str, Label]) -> Measured:
    now = {key: "pass" if label.passed else "fail" for key, label in labels.items()}
    withdrawn = sum(now.get(key) != row.label for key, row in use.labels.items())
    pending = withdrawn + len(now.keys() - use.labels.keys())
    return Measured(**dict(use.rates), at=use.at, pending=pending, withdrawn=withdrawn)


def uses_of(
    project: Project, config: Config, book: LabelBook, panel: Panel, uses: Iterable[JudgeTestEvent]
) -> list[JudgeTestEvent]:
    """Those that measured this very judge, whatever its file was named then."""
    judge = book.judge

    @cache
    def fingerprint(name: str) -> str:
        # A built-in name brings its own checks, so it makes another judge.
        if name == judge.name or {name, judge.name} & set(BUILT_IN):
            return panel.pins()[judge.name].fingerprint
        return (
            single_judge_panel(project, config, judge.model_copy(update={"name": name}))
            .pins()[name]
            .fingerprint
        )

    return [use for use in uses if book.owns(use.judge, use.id) and use.fingerprint == fingerprint(use.judge)]


def judge_record(project: Project, config: Config, book: LabelBook, panel: Panel) -> JudgeRecord:
    """All that is known of a judge without asking a model anything. `panel` holds that judge alone."""
    name, log = book.judge.name, Events(project, JudgeTestEvent)
    by, labels = book.answer_key()
    test = on_side(labels, "test")
    counts = tally(decidable(panel, name, test))
    here = [use for use in log.read() if book.owns(use.judge, use.id) and use.labelled_by == by]
    current = uses_of(project, config, book, panel, here)
    measured = _measured(current[-1], test) if current else None
    words = standing(by if labels else None, measured, counts, bool(here), config.validation)
    return JudgeRecord(
        fingerprint=panel.pins()[name].fingerprint,
        validated=words == VALIDATED,
        standing=words,
        labelled_by=by if labels else None,
        dev_labels=tally(on_side(labels, "dev")),
        test_labels=counts,
        test=measured,
        # A look at judge-test on another branch is a look all the same.
        uses=[
            Use(**{each: getattr(use, each) for each in Use.model_fields})
            for use in log.everywhere()
            if book.owns(use.judge, use.id)
        ],
    )


def validate_judges(project: Project, config: Config) -> Validation:
    """Models are asked about judge-dev labels only."""
    judges, total = {}, 0
    for name, book in open_books(project, load_judges(project)).items():
        panel = single_judge_panel(project, config, book.judge)
        _, labels = book.answer_key()
        dev = on_side(labels, "dev")
        rates = rates_on(dev, judge_labels(panel, name, dev))
        # The uses differ from one clone to the next, and a stage's output must not.
        judges[name] = judge_record(project, config, book, panel).model_copy(
            update={"dev": rates, "uses": []}
        )
        total += len(labels)
    return Validation(notes=len(read_notes(project)), labels=total, judges=judges)
