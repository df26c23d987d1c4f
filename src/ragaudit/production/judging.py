"""Judging each day's sample, masked, within the budget. A verdict is paid for once."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from math import inf
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ragaudit.config.judge import JudgeSettings
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.records import Score, Trace
from ragaudit.evaluators.judges import Judge, more_judges, read_judge
from ragaudit.evaluators.panel import Panel
from ragaudit.models.budget import Budget
from ragaudit.models.estimate import CostEstimate
from ragaudit.models.spend import dollars
from ragaudit.production.masking import masked
from ragaudit.production.sampling import draw, strata
from ragaudit.production.state import LogsState
from ragaudit.production.store import Logs
from ragaudit.production.table import JUDGE, Day, about, checked, days, scores_file

# A day, and the weight of each trace that was drawn from it.
DaySample = tuple[Day, dict[int, float]]

_AT_ONCE = 4000
# Fewer traces of a day say nothing about it.
_LEAST = 10
# Estimates of tokens are rough.
_MARGIN = 0.8


def reference_free(judges: Mapping[str, Judge], settings: JudgeSettings) -> dict[str, Judge]:
    """Those that need no expected answer, and those that ship and tell a bad search from a bad answer."""
    more = ["citations", *(["context_sufficiency", "answer_relevance"] if settings.model else [])]
    every = {name: read_judge(more_judges()[name]) for name in more if name not in judges} | dict(judges)
    return {
        name: judge
        for name, judge in sorted(every.items())
        if judge.applies_to != "unanswerable" and not {"expected_answer", "evidence"} & set(judge.inputs)
    }


def production_panel(
    judges: Mapping[str, Judge], settings: JudgeSettings, replies: Path, refusal: str, budget: Budget
) -> Panel:
    return Panel(reference_free(judges, settings), settings, replies, refusal, budget=budget)


def _stored(logs: Logs, day: str, judged_by: str) -> dict[int, Score]:
    if about(path := scores_file(logs, day)).get("judges") != judged_by:
        return {}
    with pq.ParquetFile(path) as file:
        rows = file.read(["id", "score"]).to_pydict()
    return {number: Score.parse(line, path) for number, line in zip(rows["id"], rows["score"], strict=True)}


def scores(logs: Logs, ids_by_day: Mapping[str, Iterable[int]]) -> dict[int, Score]:
    """With each judge's reason, for those of the traces that were judged."""
    judged_by = logs.folder.state().judged_by
    found = ((_stored(logs, day, judged_by), ids) for day, ids in ids_by_day.items())
    return {number: stored[number] for stored, ids in found for number in ids if number in stored}


def _has_error(score: Score) -> bool:
    return any(verdict.result == "error" for verdict in score.verdicts.values())


def has_errors(logs: Logs) -> bool:
    """Whether a judge failed on a trace, and should be asked again."""
    judged_by, drawn = logs.folder.state().judged_by, map(about, logs.folder.scores.glob("*.parquet"))
    return any(each["judges"] == judged_by and not each["size"] for each in drawn)


def _save(logs: Logs, day: Day, weights: dict[int, float], found: Mapping[int, Score]) -> None:
    own, state = [found[number] for number in weights], logs.folder.state()
    columns = {
        "id": pa.array(list(weights), pa.int64()),
        "trace_id": pa.array([score.trace_id for score in own], pa.string()),
        "weight": pa.array(list(weights.values()), pa.float64()),
        "failure": pa.array([score.failure for score in own], pa.string()),
        "score": pa.array([score.to_line() for score in own], pa.binary()),
    }
    for name in state.judges:
        results = [score.verdicts[name].result if name in score.verdicts else "skip" for score in own]
        columns[JUDGE + name] = pa.array(results, pa.string())
    size = logs.settings.judged_per_day if not any(map(_has_error, own)) else ""
    drawn = {"stamp": day.stamp, "judges": state.judged_by, "size": str(size)}
    partial = (path := scores_file(logs, day.name)).with_suffix(".partial")
    pq.write_table(pa.table(columns, metadata=drawn), partial, compression="zstd")
    partial.replace(path)


def _reusable(logs: Logs, day: Day, judged_by: str) -> dict[int, Score]:
    return {
        number: score for number, score in _stored(logs, day.name, judged_by).items() if not _has_error(score)
    }


