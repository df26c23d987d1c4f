"""What tracing tools export, as one trace for each request."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import orjson

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.tables.cells import as_name
from ragaudit.tables.spans import otel, platforms
from ragaudit.tables.spans.otel import otlp_spans
from ragaudit.tables.spans.span import TraceSpan, is_hidden
from ragaudit.tables.spans.tree import NO_QUESTION, ExtractedTrace, Tree

__all__ = ["is_span", "otlp_spans", "traces_from_spans"]

_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, SyntaxError, OverflowError)
_TRACE_ID = re.compile(rb'"trace_?[iI]d"\s*:\s*"([\w-]+)"')
_DAMAGED = "have a span that cannot be read"
_STRAY = "are a single model call or search, outside any request"
# How many earlier questions of a session make up a history that the spans do not state.
_REMEMBERED = 20


def is_span(row: Json) -> bool:
    return otel.is_otel(row) or platforms.is_run(row) or platforms.is_langfuse(row)


class _Export:
    """Spans by the id of their trace."""

    def __init__(self) -> None:
        self.trees: defaultdict[str, list[TraceSpan]] = defaultdict(list)
        # What is wrong, by the id of the trace or else by the place of the span.
        self.damaged: dict[str, str] = {}

    def add(self, place: str, row: Json) -> None:
        trace_id = None
        try:
            spans: Iterable[TraceSpan]
            if otel.is_otel(row):
                trace_id, spans = as_name(otel.trace_id_of(row)), map(otel.read_otel, [row])
            elif platforms.is_run(row):
                trace_id, spans = as_name(platforms.run_trace_id(row)), platforms.read_run(row)
            elif platforms.is_langfuse(row):
                trace_id, spans = as_name(platforms.langfuse_trace_id(row)), platforms.read_langfuse(row)
            if trace_id is None:
                raise ValueError("it names no trace")
            self.trees[trace_id].extend(spans)
        except _UNREADABLE as error:
            self.damaged.setdefault(trace_id or place, f"{place}: {error}")

    def add_what_is_whole(self, path: Path) -> None:
        """From JSON objects that each start a line, of which some are broken, as when a writer is killed."""
        line = 1
        for text in re.split(rb"\n(?=\{)", path.read_bytes()):
            try:
                value = orjson.loads(text)
                for row in otlp_spans(value) or [value]:
                    self.add(f"line {line}", row)
            except _UNREADABLE:
                for name in [each.decode() for each in _TRACE_ID.findall(text)] or [f"line {line}"]:
                    self.damaged.setdefault(name, f"line {line}: it is not JSON")
            line += text.count(b"\n") + 1


def _read_export(path: Path | str, rows: Iterable[tuple[str, Json]]) -> _Export:
    export = _Export()
    try:
        for place, row in rows:
            export.add(place, row)
    except RagauditError:
        if not (isinstance(path, Path) and "json" in path.suffix.lower()):
            raise
        export = _Export()
        export.add_what_is_whole(path)
        if not export.trees:
            raise
    return export


def _without_strays(readings: list[ExtractedTrace]) -> list[ExtractedTrace]:
    """A client library's own instrumentation records each call again, as a trace of its own."""
    if not all(reading.alone for reading in readings):
        return [reading for reading in readings if not reading.alone]
    if calls := [reading for reading in readings if not reading.row["retrieval_only"]]:
        # A call that quotes the answer just before it is about that answer.
        calls.sort(key=lambda reading: reading.start)
        before = ["", *(reading.row["answer"] for reading in calls)]
        pairs = zip(calls, before, strict=False)
        return [each for each, answer in pairs if len(answer) < 15 or answer not in each.row["question"]]
    return readings


