from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.errors import RagauditError
from ragaudit.core.terminal import plain, print_table
from ragaudit.evaluators.metrics import NO_FAILURE, title
from ragaudit.experiments.listing import list_runs
from ragaudit.experiments.naming import name_run
from ragaudit.experiments.pairing import find_run
from ragaudit.storage.events import current_person
from ragaudit.storage.project import Project
from ragaudit.views.runs import whereabouts

app = new_app()


@app.command()
def runs(
    run: Annotated[str | None, typer.Argument(help="Only this run, named as for `ragaudit compare`.")] = None,
    name: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help='Name RUN, or else the latest run, and keep it for good. "" undoes.'
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the runs that can be compared, the latest first."""
    project = Project.find()
    listing = list_runs(project)
    if not listing.runs:
        raise RagauditError(next(iter(listing.left_out), "There are no runs yet. Run `dvc repro`."))
    shown = [listing.of(find_run(project, run))] if run else list(listing.runs.values())
    if name is not None:
        chosen = shown[0] if run else listing.latest() or shown[0]
        name_run(chosen, name, current_person(project))
        shown = [list_runs(project).of(chosen.run)]
    if as_json:
        print_json({"runs": [each.to_json() for each in shown], "left_out": listing.left_out})
        return
    rows = (
        [each.label, each.id, whereabouts(each), each.origin.label if each.origin else "", figure]
        for each in shown
        for figure in [each.run.metrics.get(NO_FAILURE, "")]
    )
    print_table(["Run", "Id", "Where and when", "Came from", title(NO_FAILURE)], rows)
    for line in listing.left_out:
        print(plain(f"Not listed: {line}"))
