"""The workspace's findings, short enough for a terminal."""

from dataclasses import asdict
from datetime import UTC, datetime

from ragaudit.core.bundle import BUNDLE
from ragaudit.core.files import Json
from ragaudit.core.terminal import plain, print_table
from ragaudit.evaluators.metrics import Metric, title
from ragaudit.experiments.results import Run, judge_standings, workspace
from ragaudit.pipeline.staleness import staleness
from ragaudit.pipeline.steps import next_advice, steps
from ragaudit.storage.project import Project
from ragaudit.views.findings import Ways, failures_in_words, headline, left_out_in_words, undecided_in_words


def headline_metrics(run: Run) -> list[str]:
    return headline(run.metrics, run.judges)


def top_failures(run: Run) -> str:
    """With the traces that left a rate."""
    return " ".join(
        [failures_in_words(run.scoring), *left_out_in_words(run.scoring, run.manifest.cases_without_trace)]
    )


def undecided_advice(run: Run) -> str | None:
    return undecided_in_words(
        run.metrics, Ways("judge.model in params.yaml", "the dashboard's Labelling page")
    )


def answers_age(run: Run) -> str:
    """Of the oldest answer, since stored answers are reused while nothing changes."""
    if not (answered := run.manifest.answered_at):
        return "at an unknown time"
    seconds = (datetime.now(UTC) - datetime.fromisoformat(answered.oldest).astimezone(UTC)).total_seconds()
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if (count := int(seconds // length)) > 0:
            return f"{count:,} {unit}{'s' * (count > 1)} ago"
    return "just now"


def summary(project: Project) -> Json:
    experiment = workspace(project)
    stale = staleness(experiment)
    all_steps = steps(experiment, stale)
    return {
        "out_of_date": stale,
        "variants": {
            name: {
                "metrics": {
                    m: value.to_json() | {"footing": run.measured_by(m)} for m, value in run.metrics.items()
                },
                "failures": run.scoring.failures,
                "undecided": run.scoring.undecided,
                "left_out": [each.to_json() for each in run.scoring.left_out],
                "answered_at": run.manifest.to_json()["answered_at"],
            }
            for name, run in experiment.runs.items()
        },
        "steps": [asdict(step) for step in all_steps],
        "next": next_advice(all_steps),
    }


def _cell(metric: Metric | None) -> str:
    """On two lines, so that several variants fit a narrow terminal."""
    if metric is None or not metric.n:
        return str(metric or Metric(None))
    errors = f"\n{metric.errors:,} with errors" if metric.errors else ""
    if metric.undecided:
        return f"{metric.figure}\n({metric.interval})\n{metric.counts.replace(', ', chr(10))}{errors}"
    return f"{metric.figure} {metric.counts}\n{metric.interval}{errors}"


def print_summary(project: Project, *, up_to_date: bool = False) -> None:
    experiment = workspace(project)
    stale = None if up_to_date else staleness(experiment)
    all_steps = steps(experiment, stale)
    if runs := list(experiment.runs.values()):
        print(f"\n{all_steps[1].state}. Each rate has its count and 95% interval.\n")
        metrics = dict.fromkeys(metric for run in runs for metric in headline_metrics(run))
        print_table(
            ["", *(run.variant for run in runs)],
            ([title(metric), *(_cell(run.metrics.get(metric)) for run in runs)] for metric in metrics),
        )
        print()
        for run in runs:
            print(plain(f"{run.variant} (answered {answers_age(run)}): {top_failures(run)}"))
        print(plain("\n".join(judge_standings(runs))))
        if advice := undecided_advice(runs[0]):
            print(plain(f"{runs[0].variant}: {advice}"))
        if stale:
            print(f"Out of date. {stale}")
    # In a clone, make has installed ragaudit where the shell may not find it.
    opener = "make" if project.root == BUNDLE.resolve() else "ragaudit"
    print(f"\nNext: {next_advice(all_steps)}\nOpen the dashboard with `{opener} dashboard`.")
