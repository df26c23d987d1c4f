from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.errors import some_of
from ragaudit.core.terminal import plain
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.comparison import Comparison, compare_stored, parameter_differences
from ragaudit.experiments.pairing import find_run
from ragaudit.experiments.results import judge_standings
from ragaudit.pipeline.staleness import staleness
from ragaudit.storage.project import Project
from ragaudit.views.comparison import comparison_text, not_shown, usage_rows
from ragaudit.views.findings import counted, left_out_in_words

app = new_app()

_SIDE = "A variant, a git revision, a DVC experiment or `workspace`; or REV:VARIANT."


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
        for line in left_out_in_words(run.scoring, run.cases_without_trace):
            print(plain(f"{side}. {line}"))
    if not any(comparison.noise):
        print("Run-to-run noise is not known. Set system.repeats to 3 to measure it.")
    for line in judge_standings([comparison.after]):
        print(plain(line))


@app.command()
def compare(
    a: Annotated[str, typer.Argument(help=_SIDE)],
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

    Exit 1 if any metric is worse, and otherwise 2 if one is not comparable or the results are out of date.
    """
    project = Project.find()
    runs = [find_run(project, a), find_run(project, b)]
    comparison = compare_stored(runs[0], runs[1], metric)
    stale = next((staleness(run.experiment) for run in runs if run.experiment.sha is None), None)
    if as_json:
        print_json(
            comparison.to_json(sensitivity)
            | {"parameters": parameter_differences(runs), "out_of_date": stale}
        )
    else:
        print(comparison_text(comparison, sensitivity, everything))
        if comparison.cases.shared and not everything and (count := not_shown(comparison)):
            print(f"Not shown: {counted(count, 'metric')} that hardly moved. Add --all to see them.")
        print()
        for key, (old, new) in parameter_differences(runs).items():
            print(plain(f"{key}: {old} -> {new}"))
        if comparison.cases.shared:
            for figure, old, new in usage_rows(comparison):
                if everything or {old, new} != {"unknown"}:
                    print(f"{figure}: A {old}, B {new}.")
            _print_caveats(comparison)
        if stale:
            print(plain(f"The workspace's results are out of date. {stale}"))
    findings = {each.finding for each in comparison.metrics.values()}
    raise typer.Exit(1 if "worse" in findings else 2 if stale or "not comparable" in findings else 0)
