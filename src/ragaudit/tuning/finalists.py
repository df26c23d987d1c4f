"""Making a finalist an ordinary DVC experiment, in a copy of the workspace."""

import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock, Timeout

from ragaudit.config.params import Config
from ragaudit.config.systems import LiveSettings, SystemSettings
from ragaudit.core.bundle import code_digest
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.dataset import closed_book
from ragaudit.evaluators.panel import Panel
from ragaudit.experiments.history import find_experiment
from ragaudit.pipeline.inputs import read_inputs
from ragaudit.pipeline.scaffold import require_current_pipeline
from ragaudit.pipeline.stages import STORED_VERDICTS_ONLY
from ragaudit.pipeline.staleness import findings
from ragaudit.storage.git import ask_git
from ragaudit.storage.project import Project
from ragaudit.tuning.trials import Trial

_log = logging.getLogger(__name__)
_LINES_SHOWN = 8
# DVC sets the workspace aside for a moment as it starts. So it has a process of its own, which outlives a
# kill of the sweep, and a lock, for which the next sweep waits.
_LOCKED_DVC = """
import sys, filelock
with filelock.FileLock(sys.argv[1]):
    import dvc.cli
    sys.exit(dvc.cli.main(sys.argv[2:]))
"""


def _lock(project: Project) -> Path:
    (project.local / "sweeps").mkdir(parents=True, exist_ok=True)
    return project.local / "sweeps" / "experiment.lock"


def prepare(project: Project) -> None:
    """Before anything is read or paid for."""
    lock = FileLock(_lock(project))
    try:
        lock.acquire(timeout=0)
        lock.release()
    except Timeout:
        _log.info("Waiting for an earlier sweep's experiment to finish.")
    with lock:
        require_current_pipeline(project)
        if not ask_git(project.root, "rev-parse", "--verify", "HEAD"):
            raise RagauditError(
                "DVC's experiments need a git commit to start from. Commit the project first."
            )


def _is_free(system: SystemSettings) -> bool:
    return system.kind == "recorded" or not (isinstance(system, LiveSettings) or system.llm.model)


def only_variants(now: Config, trial: Trial) -> list[str] | None:
    """The variants to run, where the whole pipeline would pay for more than was asked. Otherwise None."""
    project, config = trial.dev.project, trial.config
    asks_model = Panel.for_project(project, config).asks_model
    stale = any(each.kind == "changed" for each in findings(project, live=True))
    paying = [
        name
        for name, system in config.variants.items()
        if name != trial.dev.variant
        and (stale or system.asks_always or system != now.variants.get(name))
        and (not _is_free(system) or (asks_model and trial.dev.judges))
    ]
    # The stages that remain, closed_book and validate, ask the judges' model and the system's.
    remembering = closed_book.live_model(config)
    if (
        paying
        or (asks_model and (stale or not trial.dev.judges))
        or (remembering and (stale or remembering != closed_book.live_model(now)))
    ):
        return [name for name in config.variants if name not in paying]
    return None


def _untracked(project: Project) -> list[str]:
    """DVC would leave these out of the copy. Results are made anew."""
    others = ["ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"]
    listed = ask_git(project.root, *others, "--", ".", ":!results", ":!dvc.lock") or ""
    return [name for name in listed.split("\0") if name and (project.root / name).exists()]


def _name(project: Project, trial: Trial, number: int, arguments: Sequence[str]) -> str:
    """The same only for the same result, so that a sweep that is resumed finds its experiments."""
    judges = [pin.fingerprint for pin in Panel.for_project(project, trial.config).pins().values()]
    start = [ask_git(project.root, "rev-parse", "HEAD"), read_inputs(project).inputs, code_digest()]
    result = [start, arguments, trial.identity, list(trial.said.values()), judges, bool(trial.dev.judges)]
    return f"sweep-{number}-{digest(result)[:6]}"


def _dvc(project: Project, arguments: Sequence[str], environment: dict[str, str]) -> None:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    with TemporaryFile("w+", errors="replace") as errors:
        dvc = subprocess.Popen(
            [sys.executable, "-P", "-c", _LOCKED_DVC, _lock(project), *arguments],
            cwd=project.root,
            env=os.environ | {"PATH": path} | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        try:
            failed = dvc.wait()
        except KeyboardInterrupt:
            if sys.platform != "win32":
                os.killpg(dvc.pid, signal.SIGINT)
            dvc.wait()
            raise
        errors.seek(0)
        if failed:
            raise RagauditError("\n".join(errors.read().strip().splitlines()[-_LINES_SHOWN:]))


def run_experiment(
    trial: Trial, number: int, overrides: Sequence[str], message: str, only: list[str] | None
) -> str:
    """Its name. With `only`, no more is run than those variants' scores need."""
    project = trial.dev.project
    arguments = [*(f"--set-param={each}" for each in overrides), *(f"score@{each}" for each in only or ())]
    name = _name(project, trial, number, arguments)
    with suppress(RagauditError):
        return find_experiment(project, name).name
    copied = [f"--copy-paths={each}" for each in _untracked(project)]
    command = ["exp", "run", "--temp", "--name", name, "--message", message, *copied, *arguments]
    _dvc(project, command, {} if trial.dev.judges else {STORED_VERDICTS_ONLY: "1"})
    return name
