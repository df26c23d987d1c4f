"""What cases and traces share: the question, its history, accepted answers, evidence and dimensions."""

from contextlib import suppress
from typing import Any

from ragaudit.core.files import Json
from ragaudit.tables.cells import (
    as_name,
    as_structure,
    as_truth,
    is_nothing,
    shown,
)
from ragaudit.tables.columns import squash
from ragaudit.tables.evidence import evidence_of
from ragaudit.tables.rows import Row
from ragaudit.tables.turns import as_history

_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "average", "mean")
# How pandas prints an empty cell. For the answer NaN itself, write ["NaN"].
_NO_ANSWER = ("nan", "NaN", "<NA>", "[nan]")


def accepted(value: Any) -> str | list[str] | None:
    # Round brackets may well be the answer itself.
    if isinstance(value, str) and value.lstrip().startswith(("[", "array(")):
        with suppress(ValueError):
            parsed = as_structure(value)
            if isinstance(parsed, list) and all(isinstance(item, str) for item in parsed):
                value = parsed
    if isinstance(value, dict) and "text" in value:
        # SQuAD as Hugging Face lays it out.
        value = value["text"]
    if not isinstance(value, list):
        return None if (answer := as_name(value)) in _NO_ANSWER else answer
    items = (each for item in value for each in (item if isinstance(item, list) else [item]))
    answers = (as_name(item.get("text", item) if isinstance(item, dict) else item) for item in items)
    return list(dict.fromkeys(answer for answer in answers if answer and answer != "nan")) or None


def _dimensions(value: Any) -> dict[str, str]:
    value = as_structure(value)
    if is_nothing(value):
        return {}
    if not isinstance(value, dict):
        raise ValueError(f'{shown(value)} is not an object. Write it like {{"complexity": "multi_span"}}')
    return {str(name): text for name, each in value.items() if (text := as_name(each))}


def _answerable(row: Row, dimensions: dict[str, str]) -> bool:
    if (answerable := row.get("answerable", as_truth)) is not None:
        return answerable
    if (unanswerable := row.get("unanswerable", as_truth)) is not None:
        return not unanswerable
    return not has_unanswerable_type(dimensions)


def has_unanswerable_type(dimensions: dict[str, str]) -> bool:
    if "question_type" not in dimensions:
        return False
    from ragaudit.config.dataset import UNANSWERABLE_TYPES

    return squash(dimensions["question_type"]) in map(squash, ("unanswerable", *UNANSWERABLE_TYPES))


def _history(row: Row, question: str) -> list[Json]:
    """A column of messages often ends with the turn itself."""
    history = row.get("history", as_history) or []
    if history and "format_version" not in row.values and "conversation_key" not in row.values:
        said = [turn["content"].strip() for turn in history[-2:]]
        if said[-1] == question and history[-1]["role"] == "user":
            return history[:-1]
        if said == [question, row.get("answer", as_name)]:
            return history[:-2]
    return history


def expectation(row: Row) -> Json:
    """The fields that cases and traces share."""
    key = row.key("question", as_name)
    question = None if key is None or isinstance(row.values[key], dict) else row.cell(key, as_name)
    if question is None:
        raise row.missing("question")
    if question.lower().rstrip(":") in _SUMMARY_ROWS:
        raise row.error(f"{shown(question)} sums up the table, and is not a question. Remove the row")
    dimensions = {
        name: text
        for name, key in row.columns.dimensions.items()
        if not isinstance(row.values[key], list | dict) and (text := row.cell(key, as_name))
    }
    dimensions |= row.get("dimensions", _dimensions) or {}
    columns = row.columns.fields
    return {
        "history": _history(row, question) if "history" in columns else [],
        "conversation_id": row.get("conversation_id", as_name) if "conversation_id" in columns else None,
        "standalone_question": row.get("standalone_question", as_name)
        if "standalone_question" in columns
        else None,
        "question": question,
        "answerable": _answerable(row, dimensions),
        "expected_answer": row.get("expected_answer", accepted),
        "evidence": evidence_of(row),
        "dimensions": dimensions,
    }