def _add_history(readings: list[ExtractedTrace]) -> None:
    """For an application that keeps the conversation itself, and is given only the new question."""
    questions = {reading.row["question"] for reading in readings}
    sessions: defaultdict[str, list[Json]] = defaultdict(list)
    # Turns that open the prompts of several sessions are examples, which no user said.
    opens: defaultdict[str, set[str | None]] = defaultdict(set)
    for reading in readings:
        opens[str(reading.sent_turns[:2])].add(reading.row["conversation_id"])
    for reading in sorted(readings, key=lambda reading: reading.start):
        row, sent = reading.row, reading.sent_turns
        earlier = sessions[row["conversation_id"]] if row["conversation_id"] else []
        asked = [turn["content"] for turn in sent if turn["role"] == "user"]
        own = len(opens[str(sent[:2])]) == 1 and (row["conversation_id"] or reading.from_prompt)
        if not row["history"] and asked and (own or asked[-1] in questions):
            row["history"] = sent
        if not row["history"] and earlier:
            last = earlier[-1]["question"]
            # A session may be a batch of separate questions, and then no model is sent the one before.
            followed = any(last in prompt.text for prompt in reading.prompts) and last != row["question"]
            if followed or not reading.prompts:
                row["history"] = [
                    {"role": role, "content": turn[key]}
                    for turn in earlier[-_REMEMBERED:]
                    for role, key in (("user", "question"), ("assistant", "answer"))
                ]
        row["history"] = [
            turn for turn in row["history"] if turn["content"] and not is_hidden(turn["content"])
        ]
        earlier.append(row)


def _with_something_to_judge(readings: list[ExtractedTrace], left_out: Counter[str]) -> list[ExtractedTrace]:
    """A trace whose answer is not known is neither fine nor a failure, so it is in no rate of answers."""
    answered = any(reading.row["answer"] for reading in readings)
    kept = []
    for reading in readings:
        if reading.answer_lost and (answered or reading.row["retrieved"] is None):
            left_out[reading.answer_lost] += 1
        else:
            reading.row["retrieval_only"] |= bool(reading.answer_lost)
            kept.append(reading)
    return kept


def _report(path: Path | str, readings: list[ExtractedTrace], left_out: Counter[str]) -> None:
    log = logging.getLogger(__name__)
    total = len(readings) + left_out.total()
    for reason, count in left_out.items():
        log.warning("%s: %d of its %d traces are left out, because they %s.", path, count, total, reason)
    lost = Counter(reading.answer_lost for reading in readings if reading.answer_lost)
    for reason, count in lost.items():
        log.warning("%s: %d of its %d traces %s, so only retrieval is scored.", path, count, total, reason)
    for count, what in (
        (
            sum(reading.passages_lost for reading in readings),
            "the passages are hidden or incomplete, so nothing is judged on them. Record their text, "
            "and raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT if there are about 30 or more",
        ),
        (
            sum(reading.row["context_cut"] for reading in readings),
            "the recorded prompt does not hold the passages whole, so nothing is judged on them",
        ),
    ):
        if count:
            log.warning("%s: in %d of its %d traces %s.", path, count, total, what)


def traces_from_spans(
    path: Path | str, first: tuple[str, Json], others: Iterable[tuple[str, Json]]
) -> Iterator[tuple[str, Json]]:
    export = _read_export(path, chain([first], others))
    readings: list[ExtractedTrace] = []
    left_out: Counter[str] = Counter()
    for trace_id, spans in export.trees.items():
        if trace_id in export.damaged:
            continue
        try:
            results = [request.read() for request in Tree(spans).requests()]
        except _UNREADABLE as error:
            export.damaged[trace_id] = f"trace {trace_id}: {error}"
            continue
        for number, result in enumerate(results, 1):
            if isinstance(result, str):
                left_out[result] += 1
            else:
                result.row["trace_id"] = trace_id if len(results) == 1 else f"{trace_id}/{number}"
                readings.append(result)
    kept = _without_strays(readings)
    left_out[_STRAY] = len(readings) - len(kept)
    _add_history(kept)
    kept = _with_something_to_judge(kept, left_out)
    if export.damaged:
        left_out[f"{_DAMAGED} (first at {next(iter(export.damaged.values()))})"] = len(export.damaged)
    left_out = +left_out
    if not kept:
        reasons = "; ".join(f"{count} {reason}" for reason, count in left_out.items()) or NO_QUESTION
        raise RagauditError(
            f"{path} holds spans, but none of their traces can be used: {reasons}. Export whole traces, "
            "with the question as the input of the outermost chain or agent and the answer as its output."
        )
    _report(path, kept, left_out)
    for reading in kept:
        yield f"trace {reading.row['trace_id']}", reading.row
