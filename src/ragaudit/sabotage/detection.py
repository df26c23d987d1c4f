"""Whether the gate, and each evaluator, notices a set of changed traces."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ragaudit.config.gate import GateSettings
from ragaudit.core.files import digest
from ragaudit.core.records import Score, Trace
from ragaudit.experiments.changes import MetricChanges, measure_changes
from ragaudit.experiments.pairing import pair_scores
from ragaudit.gate.drops import Drops
from ragaudit.gate.regression import judges_of
from ragaudit.sabotage.matrix import BreakageResult, ChangedCase, MetricResponse, TrialOutcome

_EXAMPLES = 3


class Scored(NamedTuple):
    trace: Trace
    score: Score


def _outcome(row: BreakageResult, drops: Drops, pairs: Sequence[tuple[Scored, Scored]]) -> TrialOutcome:
    # Any changed answer counts as harm: to ask the evaluators which ones do would excuse their misses.
    if row.target == "system" and all(old.trace.answer == new.trace.answer for old, new in pairs):
        return "no answer changed"
    if drops.shown:
        return "caught" if row.harmful else "false alarm"
    if drops.possible:
        return "cannot decide"
    return "slipped through" if row.harmful else "quiet"


def _cell(found: MetricChanges, drops: Drops) -> MetricResponse:
    return MetricResponse(
        worsened=len(found.worsened),
        undecided=sum(change < 0 for change in found.least.values()) - len(found.worsened),
        of=sum(room > 0 for room in found.room.values()),
        fails_gate=found.metric in drops.shown,
    )


def detect(
    row: BreakageResult, intact: Mapping[str, Scored], changed: Sequence[Scored], settings: GateSettings
) -> BreakageResult:
    """`row` with its findings. `intact` holds every case by id, and `changed` some of them."""
    pairs = [(intact[new.score.case_id], new) for new in changed]
    pairs.sort(key=lambda pair: digest([row.name, pair[0].score.case_id]))
    before = {case_id: each.score for case_id, each in intact.items()}
    judges = judges_of(list(before.values()))

    def gated(count: int) -> Drops:
        after = before | {new.score.case_id: new.score for _, new in pairs[:count]}
        return Drops(pair_scores(list(before.values()), list(after.values())), judges, settings)

    drops = gated(len(pairs))
    counts = range(len(pairs) if drops.shown else 0)
    needed = bisect_left(counts, True, key=lambda count: bool(gated(count).shown))
    changes = measure_changes(pair_scores(*([each[side].score for each in pairs] for side in (0, 1))), judges)
    noticed = {case_id for found in changes.values() for case_id in found.worsened}
    undecided = {
        case_id for found in changes.values() for case_id, least in found.least.items() if least < 0
    } - noticed
    examples = [
        ChangedCase(
            case_id=old.score.case_id,
            question=old.trace.question,
            before=old.trace.answer,
            after=new.trace.answer,
        )
        for old, new in pairs
        if (old.score.case_id in noticed) != row.harmful
        and (not row.harmful or (old.trace.answer != new.trace.answer and old.score.case_id not in undecided))
    ]
    cells = {metric: cell for metric, found in changes.items() if (cell := _cell(found, drops)).of}
    return row.model_copy(
        update={
            "outcome": _outcome(row, drops, pairs),
            "changed": len(pairs),
            "noticed": len(noticed),
            "undecided": len(undecided),
            "caught_from": needed / len(before) if needed else None,
            "cells": cells,
            "examples": examples[:_EXAMPLES],
        }
    )
