"""What a reader must know before leaning on the figures."""

from collections.abc import Iterator

from ragaudit.core.errors import counted, out_of
from ragaudit.dataset.closed_book_report import ClosedBookReport
from ragaudit.dataset.counts import DatasetChecks
from ragaudit.experiments.results import Run
from ragaudit.pipeline.heldout import measurements_here
from ragaudit.sabotage.matrix import load_matrix
from ragaudit.storage.project import CHECKS, CLOSED_BOOK


def _dataset_limits(run: Run) -> Iterator[str]:
    if content := run.experiment.read(CHECKS):
        checks = DatasetChecks.parse(content, CHECKS)
        if checks.unreviewed:
            yield (
                f"{out_of(checks.unreviewed, checks.cases, 'case', 'has', 'have')} "
                "not been reviewed by a person."
            )
        for writer, count in checks.written_by.items():
            yield f"{counted(count, 'case was', 'cases were')} written by {writer}."
        if checks.left_out:
            yield f"Left out for failing the checks: {counted(checks.left_out, 'case')}."
        if not checks.quotes_checked:
            yield "The evidence quotes were not checked, because the project has no corpus."
    yield ClosedBookReport.read(run.experiment.read(CLOSED_BOOK)).summary


def _run_limits(run: Run) -> Iterator[str]:
    if unvalidated := [name for name in run.judges if not run.is_validated(name)]:
        yield f"These judges are not validated, so their rates are opinions: {', '.join(unvalidated)}."
    if errors := max(metric.errors for metric in run.metrics.values()):
        yield (
            f"Errors kept up to {counted(errors, 'trace')} out "
            "of a rate. They count as neither passes nor fails."
        )
    if not any(score.repeat for score in run.scores):
        yield "Each question was asked once, so the system's run-to-run noise is not known."
    if run.manifest.config.get("limit"):
        yield f"This was a first try on {counted(run.manifest.cases, 'case')}: system.limit is set."


def limits(run: Run) -> Iterator[str]:
    project = run.experiment.project
    yield "Every figure is about this dataset. Intervals cover the choice of cases, not a judge's mistakes."
    if not measurements_here(project):
        yield "The figures are from the dev cases, on which the system may have been tuned."
    yield from _run_limits(run)
    yield from _dataset_limits(run)
    matrix = load_matrix(project)
    if matrix is None or not matrix.is_current(project):
        yield "These evals have not been tested by sabotage."
