"""A judge against a table of labelled traces, as `ragaudit validate` reports it."""

import re
from collections.abc import Sequence

from ragaudit.errors import RagauditError, suggest
from ragaudit.files import Json
from ragaudit.labels.content import question_key
from ragaudit.labels.exchange import by_model, cell, weight_of
from ragaudit.labels.rates import Pair, judge_rates
from ragaudit.records import Result
from ragaudit.tables.labelled import Labelled

_LEADING = re.compile(r"\W*(?:(?P<passed>pass|yes|true)|fail|no|false)\b", re.IGNORECASE)
_DIGITS: dict[str, Result] = {"1": "pass", "0": "fail"}


def read_verdict(text: str) -> Result:
    """By its first word. Anything else is an error, never a guess."""
    if found := _LEADING.match(text):
        return "pass" if found["passed"] else "fail"
    return _DIGITS.get(text, "error")


def recorded_results(rows: Sequence[Labelled], column: str) -> list[Result]:
    key = "_".join(column.lower().split())
    columns = {name for row in rows for name in row.fields}
    if key not in columns:
        hint = suggest(key, columns) if columns else "It has only the columns of a trace and its label."
        raise RagauditError(f"--verdicts: the table has no column '{column}'. {hint}")
    return [read_verdict(cell(row, key)) for row in rows]


def table_rates(rows: Sequence[Labelled], results: Sequence[Result]) -> Json:
    pairs = [
        Pair(bool(row.passed), result, weight_of(row), question_key(row.trace.question))
        for row, result in zip(rows, results, strict=True)
    ]
    return {**judge_rates(pairs), "labelled_by": "model" if any(map(by_model, rows)) else "person"}
