"""Retrieved passages as HTML, with the evidence marked."""

import re
from collections.abc import Iterable, Sequence

from markupsafe import Markup

from ragaudit.core.records import Evidence, Passage
from ragaudit.corpus.evidence import highlights, match_quote
from ragaudit.corpus.labels import is_relevant, labelled_ranks
from ragaudit.corpus.names import DocumentNames
from ragaudit.views.markup import badge, block, field, join

# A PDF's lines end where its page did. Wrapped again in a card, every second line would hold one word.
_WRAPPED = re.compile(r"\n(?<=.{60}\n)(?=[a-z])")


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
