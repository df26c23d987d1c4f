"""Where two runs' retrieval scores differ for another reason than the system."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ragaudit.core.records import Score
from ragaudit.evaluators.failures import with_verdicts
from ragaudit.experiments.pairing import Pairing

# Editing one document changes a few passages too.
_CHANGED_SHARE = 0.1

RECHUNKED = (
    "the passage ids do not name the same text in the two runs, so the chunking changed under the relevance "
    "labels. Label the new passages, or give quotes, which hold for any chunking"
)
REMEASURED = (
    "one run was scored by an earlier ragaudit, which measured long quotes and tables otherwise. Score that "
    "run again"
)


class Unlike(NamedTuple):
    """The cases whose retrieval cannot be compared, and why."""

    cases: frozenset[str] = frozenset()
    reason: str = ""

    @property
    def sentence(self) -> str:
        return f"Retrieval is not compared on {len(self.cases):,} of the cases: {self.reason}."

    def taken_from(self, cases: Pairing) -> Pairing:
        """As if their retrieval had been measured in neither run."""
        if not self.cases:
            return cases
        before, after = (
            [
                with_verdicts(each, each.verdicts, None) if each.case_id in self.cases else each
                for each in side
            ]
            for side in (cases.before, cases.after)
        )
        return replace(cases, before=before, after=after)


def _settled(pairs: Iterable[Sequence[str]]) -> dict[str, str]:
    """Without the keys that have several values in one run, as when passages are cut to fit the question."""
    values = defaultdict(set)
    for key, value in pairs:
        values[key].add(value)
    return {key: found.pop() for key, found in values.items() if len(found) == 1}


def _rechunked(before: Sequence[Score], after: Sequence[Score]) -> bool:
    sides = [
        [chunk.split(":") for score in scores if score.retrieval for chunk in score.retrieval.chunks]
        for scores in (before, after)
    ]
    # The same id with another text, and then the same text with another id.
    for order in (1, -1):
        old, new = (_settled(pair[::order] for pair in side) for side in sides)
        shared = old.keys() & new.keys()
        if sum(old[key] != new[key] for key in shared) > _CHANGED_SHARE * len(shared):
            return True
    return False


def unlike_retrieval(cases: Pairing) -> Unlike:
    measured = [(each.case_id, each.retrieval) for each in (*cases.before, *cases.after) if each.retrieval]
    if by_id := frozenset(case for case, each in measured if each.chunks):
        sides = [[each for each in side if each.case_id in by_id] for side in (cases.before, cases.after)]
        # A run in which no passage has a labelled id is not scored at all.
        unscored = any(all(each.context_length and not each.retrieval for each in side) for side in sides)
        if unscored or _rechunked(*sides):
            return Unlike(by_id, RECHUNKED)
    earlier = {case for case, each in measured if each.passages is None}
    return Unlike(frozenset(case for case, each in measured if not each.whole_quotes) & earlier, REMEASURED)
