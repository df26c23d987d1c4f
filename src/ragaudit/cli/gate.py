from pathlib import Path
from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json, writing
from ragaudit.gate.decision import EXIT_STATUS
from ragaudit.gate.project import run_gate
from ragaudit.storage.project import Project
from ragaudit.views.gate import as_junit, as_markdown, decision_text

app = new_app()


@app.command()
def gate(
    against: Annotated[
        str,
        typer.Option(metavar="REV", help="A git revision or DVC experiment with results, or REV:VARIANT."),
    ],
    variant: Annotated[str | None, typer.Option(help="The variant to check, if not the baseline.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Write a summary for a pull request here.")] = None,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML here.")] = None,
    to_label: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the undecided answers that it needs labelled to this CSV or xlsx sheet.",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check the workspace's results against the allowed drops, floors and limits under `gate` in params.yaml.

    Exit 0 for a pass, 1 for a demonstrated regression, and 2 when it cannot decide.
    """
    decision = run_gate(Project.find(), against, variant, to_label)
    for path, report in ((markdown, as_markdown(decision).encode()), (junit, as_junit(decision))):
        if path:
            with writing(path) as file:
                file.write(report)
    if as_json:
        print_json(decision.to_json())
    else:
        print(decision_text(decision))
    raise typer.Exit(EXIT_STATUS[decision.status])
