"""A table of traces that carry a label."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ragaudit.core.files import Json
from ragaudit.core.records import Trace
from ragaudit.tables.cells import as_truth
from ragaudit.tables.columns import squash
from ragaudit.tables.rows import read_rows
from ragaudit.tables.source import Source, Table
from ragaudit.tables.traces import trace_from

_OF_A_LABEL = (
    *("judge", "comment", "reason", "author", "author_kind"),
    *("sampling_weight", "label_id", "rubric", "side"),
)


@dataclass(frozen=True)
class Labelled:
    trace: Trace
    # None where the row has no label yet.
    passed: bool | None
    # The columns that are not the trace's, with names in lower case and _ for spaces.
    fields: Json = field(default_factory=dict)


def forget_label_columns(source: Source, verdicts: str | None = None) -> None:
    """Those that are read with a label, or that `export` wrote, are not to be listed as unused."""
    read = {squash(name) for name in (*_OF_A_LABEL, verdicts or "")}
    source.unused = {key: None for key in source.unused if squash(key) not in read}


def read_labelled(table: Table) -> Iterator[Labelled]:
    unlabelled = None
    labels_seen = False
    for row in read_rows(table, Trace):
        columns = row.columns
        if "label" in columns.fields:
            labels_seen = True
        elif unlabelled is None:
            unlabelled = row
        others = [*columns.unused, *filter(None, [columns.fields.get("split")])]
        fields = {"_".join(key.lower().split()): row.values[key] for key in others}
        yield Labelled(trace_from(row), row.get("label", as_truth), fields)
    if unlabelled and not labels_seen:
        raise unlabelled.missing("label")
