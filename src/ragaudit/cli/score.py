"""`ragaudit score`: evaluate recorded traces."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ragaudit.cli import _judging as options
from ragaudit.cli._shared import JsonFlag, new_app, print_json, writing
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.records import Score
from ragaudit.core.terminal import plain, print_table
from ragaudit.evaluators.metrics import title
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.streaming import stream_scores
from ragaudit.evaluators.totals import Totals
from ragaudit.labels.standing import Validation
from ragaudit.storage.project import VALIDATION, Project

app = new_app()

_RETRIEVAL = ("hit_rate", "recall", "mrr", "document_hit_rate")


def _write(scores: Iterator[Score], out: Path, tally: Totals) -> BaseException | None:
    """Gives what stopped the scoring. If that came before any score, `out` is left as it was."""
    with writing(out) as file:
        try:
            for score in scores:
                file.write(score.to_line())
                tally.add(score)
        except (RagauditError, KeyboardInterrupt) as stop:
            if not tally.traces:
                raise
            return stop
        if not tally.traces:
            raise RagauditError("The file holds no traces. Each row needs at least a question and an answer.")
    return None


def _judges(panel: Panel, tally: Totals) -> dict[str, Json]:
    project = Project.nearest()
    path = project.root / VALIDATION if project else None
    validation = Validation.load(path) if path and path.exists() else Validation()
    judges = {}
    for name, pin in panel.pins().items():
        counts = {result: tally.results[name][result] for result in ("pass", "fail", "error", "skip")}
        judges[name] = pin.to_json() | counts | {"standing": validation.standing(name, pin)}
    return judges


def _print(panel: Panel, tally: Totals, out: Path) -> None:
    metrics, judges = tally.metrics(), _judges(panel, tally)
    rows = []
    pins = panel.pins()
    for name, judge in judges.items():
        footing = f"{pins[name].judged_by}; {judge['standing']}"
        if judge["skip"] == tally.traces:
            footing = tally.first_reason[name, "skip"]
        rows.append([title(name), metrics[name], f"{judge['skip']:,}", footing])
    rows += [[title(name), metrics[name], "", "exact"] for name in _RETRIEVAL if metrics[name].rate]
    print_table(["", "Rate (95% interval; count)", "Skipped", "Judged by"], rows)
    if any(judge["by"] == "rule" and not panel.judges[name].rule for name, judge in judges.items()):
        print("\nThe offline rules compare words, not meaning. For a model's judgement, add --model.")
    spend = f" {panel.spend}." if panel.asks_model else ""
    print(plain(f"Wrote {tally.traces:,} score{'s' * (tally.traces != 1)} to {out}.{spend}"))


@app.command()
def score(
    traces: Annotated[Path, typer.Argument(help="Traces: JSON Lines, JSON, CSV or xlsx.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="For the scores, a JSON line each; - for a pipe.")
    ],
    cases: options.Cases = None,
    judge: options.JudgeNames = None,
    refusal: options.Refusal = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    cache: options.Cache = None,
    max_cost_usd: options.MaxCost = None,
    max_calls: options.MaxCalls = None,
    as_json: JsonFlag = False,
) -> None:
    """Evaluate recorded traces. Exits 2 if any could not be judged; the scores so far are still written."""
    if out.is_file() and any(each and out.samefile(each) for each in (traces, cases)):
        raise RagauditError(f"--out {out} would overwrite an input. Name another file.")
    panel = options.open_panel(
        judge,
        cache,
        refusal=refusal,
        model=model,
        base_url=base_url,
        concurrency=concurrency,
        max_cost_usd=max_cost_usd,
        max_calls=max_calls,
    )
    tally = Totals(panel.judges)
    stop = _write(stream_scores(panel, options.read_batches(traces, cases)), out, tally)
    if as_json:
        metrics = {name: metric.to_json() for name, metric in tally.metrics().items()}
        report = {"traces": tally.traces, "complete": stop is None, "metrics": metrics}
        print_json(report | {"judges": _judges(panel, tally), "spend": panel.spend.to_json()})
    else:
        _print(panel, tally, out)
    if stop:
        raise stop
    errors = [reason for (_, result), reason in tally.first_reason.items() if result == "error"]
    counts = tally.results.values()
    judged = sum(each.total() - each["skip"] for each in counts)
    panel.settings.check_errors(sum(each["error"] for each in counts), judged, errors)