def _traces(logs: Logs, ids: Iterable[int]) -> dict[int, Trace]:
    return {number: masked(trace) for number, trace in logs.unmasked(ids)}


def _affordable(logs: Logs, panel: Panel, budget: Budget, wanted: list[int]) -> float:
    """How many of the traces the caps leave room for, going by some of them."""
    if not (panel.asks_model and wanted):
        return inf
    some = list(_traces(logs, wanted[:: 1 + len(wanted) // 200]).values())
    estimates, caps = panel.estimate([some]), budget.caps
    cost, calls = sum(each.cost_usd or 0 for each in estimates), sum(each.calls for each in estimates)
    by_cost = (caps.max_cost_usd - budget.cost_usd) / cost if cost and caps.max_cost_usd is not None else inf
    by_calls = (caps.max_calls - budget.calls) / calls if calls and caps.max_calls is not None else inf
    return _MARGIN * min(by_cost, by_calls) * len(some)


def _batches(samples: list[DaySample]) -> Iterator[list[DaySample]]:
    batch = []
    for sample in samples:
        batch.append(sample)
        if sum(len(weights) for _, weights in batch) >= _AT_ONCE:
            yield batch
            batch = []
    yield batch


def _use(logs: Logs, panel: Panel) -> None:
    """From here on, what other judges found is out of date."""
    state = logs.folder.state()
    state.judges = panel.pins() if logs.settings.judged_per_day else {}
    state.refusal = logs.refusal
    logs.folder.save(state)


def _plan(logs: Logs, panel: Panel, budget: Budget) -> tuple[list[DaySample], list[int]]:
    """The sample of each day that has changed, newest first, and which of those traces have no score."""
    frame, size = checked(logs), logs.settings.judged_per_day
    ids, stratum = frame.id.to_numpy(), strata(frame)
    judged_by = LogsState(judges=panel.pins(), refusal=logs.refusal).judged_by
    current = {"judges": judged_by, "size": str(size)}
    every = {scores_file(logs, day.name): day for day in days(frame)}
    for path in set(logs.folder.scores.glob("*.parquet")) - every.keys():
        path.unlink()
    behind = [day for path, day in every.items() if size and about(path) != current | {"stamp": day.stamp}]
    del frame
    known = {day.name: set(_reusable(logs, day, judged_by)) for day in behind}
    room = None
    while True:
        samples = [(day, draw(ids[day.rows], stratum[day.rows], size)) for day in reversed(behind)]
        wanted = [number for day, drawn in samples for number in drawn if number not in known[day.name]]
        room = _affordable(logs, panel, budget, wanted) if room is None else room
        if len(wanted) <= room:
            break
        if size <= _LEAST:
            raise RagauditError(
                f"The caps leave no room to judge {size} traces a day for {counted(len(behind), 'day')} "
                f"({dollars(budget.cost_usd)} is spent). Raise judge.max_cost_usd or judge.max_calls, or "
                "set production.judged_per_day to 0."
            )
        size = max(_LEAST, min(size - 1, int(size * max(0.7, room / len(wanted)))))
    if size < logs.settings.judged_per_day:
        logging.getLogger(__name__).warning(
            "To stay within the caps, %d traces of each new day are judged.", size
        )
    return samples, wanted


def estimate_samples(logs: Logs, panel: Panel, budget: Budget) -> list[CostEstimate]:
    return panel.estimate([list(_traces(logs, _plan(logs, panel, budget)[1]).values())])


def judge_samples(logs: Logs, panel: Panel, budget: Budget) -> int:
    """Judges the days that have changed, and counts the traces that it judged. `budget` is the panel's."""
    with logs.changing():
        _use(logs, panel)
        samples, wanted = _plan(logs, panel, budget)
        judged_by = logs.folder.state().judged_by
        for batch in _batches(samples):
            found = {
                number: score for day, _ in batch for number, score in _reusable(logs, day, judged_by).items()
            }
            traces = _traces(
                logs, (number for _, weights in batch for number in weights if number not in found)
            )
            found |= zip(traces, panel.score(list(traces.values())), strict=True)
            for day, weights in batch:
                _save(logs, day, weights, found)
        return len(wanted)
