"""A judge against a table of labelled traces, as `ragaudit validate` reports it."""

import re
from collections.abc import Iterable, Sequence

from ragaudit.core.conversations import clusters_of, is_among
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.records import Verdict
from ragaudit.evaluators.panel import Panel
from ragaudit.labels.book import example_questions, open_books
from ragaudit.labels.exchange import by_model, cell, judge_named, weight_of
from ragaudit.labels.rates import JudgeRates, Pair, judge_rates
from ragaudit.labels.standing import LabelledBy
from ragaudit.models.spend import Spend
from ragaudit.storage.project import Project
from ragaudit.tables.labelled import Labelled

_LEADING = re.compile(r"\W*(?:(?P<passed>pass|yes|true)|fail|no|false)\b|(?P<one>1)$|0$", re.IGNORECASE)


class TableRates(JudgeRates):
    """`few_shot` and `judge_test` count the rows that were left out, as questions of those kinds."""

    decided_by: str
    labelled_by: LabelledBy
    # Of the first error and of the first skipped row, under the names of their counts.
    first_reasons: dict[str, str | None]
    fingerprint: str | None = None
    few_shot: int = 0
    judge_test: int = 0
    spend: Spend | None = None


def read_verdict(text: str) -> Verdict:
    """By its first word. Anything else is an error, never a guess."""
    if text.strip().lower() == "undecided":
        return Verdict(result="undecided", reason=text, by="model")
    if found := _LEADING.match(text):
        return Verdict(result="pass" if found["passed"] or found["one"] else "fail", reason=text, by="model")
    return Verdict(
        result="error", reason=f"{text[:80]!r} does not begin with pass, fail, yes or no.", by="model"
    )


def rows_for(judge: str, table: Iterable[Labelled], where: object) -> tuple[list[Labelled], int]:
    """The rows with a label for this judge, and how many have none yet."""
    # A `judge` column tells apart the labels for several judges in one table.
    rows = [row for row in table if judge_named(row) in ("", judge.lower())]
    labelled = [row for row in rows if row.passed is not None]
    if not labelled:
        raise RagauditError(
            f"{where} has no label for {judge}. Write pass or fail in the column `label`; "
            f"if there is a column `judge`, it must say {judge}."
        )
    for row in labelled:  # a bad cell is refused before anything is paid for
        weight_of(row)
        by_model(row)
    return labelled, len(rows) - len(labelled)


def _measure(rows: Sequence[Labelled], verdicts: Sequence[Verdict], decided_by: str) -> TableRates:
    pairs = [
        Pair(bool(row.passed), verdict.result, weight_of(row), clusters_of(row.trace)[0])
        for row, verdict in zip(rows, verdicts, strict=True)
    ]
    first = {verdict.result: verdict.reason for verdict in reversed(verdicts)}
    return TableRates(
        **dict(judge_rates(pairs)),
        decided_by=decided_by,
        labelled_by="model" if any(map(by_model, rows)) else "person",
        first_reasons={"errors": first.get("error"), "skipped": first.get("skip")},
    )


def measure_recorded(rows: Sequence[Labelled], column: str) -> TableRates:
    key = "_".join(column.lower().split())
    columns = {name for row in rows for name in row.fields}
    if key not in columns:
        hint = suggest(key, columns) if columns else "It has only the columns of a trace and its label."
        raise RagauditError(f"--verdicts: the table has no column '{column}' of its own. {hint}")
    verdicts = [read_verdict(cell(row, key)) for row in rows]
    return _measure(rows, verdicts, f"the column {column}")


def measure_panel(rows: Sequence[Labelled], panel: Panel, project: Project | None) -> TableRates:
    """For a panel of one judge, which is given the traces and nothing else of the rows."""
    [(name, judge)] = panel.judges.items()
    stored = open_books(project, panel.judges)[name].entries() if project else []
    examples = example_questions(judge)
    judge_test = {one for _, each, _ in stored if each.side == "test" for one in clusters_of(each.trace)}
    others = [row for row in rows if not is_among(row.trace, examples)]
    few_shot, rows = len(rows) - len(others), [row for row in others if not is_among(row.trace, judge_test)]
    verdicts = [each[name] for each in panel.judge([row.trace for row in rows])]
    pin = panel.pins()[name]
    more = {
        "fingerprint": pin.fingerprint,
        "few_shot": few_shot,
        "judge_test": len(others) - len(rows),
        "spend": panel.spend,
    }
    return _measure(rows, verdicts, pin.judged_by).model_copy(update=more)
