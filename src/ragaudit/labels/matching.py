"""Which trace a row of a table is about. A spreadsheet alters text, and a label belongs to exact text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from math import isclose
from typing import NamedTuple

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.core.folding import fold
from ragaudit.core.records import Trace, question_key
from ragaudit.evaluators.judges import Judge
from ragaudit.labels.book import Draw, LabelBook
from ragaudit.labels.pools import Pool
from ragaudit.labels.sheets import ID_COLUMN, SheetEvent, parse_row_id
from ragaudit.tables.cells import is_nothing
from ragaudit.tables.labelled import Labelled
from ragaudit.tables.writing import CELL_LIMIT

# What a spreadsheet takes for a number, a date or a time, and writes anew.
_FIGURE = re.compile(
    r"(?=.*\d)(?:[\W\d]|[et]|[ap]m|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+){1,40}",
    re.IGNORECASE,
)


class LabelledRow(NamedTuple):
    trace: Trace
    # The row came from a blind sheet.
    from_sheet: bool = False
    draw: Draw | None = None
    pools: Sequence[Pool] = ()


def _texts(judge: Judge, trace: Trace) -> list[list[str]]:
    """Of each input, without the blanks and repeats that a reader of tables drops."""
    view = judge.view(trace)
    view["history"] = [turn["content"] for turn in view.pop("history", ())]
    inputs = ([each] if isinstance(each, str) else each for each in view.values())
    tidy = ([" ".join(unicodedata.normalize("NFC", text).split()) for text in each] for each in inputs)
    return [list(dict.fromkeys(text for text in each if text)) for each in tidy]


def _may_have_become(was: str, now: str) -> bool:
    """Whether a spreadsheet can have made this of a text, with no one editing it."""
    if _FIGURE.fullmatch(was) and _FIGURE.fullmatch(now):
        with suppress(ValueError):
            return isclose(float(was), float(now), rel_tol=1e-5)
        return True
    before, after = fold(was), fold(now)
    if now.count("?") > was.count("?"):  # saved in an encoding that lacks some letters
        before, after = (fold(re.sub(r"[^\x00-\x7f]", "", each)) for each in (was, now))
    return before == after or (len(now) > CELL_LIMIT / 2 and before.startswith(after))


def _alike(judge: Judge, known: Trace, row: Trace) -> bool:
    for pair in zip(_texts(judge, known), _texts(judge, row), strict=True):
        was, now = ([text for text in texts if not is_nothing(text)] for texts in pair)
        # A column may have been deleted, which changes no text.
        if now and (len(was) != len(now) or not all(map(_may_have_become, was, now))):
            return False
    return True


def _asked_and_answered(trace: Trace) -> tuple[str, str]:
    return question_key(trace.question), " ".join(trace.answer.split())


class KnownTraces:
    """Those that one judge has labels or sheets for, and any `others` that the project holds."""

    def __init__(self, book: LabelBook, sheets: Iterable[SheetEvent], others: Iterable[Trace]) -> None:
        self._judge = judge = book.judge
        self._sheets = {
            sheet.tag: {
                judge.content(row.trace)[:16]: LabelledRow(row.trace, True, row.draw, sheet.pools)
                for row in sheet.rows
                if book.owns(row.judge, sheet.id)
            }
            for sheet in sheets
        }
        traces = [
            *(trace for trace in others if judge.applies(trace)),
            *(each.trace for rows in self._sheets.values() for each in rows.values()),
            *(each.trace for _, each, _ in book.entries()),
        ]
        self._exact = {judge.content(trace)[:16]: trace for trace in traces}

    @cached_property
    def _respaced(self) -> dict[str, Trace]:
        return {digest(_texts(self._judge, trace)): trace for trace in self._exact.values()}

    def _by_id(self, row: Labelled, given: str) -> LabelledRow | None:
        content, tag = parse_row_id(given)
        if content not in self._exact:
            return None
        if not _alike(self._judge, self._exact[content], row.trace):
            raise RagauditError(
                f"The row with the question {row.trace.question[:80]!r} no longer has the text that was "
                f"exported as {given}: it was edited, or only some columns were sorted. Restore it, or to "
                f"label the text as it is now, empty its `{ID_COLUMN}`."
            )
        return self._sheets.get(tag, {}).get(content) or LabelledRow(self._exact[content], bool(tag))

    def _by_text(self, row: Labelled) -> LabelledRow:
        known = self._exact.get(self._judge.content(row.trace)[:16])
        return LabelledRow(known or self._respaced.get(digest(_texts(self._judge, row.trace)), row.trace))

    def _sheet_without_ids(self, rows: Sequence[Labelled]) -> list[LabelledRow] | None:
        """A sheet that lost its ids is known by holding every one of these rows."""
        for sheet in reversed(self._sheets.values()):
            by_words: dict[tuple[str, str], list[LabelledRow]] = {}
            for each in sheet.values():
                by_words.setdefault(_asked_and_answered(each.trace), []).append(each)
            found = [
                [
                    m
                    for m in by_words.get(_asked_and_answered(row.trace), ())
                    if _alike(self._judge, m.trace, row.trace)
                ]
                for row in rows
            ]
            if all(len(matches) == 1 for matches in found):
                return [matches[0] for matches in found]
        return None

    def match(self, rows: Sequence[Labelled]) -> list[LabelledRow]:
        ids = [str(row.fields.get(ID_COLUMN) or "").strip() for row in rows]
        if not any(ids) and (sheet := self._sheet_without_ids(rows)):
            return sheet
        return [self._by_id(row, given) or self._by_text(row) for row, given in zip(rows, ids, strict=True)]
