"""The matrix as HTML, for the dashboard and the report."""

from markupsafe import Markup

from ragaudit.evaluators.metrics import title
from ragaudit.sabotage.matrix import Cell, Matrix, TrialOutcome
from ragaudit.views.markup import Content, Tone, badge, block, table

_TONES: dict[TrialOutcome, Tone] = {
    "caught": "good",
    "quiet": "good",
    "slipped through": "bad",
    "false alarm": "bad",
    "cannot decide": "warn",
    "error": "warn",
}


def _undecided(count: int) -> Content:
    return block(f"{count:,} undecided", "muted") if count else ""


def _cell(cell: Cell | None) -> Content:
    if cell is None:
        return ""
    counts = f"{cell.worsened:,}/{cell.of:,}"
    shown = badge(counts, "info") if cell.fails_gate else counts if cell.worsened else block(counts, "muted")
    return [shown, _undecided(cell.undecided)]


def matrix_table(matrix: Matrix, *, harmful: bool) -> Markup:
    """The breakages that were run, or the harmless changes."""
    metrics = matrix.metrics
    rows = (
        [
            [block(row.title, tag="b"), block(row.description, "muted")],
            badge(row.outcome, _TONES.get(row.outcome, "neutral")),
            [f"{row.noticed:,}/{row.changed:,}", _undecided(row.undecided)],
            f"{row.caught_from:.0%}" if row.caught_from else "",
            *(_cell(row.cells.get(metric)) for metric in metrics),
        ]
        for row in matrix.rows
        if row.harmful == harmful and not row.reason
    )
    return table(["Change", "Outcome", "Noticed", "Gate fails from", *map(title, metrics)], rows)
