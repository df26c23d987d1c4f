"""From a trace and its verdicts to its score."""

from collections.abc import Iterable

from ragaudit.evaluators.exact import is_refusal
from ragaudit.evaluators.failures import first_failure
from ragaudit.evaluators.retrieval import score_retrieval
from ragaudit.files import digest
from ragaudit.records import Expectation, Score, Trace, Verdict


def case_hash(case: Expectation) -> str:
    evidence = [(each.doc_id, each.quote) for each in case.evidence]
    return digest([case.question, case.answerable, case.accepted_answers, evidence])[:16]


def score_trace(trace: Trace, verdicts: dict[str, Verdict], refusal: str) -> Score:
    # Retrieval is scored on what the model received, and in these two cases nobody knows what that was.
    retrieval = None if trace.error or trace.context_cut else score_retrieval(trace)
    refused = not trace.error and is_refusal(trace.answer, refusal)
    fingerprint = case_hash(trace)
    return Score(
        case_id=trace.case_id or fingerprint,
        repeat=trace.repeat,
        question=trace.question,
        case_hash=fingerprint,
        answerable=trace.answerable,
        dimensions=trace.dimensions,
        verdicts=verdicts,
        retrieval=retrieval,
        refused=refused,
        failure=first_failure(trace, retrieval, verdicts, refused),
        error=trace.error,
        latency_s=trace.latency_s,
        cost_usd=trace.cost_usd,
    )


def score_traces(
    traces: Iterable[Trace], verdicts: Iterable[dict[str, Verdict]], refusal: str
) -> list[Score]:
    return [score_trace(trace, given, refusal) for trace, given in zip(traces, verdicts, strict=True)]
