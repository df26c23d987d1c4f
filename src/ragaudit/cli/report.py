from pathlib import Path
from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json, writing
from ragaudit.experiments.pairing import find_run
from ragaudit.experiments.results import workspace
from ragaudit.pipeline.staleness import staleness
from ragaudit.report.document import render_report
from ragaudit.report.limits import limits
from ragaudit.storage.project import Project
from ragaudit.views.summary import summary

app = new_app()


@app.command()
def report(
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("report.html"),
    variant: Annotated[str | None, typer.Option(help="The variant to lead with [default: baseline].")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="REV", help="Also compare with this revision or experiment.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the workspace's findings as one HTML file. It holds questions, answers and passages."""
    project = Project.find()
    experiment = workspace(project)
    run = experiment.run(variant or next(iter(experiment.variants), "baseline"))
    stale = staleness(experiment)
    earlier = (
        find_run(project, against if ":" in against else f"{against}:{run.variant}") if against else None
    )
    with writing(out) as file:
        file.write(render_report(run, earlier, stale).encode())
    if as_json:
        print_json({"report": str(out), **summary(project), "limits": list(limits(run))})
    else:
        print(f"Wrote {out}." + (f" Its results are out of date. {stale}" if stale else ""))
    raise typer.Exit(2 if stale else 0)
