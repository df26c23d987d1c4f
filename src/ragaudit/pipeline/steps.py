"""Where the evaluation stands, step by step through the method."""

from dataclasses import dataclass

from ragaudit.dataset.counts import DatasetChecks
from ragaudit.experiments.results import Experiment
from ragaudit.labels.notes import read_notes
from ragaudit.pipeline.freshness import edited_systems
from ragaudit.pipeline.inputs import changed_inputs
from ragaudit.storage.project import CHECKS

NOTES_TO_READ = 30
# DVC rewrites those two in place, and stops on a cut one before any stage of ours could fix it.
_UNFINISHED = (
    "The last `dvc repro` is still running, or did not finish. If DVC now refuses dvc.lock or "
    ".dvc/tmp/rwlock, delete that file: nothing is lost."
)


@dataclass(frozen=True)
class Step:
    title: str
    done: bool
    state: str
    advice: str
    # The dashboard page on which the step is taken.
    page: str | None = None


def staleness(experiment: Experiment) -> str | None:
    """Why the workspace's results may not match its files."""
    changed = changed_inputs(experiment.project)
    if changed is None:
        return _UNFINISHED
    changed = changed or [f"the files behind {name}" for name in edited_systems(experiment.project)]
    return f"Changed since the last `dvc repro`: {', '.join(changed)}." if changed else None


def steps(experiment: Experiment, stale: str | None) -> list[Step]:
    project, runs = experiment.project, experiment.runs
    documents = sum(path.is_file() and path.name[0] != "." for path in project.corpus.rglob("*"))
    stored = experiment.read_json(CHECKS)
    checks = DatasetChecks(**stored or {})
    has_cases = bool(checks.dev) or (project.cases.is_file() and project.cases.stat().st_size > 0)
    waiting = checks.unreviewed + checks.drafts_waiting
    judges = experiment.validation.judges
    validated = sum(judge.validated for judge in judges.values())
    readers = [note.author.kind for note in read_notes(project)]
    notes, by_people = len(readers), readers.count("person")
    return [
        Step(
            "Corpus",
            documents > 0 or bool(runs),
            f"{documents:,} documents",
            "Put your documents in corpus/, then run `dvc repro`.",
        ),
        Step(
            "Dataset",
            # Once files have changed, the cases may have been fixed: only a new run can tell.
            has_cases and bool(stale or not checks.left_out),
            f"{checks.dev:,} dev and {checks.heldout:,} held-out cases"
            + f", {checks.left_out:,} left out" * bool(checks.left_out)
            if stored
            else "not checked yet",
            "Fix the cases that failed their checks, on the dashboard's Dataset page."
            if has_cases
            else "Add cases: `ragaudit import FILE`, or write or draft them on the dashboard's Dataset page.",
            "dataset",
        ),
        Step(
            "Runs",
            bool(runs) and not stale,
            f"{len(runs)} scored" + (", out of date" if runs and stale else ""),
            "Run `dvc repro`.",
        ),
        Step(
            "Review",
            bool(stored) and not waiting,
            f"{waiting:,} cases wait for a person" if waiting or not stored else "every case reviewed",
            "Review the cases on the dashboard's Dataset page: a wrong expected answer spoils every score.",
            "dataset",
        ),
        Step(
            "Error analysis",
            by_people >= NOTES_TO_READ,
            f"{by_people:,} traces read"
            + f" by people, {notes - by_people:,} by a model" * (notes > by_people),
            f"Read {NOTES_TO_READ} or more traces blind, on the dashboard's Error analysis page.",
            "error_analysis",
        ),
        Step(
            "Judges",
            bool(judges) and validated == len(judges),
            f"{validated} of {len(judges)} validated" if judges else "not validated",
            "Label traces on the dashboard's Labelling page, then run `ragaudit final judges`.",
            "labelling",
        ),
    ]


def next_advice(all_steps: list[Step]) -> str:
    return next(
        (step.advice for step in all_steps if not step.done),
        "Try a change with `dvc exp run -S KEY=VALUE`, and guard it with `ragaudit gate --against HEAD`.",
    )
