from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.errors import counted
from ragaudit.core.terminal import plain, print_table
from ragaudit.evaluators.metrics import title
from ragaudit.sabotage.matrix import LEGEND, MATRIX, BreakageResult, Matrix, save_matrix
from ragaudit.storage.project import Project

app = new_app()


def _noticed_by(row: BreakageResult, metrics: list[str]) -> str:
    cells = sorted(row.cells.items(), key=lambda item: (not item[1].fails_gate, -item[1].worsened))
    return "; ".join(
        f"{title(name)} {cell}{'*' * cell.fails_gate}"
        for name, cell in cells
        if cell.worsened and name in metrics
    )


def _print(matrix: Matrix) -> None:
    print(f"Sabotage of {matrix.variant}, on {counted(matrix.cases, 'dev case')}.\n")
    print_table(
        ["Change", "Outcome", "Noticed", "Gate fails from", "By evaluator (* fails the gate)"],
        (
            [
                row.name,
                row.outcome,
                f"{row.noticed:,}/{row.changed:,}" + f", {row.undecided:,} undecided" * bool(row.undecided)
                if row.changed
                else "",
                f"{row.caught_from:.0%}" if row.caught_from else "",
                row.reason or _noticed_by(row, matrix.metrics),
            ]
            for row in matrix.rows
        ),
    )
    print(plain(f"\n{LEGEND}\n{matrix.footing}\n\n{matrix.summary}"))


@app.command()
def sabotage(
    variant: Annotated[str | None, typer.Option(help="The variant to break, if not the baseline.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Make only this change, and store nothing.")
    ] = None,
    cases: Annotated[int | None, typer.Option(min=1, help="Use at most this many dev cases.")] = None,
    spend: Annotated[bool, typer.Option("--spend", help="Allow calls to models and to the system.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Break the system and its traces on purpose, and show what the evals catch.

    Exit 1 if a breakage slips through or a harmless change trips the gate. Otherwise 2 if one gave an error,
    or the gate cannot decide on one.
    """
    from ragaudit.sabotage.trial import run_sabotage

    project = Project.find()
    matrix = run_sabotage(project, variant, only=only or (), limit=cases, spend=spend)
    if not only:
        save_matrix(project, matrix)
    if as_json:
        print_json(matrix.to_json())
    else:
        _print(matrix)
        if not only:
            print(f"Stored in {MATRIX}. The dashboard's Sabotage page shows cases that went unnoticed.")
    incomplete = matrix.named("error", "cannot decide") or all(row.reason for row in matrix.rows)
    raise typer.Exit(1 if matrix.named("slipped through", "false alarm") else 2 if incomplete else 0)
