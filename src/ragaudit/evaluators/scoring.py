"""From a trace and its verdicts to its score."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ragaudit.core.conversations import Conversations
from ragaudit.core.records import Score, Trace
from ragaudit.evaluators.citations import markers_are_valid
from ragaudit.evaluators.exact import is_refusal
from ragaudit.evaluators.failures import first_failure
from ragaudit.evaluators.judges import NOT_CITED, Judge
from ragaudit.evaluators.protocol import Judged
from ragaudit.evaluators.retrieval import RunNames, evidence_documents, score_retrieval


def _in_own_words(trace: Trace, judged: Judged) -> bool:
    if judged.declines is not None:
        return judged.declines
    from ragaudit.evaluators.rules.declining import declines

    return declines(trace.answer)


def _score(
    trace: Trace,
    judged: Judged,
    refusal: str,
    names: RunNames,
    judges: Mapping[str, Judge],
    conversations: Conversations,
) -> Score:
    # Retrieval is scored on what the model received, and once the context is cut nobody knows what that was.
    retrieval = None if trace.context_cut else score_retrieval(trace, names)
    refused = not trace.error and is_refusal(trace.answer, refusal)
    declined = not (trace.error or trace.retrieval_only) and (
        refused or not trace.answer.strip() or _in_own_words(trace, judged)
    )
    valid = markers_are_valid(trace)
    return Score(
        case_id=trace.id.case_id,
        repeat=trace.repeat,
        trace_id=trace.trace_id,
        conversation=conversations.of(trace),
        question=trace.question,
        case_hash=trace.case_hash,
        answerable=trace.answerable,
        dimensions=conversations.dimensions(trace),
        # Most systems never cite, and their scores need not say so each time.
        verdicts={name: each for name, each in judged.verdicts.items() if each.reason != NOT_CITED},
        valid_citations=valid,
        contents={
            name: judge.content(trace)[:16]
            for name, judge in judges.items()
            if judged.verdicts[name].result != "skip" and not trace.error
        },
        retrieval=retrieval,
        refused=refused,
        declined=declined,
        failure=first_failure(trace, retrieval, judged.verdicts, refused, valid, declined),
        error=trace.error,
        latency_s=trace.latency_s,
        first_token_s=trace.first_token_s,
        tokens=trace.tokens,
        answer_length=None if trace.error or trace.retrieval_only else len(trace.answer),
        context_length=None if trace.retrieved is None else sum(len(each.text) for each in trace.retrieved),
        cost_usd=trace.cost_usd,
        context_cut=trace.context_cut,
    )


def each_score(
    traces: Sequence[Trace], judged: Iterable[Judged], refusal: str, judges: Mapping[str, Judge] | None = None
) -> Iterator[Score]:
    names = evidence_documents(traces)
    conversations = Conversations(traces)
    return (
        _score(trace, each, refusal, names, judges or {}, conversations)
        for trace, each in zip(traces, judged, strict=True)
    )
