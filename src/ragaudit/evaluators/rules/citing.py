"""Whether each cited sentence is supported by the passages that it cites."""

import re

from ragaudit.core.errors import quoted
from ragaudit.core.records import Passage, Trace, Verdict
from ragaudit.evaluators.citations import citations
from ragaudit.evaluators.rules.declining import Stance, read_stance
from ragaudit.evaluators.rules.groundedness import groundedness

_WORD = re.compile(r"\d+|\w{4,5}")
# With more of the sentence's words than this, the cited passage may well say the same in its own.
_MOST_SHARED = 1 / 3


def _support(trace: Trace, sentence: str, passages: list[Passage]) -> Verdict:
    stance = read_stance(sentence, trace.question)
    verdict = groundedness(trace.model_copy(update={"answer": sentence, "retrieved": passages}), stance)
    if verdict.result != "undecided":
        return verdict
    words, cited = _WORD.findall(sentence.casefold()), " ".join(each.text for each in passages).casefold()
    unrelated = sum(word in cited for word in words) < _MOST_SHARED * len(words)
    if unrelated and groundedness(trace.model_copy(update={"answer": sentence}), stance).result == "pass":
        return Verdict(result="fail", reason="It stands in another passage.", by="rule", leaning=0.05)
    return verdict


def cites_rightly(trace: Trace, _: Stance) -> Verdict:
    cited: dict[str, list[Passage]] = {}
    unknown = False
    for each in citations(trace):
        unknown |= each.passages is None
        if each.passages and each.sentence.strip(" ."):
            cited.setdefault(each.sentence, []).extend(each.passages)
    verdicts = {sentence: _support(trace, sentence, passages) for sentence, passages in cited.items()}
    for result in ("fail", "undecided"):
        for sentence, verdict in verdicts.items():
            if verdict.result == result:
                reason = f"{quoted(sentence)} against what it cites: {verdict.reason}"
                return verdict.model_copy(update={"reason": reason})
    if unknown or not verdicts:
        reason = "It cannot be told which passage or sentence a marker belongs to."
        return Verdict(result="undecided", reason=reason, by="rule", leaning=0.5)
    leaning = min(each.leaning or 0 for each in verdicts.values())
    return Verdict(
        result="pass", reason="Each cited sentence stands in what it cites.", by="rule", leaning=leaning
    )
