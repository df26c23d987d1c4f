"""`ragaudit final`: the two measurements that are made sparingly, and recorded."""

from typing import TYPE_CHECKING, Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.config.params import load_config
from ragaudit.core.errors import counted
from ragaudit.core.terminal import plain, print_table
from ragaudit.storage.project import Project

if TYPE_CHECKING:
    from ragaudit.labels.final import FinalRecord

app = new_app()


@app.callback()
def final() -> None:
    """Measure on what was kept out of sight. Each use is recorded, and counted beside its result."""


@app.command("held-out")
def held_out(
    variant: Annotated[
        list[str] | None,
        typer.Option(help="A variant to measure; repeat for more. By default, the baseline."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run and judge the held-out cases. Only the totals are shown."""
    from ragaudit.dataset.heldout import use_in_words
    from ragaudit.evaluators.metrics import title
    from ragaudit.pipeline.heldout import take_measurements
    from ragaudit.views.summary import headline_metrics, top_failures

    project = Project.find()
    config = load_config(project)
    measurements = list(take_measurements(project, config, variant or [config.baseline]))
    if as_json:
        print_json({"uses": measurements[-1].use, "measurements": [each.to_json() for each in measurements]})
        return
    for measurement in measurements:
        run = measurement.as_run(project)
        print(f"{run.variant}, on {measurement.cases:,} of {counted(measurement.heldout, 'held-out case')}\n")
        print_table(
            ["", "Rate (95% interval; count)", "Measured by"],
            ([title(name), run.metrics[name], run.measured_by(name)] for name in headline_metrics(run)),
        )
        print(plain(f"\n{run.variant}: {top_failures(run)}\n{use_in_words(measurement.use)}\n"))


def _print_judge(name: str, record: "FinalRecord") -> None:
    from ragaudit.labels.rates import describe_rate, describe_undecided

    print(f"{name}: {record.standing}")
    if (test := record.test) is None:
        print("  No judge-test labels. Make some on the dashboard's Labelling page.")
        return
    print(f"  TPR {describe_rate(test.tpr)}\n  TNR {describe_rate(test.tnr)}")
    if test.undecided:
        print(f"  {describe_undecided(test)}")
    if test.errors:
        print(
            f"  {counted(test.errors, 'error is', 'errors are')} "
            "in neither rate. Run this again to retry them."
        )
    when = "now" if record.new else f"on {test.at[:10]}, and nothing has changed since"
    uses = sum(use.labelled_by == record.labelled_by for use in record.uses)
    print(f"  Measured {when}. Uses of these judge-test labels so far: {uses}.")


@app.command()
def judges(
    judge: Annotated[
        list[str] | None,
        typer.Option(help="A judge to measure; repeat for more. By default, all with labels."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure the judges on the judge-test labels."""
    from ragaudit.labels.final import exit_status, measure_judges

    project = Project.find()
    records = measure_judges(project, load_config(project), judge or [])
    if as_json:
        print_json({"judges": {name: record.to_json() for name, record in records.items()}})
    else:
        for name, record in records.items():
            _print_judge(name, record)
        if any(record.new for record in records.values()):
            print("Commit data/judge_tests/, and run `dvc repro` to show this beside the judges' numbers.")
    raise typer.Exit(exit_status(records))
