from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.errors import RagauditError
from ragaudit.core.terminal import plain
from ragaudit.pipeline import uncounted
from ragaudit.storage.elsewhere import in_words
from ragaudit.storage.project import Project

app = new_app()


def _lines(restored: uncounted.Restored) -> list[str]:
    lines = [f"Brought back {in_words(restored.counts)}."] if restored.counts else []
    for old, new in restored.judges.items():
        lines.append(
            f"Put back the file of the judge '{old}'."
            if old == new
            else f"The labels of '{old}' now belong to '{new}'."
        )
    if restored.moved_to_dev:
        lines.append(f"Held-out questions that had been seen, and are now on dev: {restored.moved_to_dev:,}.")
    return [*lines, "Next: run `dvc repro`, and commit."] if lines else ["Nothing was brought back."]


@app.command()
def restore(
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="BRANCH", help="Copy the work of this branch, or worktree's folder."),
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(
            metavar="OLD[=NEW]",
            help="Give a renamed judge its labels, or with no NEW put a deleted judge's file back.",
        ),
    ] = None,
    dismiss: Annotated[
        bool, typer.Option("--dismiss", help="Stop naming what is not counted now. Nothing is deleted.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Bring back labels, notes and reviews that exist but are not counted."""
    if sum(map(bool, (source, judge, dismiss))) > 1:
        raise RagauditError("Give only one of --from, --judge and --dismiss at a time.")
    project = Project.find()
    if dismiss:
        dismissed = uncounted.dismiss_uncounted(project)
        result: dict[str, object] = {"dismissed": [each.to_json() for each in dismissed]}
        lines = [f"Dismissed {in_words(each.counts)}." for each in dismissed] or ["Everything is counted."]
    else:
        old, _, new = (judge or "").partition("=")
        restored = (
            uncounted.restore_judge(project, old, new or None)
            if judge
            else uncounted.restore(project, source)
        )
        result, lines = restored.to_json(), _lines(restored)
    left = uncounted.uncounted(project)
    if as_json:
        print_json(result | {"uncounted": [each.to_json() for each in left]})
    else:
        print(plain("\n".join([*lines, *map(str, left)])))
