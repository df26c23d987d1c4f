from collections.abc import Iterator, Mapping
from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.errors import RagauditError, counted, out_of, some_of
from ragaudit.core.terminal import plain
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.comparison import Comparison, compare_stored, parameter_differences
from ragaudit.experiments.listing import Listing, list_runs
from ragaudit.experiments.pairing import find_run
from ragaudit.experiments.results import Run, judge_standings
from ragaudit.pipeline.staleness import staleness
from ragaudit.storage.project import Project
from ragaudit.views.comparison import comparison_text, not_shown, usage_rows
from ragaudit.views.differences import value_in_words
from ragaudit.views.findings import left_out_in_words
from ragaudit.views.runs import whereabouts

app = new_app()

_SIDE = "A variant, a git revision, a DVC experiment, `workspace`, REV:VARIANT, or a run's name or id."


def _print_caveats(comparison: Comparison) -> None:
    for side, run, noise in zip("AB", (comparison.before, comparison.after), comparison.noise, strict=True):
        flaky = {name: each for name, each in noise.items() if each.flaky}
        for name, each in flaky.items():
            print(
                plain(
                    f"Noise in {side}, {title(name)}: single runs differ by up to {each.spread:.2f}. "
                    f"{out_of(len(each.flaky), each.cases, 'case', 'is', 'are')} "
                    f"flaky: {some_of(each.flaky)}."
                )
            )
        if noise and not flaky:
            print(f"Noise in {side}: none. Every repeat of a case had the same result.")
        for line in left_out_in_words(run.scoring, run.cases_without_trace):
            print(plain(f"{side}. {line}"))
    if not any(comparison.noise):
        print("Run-to-run noise is not known. Set system.repeats to 3 to measure it.")
    for line in judge_standings([comparison.after]):
        print(plain(line))


def _latest_pair(listing: Listing) -> list[Run]:
    if not (latest := listing.latest()):
        raise RagauditError("There are no runs yet. Run `dvc repro`.")
    if not latest.origin:
        raise RagauditError(
            f"The latest run, {latest.label}, came from no earlier one. Try a change, as with "
            "`dvc exp run -S KEY=VALUE`, or name two of the runs that `ragaudit runs` lists."
        )
    return [latest.origin.run, latest.run]


def _what_names_meant(listing: Listing, asked: Mapping[str, Run]) -> Iterator[str]:
    for name, run in asked.items():
        listed = listing.called(name)
        if listed and listed.id != run.id:
            yield f"{name} is {run.name} here. For the earlier run of that name, write {listed.id}."
        elif not listed and run.experiment.kind == "kept":
            yield f"{name} has no committed results, so it stands for the run that was made on it."


@app.command()
def compare(
    a: Annotated[str | None, typer.Argument(help=_SIDE)] = None,
    b: Annotated[str, typer.Argument(help="The same. A revision alone means its baseline.")] = "workspace",
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="The primary metric, if not gate.primary_metric.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Show the metrics that did not move, too.")
    ] = False,
    sensitivity: Annotated[
        float,
        typer.Option(min=0.001, max=1, help="Say how many more cases would show a change of this size."),
    ] = 0.05,
    as_json: JsonFlag = False,
) -> None:
    """Say, case by case, whether B is better or worse than A.

    With neither, B is the latest run and A the one that it came from.

    Exit 1 if any metric is worse, and otherwise 2 if one is not comparable or the results are out of date.
    Precision counts only as the primary metric.
    """
    project = Project.find()
    listing = list_runs(project)
    runs = [find_run(project, a), find_run(project, b)] if a is not None else _latest_pair(listing)
    listed = [listing.of(run) for run in runs]
    comparison = compare_stored(runs[0], runs[1], metric)
    stale = next((staleness(run.experiment) for run in runs if run.experiment.kind == "workspace"), None)
    if as_json:
        print_json(
            comparison.to_json(sensitivity)
            | {"parameters": parameter_differences(runs), "out_of_date": stale}
            | {"runs": {"before": listed[0].to_json(), "after": listed[1].to_json()}}
        )
    else:
        names = [f"{each.label} ({whereabouts(each)})" for each in listed]
        print(comparison_text(comparison, sensitivity, everything, names))
        for line in _what_names_meant(listing, {a: runs[0], b: runs[1]} if a is not None else {}):
            print(plain(line))
        if runs[0].id == runs[1].id:
            print("A and B are the same run. `ragaudit compare` alone takes the latest change.")
        if comparison.cases.shared and not everything and (count := not_shown(comparison)):
            print(f"Not shown: {counted(count, 'metric')} that hardly moved. Add --all to see them.")
        print()
        for key, values in parameter_differences(runs).items():
            print(plain(f"{key}: " + " -> ".join(value_in_words(key, each) for each in values)))
        if comparison.cases.shared:
            for figure, old, new in usage_rows(comparison):
                if everything or {old, new} != {"unknown"}:
                    print(f"{figure}: A {old}, B {new}.")
            _print_caveats(comparison)
        if stale:
            print(plain(f"The workspace's results are out of date. {stale}"))
    incomparable = any(each.finding == "not comparable" for each in comparison.metrics.values())
    raise typer.Exit(1 if comparison.has_regression else 2 if stale or incomparable else 0)
