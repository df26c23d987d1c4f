"""The latest runs, kept on this machine whatever git and DVC do to the workspace.

Each is an archive of its scores and traces. A log beside them says when each was made.
"""

import os
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal
from zipfile import ZIP_DEFLATED, ZipFile

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import replacing
from ragaudit.core.stored import Record
from ragaudit.experiments.results import Run, archive_path, from_archive, kept_experiment, workspace
from ragaudit.storage.events import Event, Events
from ragaudit.storage.git import ask_git
from ragaudit.storage.journal import event_files
from ragaudit.storage.project import Project, metrics_file, pin_file, scores_file, scoring_file, traces_file

# Of experiments, and as many again of other runs, so that a long sweep never pushes its baseline out.
MAX_KEPT = 100


class RunName(Event):
    """What a person calls the run with this id. An empty name takes the last one back."""

    folder = "run_names"

    run: str
    name: str


class LoggedRun(Record):
    """A run was made, or was `found` in the workspace, as after `git checkout` or `dvc exp apply`."""

    run: str
    variant: str
    how: Literal["repro", "experiment", "found"]
    # When the pipeline started: the same for the variants of one `dvc repro`.
    started: float
    worktree: str
    # A temporary or queued experiment leaves the workspace as it was.
    in_workspace: bool = True
    commit: str | None = None
    # Whether the files that git tracks, apart from results, were as in that commit.
    clean: bool = False


def _log_folder(project: Project) -> Path:
    return project.kept_runs / "log"


def worktree_of(project: Project) -> str:
    """Empty for the main one, which may be moved or copied with its history."""
    return "" if project.local.parent == project.home else str(project.home)


_load_entry = lru_cache(maxsize=8 * MAX_KEPT)(LoggedRun.load)


def _entries(project: Project) -> dict[Path, LoggedRun]:
    found, folder = {}, _log_folder(project)
    for name in sorted(event_files(folder)):
        with suppress(FileNotFoundError, RagauditError):  # just pruned, or damaged
            found[folder / name] = _load_entry(folder / name)
    return found


def read_log(project: Project) -> list[LoggedRun]:
    """Oldest first."""
    return list(_entries(project).values())


@lru_cache(maxsize=8)
def name_events(project: Project) -> Events[RunName]:
    return Events(project, RunName)


def run_names(project: Project) -> dict[str, str]:
    latest = {event.run: event.name for event in name_events(project).read()}
    return {run: name for run, name in latest.items() if name}


def started_at(project: Project) -> float:
    """Of the last `dvc repro`, whose first stage writes this file."""
    try:
        return (project.root / pin_file("inputs")).stat().st_mtime
    except FileNotFoundError:
        return time.time()


def _archive(run: Run) -> None:
    project, variant = run.experiment.project, run.variant
    if from_archive(project, run.id, traces_file(variant)) is not None:
        return
    files = {file(variant): run.experiment.read(file(variant)) for file in (metrics_file, scoring_file)}
    files[scores_file(variant)] = run.experiment.read(scores_file(variant))
    if (lines := run.trace_lines(remote=False)) is not None:
        files[traces_file(variant)] = b"\n".join(lines)
    with (
        replacing(archive_path(project, run.id)) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as archive,
    ):
        for name, content in files.items():
            archive.writestr(name, content or b"")


def _prune(project: Project) -> None:
    # Listed before the log is read: a run that is being kept has its entry before its archive.
    archives = list(project.kept_runs.glob("*.zip"))
    entries, named = _entries(project), run_names(project)
    for of_experiments in (True, False):
        paths = [path for path, each in entries.items() if (each.how == "experiment") == of_experiments]
        for path in paths[:-MAX_KEPT]:
            if entries[path].run not in named:
                path.unlink(missing_ok=True)
                del entries[path]
    wanted = {each.run for each in entries.values()}
    for path in archives:
        if path.stem not in wanted:
            path.unlink(missing_ok=True)


def _keep(run: Run, **facts: object) -> None:
    project = run.experiment.project
    known = {"run": run.id, "variant": run.variant, "worktree": worktree_of(project)}
    entry = LoggedRun.model_validate({"started": started_at(project), **known, **facts})
    entry.save(_log_folder(project) / f"{time.time_ns():020}-{os.urandom(2).hex()}.json")
    _archive(run)
    _prune(project)


def _last_in_workspace(project: Project) -> dict[str, str]:
    """By variant, the run that the log last saw there."""
    here = worktree_of(project)
    return {
        each.variant: each.run for each in read_log(project) if each.in_workspace and each.worktree == here
    }


def latest_runs(project: Project) -> dict[str, Run]:
    """The workspace's, with the last one kept for each variant whose results DVC is making anew."""
    runs = {variant: run for variant, run in workspace(project).runs.items() if run.scores}
    for variant, run_id in _last_in_workspace(project).items():
        is_missing = variant not in runs and (project.root / pin_file("score", variant)).exists()
        if is_missing and (run := kept_experiment(project, run_id, variant).run_of(variant)):
            runs[variant] = run
    baseline = "baseline" if "baseline" in runs else workspace(project).first_variant()
    return dict(sorted(runs.items(), key=lambda each: (each[0] != baseline, each[0])))


def keep_workspace(project: Project) -> None:
    """Before a run overwrites them: the results that git or DVC put there."""
    last = _last_in_workspace(project)
    with suppress(RagauditError):  # Damaged results are about to be made anew.
        for run in workspace(Project(project.home, project.home)).runs.values():
            if last.get(run.variant) != run.id:
                _keep(run, how="found")


def keep_new_run(project: Project, variant: str) -> None:
    run = workspace(project).run_of(variant)
    if run is None or _last_in_workspace(project).get(variant) == run.id:
        return
    edits = ask_git(project.root, "diff", "--name-only", "HEAD", "--", ".", ":!results", ":!dvc.lock")
    base = os.environ.get("DVC_EXP_BASELINE_REV")
    _keep(
        run,
        how="experiment" if base else "repro",
        in_workspace=project.root == project.home,
        commit=base or ask_git(project.home, "rev-parse", "HEAD"),
        clean=not edits,
    )


def keep_for_good(run: Run, made: float) -> None:
    """A run that has just been named, and that only a commit or an experiment may hold so far."""
    if all(each.run != run.id for each in read_log(run.experiment.project)):
        _keep(run, how="found", in_workspace=False, started=made)
