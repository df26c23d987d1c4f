"""Whether the gate, and each evaluator, notices a set of changed traces."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ragaudit.config.gate import GateSettings
from ragaudit.core.files import digest
from ragaudit.core.records import Score, Trace
from ragaudit.evaluators.metrics import higher_is_better, value_of
from ragaudit.experiments.regression import demonstrated_drops, gated_metrics
from ragaudit.sabotage.matrix import Cell, ChangedCase, Trial, TrialOutcome

_EXAMPLES = 3


class Scored(NamedTuple):
    trace: Trace
    score: Score


def _goodness(score: Score, metric: str) -> float | None:
    value = value_of(score, metric)
    return value if value is None or higher_is_better(metric) else 1 - value


def _worsened(pairs: Sequence[tuple[Scored, Scored]], metric: str) -> dict[str, bool]:
    """For each case that could get worse on this metric, whether it did."""
    values = {
        old.score.case_id: (_goodness(old.score, metric), _goodness(new.score, metric)) for old, new in pairs
    }
    return {case_id: new < old for case_id, (old, new) in values.items() if old and new is not None}


def _outcome(row: Trial, tripped: bool, pairs: Sequence[tuple[Scored, Scored]]) -> TrialOutcome:
    if not row.harmful:
        return "false alarm" if tripped else "quiet"
    # Any changed answer counts as harm: to ask the evaluators which ones do would excuse their misses.
    if row.target == "system" and all(old.trace.answer == new.trace.answer for old, new in pairs):
        return "no answer changed"
    return "caught" if tripped else "slipped through"


def detect(
    row: Trial, intact: Mapping[str, Scored], changed: Sequence[Scored], settings: GateSettings
) -> Trial:
    """`row` with its findings. `intact` holds every case by id, and `changed` some of them."""
    pairs = [(intact[new.score.case_id], new) for new in changed]
    pairs.sort(key=lambda pair: digest([row.name, pair[0].score.case_id]))
    before = {case_id: each.score for case_id, each in intact.items()}

    def failing(count: int) -> list[str]:
        after = before | {new.score.case_id: new.score for _, new in pairs[:count]}
        return demonstrated_drops(list(before.values()), list(after.values()), settings)

    failed = failing(len(pairs))
    needed = bisect_left(range(len(pairs)), True, key=lambda count: bool(failing(count))) if failed else 0
    worsened = {metric: _worsened(pairs, metric) for metric in gated_metrics(before.values())}
    noticed = {case_id for cases in worsened.values() for case_id, worse in cases.items() if worse}
    examples = [
        ChangedCase(
            case_id=old.score.case_id,
            question=old.trace.question,
            before=old.trace.answer,
            after=new.trace.answer,
        )
        for old, new in pairs
        if (old.score.case_id in noticed) != row.harmful
        and (not row.harmful or old.trace.answer != new.trace.answer)
    ]
    cells = {
        metric: Cell(worsened=sum(cases.values()), of=len(cases), fails_gate=metric in failed)
        for metric, cases in worsened.items()
        if cases
    }
    return row.model_copy(
        update={
            "outcome": _outcome(row, bool(failed), pairs),
            "changed": len(pairs),
            "noticed": len(noticed),
            "caught_from": needed / len(before) if failed else None,
            "cells": cells,
            "examples": examples[:_EXAMPLES],
        }
    )
