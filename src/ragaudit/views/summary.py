"""The workspace's findings, short enough for a terminal."""

from dataclasses import asdict
from datetime import UTC, datetime

from ragaudit.core.bundle import BUNDLE
from ragaudit.core.files import Json
from ragaudit.core.terminal import plain, print_table
from ragaudit.evaluators.failures import describe_mode
from ragaudit.evaluators.metrics import Metric, title
from ragaudit.experiments.results import Run, judge_standings, workspace
from ragaudit.pipeline.steps import next_advice, staleness, steps
from ragaudit.storage.project import Project

_RETRIEVAL = ("hit_rate", "recall", "mrr")


def headline_metrics(run: Run) -> list[str]:
    errors = run.metrics["error_rate"].rate
    return [*_RETRIEVAL, *run.judges, *(["error_rate"] if errors and errors.k else [])]


def top_failures(run: Run, count: int = 3) -> str:
    failures = run.scoring.failures
    if not failures:
        return f"none of {run.scoring.traces:,} traces fails."
    largest = sorted(failures, key=lambda mode: -failures[mode])[:count]
    modes = "; ".join(f"{describe_mode(mode)[0].lower()} {failures[mode]:,}" for mode in largest)
    return f"{sum(failures.values()):,} of {run.scoring.traces:,} traces fail. Most: {modes}."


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
                "answered_at": run.manifest.to_json()["answered_at"],
            }
            for name, run in experiment.runs.items()
        },
        "steps": [asdict(step) for step in all_steps],
        "next": next_advice(all_steps),
    }


def _cell(metric: Metric | None) -> str:
    """On two lines, so that several variants fit a narrow terminal."""
    if metric is None or metric.rate is None:
        return str(metric or Metric(None))
    errors = f"\n{metric.errors:,} with errors" if metric.errors else ""
    return f"{metric.rate.value:.2f} {metric.rate.counts}\n{metric.rate.interval}{errors}"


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
        if stale:
            print(f"Out of date. {stale}")
    # In a clone, make has installed ragaudit where the shell may not find it.
    opener = "make" if project.root == BUNDLE.resolve() else "ragaudit"
    print(f"\nNext: {next_advice(all_steps)}\nOpen the dashboard with `{opener} dashboard`.")
