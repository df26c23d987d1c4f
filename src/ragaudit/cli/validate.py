"""`ragaudit validate LABELLED --judge NAME`: measure a judge on traces that carry a label."""

from pathlib import Path
from typing import Annotated

import typer

from ragaudit.cli import _reading as reading
from ragaudit.cli._judging import ApiKeyEnv, BaseUrl, Cache, Concurrency, MaxCalls, MaxCost, Model, open_panel
from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.config.params import load_config
from ragaudit.config.validation import ValidationSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.terminal import plain
from ragaudit.labels.rates import describe_rate, describe_undecided
from ragaudit.labels.standing import LabelCounts, below, too_few
from ragaudit.labels.table import TableRates, measure_panel, measure_recorded, rows_for
from ragaudit.storage.project import Project
from ragaudit.tables.labelled import forget_label_columns, read_labelled

app = new_app()


def _print(judge: str, standing: str, rates: TableRates, unlabelled: int) -> None:
    lines = [
        f"{judge}, decided by {rates.decided_by}: {standing}",
        f"TPR {describe_rate(rates.tpr)}: of the answers labelled pass, the share that it passed",
        f"TNR {describe_rate(rates.tnr)}: of the answers labelled fail, the share that it failed",
        *filter(None, [describe_undecided(rates)]),
    ]
    for title, count, first in (
        ("Errors, in neither rate", rates.errors, rates.first_reasons["errors"]),
        ("Rows that the judge does not apply to", rates.skipped, rates.first_reasons["skipped"]),
        ("Rows with no label", unlabelled, None),
        ("Left out, as questions of the prompt's examples", rates.few_shot, None),
        (
            "Left out, as judge-test questions, which only `ragaudit final judges` measures",
            rates.judge_test,
            None,
        ),
    ):
        if count:
            lines.append(f"{title}: {count:,}." + (f" The first: {first}" if first else ""))
    if rates.labelled_by == "model":
        lines.append("A model made some or all of these labels, so this is no check against people.")
    print(plain("\n".join(lines)))


@app.command()
def validate(
    labelled: Annotated[Path, typer.Argument(help="Traces with a `label` column of pass or fail.")],
    judge: Annotated[
        str, typer.Option(metavar="NAME", help="The judge whose question the labels answer, by name or file.")
    ],
    verdicts: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Use this column's verdicts, made elsewhere: pass or fail, yes or no."
        ),
    ] = None,
    column: reading.Column = None,
    sheet: reading.Sheet = None,
    model: Model = None,
    base_url: BaseUrl = None,
    api_key_env: ApiKeyEnv = None,
    concurrency: Concurrency = None,
    cache: Cache = None,
    max_cost_usd: MaxCost = None,
    max_calls: MaxCalls = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure a judge on traces that carry a label.

    Exit status 1: enough labels show it below the required rates. 2: some verdicts are errors, or a rate
    has no labels.
    """
    project = Project.nearest()
    is_file = judge.lower().endswith((".yaml", ".yml"))
    name = Path(judge).stem if is_file else judge
    source = reading.source(labelled, column, sheet)
    rows, unlabelled = rows_for(name, read_labelled(source), labelled)
    forget_label_columns(source, verdicts)
    if verdicts is None:
        options = {"concurrency": concurrency, "max_cost_usd": max_cost_usd, "max_calls": max_calls}
        panel = open_panel(
            [judge], cache, refusal=None, model=model, base_url=base_url, api_key_env=api_key_env, **options
        )
        rates = measure_panel(rows, panel, project)
    elif model or base_url:
        raise RagauditError("--verdicts reads verdicts that were made elsewhere. Leave out --model.")
    else:
        rates = measure_recorded(rows, verdicts)

    settings = load_config(project).validation if project else ValidationSettings()
    few, low = too_few(LabelCounts.behind(rates), settings), below(rates, settings)
    standing = few or low or "meets the required rates"
    if as_json:
        report = {"judge": name, **rates.to_json(), "unlabelled": unlabelled, "standing": standing}
        print_json(report | reading.as_json(source))
    else:
        _print(name, standing, rates, unlabelled)
        reading.print_notes(source)
    if rates.errors or not (rates.tpr and rates.tnr):
        raise typer.Exit(2)
    raise typer.Exit(1 if low and not few else 0)
