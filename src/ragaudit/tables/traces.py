"""A table of traces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case, Expectation, Trace, question_key
from ragaudit.tables.cases import read_cases
from ragaudit.tables.cells import (
    as_count,
    as_error,
    as_feedback,
    as_name,
    as_number,
    as_remark,
    as_text,
    as_truth,
)
from ragaudit.tables.parts import expectation
from ragaudit.tables.passages import as_items, may_only_cite, retrieved
from ragaudit.tables.rows import Row, read_rows
from ragaudit.tables.source import Source, Table, source_of
from ragaudit.tables.trec import with_qrels

_DETAILS: dict[str, Callable[[Any], object]] = {
    "case_id": as_name,
    "trace_id": as_name,
    "run_id": as_name,
    "first_token_s": as_number,
    "retrieval_only": as_truth,
    "repeat": as_count,
    "reasoning": as_remark,
    "model": as_remark,
    "latency_s": as_number,
    "tokens": as_count,
    "cost_usd": as_number,
    "answered_at": as_remark,
    "feedback": as_feedback,
    "error": as_error,
    "context_cut": as_truth,
    "ranked": as_truth,
}


def trace_from(row: Row) -> Trace:
    if stored := row.stored(Trace):
        return stored
    fields = expectation(row)
    columns = row.columns.fields
    for name in columns:
        if name in _DETAILS and (value := row.get(name, _DETAILS[name])) is not None:
            fields[name] = value
    if (milliseconds := row.get("latency_ms", as_number)) is not None:
        fields.setdefault("latency_s", milliseconds / 1000)
    fields["retrieved"] = retrieved(row)
    fields["answer"] = row.get("answer", as_text) or ""
    if not (fields["answer"] or "error" in fields or fields.get("retrieval_only")):
        if "answer" in columns:
            if not isinstance(row.values[columns["answer"]], str):
                fields["error"] = "No answer was recorded."
        elif fields["retrieved"] is None:
            raise row.missing("answer")
        else:
            fields["retrieval_only"] = True
    return row.build(Trace, fields)


def traces_in(source: Source, rows: Iterable[Row]) -> Iterator[tuple[Row, Trace]]:
    """Two things that a row leaves open are settled by the others."""
    first: tuple[Row, bool] | None = None
    # No sources means that nothing was retrieved only if other rows show sources to be passages, not names.
    waiting: list[tuple[Row, Trace]] = []
    only_names: bool | None = None
    for row in rows:
        try:
            trace = trace_from(row)
        except RagauditError as error:
            source.refuse(error)
            continue
        if "retrieval_only" not in row.values and not trace.error and source.bad_rows is None:
            first = first or (row, trace.retrieval_only)
            if trace.retrieval_only != first[1]:
                raise (row if trace.retrieval_only else first[0]).missing("answer")
        if trace.retrieval_only:
            source.remarks["No column holds an answer, so only retrieval can be measured."] = None
        if only_names is None and may_only_cite(row):
            if trace.retrieved or row.get("retrieved", as_items):
                only_names = not any(passage.text for passage in trace.retrieved or ())
            elif trace.retrieved == [] or waiting:
                waiting.append((row, trace))
                continue
        for its_row, each in (*waiting, (row, trace)):
            unreported = only_names and each.retrieved == []
            yield its_row, each.model_copy(update={"retrieved": None}) if unreported else each
        waiting = []
    yield from waiting


def read_traces(table: Table, cases: Sequence[Case] = ()) -> Iterator[Trace]:
    """Row by row, so a bad row raises only when it is reached."""
    source = source_of(table)
    traces = (trace for _, trace in traces_in(source, read_rows(source, Trace)))
    return with_qrels(attach_cases(traces, cases) if cases else traces, source)


def read_cases_for(traces: Source, table: Path | Iterable[object]) -> list[Case]:
    """The cases that go with `traces`. A column or sheet that the user named may be in either table."""
    named = frozenset(filter(None, (*traces.columns.values(), traces.sheet)))
    source = replace(traces, table=table, qrels=None, optional=named)
    cases = read_cases(source)
    traces.optional = frozenset(source.found)
    traces.remarks |= dict.fromkeys(f"In the cases: {note}" for note in source.notes())
    return cases


def _asked(turn: Expectation) -> str:
    """What the user said. An application that keeps a session gives earlier replies of its own."""
    return question_key(turn.question, [each for each in turn.history if each.role == "user"])


def attach_cases(traces: Iterable[Trace], cases: Iterable[Case]) -> Iterator[Trace]:
    """Give each trace its case: by id, else by question. A trace with no case passes unchanged."""
    by_id: dict[str | None, Case] = {}
    by_question: dict[str, Case] = {}
    follow_ups: dict[str, list[Case]] = {}
    for each in cases:
        by_id.setdefault(each.id, each)
        if by_question.setdefault(each.key, each) is each and each.history:
            follow_ups.setdefault(_asked(each), []).append(each)

    def case_of(trace: Trace) -> Case | None:
        case = by_id.get(trace.case_id)
        if case:
            # A log often leaves the history out, and a TREC run has only an id for a question.
            same = trace.question == case.question and not trace.history
            same = same or (trace.retrieval_only and trace.question == case.id)
            if same or _asked(trace) == (_asked(case) if trace.history else question_key(case.question)):
                return case
        # Two files may each number their rows, so an id yields to a question that is another case's.
        if other := by_question.get(trace.key):
            return other
        if trace.history and len(alike := follow_ups.get(_asked(trace), [])) == 1:
            return alike[0]
        # The answer is to the question that was asked, however the case now words it.
        wording = {"question": trace.question, "history": trace.history or (case.history if case else [])}
        return case and case.model_copy(update=wording)

    for trace in traces:
        yield trace.with_case(case) if (case := case_of(trace)) else trace
