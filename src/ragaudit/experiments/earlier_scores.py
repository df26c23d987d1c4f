"""Comparing with scores from ragaudit 0.1.0, which do not show whether an answer changed."""

from collections.abc import Collection

from ragaudit.core.records import Score
from ragaudit.evaluators.failures import with_verdicts
from ragaudit.experiments.alignment import Side


def _is_earlier(score: Score) -> bool:
    return bool(score.verdicts) and not (score.contents or score.error) and score.answer_length is None


def _as_then(score: Score, earlier: Score, judges: Collection[str]) -> Score:
    """Refusals in the system's own words were told by another rule, and citations were not checked."""
    judged = [name for name, verdict in earlier.verdicts.items() if verdict.result != "skip"]
    # A real new refusal changes a verdict. Where the judge itself changed, the gate cannot decide anyway.
    same_verdicts = judged and all(
        name in score.verdicts and score.verdicts[name].result == verdict.result
        for name, verdict in earlier.verdicts.items()
        if name in judges
    )
    own_words = score.answer_length and not (score.refused or earlier.refused)
    declined = earlier.declined if same_verdicts and own_words else score.declined
    if declined == score.declined and score.valid_citations is None:
        return score
    score = score.model_copy(update={"declined": declined, "valid_citations": None})
    return with_verdicts(score, score.verdicts, score.retrieval)


def by_earlier_checks(side: Side, other: Side, judges: Collection[str]) -> Side:
    """`side`, without what only newer checks than those of `other` would find."""
    earlier = {score.id: score for score in other.scores if _is_earlier(score)}
    return side.changing(
        {each.case_id for each in earlier},
        lambda score: _as_then(score, earlier[score.id], judges) if score.id in earlier else score,
    )
