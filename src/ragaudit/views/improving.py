"""A judge's candidates, as rows and sentences for the terminal and the dashboard."""

from collections.abc import Iterator

from ragaudit.core.errors import counted
from ragaudit.labels.improving import FOLDS, Candidate, Improvement
from ragaudit.labels.rates import describe_rate
from ragaudit.models.spend import dollars
from ragaudit.stats.significance import ALPHA, binomial_tail

HEADER = ["Candidate", "Model", "TPR", "TNR", "Fixed", "Broke", "Tokens a verdict", "1,000 verdicts"]


def candidate_rows(found: Improvement) -> Iterator[list[str]]:
    for place, each in enumerate(found.candidates):
        yield [
            each.name,
            each.model or "offline rule",
            describe_rate(each.rates.tpr),
            describe_rate(each.rates.tnr),
            *(f"{count:,}" if place else "" for count in (each.fixed, each.broke)),
            "unknown" if each.tokens_per_verdict is None else f"{each.tokens_per_verdict:,.0f}",
            dollars(each.cost_usd_per_1000),
        ]


def _beats_chance(candidate: Candidate, tried: int) -> bool:
    """A sign test, allowing for how many candidates had their chance."""
    changed = candidate.fixed + candidate.broke
    return changed > 0 and binomial_tail(candidate.broke, changed, 0.5) * tried <= ALPHA


def candidates_in_words(found: Improvement) -> str:
    others = found.candidates[1:]
    if not others:
        return (
            f"{found.judge} disagrees with none of "
            f"{counted(found.labels, 'judge-dev label')}. Nothing is proposed."
        )
    better = ", ".join(each.name for each in others if _beats_chance(each, len(others)))
    whose = "" if found.labelled_by == "person" else " A model made them, so this is no check against people."
    return (
        f"Cross-validated in {FOLDS} folds on {counted(found.labels, 'judge-dev label')}.{whose} "
        + (
            f"Better than the current judge, beyond chance: {better}. "
            if better
            else "No candidate is better beyond chance. "
        )
        + "After accepting one, measure it with `ragaudit final judges`."
    )
