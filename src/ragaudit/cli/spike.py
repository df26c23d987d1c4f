"""`ragaudit spike`: find out by experiment how the system under test behaves."""

import sys
from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.config.params import load_config
from ragaudit.core.terminal import plain, print_table
from ragaudit.spike.findings import FOLDER, SpikeFinding, save_spike
from ragaudit.storage.project import Project

app = new_app()


def _seen(finding: SpikeFinding) -> str:
    faults = [each for each in finding.checks if each.counts and each.answer == "no"]
    shown = faults or finding.deciding
    if finding.key != "settings":
        return " ".join(each.seen for each in shown)
    if finding.answer == "yes":
        return f"Shown: {', '.join(each.name for each in shown)}."
    return " ".join(f"{each.name}: {each.seen}" for each in shown)


@app.command()
def spike(
    variant: Annotated[str | None, typer.Option(help="The variant to probe. Default: the baseline.")] = None,
    question: Annotated[
        list[str] | None,
        typer.Option(help="A question that your application can answer, in place of dev cases."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find out by experiment how the system under test behaves. It is asked about 25 questions."""
    from ragaudit.spike.run import run_spike

    project = Project.find()
    config = load_config(project)
    found = run_spike(project, config, variant or config.baseline, question or ())
    save_spike(project, found)
    if as_json:
        print_json(found.model_dump(mode="json", exclude={"trials", "code"}))
    else:
        print(f"Spike of {found.description}.\n")
        rows = (
            [f"{n}. {each.question}", each.answer, _seen(each)] for n, each in enumerate(found.findings, 1)
        )
        print_table(["Question", "Finding", "Seen"], rows)
        print(f"\nRequests and replies: {FOLDER}/{found.variant}.json, and the dashboard's Spike page.")
    for problem in found.problems:
        print(f"error: {plain(problem)}", file=sys.stderr)
    raise typer.Exit(found.exit_status)
