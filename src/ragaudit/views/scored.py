"""The summary of traces that were scored outside the pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ragaudit.core.terminal import plain, table_text
from ragaudit.evaluators.metrics import Metric, title
from ragaudit.evaluators.protocol import JudgePin, measured_by
from ragaudit.evaluators.totals import Findings, Totals
from ragaudit.models.spend import Spend
from ragaudit.views.findings import (
    Ways,
    by_k_table,
    failures_in_words,
    headline,
    left_out_in_words,
    lengths_in_words,
    undecided_in_words,
)


@dataclass(frozen=True)
class ScoredSummary:
    totals: Totals
    judges: Mapping[str, JudgePin]
    standings: Mapping[str, str]
    spend: Spend
    ways: Ways
    cases_without_trace: int = 0
    notes: Sequence[str] = ()

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return self.totals.metrics()

    @cached_property
    def findings(self) -> Findings:
        return self.totals.findings()

    def _rows(self) -> Iterator[tuple[str, Metric, str]]:
        for name in headline(self.metrics, self.judges):
            if name in self.judges or self.metrics[name].n:
                by = self.totals.why_skipped(name) or measured_by(name, self.judges, self.standings)
                yield title(name), self.metrics[name], by

    def _sentences(self) -> Iterator[str]:
        findings = self.findings
        failures = failures_in_words(findings)
        yield failures[0].upper() + failures[1:]
        yield from left_out_in_words(findings, self.cases_without_trace)
        errors = {why: name for (name, result), why in self.totals.first_reason.items() if result == "error"}
        yield from (f"The first error of {name}: {why}" for why, name in errors.items())
        yield from filter(None, [lengths_in_words(findings), *self.notes])
        if advice := undecided_in_words(self.metrics, self.ways):
            yield advice
        if any(pin.model for pin in self.judges.values()):
            yield f"The judges used {self.spend}."

    def __str__(self) -> str:
        table = table_text(["", "Rate (95% interval; count)", "Measured by"], self._rows())
        header, rows = by_k_table(self.findings)
        by_k = [table_text(header, rows), ""] if rows else []
        return plain("\n".join([table, "", *by_k, *self._sentences()]))

    def html(self) -> str:
        from ragaudit.views.markup import block, join, table

        rows = ([name, each.figure, each.interval, each.counts, by] for name, each, by in self._rows())
        header = ["", "Rate", "95% interval", "Count", "Measured by"]
        by_k = by_k_table(self.findings)
        return str(
            join(
                [
                    table(header, rows),
                    table(*by_k) if by_k[1] else "",
                    [block(line, tag="p") for line in self._sentences()],
                ]
            )
        )
