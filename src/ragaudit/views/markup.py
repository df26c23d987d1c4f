"""HTML in which users' text stays text: a `str` is always escaped, and only `Markup` passes as it is.

The dashboard and the report share these pieces and their style sheet.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from markupsafe import Markup, escape

from ragaudit.core.records import Evidence, Passage
from ragaudit.corpus.evidence import highlights, match_quote
from ragaudit.corpus.labels import is_relevant, labelled_ranks
from ragaudit.corpus.names import DocumentNames

Tone = Literal["neutral", "info", "good", "warn", "bad"]
Content = str | Iterable["Content"]

STYLE = Path(__file__).with_name("style.css")
RESULT_TONES: dict[str, Tone] = {
    "pass": "good",
    "fail": "bad",
    "undecided": "info",
    "error": "warn",
    "skip": "neutral",
}
# A PDF's lines end where its page did. Wrapped again in a card, every second line would hold one word.
_WRAPPED = re.compile(r"\n(?<=.{60}\n)(?=[a-z])")


def _joined(content: Content) -> str:
    if isinstance(content, Markup):
        return content
    return escape(content) if isinstance(content, str) else "".join(map(_joined, content))


def join(content: Content) -> Markup:
    return Markup(_joined(content))


def block(content: Content, *styles: str, tag: str = "div") -> Markup:
    """`tag` and `styles` are ours, never a user's. The styles are style.css's, without their prefix."""
    classes = "ra-" + " ra-".join(styles) if styles else ""
    return Markup(f'<{tag} class="{classes}">{_joined(content)!s}</{tag}>')


def prose(sentence: str) -> Markup:
    """One of our own sentences, with its `commands` set as code."""
    parts = sentence.split("`")
    return join(block(part, tag="code") if index % 2 else part for index, part in enumerate(parts))


def badge(label: str, tone: Tone = "neutral") -> Markup:
    return block(label, "badge", tone, tag="span")


def heading(title: str, purpose: str = "") -> Markup:
    return join([block(title, "heading", tag="h3"), block(prose(purpose), "muted") if purpose else ""])


def nothing_here(title: str, advice: str) -> Markup:
    return block([block(title, "large"), block(prose(advice), "text")], "empty")


def field(label: str, content: Content, *styles: str) -> Markup:
    return block([block(label, "label"), block(content, "text", *styles)], "card")


def tiles(figures: Iterable[tuple[str, str, Content]]) -> Markup:
    """Each is a label, a figure and its basis."""
    cards = (
        block(
            [
                block(label, "label"),
                block(figure, "figure", *["long"] * (len(figure) > 8)),
                block(basis, "muted"),
            ],
            "card",
        )
        for label, figure, basis in figures
    )
    return block(cards, "tiles")


def table(header: Sequence[Content], rows: Iterable[Sequence[Content]]) -> Markup:
    head = block([block(name, tag="th") for name in header], tag="tr")
    body = [block([block(cell, tag="td") for cell in row], tag="tr") for row in rows]
    return block(block([block(head, tag="thead"), body], "table", tag="table"), "scroll")


def marked(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    text = _WRAPPED.sub(" ", text)
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        start = max(start, position)
        if end > start:
            pieces += [text[position:start], block(text[start:end], tag="mark")]
            position = end
    return join([*pieces, text[position:]])


def _ranks_with(evidence: Sequence[Evidence | str], retrieved: Sequence[Passage], hit: bool) -> set[int]:
    """The passages that the retrieval metrics count: no lone fragment, nor another document's words."""
    pieces = [Evidence(quote=each) if isinstance(each, str) else each for each in evidence if each]
    sources = DocumentNames(each.doc_id for each in pieces if each.doc_id).sources(retrieved)

    def quoted_in(sources: Sequence[str | None]) -> set[int]:
        found = (match_quote(each, retrieved, sources) for each in pieces if each.quote and is_relevant(each))
        return {rank for each in found for rank, _ in each.shares}

    ranks = labelled_ranks(pieces, retrieved) | quoted_in(sources)
    # Where a system has its own names for all documents, a hit rests on the words alone.
    return quoted_in([None] * len(retrieved)) if hit and not ranks else ranks


def passages(
    retrieved: Sequence[Passage] | None,
    evidence: Sequence[Evidence | str],
    *,
    blind: bool = False,
    hit: bool = False,
) -> Markup:
    """The passages with the evidence marked. `blind` leaves out the scores, which betray a configuration."""
    if not retrieved:
        missing = (
            "The system does not report its passages." if retrieved is None else "Nothing was retrieved."
        )
        return field("Passages", missing, "muted")
    quotes = [each if isinstance(each, str) else each.quote for each in evidence]
    holding = _ranks_with(evidence, retrieved, hit)
    cards = []
    for rank, passage in enumerate(retrieved, 1):
        page = f"page {passage.page}" if passage.page and not blind else None
        score = None if blind or passage.score is None else f"score {passage.score:.2f}"
        source = " · ".join(
            filter(None, (f"Passage {rank}", None if blind else passage.id, passage.doc_id, page, score))
        )
        spans = [(span.start, span.end) for span in highlights(quotes, passage.text)]
        # Passages without the evidence scroll, so that those with it are on the first screen.
        holds = rank in holding
        styles = ("text", "passage", "short") if quotes and not (holds or spans) else ("text", "passage")
        mark = badge("evidence", "warn") if holds else badge("matching words only") if spans else ""
        above = block([source, " ", mark], "muted")
        cards.append(block([above, block(marked(passage.text, spans), *styles)], "card"))
    return join(cards)


def interval_bar(low: float, value: float | None, high: float) -> Markup:
    """A chart from 0 to 1 that needs no script. With no value it has no dot."""
    line = Markup('<div class="ra-range" style="left:{:.1%};width:{:.1%}"></div>').format(low, high - low)
    dot = "" if value is None else Markup('<div class="ra-dot" style="left:{:.1%}"></div>').format(value)
    return block([line, dot], "track")
