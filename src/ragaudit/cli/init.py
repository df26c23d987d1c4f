import os
import sys
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

import typer

from ragaudit.cli._shared import new_app
from ragaudit.core.errors import RagauditError
from ragaudit.core.secrets import excerpt
from ragaudit.pipeline.scaffold import create_project, require_room

if TYPE_CHECKING:
    from ragaudit.systems.curl.connect import Connection

app = new_app()


def _prompt(question: str, candidates: dict[str, str]) -> str:
    print(question)
    numbered = {str(number): name for number, name in enumerate(candidates, 1)}
    for number, name in numbered.items():
        print(f"  {number}. {name}    {candidates[name]}")
    while (number := typer.prompt("Number").strip()) not in numbered:
        print(f"Type a number from 1 to {len(numbered)}.")
    return numbered[number]


def _connect(command: str, given: dict[str, str | None]) -> "Connection":
    from ragaudit.systems.curl.choices import Choices
    from ragaudit.systems.curl.connect import connect

    if command == "-":
        command = sys.stdin.read()
    elif os.path.isfile(command):  # noqa: PTH113  Path.is_file fails on a long command, and quotes it.
        command = Path(command).read_text("utf-8-sig", "replace")
    return connect(command, Choices(given, _prompt if sys.stdin.isatty() else None))


def _describe(connection: "Connection") -> None:
    trace = connection.trace
    print(f"Your system is in params.yaml. It answered: {excerpt(trace.answer)[:200]}")
    if trace.retrieved:
        print(f"Passages: {len(trace.retrieved)}. The first: {excerpt(trace.retrieved[0].text)[:100]}")
    for note in connection.notes:
        print(note)
    print("It has `version: always`, so every run asks every question again. To reuse answers,")
    print("say there where the application's version comes from: see docs/systems/README.md.")
    print("`ragaudit spike` checks that one question does not affect the next.")
    if connection.to_export:
        print("No key was written anywhere. Before a run, export these with their values from the command:")
    for name, where in connection.to_export.items():
        print(f"  export {name}=...    # {where}")


# Otherwise the error for a command without quotes around it would show its key.
@app.command(context_settings={"allow_extra_args": True})
def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make the project.")],
    example: Annotated[bool, typer.Option("--example", help="Fill it with the fictional example.")] = False,
    from_curl: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help="A curl command that asks your application a question, a file with one, or - for standard "
            "input. It is sent once, to write the system block.",
        ),
    ] = None,
    question: Annotated[
        str | None, typer.Option(metavar="FIELD", help="If --from-curl asks: the request's question.")
    ] = None,
    session: Annotated[
        str | None, typer.Option(metavar="FIELD", help="The request's conversation id, or none.")
    ] = None,
    answer: Annotated[str | None, typer.Option(metavar="PATH", help="The reply's answer.")] = None,
    passages: Annotated[
        str | None, typer.Option(metavar="PATH", help="The reply's passages, or none.")
    ] = None,
    text: Annotated[str | None, typer.Option(metavar="PATH", help="A passage's text.")] = None,
    scores: Annotated[
        str | None, typer.Option(metavar="KIND", help="Scores that rise: distance, worst-first or none.")
    ] = None,
) -> None:
    """Make a project of your own, with git and DVC ready."""
    if context.args:
        raise RagauditError("init takes one folder. Put quotes around a curl command, or put it in a file.")
    given = {
        "question": question,
        "session": session,
        "answer": answer,
        "passages": passages,
        "text": text,
        "scores": scores,
    }
    if from_curl is None and (flags := [name for name, value in given.items() if value]):
        raise RagauditError(f"--{flags[0]} goes with --from-curl. Add the command, or leave it out.")
    if from_curl is not None and example:
        raise RagauditError("The example has a system of its own. Give --example or --from-curl, not both.")
    require_room(folder, example=example)
    connection = None if from_curl is None else _connect(from_curl, given)
    committed, workflow = create_project(
        folder, example=example, system=connection.system if connection else None
    )
    print(f"Made a project in {folder}.")
    if not committed:
        print("It is part of the git repository that was already there: commit it when you are ready.")
        print(f"Its workflow for GitHub Actions is {workflow.path}.")
    if workflow.advice:
        print(workflow.advice)
    if connection:
        _describe(connection)
    if not example:
        describe = "" if connection else ", and describe your system in params.yaml"
        print(f"Put your documents in corpus/{describe}.")
        print("Add cases with `ragaudit import FILE`, or in `ragaudit dashboard`.")
    print(f"Next: cd {quote(str(folder))} && dvc repro")
