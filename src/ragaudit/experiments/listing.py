"""Every run once, wherever it is held, with its name and the run that it came from."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, lru_cache

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.experiments.differences import changed, changes_in_words
from ragaudit.experiments.history import list_experiments
from ragaudit.experiments.kept import LoggedRun, read_log, run_names, started_at, worktree_of
from ragaudit.experiments.results import Experiment, Run, kept_experiment, workspace
from ragaudit.storage.project import VALIDATION, Project

BASELINE = "baseline"


@dataclass(eq=False)
class ListedRun:
    """`copies` are the workspace's, the experiments' and the commits' in that order, or else the kept one."""

    copies: list[Run]
    entries: list[LoggedRun] = field(default_factory=list)
    # The run that it came from when it was first made, and when it was last made.
    first_origin: "ListedRun | None" = None
    origin: "ListedRun | None" = None
    # What a person called it, or else what it changed. No two runs have the same.
    label: str = ""
    is_named: bool = False

    @property
    def run(self) -> Run:
        return self.copies[0]

    @property
    def id(self) -> str:
        return self.run.id

    @property
    def in_workspace(self) -> bool:
        return self.run.experiment.kind == "workspace"

    @property
    def places(self) -> list[str]:
        return [run.experiment.name for run in self.copies if run.experiment.kind != "kept"]

    @property
    def made(self) -> list[LoggedRun]:
        return [each for each in self.entries if each.how != "found"]

    @cached_property
    def started(self) -> float:
        """When it was last made, or else first seen."""
        if self.made:
            return self.made[-1].started
        stored = [time.timestamp() for run in self.copies if (time := run.experiment.time)]
        seen = stored + [each.started for each in self.entries]
        return min(seen) if seen else started_at(self.run.experiment.project)

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.started, UTC)

    @cached_property
    def is_experiment(self) -> bool:
        """Only tried: neither made by `dvc repro` nor committed."""
        marks = {each.how for each in self.entries} | {run.experiment.kind for run in self.copies}
        return "experiment" in marks and not marks & {"repro", "commit"}

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "name": self.label,
            "variant": self.run.variant,
            "held_by": self.places,
            "at": self.time.isoformat(timespec="seconds"),
            "came_from": self.origin and self.origin.id,
            "metrics": {name: metric.to_json() for name, metric in self.run.metrics.items()},
        }

    def ancestors(self) -> Iterator["ListedRun"]:
        seen, each = {self}, self.first_origin
        while each and each not in seen:
            yield each
            seen.add(each)
            each = each.first_origin


@dataclass(frozen=True)
class Listing:
    project: Project
    # By id, the latest first.
    runs: Mapping[str, ListedRun]
    baseline: str
    # Why each experiment or commit that is not among them could not be read.
    left_out: Sequence[str]

    def of(self, run: Run) -> ListedRun:
        """Also for a run of a revision that is not listed."""
        return self.runs.get(run.id) or ListedRun([run], label=run.name)

    def latest(self) -> ListedRun | None:
        """Of this worktree. Where one `dvc repro` ran several variants, the baseline."""
        here = worktree_of(self.project)
        ours = (e for e in self.runs.values() if not e.made or any(x.worktree == here for x in e.made))
        return next(ours, None)

    def called(self, name: str) -> ListedRun | None:
        for each in self.runs.values():
            if name in (each.label, each.id, f"{each.id}:{each.run.variant}"):
                return each
        return None

    def made_on(self, commit: str, variant: str | None) -> ListedRun | None:
        """What stands for a commit that holds no results: a `dvc repro` on it, best with its very files."""
        made = [
            (entry, each)
            for each in self.runs.values()
            for entry in each.made
            if entry.commit == commit and entry.variant == (variant or self.baseline)
        ]
        plain = [(entry, each) for entry, each in made if entry.how == "repro"]
        if made and not any(entry.clean for entry, _ in plain):
            # The commit may have been made after its run, and without the results.
            first = min(made, key=lambda pair: pair[0].started)[1]
            if first.first_origin and all(each.in_workspace for _, each in plain):
                return first.first_origin
        plain.sort(key=lambda pair: (not pair[0].clean, pair[1].in_workspace, -pair[0].started))
        return plain[0][1] if plain else None


def _tried_on(run: ListedRun, previous: ListedRun) -> ListedRun:
    """`dvc exp run` leaves its settings in the workspace. The next one came from it only if it kept them."""
    for earlier in list(previous.ancestors()):
        is_nearer = len(changed(earlier.run, run.run)) <= len(changed(previous.run, run.run))
        if not (previous.is_experiment and is_nearer) or earlier is run:
            break
        previous = earlier
    return previous


