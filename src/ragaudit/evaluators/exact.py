"""Verdicts that need no judgement: a judge that does not apply, an error, the fixed refusal, no answer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from ragaudit.core.records import Result, Trace, Verdict
from ragaudit.core.retrieval import Retrieval
from ragaudit.evaluators.citations import broken_marker, citations
from ragaudit.evaluators.judges import Judge
from ragaudit.evaluators.protocol import Job, Judged
from ragaudit.evaluators.versions import VERSIONS

DEFAULT_REFUSAL = "NO_RELEVANT_CONTEXT"

RetrievalOf = Callable[[Trace], Retrieval | None]

_WRAPPING = " \t\r\n\"'`*.。"

# For the fixed refusal, and for an empty answer.
_RESULTS: dict[str, tuple[Result, Result]] = {
    "groundedness": ("pass", "pass"),
    "correctness": ("fail", "fail"),
    "abstention": ("pass", "fail"),
}


def _words(text: str, most: int = -1) -> list[str]:
    return text.strip(_WRAPPING).casefold().split(maxsplit=most)


def is_refusal(answer: str, refusal: str) -> bool:
    """The whole answer is the fixed refusal, whatever its letter case, quotes and full stop."""
    wanted = _words(refusal)
    return bool(wanted) and _words(answer, len(wanted)) == wanted


class ExactChecks:
    """Asked first, for every judge."""

    def __init__(self, judges: Mapping[str, Judge], refusal: str) -> None:
        self._judges = judges
        self._refusal = refusal

    def identity(self, judge: str) -> object:
        scope = self._judges[judge].model_dump(include={"name", "inputs", "applies_to", "dimensions"})
        # Version 1 is not written out in the fingerprints that are stored.
        return scope if VERSIONS["exact"] == 1 else scope | {"exact": VERSIONS["exact"]}

    def evaluate(self, jobs: Sequence[Job]) -> Iterator[Judged]:
        from ragaudit.evaluators.retrieval import evidence_documents, score_retrieval

        # As the scores measure retrieval: with the documents that the whole run names.
        documents = cache(lambda: evidence_documents([job.trace for job in jobs]))

        def retrieval_of(trace: Trace) -> Retrieval | None:
            return score_retrieval(trace, documents())

        for trace, names in jobs:
            found = ((name, self._verdict(self._judges[name], trace, retrieval_of)) for name in names)
            yield Judged({name: verdict for name, verdict in found if verdict})

    def _verdict(self, judge: Judge, trace: Trace, retrieval_of: RetrievalOf) -> Verdict | None:
        if reason := judge.why_not(trace):
            return Verdict(result="skip", reason=reason, by="exact")
        if trace.error is not None:
            return Verdict(result="error", reason=f"The system gave no answer: {trace.error}", by="exact")
        if judge.applies_to == "cited" and (marker := broken_marker(citations(trace))):
            return Verdict(
                result="fail", reason=f"{marker} points to no passage that was retrieved.", by="exact"
            )
        if judge.name == "context_sufficiency" and trace.retrieved == [] and not trace.history_seen:
            return Verdict(result="fail", reason="Nothing was retrieved.", by="exact")
        return _settled(judge.name, trace, self._refusal, retrieval_of)


def _settled(judge: str, trace: Trace, refusal: str, retrieval_of: RetrievalOf) -> Verdict | None:
    """The verdict of a built-in judge where a rule settles it, and otherwise None."""
    empty = not trace.answer.strip()
    if empty or is_refusal(trace.answer, refusal):
        said = "The answer is empty" if empty else "The answer is the fixed refusal"
        if judge == "unnecessary_refusal":
            return _held_back(trace, said, retrieval_of)
        return (
            Verdict(result=_RESULTS[judge][empty], reason=f"{said}.", by="exact")
            if judge in _RESULTS
            else None
        )
    # A follow-up may rest on the earlier turns.
    if judge == "groundedness" and trace.retrieved == [] and not trace.history_seen:
        from ragaudit.evaluators.rules.declining import read_stance

        stance = read_stance(trace.answer, trace.question)
        if not (stance.declines or stance.may_be_refusal):
            return Verdict(result="fail", reason="Nothing was retrieved to support the answer.", by="rule")
    return None


def _held_back(trace: Trace, said: str, retrieval_of: RetrievalOf) -> Verdict | None:
    from ragaudit.corpus.evidence import Searchable

    if trace.retrieved == []:
        return Verdict(result="pass", reason=f"{said}, and nothing was retrieved to answer from.", by="exact")
    retrieval = retrieval_of(trace)
    if retrieval is None:
        return None
    if retrieval.recall == 1 and not retrieval.by_place:
        return Verdict(
            result="fail", reason=f"{said}, though the passages hold all of the evidence.", by="exact"
        )
    # The passages may give the answer in other words than the evidence does. That takes judgement.
    passages = [Searchable(passage.text) for passage in trace.retrieved or ()]
    if retrieval.hit or any(each.find(answer) for each in passages for answer in trace.accepted_answers):
        return None
    return Verdict(result="pass", reason=f"{said}, and the passages hold none of the evidence.", by="exact")
