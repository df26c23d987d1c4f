"""`ragaudit estimate`: what the next run would cost."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ragaudit.cli import _judging as options
from ragaudit.cli import _reading as reading
from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.config.models import Caps
from ragaudit.config.params import load_config
from ragaudit.config.systems import LiveSettings
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.terminal import print_table
from ragaudit.models.spend import dollars
from ragaudit.pipeline.estimate import Line, forecast
from ragaudit.storage.project import Project
from ragaudit.tables.source import Source

app = new_app()


def _report(lines: list[Line], caps: Caps, as_json: bool, source: Source | None = None) -> None:
    calls = sum(line.estimate.calls for line in lines)
    certain = sum(line.estimate.certain for line in lines)
    costs = [line.estimate.cost_usd for line in lines]
    priced = sum(filter(None, costs))
    cost = None if None in costs else priced
    over = any(
        cap is not None and used > cap for used, cap in ((priced, caps.max_cost_usd), (calls, caps.max_calls))
    )
    if as_json:
        stages = [{"stage": each.stage, "guessed": each.guessed, **each.estimate.to_json()} for each in lines]
        print_json(
            {"calls": calls, "certain": certain, "cost_usd": cost, "over_cap": over, "stages": stages}
            | reading.as_json(source)
        )
        return
    if not lines:
        print("ragaudit would call no model, so that costs nothing.")
        return
    print_table(
        ["Stage", "Model", "Calls", "Stored", "Tokens", "Cost"],
        (
            [
                line.stage,
                each.model,
                f"{'up to ' * line.guessed}{each.calls:,}",
                f"{each.stored:,}",
                f"{each.input_tokens + each.output_tokens:,}",
                dollars(each.cost_usd),
            ]
            for line in lines
            for each in [line.estimate]
        ),
    )
    print(f"\nIn all: {counted(calls, 'call')}, {dollars(cost)}. Retries and hidden reasoning come on top.")
    if certain:
        print(f"Not asked, because a rule is certain of them: {counted(certain, 'verdict')}.")
    if any(line.guessed for line in lines):
        print("“Up to”: the answers to be judged are not there yet, so their length and tokens are guessed.")
    if cost is None:
        print(
            "A model has no known price. Unless its replies report their cost, the cost cap stops the run "
            "after one call. Give it a `price`, or set judge.max_calls."
        )
    if over:
        print(
            "That is over the cap, so the run would stop early. Raise judge.max_cost_usd or judge.max_calls."
        )


@app.command()
def estimate(
    traces: Annotated[
        Path | None, typer.Argument(help="Estimate `ragaudit score` on this file, and not `dvc repro`.")
    ] = None,
    cases: options.Cases = None,
    column: reading.Column = None,
    sheet: reading.Sheet = None,
    qrels: reading.Qrels = None,
    judge: options.JudgeNames = None,
    refusal: options.Refusal = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    cache: options.Cache = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what the next run would cost, without calling a model."""
    if traces is None:
        if cases or judge or refusal or cache or column or sheet or qrels:
            raise RagauditError(
                "--cases, --judge, --refusal, --cache, --column, --sheet and --qrels "
                "go with a file of traces. Name one."
            )
        project = Project.find()
        config = load_config(project)
        config = replace(config, judge=config.judge.overridden("The options", model=model, base_url=base_url))
        _report(list(forecast(project, config)), config.judge, as_json)
        if not as_json and any(isinstance(each, LiveSettings) for each in config.variants.values()):
            print("Not counted: your application is asked each question whose answer is not stored.")
        return
    panel = options.open_panel(judge, cache, refusal=refusal, model=model, base_url=base_url)
    source = reading.source(traces, column, sheet, qrels)
    batches = options.read_batches(source, cases)
    lines = [Line("score", each) for each in panel.estimate(batches)]
    if not panel.asks_model:
        # To meet a bad row, and the unused columns.
        deque(batches, maxlen=0)
    if batches.problem:
        raise batches.problem
    _report(lines, panel.settings, as_json, source)
    if not as_json:
        reading.print_notes(source)
