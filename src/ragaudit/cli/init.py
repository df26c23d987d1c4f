from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from ragaudit.cli._shared import new_app
from ragaudit.pipeline.scaffold import create_project

app = new_app()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make the project.")],
    example: Annotated[bool, typer.Option("--example", help="Fill it with the fictional example.")] = False,
) -> None:
    """Make a project of your own, with git and DVC ready."""
    committed, workflow = create_project(folder, example=example)
    print(f"Made a project in {folder}.")
    if not committed:
        print("It is part of the git repository that was already there: commit it when you are ready.")
        print(f"Its workflow for GitHub Actions is {workflow.path}.")
    if workflow.advice:
        print(workflow.advice)
    if not example:
        print("Put your documents in corpus/, and describe your system in params.yaml.")
        print("Add cases with `ragaudit import FILE`, or in `ragaudit dashboard`.")
    print(f"Next: cd {quote(str(folder))} && dvc repro")
