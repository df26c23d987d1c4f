"""`ragaudit export`: the labels as CSV, or a blind sheet to label."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from ragaudit.cli._shared import new_app
from ragaudit.core.errors import RagauditError, counted, suggest
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import open_books
from ragaudit.labels.exchange import export_labels
from ragaudit.labels.sheets import protect_labels, write_drawn_sheet
from ragaudit.storage.events import Author, current_person
from ragaudit.storage.project import Project
from ragaudit.tables.writing import write_csv

app = new_app()


def _sheet(project: Project, out: Path, names: list[str], count: int) -> None:
    from ragaudit.config.params import load_config
    from ragaudit.experiments.pool import load_pool, open_queue

    if len(names) != 1:
        raise RagauditError(f"--to-label needs one `--judge NAME`. {suggest('', load_judges(project))}")
    [(name, judge)] = load_judges(project, names).items()
    # Under another name, so that the Labelling page does not offer the same traces meanwhile.
    reader = Author(name=f"sheet of {current_person(project).name}", kind="person")
    queue = open_queue(project, load_config(project), judge, reader, load_pool(project))
    written = write_drawn_sheet(project, out, name, list(islice(queue.offers(queue.labels()), count)))
    if not written:
        raise RagauditError(
            f"No trace is left to label for {name}. "
            "Run `dvc repro`, or bring in traces with `ragaudit import FILE`."
        )
    print(
        f"Wrote {counted(written, 'trace')} to {out}{', which is all that are left' * (written < count)}.\n"
        f"Have its column `label` filled in with pass or fail, then run `ragaudit import {out}`. "
        "data/sheets/ keeps how they were drawn: commit it."
    )


@app.command()
def export(
    out: Annotated[Path, typer.Argument(metavar="FILE", help="The CSV file to write. A sheet may be xlsx.")],
    judge: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this judge's labels. May be repeated.")
    ] = None,
    to_label: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Write a blind sheet of the queue's next N traces for one judge."
        ),
    ] = None,
) -> None:
    """Write the labels, or a sheet for someone to label. `ragaudit import` reads either back."""
    project = Project.find()
    if to_label:
        _sheet(project, out, judge or [], to_label)
        return
    if out.suffix.lower() != ".csv":
        raise RagauditError(f"{out}: labels are written as CSV. Give a name that ends in .csv.")
    rows = list(export_labels(open_books(project, load_judges(project, judge or ())).values()))
    if not rows:
        raise RagauditError(
            "There are no labels to export. Make some on the dashboard's Labelling page, "
            "or write a sheet to fill in with `--judge NAME --to-label N`."
        )
    protect_labels(project, out)
    write_csv(out, rows)
    print(f"Wrote {counted(len(rows), 'label')} to {out}.")
