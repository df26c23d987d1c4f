"""Matching two runs' scores case by case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import digest
from ragaudit.core.records import Score
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.protocol import JudgePin
from ragaudit.experiments.history import find_experiment
from ragaudit.experiments.listing import list_runs
from ragaudit.experiments.results import Experiment, Run, workspace
from ragaudit.labels.book import LabelEvent
from ragaudit.labels.renames import JudgeRename
from ragaudit.labels.settling import PeopleLabels, people_labels, settle
from ragaudit.storage.events import Events
from ragaudit.storage.project import Project


class ScoredRun(Protocol):
    """All that a comparison and the gate need to know of a run. It need not belong to a project."""

    @property
    def name(self) -> str: ...
    @property
    def scores(self) -> Sequence[Score]: ...
    @property
    def judges(self) -> Mapping[str, JudgePin]: ...
    @property
    def model_versions(self) -> Mapping[str, str]: ...
    @property
    def cases_without_trace(self) -> int: ...
    def measured_by(self, metric: str) -> str: ...
    def is_validated(self, judge: str) -> bool: ...


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """`before` and `after` hold the scores of the shared cases. `gone` holds the first run's other scores."""

    before: list[Score]
    after: list[Score]
    gone: list[Score]
    shared: list[str]
    removed: list[str]
    added: list[str]
    edited: list[str]

    @property
    def sentence(self) -> str:
        counts = {
            "only in the first run": len(self.removed),
            "only in the second": len(self.added),
            "edited in between": len(self.edited),
        }
        if not self.shared:
            return "The runs share no case, so they cannot be compared."
        if not any(counts.values()):
            return f"Both runs have the same {counted(len(self.shared), 'case')}."
        left_out = ", ".join(f"{count:,} {how}" for how, count in counts.items() if count)
        return (
            f"The runs' cases differ. Compared on the {len(self.shared):,} they share; left out: {left_out}."
        )


def pair_scores(before: Sequence[Score], after: Sequence[Score]) -> Pairing:
    """A case is shared if its id, question, expected answer and evidence are the same in both."""
    old, new = ({score.case_id: score.case_hash for score in scores} for scores in (before, after))
    shared = {case_id: None for case_id in old if old[case_id] == new.get(case_id)}
    return Pairing(
        before=[score for score in before if score.case_id in shared],
        after=[score for score in after if score.case_id in shared],
        gone=[score for score in before if score.case_id not in shared],
        shared=list(shared),
        removed=[case_id for case_id in old if case_id not in new],
        added=[case_id for case_id in new if case_id not in old],
        edited=[case_id for case_id in old if case_id in new and case_id not in shared],
    )


def _run_in(experiment: Experiment, variant: str | None) -> Run:
    if experiment.kind == "commit" and not experiment.runs:
        listing = list_runs(experiment.project)
        if found := listing.made_on(str(experiment.sha), variant):
            return found.run
    return experiment.run(variant or next(iter(experiment.variants), "baseline"))


def find_run(project: Project, name: str) -> Run:
    """By REV:VARIANT, a variant of the workspace, REV alone for its baseline, or a run's name or id.

    A commit that holds no results stands for the run that was made on it, if that is still kept.
    """
    revision, colon, variant = name.rpartition(":")
    here = workspace(project)
    try:
        experiment = find_experiment(project, (revision or here.name) if colon else name)
    except RagauditError as error:
        if name in here.variants:
            return here.run(name)
        if found := list_runs(project).called(name):
            return found.run
        variants = ", ".join(here.variants) or "none until `dvc repro` has run"
        raise RagauditError(
            f"{error} The workspace's variants are: {variants}. `ragaudit runs` lists every run."
        ) from error
    if name in here.variants:
        raise RagauditError(
            f"'{name}' is both a variant and a revision. Write {here.name}:{name} or {name}:VARIANT."
        )
    return _run_in(experiment, variant if colon else None)


@lru_cache(maxsize=2)
def _labels_as_of(project: Project, stamp: str) -> PeopleLabels:
    """A page asks at every click, and there can be thousands of files to parse."""
    return people_labels(project)


def labels_stamp(project: Project) -> str | None:
    """Changes whenever the labels that count may have. None if there are none."""
    if not (events := Events(project, LabelEvent).ids()):
        return None
    renames, hidden = Events(project, JudgeRename).ids(), sorted(heldout_questions(project))
    return digest([events, renames, hidden, repr(load_judges(project))])


def todays_labels(project: Project) -> PeopleLabels:
    return _labels_as_of(project, stamp) if (stamp := labels_stamp(project)) else {}


def labels_for(*runs: Run) -> PeopleLabels:
    """Today's labels by people, if these runs have any verdict for them to settle."""
    if not any(metric.undecided for run in runs for metric in run.metrics.values()):
        return {}
    return todays_labels(runs[0].experiment.project)


def scores_of(run: ScoredRun, labels: PeopleLabels | None = None) -> Sequence[Score]:
    if not run.scores:
        raise RagauditError(f"{run.name} has no scores. Run `dvc repro`, and commit dvc.lock and results/.")
    return settle(run.scores, labels) if labels else run.scores


def incomparable_judges(before: ScoredRun, after: ScoredRun) -> dict[str, str]:
    """The judges whose verdicts cannot be compared between the runs, each with the reason."""
    old, new = before.judges, after.judges
    # A hosted name is an alias, and another machine may have met another version behind it.
    was, now = before.model_versions, after.model_versions
    reasons = {}
    for name in {**old, **new}:
        if name not in old or name not in new:
            reasons[name] = f"only {(before if name in old else after).name} has this judge"
        elif old[name].fingerprint != new[name].fingerprint:
            reasons[name] = "the judge's model, prompt or rule differs between the runs"
        elif name in was and name in now and was[name] != now[name]:
            reasons[name] = f"the judge's model was {was[name]} in one run and {now[name]} in the other"
    return reasons
