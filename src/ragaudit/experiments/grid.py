"""Cases by runs: how each case went in a reference and in other runs, and which repeats show that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from ragaudit.core.records import Score
from ragaudit.experiments.alignment import by_case
from ragaudit.experiments.changes import goodness
from ragaudit.experiments.comparison import Comparison

Move = Literal["worse", "better", "undecided"]


@dataclass(frozen=True, slots=True)
class Cell:
    """One case in one run. It has no scores if the run lacks the case."""

    scores: Sequence[Score]
    # Against the reference, as the comparison counts it.
    move: Move | None = None
    # The reference had another question, expected answer or evidence under this id.
    edited: bool = False


@dataclass(frozen=True, slots=True)
class CaseRow:
    """The reference's cell comes first."""

    case_id: str
    cells: Sequence[Cell]

    @property
    def scores(self) -> Iterator[Score]:
        return (score for cell in self.cells for score in cell.scores)

    @property
    def moves(self) -> set[Move]:
        return {cell.move for cell in self.cells if cell.move}


def _moves(comparison: Comparison, metric: str) -> dict[str, Move]:
    if not (found := comparison.metrics.get(metric)):
        return {}
    cases: dict[Move, list[str]] = {
        "undecided": found.undecided,
        "better": found.improved,
        "worse": found.worsened,
    }
    return {case: move for move, ids in cases.items() for case in ids}


def case_grid(
    reference: Sequence[Score], others: Sequence[tuple[Sequence[Score], Comparison]], metric: str
) -> list[CaseRow]:
    """Every case of any run: those that got worse, then better, then undecided, then the rest."""
    columns = [{case: Cell(scores) for case, scores in by_case(reference).items()}]
    for scores, comparison in others:
        moves, edited = _moves(comparison, metric), set(comparison.cases.edited)
        columns.append(
            {case: Cell(each, moves.get(case), case in edited) for case, each in by_case(scores).items()}
        )
    absent, cases = Cell(()), dict.fromkeys(case for column in columns for case in column)
    rows = [CaseRow(case, [column.get(case, absent) for column in columns]) for case in cases]
    rank: dict[Move | None, int] = {"worse": 0, "better": 1, "undecided": 2, None: 3}
    return sorted(rows, key=lambda row: min(rank[cell.move] for cell in row.cells))


def _contrast(before: Score, after: Score, move: Move | None, metric: str) -> tuple[float, bool, bool]:
    old, new = (0.5 if (value := goodness(each, metric)) is None else value for each in (before, after))
    gap = old - new if move == "worse" else new - old if move == "better" else abs(new - old)
    return gap, before.failure != after.failure, before.contents != after.contents


def telling_repeats(row: CaseRow, metric: str) -> list[Score | None]:
    """For each cell, the repeat that best shows how the case differs from the reference."""
    reference, *others = row.cells
    first = next(iter(reference.scores), None)
    if first is None:
        return [next(iter(cell.scores), None) for cell in row.cells]

    def best(firsts: Sequence[Score], cell: Cell) -> tuple[Score, Score]:
        return max(
            product(firsts, cell.scores), key=lambda pair: _contrast(pair[0], pair[1], cell.move, metric)
        )

    if lead := min((cell for cell in others if cell.scores), key=lambda cell: not cell.move, default=None):
        first = best(reference.scores, lead)[0]
    return [first, *(best([first], cell)[1] if cell.scores else None for cell in others)]
