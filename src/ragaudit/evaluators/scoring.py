"""From a trace and its verdicts to its score."""

from collections.abc import Iterable, Iterator, Sequence

from ragaudit.corpus.names import DocumentNames
from ragaudit.evaluators.exact import is_refusal
from ragaudit.evaluators.failures import first_failure
from ragaudit.evaluators.retrieval import evidence_documents, score_retrieval
from ragaudit.evaluators.rules import Judged
from ragaudit.evaluators.rules.declining import declines
from ragaudit.files import digest
from ragaudit.records import Expectation, Score, Trace, Verdict


def case_hash(case: Expectation) -> str:
    evidence = [(each.doc_id, each.quote) for each in case.evidence]
    return digest([case.question, case.answerable, case.accepted_answers, evidence])[:16]


def _score(trace: Trace, judged: Judged, refusal: str, names: DocumentNames) -> Score:
    # Retrieval is scored on what the model received, and once the context is cut nobody knows what that was.
    retrieval = None if trace.context_cut else score_retrieval(trace, names)
    refused = not trace.error and is_refusal(trace.answer, refusal)
    in_own_words = declines(trace.answer) if judged.declines is None else judged.declines
    fingerprint = case_hash(trace)
    return Score(
        case_id=trace.case_id or fingerprint,
        repeat=trace.repeat,
        question=trace.question,
        case_hash=fingerprint,
        answerable=trace.answerable,
        dimensions=trace.dimensions,
        verdicts=judged.verdicts,
        retrieval=retrieval,
        refused=refused,
        declined=not trace.error and (refused or not trace.answer.strip() or in_own_words),
        failure=first_failure(trace, retrieval, judged.verdicts, refused),
        error=trace.error,
        latency_s=trace.latency_s,
        cost_usd=trace.cost_usd,
    )


def each_score(traces: Sequence[Trace], judged: Iterable[Judged], refusal: str) -> Iterator[Score]:
    names = evidence_documents(traces)
    return (_score(trace, each, refusal, names) for trace, each in zip(traces, judged, strict=True))


def score_traces(
    traces: Sequence[Trace], verdicts: Sequence[dict[str, Verdict]], refusal: str
) -> list[Score]:
    return list(each_score(traces, map(Judged, verdicts), refusal))
