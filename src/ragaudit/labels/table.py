"""A judge against a table of labelled traces, as `ragaudit validate` reports it."""

import re
from collections.abc import Iterable, Sequence

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json
from ragaudit.core.records import Verdict
from ragaudit.evaluators.panel import Panel
from ragaudit.labels.book import example_questions, open_books
from ragaudit.labels.exchange import by_model, cell, judge_named, weight_of
from ragaudit.labels.rates import Pair, judge_rates
from ragaudit.storage.project import Project
from ragaudit.tables.labelled import Labelled

_LEADING = re.compile(r"\W*(?:(?P<passed>pass|yes|true)|fail|no|false)\b|(?P<one>1)$|0$", re.IGNORECASE)


def read_verdict(text: str) -> Verdict:
    """By its first word. Anything else is an error, never a guess."""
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


def _measure(rows: Sequence[Labelled], verdicts: Sequence[Verdict]) -> Json:
    pairs = [
        Pair(bool(row.passed), verdict.result, weight_of(row), row.trace.cluster)
        for row, verdict in zip(rows, verdicts, strict=True)
    ]
    first = {verdict.result: verdict.reason for verdict in reversed(verdicts)}
    return {
        **judge_rates(pairs).to_json(),
        "first_reasons": {"errors": first.get("error"), "skipped": first.get("skip")},
        "labelled_by": "model" if any(map(by_model, rows)) else "person",
    }


def measure_recorded(rows: Sequence[Labelled], column: str) -> Json:
    key = "_".join(column.lower().split())
    columns = {name for row in rows for name in row.fields}
    if key not in columns:
        hint = suggest(key, columns) if columns else "It has only the columns of a trace and its label."
        raise RagauditError(f"--verdicts: the table has no column '{column}' of its own. {hint}")
    verdicts = [read_verdict(cell(row, key)) for row in rows]
    return {"decided_by": f"the column {column}", **_measure(rows, verdicts)}


def measure_panel(rows: Sequence[Labelled], panel: Panel, project: Project | None) -> Json:
    """For a panel of one judge, which is given the traces and nothing else of the rows."""
    [(name, judge)] = panel.judges.items()
    stored = open_books(project, panel.judges)[name].entries() if project else []
    examples = example_questions(judge)
    judge_test = {each.trace.cluster for _, each, _ in stored if each.side == "test"} - examples
    questions = [row.trace.cluster for row in rows]
    left_out = examples | judge_test
    rows = [row for row, question in zip(rows, questions, strict=True) if question not in left_out]
    verdicts = [each[name] for each in panel.judge([row.trace for row in rows])]
    pin = panel.pins()[name]
    return {
        "decided_by": pin.judged_by,
        "fingerprint": pin.fingerprint,
        **_measure(rows, verdicts),
        "few_shot": sum(question in examples for question in questions),
        "judge_test": sum(question in judge_test for question in questions),
        "spend": panel.spend.to_json(),
    }
