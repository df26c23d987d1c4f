"""Draft cases from production traces, and what became of them."""

from collections.abc import Sequence
from typing import NamedTuple

from ragaudit.core.conversations import cluster_hash
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case, Evidence, Score, Trace, id_for
from ragaudit.core.sentences import sentences
from ragaudit.dataset.assembly import CaseEntry, Dataset
from ragaudit.dataset.keywords import KeywordIndex, PassageSearch
from ragaudit.dataset.reviews import Review, SourceTrace
from ragaudit.evaluators.failures import why_it_failed
from ragaudit.evaluators.metrics import overall_result
from ragaudit.evaluators.rules.words import terms
from ragaudit.production.grouping import Embed
from ragaudit.storage.events import Author, Events

WAITING, FIXED, STILL_FAILS = "Waits for review", "Fixed", "Still fails"
_PASSAGES, _CLOSE = 12, 0.35


def suggested_evidence(trace: Trace, search: PassageSearch, embed: Embed) -> list[Evidence]:
    """The likeliest sentence of the corpus. Not of the trace's passages, which may be the very fault."""
    earlier = [turn.content for turn in trace.history_seen if turn.role == "user"]
    asked = trace.standalone_question or " ".join([*earlier[-1:], trace.question])
    passages = search.likeliest(asked, _PASSAGES)
    found = [
        Evidence(doc_id=each.doc_id, quote=sentence)
        for each in passages
        if each.doc_id == passages[0].doc_id
        for sentence in sentences(each.text)
        if not sentence.startswith("#")
    ]
    if not found:
        return []
    # The words that name the document say nothing about which of its sentences is meant.
    named = set(terms(passages[0].doc_id or ""))
    query = " ".join(word for word in asked.split() if not named.intersection(terms(word))) or asked
    quotes = [each.quote for each in found]
    try:
        vectors = embed([query, *quotes])
    except RagauditError:  # The model is not on this machine, and cannot be fetched.
        return [found[at] for at in KeywordIndex(quotes).rank(query)[:1]]
    closeness = vectors[1:] @ vectors[0]
    return [found[closeness.argmax()]] if closeness.max() >= _CLOSE else []


def case_from(trace: Trace) -> Case:
    """Whoever drafts it has read the question, so it can only be a dev case."""
    return Case(
        id=id_for(trace.question, trace.history_seen).replace("q-", "p-"),
        question=trace.question,
        history=trace.history_seen,
        # A session's id may identify a person, and cases go into git.
        conversation_id=cluster_hash(trace.conversation_id)
        if trace.conversation_id and trace.history_seen
        else None,
        standalone_question=trace.standalone_question,
        dimensions={"source": "production"},
        split="dev",
    )


def entry_for(dataset: Dataset, trace: Trace) -> CaseEntry | None:
    """The case or draft that asks the same, if there is one."""
    case = case_from(trace)
    same = (each for each in dataset.entries if each.source.id == case.id or each.case.key == case.key)
    return min(same, key=lambda each: not each.included, default=None)


def draft_case(
    log: Events[Review], trace: Trace, failure: str | None, evidence: list[Evidence], author: Author
) -> Review:
    case = case_from(trace).model_copy(update={"evidence": evidence})
    source = SourceTrace(trace_id=trace.trace_id, answered_at=trace.answered_at, failure=failure)
    return log.append(Review(author=author, action="write", case=case, source_trace=source))


class FollowUp(NamedTuple):
    """What became of a case that was drafted from production."""

    case: Case
    source: SourceTrace
    state: str
    # Why it fails now, if it does.
    reason: str = ""


def _state(entry: CaseEntry, source: SourceTrace, scores: Sequence[Score]) -> tuple[str, str]:
    if not entry.included:
        return "Rejected" if entry.status == "rejected" else WAITING if entry.waiting else "Left out", ""
    current = [each for each in scores if each.case_hash == entry.case.case_hash]
    if not current:
        return "Not run yet", ""
    if failing := next((each for each in current if each.failure), None):
        return STILL_FAILS if source.failure else "Fails", why_it_failed(failing)
    if all(overall_result(each) == "pass" for each in current):
        return FIXED if source.failure else "Passes", ""
    return "Undecided", "No judge could say. Label the answer, or name a model as the judge."


def follow_ups(dataset: Dataset, scores: Sequence[Score]) -> list[FollowUp]:
    """Newest first. A case that was repeated is fixed only if every answer passes."""
    found = []
    for entry in reversed(dataset.entries):
        event = dataset.reviews.from_traces.get(entry.source.id)
        if event and event.source_trace and entry.side != "heldout":
            own = [each for each in scores if each.case_id == entry.case.id]
            found.append(FollowUp(entry.case, event.source_trace, *_state(entry, event.source_trace, own)))
    return found
