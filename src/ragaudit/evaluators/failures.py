"""Each failing trace's first upstream failure, attributed by rule and counted once."""

from collections.abc import Iterable, Mapping

from ragaudit.core.records import Score, Trace, Verdict
from ragaudit.core.retrieval import Retrieval

# In pipeline order: name -> (title, definition).
FAILURE_MODES = {
    "system_error": ("System error", "The system gave an error instead of an answer."),
    "lost_thread": ("Lost the thread", "It failed as a follow-up, and passed when it was asked alone."),
    "wrong_document": ("Wrong document", "No passage came from a document that holds the evidence."),
    "wrong_passage": ("Right document, wrong passage", "The document was found, but not the evidence in it."),
    "evidence_missed": (
        "Evidence not retrieved",
        "No passage held the evidence; their documents are not known.",
    ),
    "partial_evidence": ("Part of the evidence", "Some of the evidence was retrieved, but not all of it."),
    "passages_insufficient": ("Passages not enough", "The retrieved passages did not hold the answer."),
    "needless_refusal": ("Needless refusal", "The system declined although it had the answer."),
    "not_grounded": ("Not grounded", "The answer states something that its passages do not support."),
    "misread": ("Misread", "All the evidence was retrieved, and the answer is still wrong."),
    "wrong_answer": (
        "Wrong answer, cause unknown",
        "The answer is wrong. The verdicts do not show whether the search or the model is at fault.",
    ),
    "off_topic": ("Off topic", "The answer is not about what was asked."),
    "did_not_abstain": ("Did not abstain", "The documents cannot answer the question, but the system did."),
    "wrong_citation": ("Wrong citation", "A marker points to no retrieved passage, or to the wrong one."),
}
_OF_THE_ANSWER = {"correctness", "groundedness", "unnecessary_refusal", "answer_relevance"}


def describe_mode(mode: str) -> tuple[str, str]:
    return FAILURE_MODES.get(mode, (mode, f"The {mode} judge failed the answer."))


def why_it_failed(score: Score) -> str:
    """The error, or the failure mode with each failing judge's reason."""
    reasons = [f"{name}: {each.reason}" for name, each in score.verdicts.items() if each.result == "fail"]
    return score.error or " ".join([describe_mode(score.failure or "")[1], *reasons])


def _retrieval_failure(retrieval: Retrieval | None) -> str | None:
    if retrieval is None or retrieval.recall == 1:
        return None
    if retrieval.hit:
        return "partial_evidence"
    if retrieval.document_hit is None:
        return "evidence_missed"
    return "wrong_passage" if retrieval.document_hit else "wrong_document"


def _of_the_answer(
    answerable: bool, retrieval: Retrieval | None, results: Mapping[str, str], refused: bool, declined: bool
) -> str | None:
    failed = {name for name, result in results.items() if result == "fail"}
    if not answerable:
        return (
            "did_not_abstain"
            if "abstention" in failed
            else "not_grounded"
            if "groundedness" in failed
            else None
        )
    if not failed & _OF_THE_ANSWER and results.get("correctness", "skip") != "skip":
        # A right answer is no retrieval failure, even if it came from another passage than the quoted one.
        return None
    if upstream := _retrieval_failure(retrieval):
        return upstream
    if retrieval is None and "context_sufficiency" in failed:
        return "passages_insufficient"
    enough = results.get("context_sufficiency") == "pass"
    had_evidence = retrieval and not retrieval.by_place
    if "unnecessary_refusal" in failed or (refused and had_evidence) or (declined and enough):
        return "needless_refusal"
    if "groundedness" in failed:
        return "not_grounded"
    if "correctness" in failed:
        return "misread" if (had_evidence or enough) and "error" not in results.values() else "wrong_answer"
    return "off_topic" if "answer_relevance" in failed else None


def first_failure(
    trace: Trace,
    retrieval: Retrieval | None,
    verdicts: Mapping[str, Verdict],
    refused: bool,
    valid_citations: bool | None = None,
    declined: bool = False,
) -> str | None:
    if trace.error:
        return "system_error"
    results = {name: verdict.result for name, verdict in verdicts.items()}
    if mode := _of_the_answer(trace.answerable, retrieval, results, refused, declined):
        return mode
    if valid_citations is False or results.get("citations") == "fail":
        return "wrong_citation"
    # Passages that a judge finds lacking are no failure where the answer came out right.
    return next((name for name in results if results[name] == "fail" and name != "context_sufficiency"), None)


def with_verdicts(score: Score, verdicts: Mapping[str, Verdict], retrieval: Retrieval | None) -> Score:
    """The score as it would be with these, and its failure attributed anew."""
    asked = Trace(question=score.question, answerable=score.answerable, answer="", error=score.error)
    failure = first_failure(asked, retrieval, verdicts, score.refused, score.valid_citations, score.declined)
    if failure and score.failure == "lost_thread":
        failure = score.failure
    return score.model_copy(update={"verdicts": dict(verdicts), "retrieval": retrieval, "failure": failure})


def with_lost_thread(follow_up: Score, alone: Score) -> Score:
    """For a follow-up that failed. An undecided verdict on the answer given alone is no pass."""
    failed = [name for name, verdict in follow_up.verdicts.items() if verdict.result == "fail"]
    results = {alone.verdicts[name].result for name in failed} - {"skip"}
    passed = not alone.failure and (results == {"pass"} or not failed)
    return follow_up.model_copy(update={"failure": "lost_thread"}) if passed else follow_up


def in_pipeline_order(modes: Iterable[str]) -> list[str]:
    found = set(modes)
    return [mode for mode in FAILURE_MODES if mode in found] + sorted(found - FAILURE_MODES.keys())
