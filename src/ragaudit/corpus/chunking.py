"""Cutting a document into chunks."""

import re

from ragaudit.corpus.search import Span

# Where to cut, best first: after a paragraph, a sentence, a line, a clause, a word.
_BREAKS = [
    re.compile(rf".*(?:{pattern})", re.DOTALL)
    for pattern in (r"\n[ \t]*\n", r"[.!?][\"”’)]?\s|[。！？]", r"\n", r"[，；、]", r"\s")
]
_VISIBLE = re.compile(r"\S")
_WORD_START = re.compile(r"(?<=\s)\S")


def _cut(text: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if found := pattern.match(text, earliest, latest):
            return found.end()
    return latest


def chunk_spans(text: str, size: int, overlap: int) -> list[Span]:
    """Chunks of at most `size` characters that leave out only white space.

    Each ends at the best break in its second half, and repeats up to `overlap` characters of the one before.
    """
    if not 0 <= overlap < size:
        raise ValueError(f"The overlap must be from 0 to below the size, not {overlap} with size {size}.")
    spans = []
    start, last = 0, len(text.rstrip())
    while visible := _VISIBLE.search(text, start):
        start = visible.start()
        if start + size >= last:
            spans.append(Span(start, last))
            break
        end = _cut(text, start + (size + overlap) // 2, start + size)
        chunk = Span(start, start + len(text[start:end].rstrip()))
        if not spans or chunk.end > spans[-1].end:
            spans.append(chunk)
        word = _WORD_START.search(text, end - overlap, end + 1)
        start = word.start() if word else end - overlap
    return spans
