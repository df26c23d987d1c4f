"""Rows that are not one case or trace with a value in each cell, made into such rows."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from ragaudit.core.files import Json
from ragaudit.tables.cells import as_number, as_structure, is_empty
from ragaudit.tables.columns import Chosen, Columns, find_columns, squash
from ragaudit.tables.conversations import are_messages
from ragaudit.tables.turns import role_of, text_of

Placed = tuple[str, Json]

# Tracing tools put a call's arguments and result in these. Under other names, JSON text is the text.
ENVELOPES = {"input", "inputs", "request", "output", "outputs", "expectedoutput", "expectations"}
# Where else an object keeps its text.
_TEXT_KEYS = ("messages", "choices", "message", "content", "text", "result", "query_str", "kwargs", "args")
# What else the object in each field's column may hold, and what that then is.
_BESIDE = {
    "question": {name: name for name in ("history", "conversation_id", "retrieved", "expected_answer")},
    "answer": {name: name for name in ("retrieved", "retrieved_ids", "retrieved_doc_ids")},
    "expected_answer": {"retrieved": "evidence"}
    | {name: name for name in ("evidence", "relevant_ids", "relevant_doc_ids", "answerable")},
}


def structure_in(value: Any) -> Any:
    with suppress(ValueError):
        return as_structure(value)
    return value


def at_path(values: Json, path: str) -> tuple[bool, Any]:
    """Whether the row has something at a path like `input.args.0`, and what."""
    head = max((key for key in values if path.startswith(f"{key}.")), key=len, default=None)
    if head is None:
        return False, None
    value = values[head]
    for step in path[len(head) + 1 :].split("."):
        value = structure_in(value)
        if isinstance(value, list):
            value = {str(at): item for at, item in enumerate(value)}
        if not isinstance(value, dict) or step not in value:
            return False, None
        value = value[step]
    return True, value


def _inner(value: Any, field: str, beside: Json) -> Any:
    """The field's value inside an object, or None. The object's other keys go into `beside`."""
    if isinstance(value, list):
        if field == "question" and are_messages(value):
            return value
        if field != "question" and value and role_of(value[-1]) == "assistant":
            return text_of(value[-1])
        return _inner(value[0], field, beside) if len(value) == 1 else None
    if not isinstance(value, dict):
        return value
    fields = find_columns(tuple(value)).fields
    for key in (fields.get(field), fields.get("answer") if field != "question" else None, *_TEXT_KEYS):
        if key is None or key not in value:
            continue
        accepted = field == "expected_answer" and key not in _TEXT_KEYS and isinstance(value[key], list)
        if (found := value[key] if accepted else _inner(value[key], field, beside)) is not None:
            beside |= {name: each for name, each in value.items() if name != key and each not in ([], {})}
            return found
    return None


def opened(values: Json, columns: Columns, chosen: Chosen) -> Json:
    """The row with the question and answers taken out of the objects that hold them."""
    values = dict(values)
    # The examples of a dataset in LangSmith or Phoenix keep the right answer as their output.
    example = values.keys() & {"dataset_id", "splits"} and "expected_answer" not in columns.fields
    if example and (output := columns.fields.get("answer")) in ("output", "outputs") and not chosen:
        values["expectations"] = values.pop(output)
        columns = find_columns(tuple(values))
    # A retriever's results may name their queries only by id.
    fields = columns.fields
    listed = fields.keys() & {"retrieved", "retrieved_ids", "retrieved_doc_ids"} and not columns.unused
    if listed and "case_id" in fields and not fields.keys() & {"question", "answer", "messages"}:
        return values | {"question": values[fields["case_id"]]}
    for field, lifted in _BESIDE.items():
        if (key := columns.fields.get(field)) is None:
            continue
        cell = structure_in(values[key]) if squash(key) in ENVELOPES or field == "question" else values[key]
        if not isinstance(cell, dict) and not (
            isinstance(cell, list) and cell and role_of(cell[-1]) is not None
        ):
            continue
        beside: Json = {}
        if (found := _inner(cell, field, beside)) is None:
            if field == "question" and squash(key) in ENVELOPES:
                values[key] = cell
            elif squash(key) == "expectations" and isinstance(cell, dict):
                values[key], beside = None, cell
        else:
            values[key] = found
        named = {name: each for each, name in find_columns(tuple(beside)).fields.items()}
        for name, each in beside.items():
            target = lifted.get(named.get(name, ""))
            if target and target not in columns.fields:
                values[name if target == named[name] else target] = each
            elif name != "role":
                values[f"{key}.{name}"] = each
    return values


def has_a_row_a_passage(top: list[Placed], columns: Columns) -> bool:
    """Told by a passage's rank or id, or by rows that only add a passage to the one above."""
    parts, fields = columns.passage_a_row, columns.fields
    if "rank" in parts:
        return bool(parts.keys() & {"text", "id", "doc_id"})
    if "answer" not in fields:
        return False
    question, answer, text, name = fields["question"], fields["answer"], parts["text"], fields.get("case_id")
    for (_, above), (_, row) in pairwise(top):
        adds = not is_empty(row.get(text)) and row.get(text) != above.get(text)
        same = is_empty(row.get(question)) or row.get(question) == above.get(question)
        repeats = row.get(answer) == above.get(answer) and (name is None or row.get(name) == above.get(name))
        if adds and same and (is_empty(row.get(answer)) or (repeats and (name or "retrieved" not in fields))):
            return True
    return "id" in parts and squash(answer) != "answer"


def joined_passages(rows: Iterable[Placed], columns: Columns) -> Iterator[Placed]:
    """From a row for each passage. A trace's other cells may stand in its first row only."""
    parts = columns.passage_a_row
    names = ("case_id", "question", "history", "trace_id", "run_id", "repeat", "model")
    keys = [columns.fields[name] for name in names if name in columns.fields]
    question, answer = columns.fields["question"], columns.fields.get("answer", "")
    traces: list[tuple[str, Json, list[Json]]] = []
    latest: dict[str, int] = {}
    at = None
    for place, values in rows:
        passage = {part: values.get(key) for part, key in parts.items()}
        identity = repr([values.get(key) for key in keys])
        if not is_empty(values.get(question)):
            at = latest.get(identity)
        if at is not None:
            _, row, passages = traces[at]
            answers = {str(each[answer]) for each in (row, values) if not is_empty(each.get(answer))}
            if len(answers) > 1 or passage in passages:
                at = None
        if at is None:
            at = latest[identity] = len(traces)
            traces.append((place, {}, []))
        _, row, passages = traces[at]
        row |= {key: each for key, each in values.items() if is_empty(row.get(key))}
        if not all(is_empty(passage.get(part)) for part in ("text", "id", "doc_id")):
            passages.append(passage)
    for place, row, passages in traces:
        with suppress(ValueError, TypeError):
            passages = sorted(passages, key=lambda each: as_number(each.get("rank")) or 0)
        rest = {key: each for key, each in row.items() if key not in parts.values()}
        yield place, rest | {"retrieved": passages or (None if answer else [])}
