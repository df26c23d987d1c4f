import logging
import sys
from contextlib import chdir, redirect_stdout
from typing import Annotated

import typer

from ragaudit.cli._judging import MaxCalls, MaxCost
from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.terminal import plain, print_table
from ragaudit.storage.project import Project
from ragaudit.tuning.sweep import SweepRequest, run_sweep
from ragaudit.tuning.sweep_result import Sweep
from ragaudit.views.sweep import SweepText

app = new_app()


def _print(sweep: Sweep) -> None:
    text = SweepText(sweep)
    print_table(text.header, map(text.row, sweep.settings))
    paragraphs = [
        [f"{text.name(each)}: {each.reason}" for each in sweep.settings if each.reason],
        [text.finding, *text.rivals],
        [text.spent, *text.basis, *sweep.notes],
        [f"Experiment {each.experiment}: {text.name(each)}" for each in sweep.settings if each.experiment],
        [f"{command}  # {why}" for command, why in text.commands],
    ]
    for lines in filter(None, paragraphs):
        print(plain("\n".join(["", *lines])))


@app.command()
def sweep(
    overrides: Annotated[
        list[str],
        typer.Option(
            "-S", "--set-param", metavar="KEY=A,B", help="Values to try, as for `dvc exp run`. Repeat it."
        ),
    ],
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="What to choose by. Default: gate.primary_metric.")
    ] = None,
    variant: Annotated[str | None, typer.Option(help="The variant to tune, if not the baseline.")] = None,
    limit: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=MOST", help="A limit to keep besides gate.limits, as in p95_latency_s=2."),
    ] = None,
    thorough: Annotated[
        bool,
        typer.Option("--thorough", help="Drop only settings that are clearly behind, whatever it takes."),
    ] = False,
    finalists: Annotated[int, typer.Option(min=0, help="Keep at most this many as DVC experiments.")] = 3,
    seed: Annotated[int, typer.Option(help="Of the cases' order.")] = 0,
    max_cost_usd: MaxCost = None,
    max_calls: MaxCalls = None,
    as_json: JsonFlag = False,
) -> None:
    """Race settings on the dev cases, and keep the best as DVC experiments. Run it again to resume.

    Exit 1 if no setting keeps the limits, and 2 if a setting or its experiment failed.
    """
    project = Project.find()
    request = SweepRequest(
        overrides=overrides,
        metric=metric,
        variant=variant,
        limits=limit or (),
        seed=seed,
        thorough=thorough,
        finalists=finalists,
        max_cost_usd=max_cost_usd,
        max_calls=max_calls,
    )
    # Progress shows what is spent. An estimate for each setting in each round would bury it.
    logging.getLogger("ragaudit.models.client").setLevel(logging.WARNING)
    # The user's function runs where the pipeline would run it, and what it prints is no part of the result.
    with chdir(project.root), redirect_stdout(sys.stderr):
        result = run_sweep(project, request)
    if as_json:
        print_json(result.report())
    else:
        _print(result)
    failed = result.having("failed") or any(each.reason for each in result.having("best", "tied"))
    raise typer.Exit(2 if failed else 0 if result.best else 1)
