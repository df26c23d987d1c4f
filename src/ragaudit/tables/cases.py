"""A table of cases."""

import re
from collections.abc import Mapping
from functools import lru_cache

from ragaudit.config.dataset import DEFAULT_PLAN, Shares
from ragaudit.core.records import Case, Split, id_for
from ragaudit.tables.cells import as_name, as_text, is_nothing, shown
from ragaudit.tables.columns import squash
from ragaudit.tables.parts import accepted, expectation
from ragaudit.tables.rows import Row, Table, read_rows

_DEV: Split = "dev"
_HELDOUT: Split = "heldout"
_SPLITS = {
    **dict.fromkeys(("dev", "development", "train", "training", "val", "valid", "validation"), _DEV),
    **dict.fromkeys(("heldout", "holdout", "test", "testing"), _HELDOUT),
}


def _split(value: object) -> Split | None:
    if is_nothing(value):
        return None
    if split := _SPLITS.get(squash(as_text(value))):
        return split
    raise ValueError(f"{shown(value)} is not a split. Write dev or held-out, or leave it empty")


def answer_is_ambiguous(row: Row) -> bool:
    """Whether the row's `answer` could as well be the expected one as the system's."""
    fields = row.columns.fields
    of_a_trace = fields.keys() & {"expected_answer", "assertion", "label", "model", "latency_s", "latency_ms"}
    # A lone `context` is as often the text that a question was written from.
    passages = row.columns.passages or squash(fields.get("retrieved", "context")) != "context"
    return squash(fields.get("answer", "")) == "answer" and not (of_a_trace or passages)


@lru_cache
def _value_key(value: str) -> str:
    """Unlike `squash`, it keeps "<5" from ">5"."""
    return re.sub(r"(?<=.)[\s-]", "_", value.casefold())


def _as_planned(value: str, shares: Shares) -> str:
    """People type "False premise" for the plan's false_premise."""
    if value in shares:
        return value
    return next((planned for planned in shares if _value_key(planned) == _value_key(value)), value)


def _case_from(row: Row, plan: Mapping[str, Shares]) -> Case:
    """People edit the cases that ragaudit stored, so those are read like any others."""
    fields = expectation(row)
    if fields["expected_answer"] is None and answer_is_ambiguous(row):
        fields["expected_answer"] = row.cell(row.columns.fields["answer"], accepted)
    for name, shares in plan.items():
        for key in row.columns.unused:
            if squash(key) == squash(name) and (value := row.cell(key, as_name)):
                fields["dimensions"][name] = value
        # A stored value has the spelling of the plan that it was imported under.
        if (value := fields["dimensions"].get(name)) and "format_version" not in row.values:
            fields["dimensions"][name] = _as_planned(value, shares)
    fields["id"] = row.get("case_id", as_name) or id_for(fields["question"])
    fields["written_by"] = row.get("written_by", as_name)
    fields["split"] = row.get("split", _split)
    return row.build(Case, fields)


def read_cases(table: Table, plan: Mapping[str, Shares] = DEFAULT_PLAN) -> list[Case]:
    """Every row, in order: repeated ids are for the dataset's checks to report.

    The plan's dimensions may be columns, and their values get the plan's spelling.
    """
    return [_case_from(row, plan) for row in read_rows(table, Case)]