def _link_by_log(runs: Mapping[str, ListedRun], log: Sequence[LoggedRun]) -> None:
    last: dict[tuple[str, str], ListedRun] = {}
    seen: set[ListedRun] = set()
    for entry in log:
        if not (each := runs.get(entry.run)):
            continue
        previous = last.get((entry.worktree, entry.variant))
        if previous and previous is not each and entry.how != "found":
            each.origin = _tried_on(each, previous) if entry.how == "experiment" else previous
            if each not in seen:
                each.first_origin = each.origin
        seen.add(each)
        if entry.in_workspace:
            last[entry.worktree, entry.variant] = each


def _link_the_rest(latest_first: Sequence[ListedRun]) -> None:
    """Runs made elsewhere or long ago: from their experiment's commit, or else from the run before."""
    committed = {(run.experiment.sha, run.variant): each for each in latest_first for run in each.copies}
    before: dict[str, ListedRun] = {}
    for each in reversed(latest_first):
        variant, base = each.run.variant, each.copies[-1].experiment.base
        found = (base and committed.get((base, variant))) or before.get(variant)
        if found and not each.origin and each not in (found, *found.ancestors()):
            each.origin = each.first_origin = found
        if not each.is_experiment:
            before[variant] = each


def _what_changed(each: ListedRun, baseline: str, stems: dict[ListedRun, str]) -> str:
    """An experiment is named by all that sets it apart from the last run that was not one.

    A run that changed no setting goes on with the name of those settings, which `stems` collects.
    """
    variant, ancestors = each.run.variant, list(each.ancestors())
    if not ancestors:
        return variant
    start = next((one for one in ancestors if not (each.is_experiment and one.is_experiment)), ancestors[-1])
    start = start if changed(ancestors[0].run, each.run) else ancestors[0]
    settings, rest = changes_in_words(start.run, each.run)
    if settings:
        stems[each] = settings if variant == baseline else f"{variant}, {settings}"
    else:
        stems[each] = stems.get(start, variant)
    return ", ".join(filter(None, [stems[each], rest if settings else rest or "run again"]))


def _label(latest_first: Sequence[ListedRun], names: Mapping[str, str], baseline: str) -> None:
    taken: Counter[str] = Counter()
    stems: dict[ListedRun, str] = {}
    by_change = {each: _what_changed(each, baseline, stems) for each in reversed(latest_first)}
    # Of those that would have one label, a named run keeps it, and else the oldest.
    for each in sorted(by_change, key=lambda each: each.id not in names):
        label = names.get(each.id) or by_change[each]
        taken[label] += 1
        each.label = label if taken[label] == 1 else f"{label} ({each.id[:4]})"
        each.is_named = each.id in names


@lru_cache(maxsize=1000)
def _kept_run(project: Project, run_id: str, variant: str, validation: bytes | None) -> Run:
    """`validation` is only part of the key: the run remembers how its judges stood."""
    return kept_experiment(project, run_id, variant).run(variant)


def _with_results(project: Project) -> tuple[list[Experiment], list[str]]:
    found, left_out = [], []
    for experiment in list_experiments(project):
        try:
            if experiment.runs:
                found.append(experiment)
            elif experiment.kind == "experiment":
                left_out.append(f"The experiment {experiment.name} holds no results.")
        except RagauditError as error:
            left_out.append(str(error))
    return found, left_out


def list_runs(project: Project) -> Listing:
    (experiments, left_out), log = _with_results(project), read_log(project)
    validation = workspace(project).read(VALIDATION)
    copies: dict[str, list[Run]] = defaultdict(list)
    for experiment in experiments:
        for run in experiment.runs.values():
            copies[run.id].append(run)
    runs = {run_id: ListedRun(held) for run_id, held in copies.items()}
    for entry in log:
        if entry.run not in runs:
            try:
                runs[entry.run] = ListedRun([_kept_run(project, entry.run, entry.variant, validation)])
            except RagauditError:
                continue  # Its archive is still being written, or was deleted.
        runs[entry.run].entries.append(entry)
    baseline = experiments[0].variants[0] if experiments else BASELINE
    if baseline != BASELINE:  # DVC removes a variant's results while it makes them anew.
        baseline = workspace(project).first_variant() or baseline
    ordered = sorted(runs.values(), key=lambda each: (-each.started, each.run.variant != baseline))
    _link_by_log(runs, log)
    _link_the_rest(ordered)
    _label(ordered, run_names(project), baseline)
    return Listing(project, {each.id: each for each in ordered}, baseline, left_out)
