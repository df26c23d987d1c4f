"""Saying that the results on a page no longer describe the project."""

from collections.abc import Iterable

from dashboard.parts.text import notice
from ragaudit.experiments.results import Run
from ragaudit.pipeline.last_error import last_error
from ragaudit.pipeline.staleness import staleness


def warn_if_out_of_date(runs: Iterable[Run]) -> None:
    """Only the workspace's results can be: an earlier run claims nothing about today."""
    here = next((run.experiment for run in runs if run.experiment.kind == "workspace"), None)
    if here and (stale := staleness(here)):
        notice(f"These results are out of date. {last_error(here.project) or stale}", "warn")
