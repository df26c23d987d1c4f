"""Each failing trace's first upstream failure, attributed by rule and counted once."""

from collections import Counter
from collections.abc import Iterable, Mapping

from ragaudit.core.records import Score, Trace, Verdict
from ragaudit.core.retrieval import Retrieval

# In pipeline order: name -> (title, definition).
FAILURE_MODES = {
    "system_error": ("System error", "The system gave an error instead of an answer."),
    "wrong_document": ("Wrong document", "No passage came from a document that holds the evidence."),
    "wrong_passage": ("Right document, wrong passage", "The document was found, but not the evidence in it."),
    "evidence_missed": (
        "Evidence not retrieved",
        "No passage held the evidence; their documents are not known.",
    ),
    "partial_evidence": ("Part of the evidence", "Some of the evidence was retrieved, but not all of it."),
    "needless_refusal": ("Needless refusal", "The system declined although it had the answer."),
    "not_grounded": ("Not grounded", "The answer states something that its passages do not support."),
    "misread": ("Misread", "All the evidence was retrieved, and the answer is still wrong."),
    "wrong_answer": (
        "Wrong answer, cause unknown",
        "Retrieval could not be measured, or a judge gave an error.",
    ),
    "did_not_abstain": ("Did not abstain", "The documents cannot answer the question, but the system did."),
}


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


def first_failure(
    trace: Trace, retrieval: Retrieval | None, verdicts: Mapping[str, Verdict], refused: bool
) -> str | None:
    if trace.error:
        return "system_error"
    failed = [name for name, verdict in verdicts.items() if verdict.result == "fail"]
    if not trace.answerable:
        if "abstention" in failed:
            return "did_not_abstain"
        return "not_grounded" if "groundedness" in failed else next(iter(failed), None)

    correctness = verdicts["correctness"].result if "correctness" in verdicts else "skip"
    if not {"correctness", "groundedness", "unnecessary_refusal"} & set(failed) and correctness != "skip":
        # A right answer is no retrieval failure, even if it came from another passage than the quoted one.
        return next(iter(failed), None)
    if upstream := _retrieval_failure(retrieval):
        return upstream
    if "unnecessary_refusal" in failed or (refused and retrieval):
        return "needless_refusal"
    if "groundedness" in failed:
        return "not_grounded"
    if "correctness" in failed:
        is_certain = retrieval and all(verdict.result != "error" for verdict in verdicts.values())
        return "misread" if is_certain else "wrong_answer"
    return next(iter(failed), None)


def in_pipeline_order(modes: Iterable[str]) -> list[str]:
    found = set(modes)
    return [mode for mode in FAILURE_MODES if mode in found] + sorted(found - FAILURE_MODES.keys())


def count_failures(scores: Iterable[Score]) -> dict[str, int]:
    counts = Counter(score.failure for score in scores if score.failure)
    return {mode: counts[mode] for mode in in_pipeline_order(counts)}
