"""A table of cases."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from ragaudit.config.dataset import DEFAULT_PLAN, Shares
from ragaudit.core.records import Case, Split, Turn, id_for
from ragaudit.tables.cells import as_name, as_text, is_nothing, shown
from ragaudit.tables.columns import Chosen, find_columns, squash
from ragaudit.tables.conversations import with_histories
from ragaudit.tables.evidence import located
from ragaudit.tables.parts import accepted, expectation
from ragaudit.tables.rows import Row, read_rows
from ragaudit.tables.source import Table, source_of
from ragaudit.tables.trec import with_qrels

_DEV: Split = "dev"
_HELDOUT: Split = "heldout"
_SPLITS = {
    **dict.fromkeys(("dev", "development", "train", "training", "val", "valid", "validation"), _DEV),
    **dict.fromkeys(("heldout", "holdout", "test", "testing"), _HELDOUT),
}

# Beside an `answer`, these show that a system gave it.
_FIELDS_OF_A_TRACE = (
    *("expected_answer", "label", "model", "latency_s", "latency_ms", "tokens", "cost_usd"),
    *("answered_at", "run_id", "error", "retrieved_ids", "retrieved_doc_ids", "first_token_s"),
)
_COLUMN_OF_A_LOG = re.compile(
    r".*(?:thumb|feedback|helpful|satisf|csat|latency|timestamp|responsetime).*"
    r"|(?:user|customer|star)?(?:rating|reaction|(?:up|down)?vote[sd]?|(?:dis)?like[sd]?)"
    r"|(?:trace|span|session|conversation|request|message|user|chat|thread)(?:uu)?id"
    r"|(?:created|logged|asked|sent|started)at|(?:date|start|end)?time|ts|(?:duration|elapsed)(?:m?s)?"
    r"|(?:prompt|completion|input|output)tokens|modelname"
)


def _split(value: object) -> Split | None:
    if is_nothing(value):
        return None
    if split := _SPLITS.get(squash(as_text(value))):
        return split
    raise ValueError(f"{shown(value)} is not a split. Write dev or held-out, or leave it empty")


@lru_cache(maxsize=256)
def _sign_of_a_log(header: tuple[str, ...], chosen: Chosen) -> str | None:
    columns = find_columns(header, chosen)
    if (answer := columns.fields.get("answer")) is None:
        return None
    signs = [answer] * (squash(answer) != "answer")
    signs += [key for key in header if _COLUMN_OF_A_LOG.fullmatch(squash(key))]
    signs += [columns.fields[name] for name in _FIELDS_OF_A_TRACE if name in columns.fields]
    # A lone `context` is as often the text that a question was written from.
    signs += [
        key
        for key in (columns.fields.get("retrieved"), *columns.passages)
        if key and squash(key) != "context"
    ]
    return next(iter(signs), None)


def sign_of_a_log(row: Row) -> str | None:
    """A column which shows that the row's answer is the system's, and not the expected one."""
    return _sign_of_a_log(tuple(row.values), source_of(row.source).chosen)


@lru_cache
def _value_key(value: str) -> str:
    """Unlike `squash`, it keeps "<5" from ">5"."""
    return re.sub(r"(?<=.)[\s-]", "_", unicodedata.normalize("NFKC", value).casefold().rstrip("."))


def _as_planned(value: str, shares: Shares) -> str:
    """People type "False premise" for the plan's false_premise."""
    if value in shares:
        return value
    return next((planned for planned in shares if _value_key(planned) == _value_key(value)), value)


def _case_from(row: Row, plan: Mapping[str, Shares]) -> Case:
    """People edit the cases that ragaudit stored, so those are read like any others."""
    fields = expectation(row)
    for name, shares in plan.items():
        for key in row.columns.unused:
            if squash(key) == squash(name) and (value := row.cell(key, as_name)):
                fields["dimensions"][name] = value
        # A stored value has the spelling of the plan that it was imported under.
        if (value := fields["dimensions"].get(name)) and "format_version" not in row.values:
            fields["dimensions"][name] = _as_planned(value, shares)
    fields["id"] = row.get("case_id", as_name) or id_for(
        fields["question"], [Turn(**turn) for turn in fields.get("history", ())]
    )
    if not fields["evidence"] and fields["answerable"] and not sign_of_a_log(row):
        fields["evidence"] = located(row)
    fields["written_by"] = row.get("written_by", as_name)
    fields["split"] = row.get("split", _split)
    return row.build(Case, fields)


@dataclass(frozen=True)
class CaseTable:
    # With no answer that might be the system's.
    cases: list[Case]
    # By position, the `answer` of each case that has no other, unless the table is a log.
    answers: dict[int, str | list[str]]
    # The column which shows that it is one. One row with it is enough: few users leave feedback.
    sign_of_a_log: str | None

    def answered(self) -> list[Case]:
        """The cases, with `answer` taken as the expected one."""
        return [
            case.model_copy(update={"expected_answer": self.answers[at]}) if at in self.answers else case
            for at, case in enumerate(self.cases)
        ]


def read_case_table(table: Table, plan: Mapping[str, Shares] = DEFAULT_PLAN) -> CaseTable:
    """The plan's dimensions may be columns, and their values get the plan's spelling."""
    source = source_of(table)
    cases: list[Case] = []
    answers, sign, numbers = {}, None, {}
    for at, row in enumerate(read_rows(source, Case)):
        cases.append(_case_from(row, plan))
        if "turn" in row.columns.fields and "conversation_id" in row.columns.fields:
            turn = row.get("turn", as_name) or ""
            numbers[at] = int(turn) if turn.isdecimal() else at
        if key := row.columns.fields.get("answer"):
            sign = sign or sign_of_a_log(row)
            if not sign and (answer := row.cell(key, accepted)):
                answers[at] = answer
    if numbers and "history" not in source.fields:
        source.fields.add("history")
        cases = with_histories([(case, numbers.get(at)) for at, case in enumerate(cases)])
    for key in [key for key in source.unused if squash(key) in map(squash, plan)]:
        del source.unused[key]
    return CaseTable(list(with_qrels(cases, source)), {} if sign else answers, sign)


def read_cases(table: Table, plan: Mapping[str, Shares] = DEFAULT_PLAN) -> list[Case]:
    """Every row, in order: repeated ids are for the dataset's checks to report."""
    return read_case_table(table, plan).answered()
