from pathlib import Path
from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.terminal import plain, print_table
from ragaudit.pipeline.reproducing import differences_from, read_manifest
from ragaudit.storage.project import Project

app = new_app()


@app.command()
def reproduce(
    manifest: Annotated[Path, typer.Argument(help="A run's manifest.json.")],
    variant: Annotated[
        str | None, typer.Option(help="Compare with this variant, not the manifest's own.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say what differs between the run that a manifest describes and now. Exits 1 if anything does."""
    then = read_manifest(manifest)
    found = differences_from(Project.find(), then, variant)
    if as_json:
        print_json(found)
    else:
        if found.changes:
            print_table(
                ["Differs", "Then", "Now"], ((each.what, each.then, each.now) for each in found.changes)
            )
            if then.git_commit:
                print(plain(f"\nThe run was made on top of commit {then.git_commit}."))
        elif not found.unknown:
            print("Nothing differs: settings, components, dataset, corpus and ragaudit's code are the same.")
        for what, why in found.unknown.items():
            print(plain(f"Could not compare {what}: {why}"))
    raise typer.Exit(1 if found.changes else 2 if found.unknown else 0)
