"""The production traces that are offered for error analysis and labelling."""

import numpy as np

from ragaudit.core.records import Trace, Verdict
from ragaudit.production.judging import scores
from ragaudit.production.sampling import draw, strata
from ragaudit.production.store import Logs
from ragaudit.production.table import trace_table

# More than anyone reads, and few enough to load at once.
_MOST = 600
_DAYS = 28


def traces_to_read(logs: Logs) -> list[tuple[Trace, dict[str, Verdict]]]:
    """Masked, from the last days. A judged day gives of its sample, so that labels meet verdicts."""
    table = trace_table(logs)
    table = table[table.day.isin(table.day.unique()[-_DAYS:])]
    table = table[table.weight.notna() | ~table.day.isin(table.day[table.weight.notna()])]
    table = table[np.isin(table.id, list(draw(table.id.to_numpy(), strata(table), _MOST)))]
    judged = scores(logs, {str(day)[:10]: ids.tolist() for day, ids in table.groupby("day").id})
    return [
        (trace, judged[number].verdicts if number in judged else {})
        for number, trace in logs.traces(table.id).items()
    ]
