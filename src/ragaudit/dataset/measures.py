"""Where evidence sits in the real text: in a table, the narrative or the conclusions, or across a cut."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence

from ragaudit.corpus.documents import Document
from ragaudit.corpus.evidence import Span

LOCATIONS = ("table", "conclusions", "narrative")

_MARKED_HEADING = re.compile(r"(#{1,6})\s+(.+)")
# Without markup, a heading is a short line that stands alone and is no sentence.
_PLAIN_HEADING = re.compile(r"(?:\d[\d.]*\s+)?[^\W\d_a-z][^.,;|\t。，\d]{1,60}")
_CONCLUSIONS = re.compile(
    r"conclu|finding|probable cause|contributing factor|recommendation|lessons|what we (found|think|learn)"
    r"|fazit|schlussfolgerung|结论|结语",
    re.IGNORECASE,
)


class Layout:
    """The tables and the concluding sections of one document."""

    def __init__(self, document: Document) -> None:
        self.starts: list[int] = []
        self.locations: list[str] = []
        marked = re.search(r"^#{1,6} ", document.text, re.MULTILINE) is not None
        concluding_level: int | None = None
        for line in re.finditer(r"[^\n]+", document.text):
            text = line[0].strip()
            level = _heading_level(text, marked)
            if level and level <= (concluding_level or level):
                concluding_level = level if _CONCLUSIONS.search(text) else None
            prose = "narrative" if concluding_level is None else "conclusions"
            location = "table" if "\t" in text or " | " in text or text.startswith("|") else prose
            if self.locations[-1:] != [location]:
                self.starts.append(line.start() if self.starts else 0)
                self.locations.append(location)

    def location(self, span: Span) -> str:
        return self.locations[bisect_right(self.starts, (span.start + span.end) // 2) - 1]


def _heading_level(line: str, marked: bool) -> int | None:
    if marked:
        heading = _MARKED_HEADING.fullmatch(line)
        return len(heading[1]) if heading else None
    return 1 if _PLAIN_HEADING.fullmatch(line) and len(line.split()) <= 6 else None


def overall_location(locations: Iterable[str]) -> str:
    """One location for several quotes: a table or a conclusion anywhere is what sets the case apart."""
    return min(locations, key=LOCATIONS.index)


def crosses_boundary(span: Span, chunks: Sequence[Span]) -> bool:
    """Whether no one chunk holds the whole span. The chunks are in the document's order."""
    last = bisect_right(chunks, span.start, key=lambda chunk: chunk.start) - 1
    return last < 0 or chunks[last].end < span.end
