"""`ragaudit.merge`: evaluations of the parts of some data, as that of the whole."""

import os
from collections import Counter
from collections.abc import Iterable

from ragaudit.api.evaluation import Evaluation, ScoredTrace, load
from ragaudit.core.conversations import FIRST, TURN, cluster_hash
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import cluster_of
from ragaudit.models.spend import Spend


def _rejoined(rows: list[ScoredTrace]) -> list[ScoredTrace]:
    """What a score says of its conversation depends on the other turns, which may be in other parts."""
    names = {row.score.conversation for row in rows} - {None}
    scores = (row.score for row in rows if row.score.conversation)
    firsts = {
        (each.conversation, each.question) for each in scores if each.dimensions.get(TURN, FIRST) == FIRST
    }
    first_turns = Counter(name for name, _ in firsts)

    def rejoined(row: ScoredTrace) -> ScoredTrace:
        name, dimensions = row.score.conversation, row.score.dimensions
        if name is None and (opens := cluster_hash(cluster_of(row.score.question))) in names:
            name, dimensions = opens, dimensions | {TURN: FIRST}
        elif first_turns[name] > 1 and dimensions.get(TURN) == FIRST:
            dimensions = {key: value for key, value in dimensions.items() if key != TURN}
        else:
            return row
        score = row.score.model_copy(update={"conversation": name, "dimensions": dimensions})
        return row.model_copy(update={"score": score})

    return list(map(rejoined, rows)) if names else rows


def merge(parts: Iterable[Evaluation | str | os.PathLike[str]]) -> Evaluation:
    """Evaluations, or files that `save` wrote, as one. Rates and intervals are worked out anew."""
    every = [part if isinstance(part, Evaluation) else load(part) for part in parts]
    if not every:
        raise RagauditError("There are no evaluations to merge. Check that the data has rows.")
    first, versions = every[0], dict[str, str]()
    for part in every:
        for name in part.judges.keys() | first.judges.keys():
            same = len({name in each.judges and each.judges[name].fingerprint for each in (part, first)}) == 1
            version = part.model_versions.get(name)
            if not same or (version and versions.setdefault(name, version) != version):
                raise RagauditError(
                    f"The judge {name} is not the same in {first.name} and {part.name}. "
                    "Evaluate every part with the same judges, model and version of ragaudit."
                )
    return Evaluation(
        name="merged",
        judges=first.judges,
        model_versions=versions,
        standings=first.standings,
        spend=Spend.total(part.spend for part in every),
        cases_without_trace=sum(part.cases_without_trace for part in every),
        notes=list(dict.fromkeys(note for part in every for note in part.notes)),
        rows=_rejoined([row for part in every for row in part.rows]),
    )
