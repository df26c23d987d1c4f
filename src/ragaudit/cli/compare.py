from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.errors import some_of
from ragaudit.core.terminal import plain, print_table
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.comparison import Comparison, compare_runs, parameter_differences
from ragaudit.experiments.pairing import find_run
from ragaudit.experiments.results import judge_standings
from ragaudit.pipeline.staleness import staleness
from ragaudit.storage.project import Project

app = new_app()

_SIDE = "A variant, a git revision, a DVC experiment or `workspace`; or REV:VARIANT."


def _print_metrics(comparison: Comparison, wanted: float) -> None:
    print_table(
        ["", "Finding", "A", "B", "B - A (95% interval)", "Cases", "Detects", f"More cases\nfor {wanted:g}"],
        (
            [
                title(name),
                each.finding,
                f"{each.before.value:.2f}",
                f"{each.after.value:.2f}",
                each.difference,
                f"{each.difference.n:,}",
                f"{each.detectable:.2f}" if each.detectable else "nothing",
                f"{each.more_cases(wanted):,}",
            ]
            if each.before and each.after and each.difference
            else [title(name), each.finding]
            for name, each in comparison.metrics.items()
        ),
    )
    print("\nFindings are corrected for the number of metrics. Detects: the change shown 80% of the time.\n")
    for name, each in comparison.metrics.items():
        if each.improved or each.worsened or not each.difference:
            print(plain(f"{title(name)}. {each.sentence}"))
        for how, ids in (("worsened", each.worsened), ("improved", each.improved)):
            if ids:
                print(plain(f"  {how}: {some_of(ids)}"))


def _print_caveats(comparison: Comparison) -> None:
    for side, run, noise in zip("AB", (comparison.before, comparison.after), comparison.noise, strict=True):
        flaky = {name: each for name, each in noise.items() if each.flaky}
        for name, each in flaky.items():
            print(
                plain(
                    f"Noise in {side}, {title(name)}: single runs differ by up to {each.spread:.2f}. "
                    f"{len(each.flaky):,} of {each.cases:,} cases are flaky: {some_of(each.flaky)}."
                )
            )
        if noise and not flaky:
            print(f"Noise in {side}: none. Every repeat of a case had the same result.")
        if errors := max(metric.errors for metric in run.metrics.values()):
            print(f"Errors in {side} left up to {errors:,} traces out of a metric.")
    if not any(comparison.noise):
        print("Run-to-run noise is not known. Set system.repeats to 3 to measure it.")
    for line in judge_standings([comparison.after]):
        print(plain(line))


@app.command()
def compare(
    a: Annotated[str, typer.Argument(help=_SIDE)],
    b: Annotated[str, typer.Argument(help="The same. A revision alone means its baseline.")] = "workspace",
    sensitivity: Annotated[
        float,
        typer.Option(min=0.001, max=1, help="Say how many more cases would show a change of this size."),
    ] = 0.05,
    as_json: JsonFlag = False,
) -> None:
    """Say, case by case, whether B is better or worse than A.

    Exit 1 if a metric is worse, and otherwise 2 if one is not comparable or the results are out of date.
    """
    project = Project.find()
    runs = [find_run(project, a), find_run(project, b)]
    comparison = compare_runs(*runs)
    stale = next((staleness(run.experiment) for run in runs if run.experiment.sha is None), None)
    if as_json:
        print_json(
            comparison.to_json(sensitivity)
            | {"parameters": parameter_differences(runs), "out_of_date": stale}
        )
    else:
        print(plain(f"A is {runs[0].name} and B is {runs[1].name}. {comparison.cases.sentence}"))
        for key, (old, new) in parameter_differences(runs).items():
            print(plain(f"  {key}: {old} -> {new}"))
        if comparison.cases.shared:
            print()
            _print_metrics(comparison, sensitivity)
            print()
            for row in comparison.usage_rows():
                print("{}: A {}, B {}.".format(*row))
            _print_caveats(comparison)
        if stale:
            print(plain(f"The workspace's results are out of date. {stale}"))
    findings = {each.finding for each in comparison.metrics.values()}
    raise typer.Exit(1 if "worse" in findings else 2 if stale or "not comparable" in findings else 0)
