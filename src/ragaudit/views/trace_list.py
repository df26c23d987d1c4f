"""Finding traces in a run, and listing them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from markupsafe import Markup

from ragaudit.core.records import Score, Trace
from ragaudit.views.markup import Content, block, join
from ragaudit.views.traces import outcome_badge

PAGE = 100
_ACCENTS = re.compile("[\u0300-\u036f]")
_ROW = Markup('<button class="ra-entry" data-case="{}" data-repeat="{}">{}</button>')


def _simplified(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def searched_text(trace: Trace) -> str:
    parts = (trace.case_id, trace.question, trace.answer, trace.error, *trace.accepted_answers)
    return _simplified("\n".join(filter(None, parts)))


def search_words(search: str) -> list[str]:
    """A trace matches if its `searched_text` holds them all."""
    return [word.strip("?!.,;:\"'()") or word for word in _simplified(search).split()]


def slices_of(score: Score) -> Iterable[str]:
    return (f"{name}: {value}" for name, value in score.dimensions.items())


def _row(score: Score, content: Content) -> Markup:
    return _ROW.format(score.case_id, score.repeat, join(content))


def trace_rows(scores: Sequence[Score], position: int) -> Markup:
    """The page of `scores` that holds `position`, with a row that leads to each neighbouring page."""
    start = position // PAGE * PAGE
    rows = []
    for score in scores[start : start + PAGE]:
        name = score.case_id + f" · repeat {score.repeat + 1}" * bool(score.repeat)
        heading = block([block(name, "muted", tag="span"), outcome_badge(score)], "spread")
        rows.append(_row(score, [heading, block(score.question[:200], "two-lines")]))
    earlier = [_row(scores[start - 1], block("Earlier traces", tag="b"))] if start else []
    later = [_row(score, block("Later traces", tag="b")) for score in scores[start + PAGE :][:1]]
    return join([earlier, rows, later])
