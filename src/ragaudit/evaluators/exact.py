"""Verdicts that need no judgement: the fixed refusal and the empty answer."""

from collections.abc import Callable

from ragaudit.records import Result, Retrieval, Trace, Verdict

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


def exact_verdict(judge: str, trace: Trace, refusal: str, retrieval_of: RetrievalOf) -> Verdict | None:
    """The verdict of a built-in judge where a rule settles it, and otherwise None."""
    empty = not trace.answer.strip()
    if empty or is_refusal(trace.answer, refusal):
        said = "The answer is empty" if empty else "The answer is the fixed refusal"
        if judge == "unnecessary_refusal":
            return _held_back(trace, said, retrieval_of)
        return Verdict(result=_RESULTS[judge][empty], reason=f"{said}.") if judge in _RESULTS else None
    if judge == "groundedness" and trace.retrieved == []:
        from ragaudit.evaluators.rules.declining import declines

        if not declines(trace.answer):
            return Verdict(result="fail", reason="Nothing was retrieved to support the answer.", by="rule")
    return None


def _held_back(trace: Trace, said: str, retrieval_of: RetrievalOf) -> Verdict | None:
    from ragaudit.corpus.evidence import Searchable

    if trace.retrieved == []:
        return Verdict(result="pass", reason=f"{said}, and nothing was retrieved to answer from.")
    retrieval = retrieval_of(trace)
    if retrieval is None:
        return None
    if retrieval.recall == 1:
        return Verdict(result="fail", reason=f"{said}, though the passages hold all of the evidence.")
    # The passages may give the answer in other words than the evidence does. That takes judgement.
    passages = [Searchable(passage.text) for passage in trace.retrieved or ()]
    if retrieval.hit or any(each.find(answer) for each in passages for answer in trace.accepted_answers):
        return None
    return Verdict(result="pass", reason=f"{said}, and the passages hold none of the evidence.")
