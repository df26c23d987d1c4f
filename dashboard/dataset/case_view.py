"""One case beside the text that should support it."""

from markupsafe import Markup

from dashboard.dataset.plan import in_words
from dashboard.dataset.state import passage_search
from ragaudit.core.records import Evidence
from ragaudit.corpus.labels import place_in_words
from ragaudit.dataset.assembly import CaseEntry
from ragaudit.dataset.closed_book_report import ClosedBookReport
from ragaudit.dataset.locating import Found, Locator
from ragaudit.views.markup import Tone, badge, block, field, join
from ragaudit.views.passages import marked, passages
from ragaudit.views.traces import earlier_turns

CONTEXT_CHARACTERS = 450

_TONES: dict[str, Tone] = {"unreviewed": "warn", "approved": "good", "rejected": "bad"}


def standing(entry: CaseEntry, closed_book: ClosedBookReport | None) -> Markup:
    remembered = closed_book is not None and closed_book.remembers(entry.case)
    by = f" by {entry.reviewer.name}" if entry.reviewer else ""
    model = " (a model)" if entry.reviewer and entry.reviewer.kind == "model" else ""
    badges = [
        badge(f"{entry.status}{by}{model}", _TONES[entry.status]),
        entry.lapsed and badge("changed since its last review", "warn"),
        entry.origin == "draft" and badge("draft", "info"),
        entry.edited is not entry.source and badge("edited", "info"),
        entry.case.written_by and badge(f"written by {entry.case.written_by}"),
        entry.settled and badge("held-out" if entry.side == "heldout" else "dev"),
        remembered and badge("answered from memory", "warn"),
    ]
    return block([block(entry.case.id, tag="b"), *([" ", each] for each in badges if each)], "text")


def expectation(entry: CaseEntry) -> Markup:
    case = entry.case
    unanswerable = [] if case.answerable else [badge("Unanswerable", "warn"), " "]
    dimensions = " · ".join(in_words(f"{name}: {value}") for name, value in case.dimensions.items())
    return join(
        [
            earlier_turns(case.history),
            field("Question", case.question, "large"),
            field("Asked alone", case.standalone_question, "muted") if case.standalone_question else "",
            field("Expected answer", [unanswerable, "\nor: ".join(case.accepted_answers) or "None given."]),
            field("Dimensions", dimensions, "muted") if dimensions else "",
        ]
    )


def _in_context(found: Found, locator: Locator) -> Markup:
    document, (start, end) = locator.corpus[found.doc_id], found.span
    first, last = max(start - CONTEXT_CHARACTERS, 0), end + CONTEXT_CHARACTERS
    page = document.page_at(start)
    source = " · ".join(
        filter(None, (found.doc_id, f"page {page}" if page else None, locator.location(found)))
    )
    text = marked(document.text[first:last], [(start - first, end - first)])
    shown = ["…" * (first > 0), text, "…" * (last < len(document.text))]
    return block([block(source, "muted"), block(shown, "text")], "card")


def _label(evidence: Evidence, locator: Locator) -> Markup:
    heading = f"Relevant: {place_in_words(evidence)}"
    if page := locator.page(evidence):
        return field(heading, locator.corpus[page.doc_id].text[slice(*page.span)], "passage", "short")
    note = "An id holds only until the documents are chunked anew." if evidence.passage_id else "No quote."
    return field(heading, note, "muted")


def evidence(entry: CaseEntry, locator: Locator) -> Markup:
    missing = "not found" if locator.corpus else "not checked"
    cards = [
        _in_context(found, locator)
        if found
        else field(f"Quote {missing}", each.quote)
        if each.quote
        else _label(each, locator)
        for each, found in zip(entry.case.evidence, entry.checked.found, strict=True)
    ]
    if entry.case.answerable:
        return join(cards or field("Evidence", "None, so its retrieval is not measurable.", "muted"))
    likeliest = passage_search(locator)[0].likeliest(entry.case.question)
    if not likeliest:
        return join(
            [cards, field("Is it really unanswerable?", "No passage shares a word with it.", "muted")]
        )
    advice = field("Is it really unanswerable?", "These passages are the most likely to answer it.", "muted")
    return join([cards, advice, passages(likeliest, [])])
