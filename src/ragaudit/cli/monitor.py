"""`ragaudit monitor`: what fails in production logs, and since when."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ragaudit.cli import _judging as options
from ragaudit.cli import _reading as reading
from ragaudit.cli._shared import JsonFlag, new_app, print_json, writing
from ragaudit.config.params import load_config
from ragaudit.config.parsing import parse_settings
from ragaudit.config.production import ProductionSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.pipeline.panels import standings
from ragaudit.production.alerts import Alert
from ragaudit.production.comparing import TrafficComparison, compare
from ragaudit.production.judging import has_errors
from ragaudit.production.opening import project_logs, read_logs, update
from ragaudit.production.pending import is_behind
from ragaudit.production.store import Logs
from ragaudit.production.summary import LogSummary, project_summary, summarise
from ragaudit.production.traffic import By, Period, day_name, day_number, period_start
from ragaudit.storage.project import Project
from ragaudit.views import production as views

app = new_app()

_SIDE = "A day, FIRST..LAST, version=NAME or DIMENSION=VALUE. Repeat it to narrow the side."


def _stored(project: Project | None) -> tuple[Logs, LogSummary, list[str]]:
    if project is None:
        raise RagauditError("Name the logs, as in `ragaudit monitor logs.jsonl`, or run this in a project.")
    config = load_config(project)
    notes = update(project, config)[0].notes if is_behind(project, config) else []
    logs = project_logs(project, config)
    if not logs.folder.parts():
        raise RagauditError(
            "This project has no logs yet. Name a file, bring one in with `ragaudit import FILE`, or list it "
            "under production.logs in params.yaml."
        )
    return logs, project_summary(logs, project), notes


def _alert_json(alert: Alert, by: By) -> Json:
    period = day_name(period_start(np.array([day_number(alert.day)]), by)[0])
    rates = {"before": alert.before.to_json(), "after": alert.after.to_json()}
    return {"period": period, **alert.to_json(), **rates}


def _as_json(
    summary: LogSummary, periods: Sequence[Period], by: By, comparison: TrafficComparison | None
) -> Json:
    findings = summary.findings
    found: Json = {
        "periods": [
            {
                "period": each.name,
                "traces": each.traces,
                "versions": each.versions,
                "metrics": {name: share.to_json() for name, share in each.metrics.items()},
            }
            for each in periods
        ],
        "alerts": [_alert_json(each, by) for each in findings.alerts],
        "mix_changes": [_alert_json(each, by) for each in findings.mix_changes],
        "topics": [
            each.model_dump(exclude={"examples"})
            | {
                "uncovered": each.uncovered,
                "metrics": {name: r.to_json() for name, r in each.metrics.items()},
            }
            for each in findings.topics
        ],
        "limits": summary.traffic.limits,
    }
    if comparison:
        found["comparison"] = {
            name: each._asdict() | {"before": each.before.to_json(), "after": each.after.to_json()}
            for name, each in comparison.metrics.items()
        }
    return found


@app.command()
def monitor(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Logs: files or folders. Default: the project's."),
    ] = None,
    by: Annotated[By, typer.Option(help="The periods of the rates. Alerts are the same for both.")] = "day",
    since: Annotated[
        str | None, typer.Option(metavar="DAY", help="Only the alerts that were shown from this day on.")
    ] = None,
    before: Annotated[
        list[str] | None, typer.Option(metavar="PART", help=f"Compare from this. {_SIDE}")
    ] = None,
    after: Annotated[list[str] | None, typer.Option(metavar="PART", help="Compare to this.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Write a summary for a scheduled job here.")] = None,
    column: reading.Column = None,
    sheet: reading.Sheet = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Where days begin. Default: UTC.")
    ] = None,
    judged_per_day: Annotated[
        int | None, typer.Option(metavar="N", help="How many traces of a day the judges see. Default: 200.")
    ] = None,
    no_topics: Annotated[bool, typer.Option("--no-topics", help="Do without the embedder.")] = False,
    judge: options.JudgeNames = None,
    refusal: options.Refusal = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    api_key_env: options.ApiKeyEnv = None,
    max_cost_usd: options.MaxCost = None,
    max_calls: options.MaxCalls = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the rates of production logs by period. Exit 1 if the system has demonstrably got worse."""
    project, first = Project.nearest(), day_name(day_number(since)) if since else ""
    if (
        markdown
        and markdown.is_file()
        and any(each.exists() and markdown.samefile(each) for each in files or ())
    ):
        raise RagauditError(f"--markdown {markdown} would overwrite a log. Name another file.")
    how: Json = {"columns": reading.source(Path(), column, sheet).columns or None, "sheet": sheet}
    how |= {"timezone": timezone, "judged_per_day": judged_per_day}
    judging: Json = {"model": model, "base_url": base_url, "api_key_env": api_key_env}
    judging |= {"max_cost_usd": max_cost_usd, "max_calls": max_calls}
    with ExitStack() as stack:
        if files:
            settings = load_config(project).production if project else ProductionSettings()
            panel = options.open_panel(judge, None, refusal=refusal, **judging)
            given = {name: value for name, value in how.items() if value is not None}
            settings = parse_settings(ProductionSettings, settings.model_dump() | given, "The options")
            opened = read_logs(files, panel, settings, project)
            logs, added = stack.enter_context(opened)
            summary, notes = summarise(logs, project, topics=not no_topics), added.notes
        elif no_topics or any(
            each is not None for each in (judge, refusal, *how.values(), *judging.values())
        ):
            raise RagauditError(
                "The options for reading and judging need a FILE. A project's own logs follow params.yaml."
            )
        else:
            logs, summary, notes = _stored(project)
        pins = logs.folder.state().judges
        notes += ["A judge gave errors, and those traces are left out of its rate."] * has_errors(logs)

    traffic, findings = summary.traffic, summary.findings
    shown = {
        name: [each for each in getattr(findings, name) if each.day >= first]
        for name in ("alerts", "mix_changes")
    }
    if earlier := len(findings.alerts) - len(shown["alerts"]):
        notes.append(f"Alerts from before {first}, left out: {earlier:,}.")
    summary, everything = LogSummary(traffic, findings.model_copy(update=shown)), traffic.select([])
    periods, rates = traffic.periods(by, everything, traffic.metrics), traffic.rates(everything)
    comparison = compare(traffic, before or [], after or []) if before or after else None
    standing = standings(project, pins)
    bases = {name: views.basis(name, pins, standing) for name in rates}
    notes += views.limits(summary, rates)
    title, parts = views.headline(summary), views.report(summary, periods, rates, bases, comparison, notes)
    if markdown:
        with writing(markdown) as file:
            file.write(views.as_markdown(title, parts).encode())
    if as_json:
        print_json(_as_json(summary, periods, by, comparison) | {"measured_by": bases, "notes": notes})
    else:
        print(views.as_text(title, parts))
    raise typer.Exit(1 if summary.findings.alerts else 0)
