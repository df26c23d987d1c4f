"""Stored runs as today's labels leave them, so that no summary has to wait for the next `dvc repro`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from operator import is_
from typing import Any, Generic, TypeVar

from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.core.records import Score
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.metrics import Metric
from ragaudit.evaluators.totals import Findings, Totals
from ragaudit.experiments.pairing import labels_for, labels_stamp
from ragaudit.experiments.results import Experiment, Run, workspace
from ragaudit.labels.book import LabelBook, LabelEvent, open_books
from ragaudit.labels.settling import PeopleLabels, settle
from ragaudit.labels.standing import JudgeRecord, Validation
from ragaudit.labels.validation import JudgeTestEvent, judge_record, single_judge_panel
from ragaudit.pipeline.stages import last_output
from ragaudit.storage.events import Events
from ragaudit.storage.project import Project, pin_file

T = TypeVar("T")

_CHANGED = "labels have changed since it was last checked: run `dvc repro`"


@dataclass(frozen=True)
class _Known(Generic[T]):
    """A cache knows it by its key."""

    key: tuple[str, ...]
    value: T = field(compare=False)


def _fields(record: Run | Experiment) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in fields(record)}


def _record_today(project: Project, book: LabelBook, stored: JudgeRecord) -> JudgeRecord:
    by, labels = book.answer_key()
    if stored.labelled_by != "person" and (by != "person" or not labels):
        return stored
    config, judge = load_config(project), book.judge
    panel = single_judge_panel(project, config, judge)
    # Reading results contacts no model's server and runs none of the user's code.
    if panel.asks_model or judge.rule:
        earlier = stored.standing if stored.labelled_by == "person" else "not validated"
        return stored.model_copy(update={"standing": f"{earlier}; {_CHANGED}"})
    return judge_record(project, config, book, panel)


@lru_cache(maxsize=2)
def _validation_today(project: Project, known: _Known[Validation]) -> Validation:
    stored, books = known.value, open_books(project, load_judges(project))
    today = {
        name: _record_today(project, books[name], record)
        for name, record in stored.judges.items()
        if name in books
    }
    return stored.model_copy(update={"judges": stored.judges | today})


class _Workspace(Experiment):
    @cached_property
    def validation(self) -> Validation:
        stored, project = super().validation, self.project
        checked_on = last_output(project, pin_file("validate")).get("events", {}).get("labels")
        if checked_on == digest(Events(project, LabelEvent).ids()):
            return stored
        try:
            stamp = [labels_stamp(project), Events(project, JudgeTestEvent).ids(), repr(load_config(project))]
            return _validation_today(project, _Known((digest(stamp), stored.model_dump_json()), stored))
        except RagauditError:
            return stored  # Results stay readable while a file is half edited.


@dataclass(frozen=True, eq=False, kw_only=True)
class _Settled(Run):
    stored: Run
    settled: list[Score]

    @property
    def scores(self) -> list[Score]:
        return self.settled


@lru_cache(maxsize=16)
def _totals(known: _Known[list[Score]]) -> tuple[dict[str, Metric], Findings]:
    totals = Totals.of(known.value)
    return totals.metrics(), totals.findings()


def _with_labels(run: Run, experiment: Experiment, labels: PeopleLabels) -> Run:
    known: dict[str, Any] = _fields(run) | {"experiment": experiment}
    scores = settle(run.scores, labels) if any(labels.values()) else []
    if not scores or all(map(is_, scores, run.scores)):
        return run if experiment is run.experiment else Run(**known)
    changed = (new.model_dump_json() for new, old in zip(scores, run.scores, strict=True) if new is not old)
    metrics, findings = _totals(_Known((run.id, *changed), scores))
    known["metrics"] = run.metrics | metrics
    known["scoring"] = run.scoring.model_copy(update=dict(findings))
    return _Settled(**known, stored=run, settled=scores)


def settled(runs: Iterable[Run]) -> list[Run]:
    """People's labels decide undecided verdicts, as in `compare` and the gate, and count in each standing."""
    stored = list(map(as_judged, runs))
    try:
        labels = labels_for(*stored)
    except RagauditError:
        return stored  # A judge's file is half edited: the results are out of date, and still readable.
    workspaces = (run.experiment for run in stored if run.experiment.kind == "workspace")
    today = next((_Workspace(**_fields(each)) for each in workspaces), None)
    return [
        _with_labels(run, today if today and run.experiment.kind == "workspace" else run.experiment, labels)
        for run in stored
    ]


def settled_workspace(project: Project) -> tuple[Experiment, list[Run]]:
    experiment = workspace(project)
    runs = settled(experiment.runs.values())
    return runs[0].experiment if runs else experiment, runs


def as_judged(run: Run) -> Run:
    """With the judges' own verdicts, which a corrected rate starts from."""
    return run.stored if isinstance(run, _Settled) else run
