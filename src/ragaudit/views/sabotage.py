"""The matrix as HTML, for the dashboard and the report."""

from markupsafe import Markup

from ragaudit.core.errors import counted
from ragaudit.evaluators.metrics import title
from ragaudit.sabotage.matrix import BreakageResult, Matrix, MetricResponse, TrialOutcome
from ragaudit.views.markup import Content, Tone, badge, block, table

_TONES: dict[TrialOutcome, Tone] = {
    "caught": "good",
    "quiet": "good",
    "slipped through": "bad",
    "false alarm": "bad",
    "cannot decide": "warn",
    "error": "warn",
}


_WORST_FIRST = ("slipped through", "false alarm", "error", "cannot decide")


def _rank(row: BreakageResult) -> tuple[int, bool]:
    place = _WORST_FIRST.index(row.outcome) if row.outcome in _WORST_FIRST else len(_WORST_FIRST)
    return place, not row.harmful


def worst_first(matrix: Matrix) -> list[BreakageResult]:
    return sorted(matrix.rows, key=_rank)


def needs_attention(row: BreakageResult) -> bool:
    return row.outcome in _WORST_FIRST


def outcome_badge(row: BreakageResult) -> Markup:
    return badge(row.outcome, _TONES.get(row.outcome, "neutral"))


def meaning_and_advice(row: BreakageResult) -> tuple[str, str]:
    seen = f"The evaluators got worse on {row.noticed:,} of {counted(row.changed, 'changed case')}."
    match row.outcome:
        case "slipped through":
            meaning = f"This could reach your users with the gate passing. {seen}"
            if any(2 * cell.worsened > cell.of for cell in row.cells.values()):
                return meaning, "It is noticed, but too few cases test it. Add more cases of this kind."
            return meaning, "Read the cases that went unnoticed, then fix a judge or add one."
        case "false alarm":
            meaning = f"The gate would stop a change that harms nobody. {seen}"
            return meaning, "Read the cases, then reword the judge that took this for damage."
        case "cannot decide":
            meaning = "The gate would neither pass nor fail this: verdicts are undecided or missing."
            return meaning, "Name a model as the judge (`judge.model`), or label answers when the gate asks."
        case "caught":
            return f"The gate would stop this. {seen}", "Nothing."
        case "quiet":
            return "The gate would rightly let this through.", "Nothing."
        case "error":
            return (
                f"It could not be tried. {row.reason or ''}",
                "Fix that, and run `ragaudit sabotage` again.",
            )
    return row.reason or "No answer changed, so there was nothing to catch.", "Nothing."


def _undecided(count: int) -> Content:
    return block(f"{count:,} undecided", "muted", "unbroken") if count else ""


def _cell(metric: str, cell: MetricResponse) -> Content:
    words = f"{title(metric)} {cell}"
    return [badge(words, "info") if cell.fails_gate else block(words, "muted", "chip", tag="span"), " "]


def matrix_table(matrix: Matrix, *, harmful: bool) -> Markup:
    """The breakages that were run, or the harmless changes."""
    metrics = matrix.metrics

    def by_evaluator(row: BreakageResult) -> Content:
        cells = [(name, row.cells[name]) for name in metrics if name in row.cells]
        cells.sort(key=lambda each: not each[1].fails_gate)
        return [_cell(name, cell) for name, cell in cells if cell.worsened or cell.undecided]

    rows = (
        [
            [block(row.title, tag="b"), block(row.description, "muted")],
            outcome_badge(row),
            [f"{row.noticed:,}/{row.changed:,}", _undecided(row.undecided)],
            f"{row.caught_from:.0%}" if row.caught_from else "",
            by_evaluator(row),
        ]
        for row in worst_first(matrix)
        if row.harmful == harmful and not row.reason
    )
    return table(["Change", "Outcome", "Noticed", "Gate fails from", "By evaluator"], rows)
