"""The workspace's findings, short enough for a terminal."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from ragaudit.core.bundle import BUNDLE
from ragaudit.core.errors import counted
from ragaudit.core.files import Json
from ragaudit.core.terminal import plain, table_text
from ragaudit.evaluators.metrics import Metric, title
from ragaudit.experiments.corrected import Corrected, corrected
from ragaudit.experiments.pairing import todays_labels
from ragaudit.experiments.results import Run, judge_standings
from ragaudit.pipeline.last_error import last_error
from ragaudit.pipeline.staleness import staleness
from ragaudit.pipeline.steps import next_advice, steps
from ragaudit.pipeline.uncounted import uncounted
from ragaudit.stats.corrected import Estimate
from ragaudit.storage.project import Project
from ragaudit.views.findings import (
    Ways,
    failures_in_words,
    headline,
    left_out_in_words,
    lengths_in_words,
    undecided_in_words,
)
from ragaudit.views.settled import as_judged, settled_workspace


def headline_metrics(run: Run) -> list[str]:
    return headline(run.metrics, run.judges)


def top_failures(run: Run) -> str:
    """With the traces that left a rate."""
    return " ".join(
        [failures_in_words(run.scoring), *left_out_in_words(run.scoring, run.manifest.cases_without_trace)]
    )


def corrected_by_people(runs: Sequence[Run]) -> dict[Run, dict[str, Corrected]]:
    """By judge, the rates that people's labels have corrected. These are the main figures."""
    labelled = todays_labels(runs[0].experiment.project) if runs else {}
    found = {
        run: {name: corrected(as_judged(run), name) for name in run.judges if labelled.get(name)}
        for run in runs
    }
    return {
        run: {name: each for name, each in row.items() if each and each.estimate and each.by_people}
        for run, row in found.items()
    }


def main_figure(run: Run, metric: str, by_people: Mapping[str, Corrected]) -> Metric | Estimate:
    return (metric in by_people and by_people[metric].estimate) or run.metrics[metric]


def undecided_advice(run: Run, with_corrected_rate: Container[str]) -> str | None:
    label = "the dashboard's Labelling page, or `ragaudit export sheet.xlsx --judge NAME --to-label 50`"
    still_open = {name: metric for name, metric in run.metrics.items() if name not in with_corrected_rate}
    return undecided_in_words(still_open, Ways("judge.model in params.yaml", label))


def answers_age(run: Run) -> str:
    """Of the oldest answer, since stored answers are reused while nothing changes."""
    if not (answered := run.manifest.answered_at):
        return "at an unknown time"
    seconds = (datetime.now(UTC) - datetime.fromisoformat(answered.oldest).astimezone(UTC)).total_seconds()
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if (count := int(seconds // length)) > 0:
            return f"{counted(count, unit)} ago"
    return "just now"


def summary(project: Project) -> Json:
    experiment, runs = settled_workspace(project)
    stale = staleness(experiment)
    all_steps = steps(experiment, stale)
    by_people = corrected_by_people(runs)
    return {
        "out_of_date": stale,
        "error": last_error(project),
        "variants": {
            run.variant: {
                "metrics": {
                    m: value.to_json()
                    | {"footing": run.measured_by(m)}
                    | (
                        {"corrected": (each := by_people[run].get(m)) and each.to_json()}
                        if m in run.judges
                        else {}
                    )
                    for m, value in run.metrics.items()
                },
                "failures": run.scoring.failures,
                "median_answer_length": run.scoring.median_answer_length,
                "median_context_length": run.scoring.median_context_length,
                "by_k": [each.to_json() for each in run.scoring.by_k],
                "undecided": run.scoring.undecided,
                "unjudged": run.scoring.unjudged,
                "left_out": [each.to_json() for each in run.scoring.left_out],
                "answered_at": run.manifest.to_json()["answered_at"],
            }
            for run in runs
        },
        "uncounted": [each.to_json() for each in uncounted(project)],
        "steps": [asdict(step) for step in all_steps],
        "next": next_advice(all_steps),
    }


def _cell(run: Run, name: str, by_people: Corrected | None) -> str:
    """On several lines, so that several variants fit a narrow terminal."""
    metric = (as_judged(run) if by_people else run).metrics.get(name)
    if metric is None or not metric.n:
        return str(metric or Metric(None))
    errors = f"\n{metric.errors:,} with errors" if metric.errors else ""
    if by_people and (rate := by_people.estimate):
        return (
            f"{rate.value:.2f} corrected\n{rate.low:.2f} to {rate.high:.2f}\njudge: {metric.figure}{errors}"
        )
    if metric.undecided:
        return f"{metric.figure}\n{metric.counts}\n({metric.interval}){errors}"
    return f"{metric.figure} {metric.counts}\n{metric.interval}{errors}"


def _lines(project: Project, up_to_date: bool) -> Iterator[object]:
    experiment, runs = settled_workspace(project)
    stale = None if up_to_date else staleness(experiment)
    all_steps = steps(experiment, stale)
    if runs:
        yield f"\n{all_steps[1].state}. Each rate has its count and 95% interval.\n"
        by_people = corrected_by_people(runs)
        metrics = dict.fromkeys(metric for run in runs for metric in headline_metrics(run))
        yield table_text(
            ["", *(run.variant for run in runs)],
            (
                [title(metric), *(_cell(run, metric, by_people[run].get(metric)) for run in runs)]
                for metric in metrics
            ),
        )
        yield ""
        for run in runs:
            yield f"{run.variant} (answered {answers_age(run)}): {top_failures(run)}"
        if lengths := lengths_in_words(runs[0].scoring):
            yield f"{runs[0].variant}: {lengths}"
        yield "\n".join(judge_standings(runs))
        for judge, each in by_people[runs[0]].items():
            yield f"{runs[0].variant}, {judge}. {each}"
        if advice := undecided_advice(runs[0], by_people[runs[0]]):
            yield f"{runs[0].variant}: {advice}"
        if stale:
            yield f"Out of date. {stale}"
    if error := last_error(project):
        yield error
    yield from uncounted(project)
    # In a clone, make has installed ragaudit where the shell may not find it.
    opener = "make" if project.root == BUNDLE.resolve() else "ragaudit"
    yield f"\nNext: {next_advice(all_steps)}\nOpen the dashboard with `{opener} dashboard`."


def summary_text(project: Project, *, up_to_date: bool = False) -> str:
    return "\n".join(map(plain, _lines(project, up_to_date)))
