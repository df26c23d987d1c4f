"""Choosing among the runs of every experiment."""

from collections.abc import Sequence

import streamlit as st

from dashboard.parts.frame import stop_empty
from ragaudit.experiments.history import list_experiments
from ragaudit.experiments.results import Run
from ragaudit.storage.project import Project


def runs_by_name(project: Project) -> dict[str, Run]:
    return {run.name: run for experiment in list_experiments(project) for run in experiment.runs.values()}


def all_runs(project: Project) -> dict[str, Run]:
    """With none, the page ends in an empty state."""
    if not (runs := runs_by_name(project)):
        stop_empty("No results yet", "Run `dvc repro` in your project. The Overview page says what it needs.")
    return runs


def describe(run: Run) -> str:
    experiment = run.experiment
    origin = f"{experiment.kind} of {experiment.time:%d %b %H:%M} UTC" if experiment.time else ""
    return " · ".join(filter(None, (run.name, origin, experiment.subject[:50])))


def pick_run(label: str, runs: dict[str, Run], default: str | None, key: str) -> Run:
    names = list(runs)
    index = names.index(default) if default in runs else 0
    return runs[st.selectbox(label, names, index, format_func=lambda name: describe(runs[name]), key=key)]


def earlier_run(runs: dict[str, Run]) -> Run | None:
    """What the newest run of the first variant is most likely to be held against: the last commit's."""
    first = next(iter(runs.values()))
    others = (run for run in runs.values() if run.variant == first.variant and run.scoring != first.scoring)
    return min(others, key=lambda run: run.experiment.kind != "commit", default=None)


def likeliest_pair(runs: dict[str, Run]) -> tuple[Run, Run]:
    first, second = (list(runs.values()) * 2)[:2]
    return (earlier, first) if (earlier := earlier_run(runs)) else (first, second)


def pick_runs(runs: dict[str, Run], limit: int = 8) -> list[Run]:
    """At first: the newest variants, and the first one in the last commit and the latest DVC experiments."""
    first = next(iter(runs.values()))
    tried = [
        run for run in runs.values() if (run.experiment.kind, run.variant) == ("experiment", first.variant)
    ]
    default = [*list(first.experiment.runs.values())[:5], earlier_run(runs), *tried[:2]]
    names = list(dict.fromkeys(run.name for run in default if run))
    chosen = st.multiselect("Runs", list(runs), names, max_selections=limit, key="runs chosen")
    if not chosen:
        stop_empty("Nothing chosen", "Choose one or more runs above.")
    return [runs[name] for name in chosen]


def short_names(runs: Sequence[Run]) -> list[str]:
    return [run.variant if run.experiment.kind == "workspace" else run.name for run in runs]
