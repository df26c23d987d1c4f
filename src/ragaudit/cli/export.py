"""`ragaudit export`: labels as CSV."""

from pathlib import Path
from typing import Annotated

import typer

from ragaudit.cli._shared import new_app
from ragaudit.core.errors import RagauditError
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import open_books
from ragaudit.labels.exchange import export_labels
from ragaudit.storage.project import Project
from ragaudit.tables.writing import write_csv

app = new_app()


@app.command()
def export(
    out: Annotated[Path, typer.Argument(metavar="FILE", help="The CSV file to write.")],
    judge: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this judge's labels. May be repeated.")
    ] = None,
) -> None:
    """Write labels as CSV, which `ragaudit import` reads back."""
    if out.suffix.lower() != ".csv":
        raise RagauditError(f"{out}: labels are written as CSV. Give a name that ends in .csv.")
    project = Project.find()
    rows = list(export_labels(open_books(project, load_judges(project, judge or ())).values()))
    if not rows:
        raise RagauditError("There are no labels to export. Make some on the dashboard's Labelling page.")
    write_csv(out, rows)
    print(f"Wrote {len(rows):,} labels to {out}.")
