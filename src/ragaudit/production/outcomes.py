"""From the table of traces to the outcome of each metric on each trace."""

import numpy as np
import pandas as pd

from ragaudit.evaluators.metrics import NO_FAILURE
from ragaudit.production.checks import DIMENSION
from ragaudit.production.table import JUDGE, dimensions, judges
from ragaudit.production.traffic import CHECKS, FLAGGED, FLAGS, VERSION, Column, Traffic
from ragaudit.stats.tallies import NO, NOT_MEASURED, UNDECIDED, YES, Codes, Outcomes

NOT_GIVEN, OTHERS = "(none)", "(others)"
_MOST_VALUES, _LEAST_TRACES = 100, 20
_COLUMNS = {
    "refusal_rate": "refusal",
    "error_rate": "error",
    "empty_retrieval": "empty_retrieval",
    "broken_citation": "broken_citation",
}


def _column(values: pd.Series, missing: str = NOT_GIVEN) -> Column:
    """In order of first appearance. Of very many values, the rare ones become one."""
    codes, found = pd.factorize(values, use_na_sentinel=False)
    if len(found) <= _MOST_VALUES:
        return Column(codes.astype(np.int8), [missing if pd.isna(each) else str(each) for each in found])
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[: _MOST_VALUES - 1]
    common = np.sort(common[counts[common] >= _LEAST_TRACES])
    places = np.full(len(found), len(common), np.int8)
    places[common] = range(len(common))
    return Column(
        places[codes], [*(missing if pd.isna(each) else str(each) for each in found[common]), OTHERS]
    )


def _states(measured: pd.Series, yes: pd.Series) -> Codes:
    return np.where(measured, yes.to_numpy(bool, na_value=False), NOT_MEASURED).astype(np.int8)


def _judged(frame: pd.DataFrame) -> dict[str, Codes]:
    """A judge's error leaves a trace out, as it does in a run."""
    found, errors = {}, np.zeros(len(frame), bool)
    for name in judges(frame):
        result = frame[JUDGE + name]
        cases = [(result == each).to_numpy(bool) for each in ("pass", "fail", "undecided")]
        found[name] = np.select(cases, [YES, NO, UNDECIDED], NOT_MEASURED).astype(np.int8)
        errors |= (result == "error").to_numpy(bool)
    # Undecided is the highest state, and a fail that is no failure leaves the trace fine.
    highest = np.maximum.reduce([np.full(len(frame), NOT_MEASURED, np.int8), *found.values()])
    if highest.max() == NOT_MEASURED:
        return {}
    fine = np.where(errors | (highest == NO), NOT_MEASURED, highest)
    return {NO_FAILURE: np.where(frame.failure.notna(), NO, fine).astype(np.int8), **found}


def traffic_of(frame: pd.DataFrame) -> Traffic:
    day = frame.day.to_numpy().astype("datetime64[D]").astype(np.int32)
    if (np.diff(day) < 0).any():  # Clocks that go back at midnight.
        return traffic_of(frame.sort_values("day", kind="stable"))
    states = {name: _states(frame[column].notna(), frame[column]) for name, column in _COLUMNS.items()}
    states["thumbs_down"] = _states(frame.feedback.notna(), frame.feedback == "down")
    flagged = np.maximum.reduce([states[name] for name in FLAGS])
    limits = {}
    for name, values in (("slow", frame.latency_s), ("costly", frame.cost_usd)):
        if (known := values.notna()).any():
            days = day[known]
            usual = np.quantile(values[known][days < days[0] + 7], 0.95, method="higher")
            # Rounded up, or a value that never varies could be above its own limit.
            step = 10 ** (np.floor(np.log10(usual)) - 1) if usual > 0 else 1
            limits[name] = float(f"{np.ceil(usual / step - 1e-9) * step:.2g}")
            states[name] = _states(known, values > limits[name] * (1 + 1e-6))
    metrics = {name: Outcomes(state) for name, state in (states | {FLAGGED: flagged}).items()}
    weight = frame.weight.fillna(0).to_numpy(float)
    for name, state in _judged(frame).items():
        metrics[f"{name}_judge" if name in CHECKS else name] = Outcomes(state, weight)
    columns = {VERSION: frame.version} if frame.version.notna().any() else {}
    columns |= {name: frame[DIMENSION + name] for name in dimensions(frame) if name not in columns}
    return Traffic(
        ids=frame.id.to_numpy(),
        day=day,
        cluster=pd.factorize(frame.cluster)[0].astype(np.int32),
        dimensions={name: _column(values) for name, values in columns.items()},
        metrics={name: each for name, each in metrics.items() if each.state.max() > NOT_MEASURED},
        failure=_column(frame.failure, missing=""),
        limits=limits,
    )
