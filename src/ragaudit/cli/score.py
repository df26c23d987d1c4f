"""`ragaudit score`: evaluate recorded traces."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, get_args

import typer

from ragaudit.cli import _judging as options
from ragaudit.cli import _reading as reading
from ragaudit.cli._shared import JsonFlag, new_app, print_json, writing
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import Json
from ragaudit.core.records import Result, Score
from ragaudit.core.terminal import plain
from ragaudit.evaluators.streaming import stream_scores
from ragaudit.evaluators.totals import Totals
from ragaudit.pipeline.panels import noting_seen, standings
from ragaudit.storage.project import Project
from ragaudit.views.findings import Ways
from ragaudit.views.scored import ScoredSummary

app = new_app()


def _write(scores: Iterator[Score], out: Path | None, totals: Totals) -> BaseException | None:
    """Gives what stopped the scoring. If that came before any score, `out` is left as it was."""
    with writing(out) if out else nullcontext() as file:
        try:
            for score in scores:
                if file:
                    file.write(score.to_line())
                totals.add(score)
        except (RagauditError, KeyboardInterrupt) as stop:
            if not totals.traces:
                raise
            return stop
        if not totals.traces:
            raise RagauditError("The file holds no traces. Each row needs at least a question and an answer.")
    return None


def _as_json(summary: ScoredSummary, complete: bool) -> Json:
    findings, results = summary.findings.to_json(), summary.totals.results
    return {
        **findings,
        "complete": complete,
        "metrics": {name: metric.to_json() for name, metric in summary.metrics.items()},
        "judges": {
            name: pin.to_json()
            | {result: results[name][result] for result in get_args(Result)}
            | {"standing": summary.standings[name]}
            for name, pin in summary.judges.items()
            if results[name]
        },
        "spend": summary.spend.to_json(),
    }


@app.command()
def score(
    traces: Annotated[
        Path, typer.Argument(help="Traces: JSON Lines, JSON, CSV, xlsx, Parquet, YAML or a TREC run.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For the scores, a JSON line each; - for a pipe.")
    ] = None,
    cases: options.Cases = None,
    column: reading.Column = None,
    sheet: reading.Sheet = None,
    qrels: reading.Qrels = None,
    judge: options.JudgeNames = None,
    refusal: options.Refusal = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    api_key_env: options.ApiKeyEnv = None,
    concurrency: options.Concurrency = None,
    cache: options.Cache = None,
    max_cost_usd: options.MaxCost = None,
    max_calls: options.MaxCalls = None,
    as_json: JsonFlag = False,
) -> None:
    """Evaluate recorded traces. Exits 2 if any could not be judged; the scores so far are still written."""
    inputs = [each for each in (traces, cases, qrels) if each and each.exists()]
    if out and out.is_file() and any(map(out.samefile, inputs)):
        raise RagauditError(f"--out {out} would overwrite an input. Name another file.")
    panel = options.open_panel(
        judge,
        cache,
        refusal=refusal,
        model=model,
        base_url=base_url,
        api_key_env=api_key_env,
        concurrency=concurrency,
        max_cost_usd=max_cost_usd,
        max_calls=max_calls,
    )
    totals = Totals(panel.judges)
    source = reading.source(traces, column, sheet, qrels)
    project, scores = Project.nearest(), stream_scores(panel, options.read_batches(source, cases))
    stop = _write(noting_seen(project, scores), out, totals)
    pins = panel.pins()
    ways = Ways("--model", "`ragaudit import` them into a project, for its Labelling page")
    summary = ScoredSummary(totals, pins, standings(project, pins), panel.spend, ways)
    if as_json:
        print_json(_as_json(summary, complete=stop is None) | reading.as_json(source))
    else:
        print(summary)
        reading.print_notes(source)
        print(
            plain(f"Wrote {counted(totals.traces, 'score')} to {out}.")
            if out
            else "For each trace's verdicts and their reasons, add `--out scores.jsonl`."
        )
    if stop:
        raise stop
    errors = [reason for (_, result), reason in totals.first_reason.items() if result == "error"]
    counts = totals.results.values()
    judged = sum(each.total() - each["skip"] for each in counts)
    panel.settings.check_errors(sum(each["error"] for each in counts), judged, errors)
