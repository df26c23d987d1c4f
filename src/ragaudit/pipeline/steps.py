"""Where the evaluation stands, step by step through the method."""

from dataclasses import dataclass

from ragaudit.core.errors import counted
from ragaudit.dataset.counts import DatasetChecks
from ragaudit.experiments.results import Experiment
from ragaudit.labels.notes import read_notes

NOTES_TO_READ = 30


@dataclass(frozen=True)
class WorkflowStep:
    title: str
    done: bool
    state: str
    advice: str
    # The dashboard page on which the step is taken.
    page: str | None = None


def steps(experiment: Experiment, stale: str | None) -> list[WorkflowStep]:
    project, runs = experiment.project, experiment.runs
    documents = sum(path.is_file() and path.name[0] != "." for path in project.corpus.rglob("*"))
    stored = experiment.checks
    checks = stored or DatasetChecks()
    has_cases = bool(checks.dev) or (project.cases.is_file() and project.cases.stat().st_size > 0)
    waiting = checks.unreviewed + checks.drafts_waiting
    judges = experiment.validation.judges
    validated = sum(judge.validated for judge in judges.values())
    readers = [note.author.kind for note in read_notes(project)]
    notes, by_people = len(readers), readers.count("person")
    return [
        WorkflowStep(
            "Corpus",
            documents > 0 or bool(runs),
            counted(documents, "document"),
            "Put your documents in corpus/, then run `dvc repro`.",
        ),
        WorkflowStep(
            "Dataset",
            # Once files have changed, the cases may have been fixed: only a new run can tell.
            has_cases and bool(stale or not checks.left_out),
            f"{checks.dev:,} dev and {counted(checks.heldout, 'held-out case')}"
            + f", {checks.left_out:,} left out" * bool(checks.left_out)
            if stored
            else "not checked yet",
            "Fix the cases that failed their checks, on the dashboard's Dataset page."
            if has_cases
            else "Add cases: `ragaudit import FILE`, or write or draft them on the dashboard's Dataset page.",
            "dataset",
        ),
        WorkflowStep(
            "Runs",
            bool(runs) and not stale,
            f"{len(runs)} scored" + (", out of date" if runs and stale else ""),
            "Run `dvc repro`.",
        ),
        WorkflowStep(
            "Review",
            bool(stored) and not waiting,
            f"{counted(waiting, 'case waits', 'cases wait')} for a person"
            if waiting
            else ("every case reviewed" if stored else "not checked yet"),
            "Review the cases on the dashboard's Dataset page: a wrong expected answer spoils every score.",
            "dataset",
        ),
        WorkflowStep(
            "Error analysis",
            by_people >= NOTES_TO_READ,
            f"{counted(by_people, 'trace')} read"
            + f" by people, {notes - by_people:,} by a model" * (notes > by_people),
            f"Read {NOTES_TO_READ} or more traces blind, on the dashboard's Error analysis page.",
            "error_analysis",
        ),
        WorkflowStep(
            "Judges",
            bool(judges) and validated == len(judges),
            f"{validated} of {len(judges)} validated" if judges else "not validated",
            "Label traces on the dashboard's Labelling page, then run `ragaudit final judges`.",
            "labelling",
        ),
    ]


def next_advice(all_steps: list[WorkflowStep]) -> str:
    return next(
        (step.advice for step in all_steps if not step.done),
        "Try a change with `dvc exp run -S KEY=VALUE`, and guard it with `ragaudit gate --against HEAD`.",
    )
