"""`ragaudit.compare` and `ragaudit.assert_no_regression`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ragaudit.api.evaluation import Evaluation, load
from ragaudit.config.gate import GateSettings
from ragaudit.config.parsing import parse_settings
from ragaudit.core.errors import RagauditError, quoted
from ragaudit.core.terminal import plain
from ragaudit.evaluators.failures import why_it_failed
from ragaudit.evaluators.metrics import NO_FAILURE
from ragaudit.experiments.comparison import Comparison, MetricComparison, compare_runs
from ragaudit.gate.decision import Decision, decide
from ragaudit.labels.settling import PeopleLabels, people_labels
from ragaudit.storage.project import Project
from ragaudit.views.comparison import comparison_table, comparison_text, comparison_words
from ragaudit.views.gate import decision_text
from ragaudit.views.markup import block, join

Side = Evaluation | str | os.PathLike[str]

_CASES_SHOWN = 10
_WANTED_SENSITIVITY = 0.05


@dataclass(frozen=True, repr=False)
class EvaluationComparison:
    """A comparison that shows itself. Each of `metrics` has a `finding`, a `difference` and `worsened`."""

    _comparison: Comparison[Evaluation]

    @property
    def metrics(self) -> Mapping[str, MetricComparison]:
        return self._comparison.metrics

    @property
    def finding(self) -> str:
        """On the primary metric."""
        return self.metrics[self._comparison.primary].finding

    def __repr__(self) -> str:
        return comparison_text(self._comparison)

    def _repr_html_(self) -> str:
        words = block(comparison_words(self._comparison), tag="p")
        return str(join([words, comparison_table(self._comparison, _WANTED_SENSITIVITY)]))


def _pair(before: Side, after: Side) -> tuple[Evaluation, Evaluation]:
    for side in (before, after):
        if not isinstance(side, Evaluation | str | os.PathLike):
            raise RagauditError(f"{side!r:.80} is no evaluation. Give what `evaluate` or `load` returned.")
    old, new = (side if isinstance(side, Evaluation) else load(side) for side in (before, after))
    if old.name == new.name:
        return old.model_copy(update={"name": "before"}), new.model_copy(update={"name": "after"})
    return old, new


def _labels(*runs: Evaluation) -> PeopleLabels:
    """Those of the project around us, which settle undecided verdicts as they do for the commands."""
    undecided = any(metric.undecided for run in runs for metric in run.metrics.values())
    return people_labels(project) if undecided and (project := Project.nearest()) else {}


def compare(before: Side, after: Side, metric: str = NO_FAILURE) -> EvaluationComparison:
    """Whether `after` is better or worse than `before`, case by case. `metric` is the primary one."""
    old, new = _pair(before, after)
    return EvaluationComparison(compare_runs(old, new, metric, _labels(old, new)))


def _worsened(decision: Decision, after: Evaluation) -> Iterator[str]:
    ids = dict.fromkeys(
        each for check in decision.checks if check.status != "pass" for each in check.worsened
    )
    rows = {row.score.case_id: row for row in sorted(after.rows, key=lambda row: bool(row.score.failure))}
    if ids:
        yield f"\nCases that got worse ({min(len(ids), _CASES_SHOWN)} of {len(ids):,}):"
    for case_id in list(ids)[:_CASES_SHOWN]:
        score, trace = rows[case_id].score, rows[case_id].trace
        yield f"  {case_id}: {quoted(score.question)}"
        if trace and not trace.error:
            yield f"    answered {quoted(trace.answer)}"
        if score.failure:
            yield f"    {why_it_failed(score)}"


def assert_no_regression(before: Side, after: Side, **limits: Any) -> None:
    """Raise AssertionError unless the gate passes. `limits` are the settings under `gate` in params.yaml."""
    __tracebackhide__ = True
    old, new = _pair(before, after)
    settings = parse_settings(GateSettings, limits, "assert_no_regression")
    decision = decide(old, new, settings, _labels(old, new))
    if decision.status != "pass":
        verdict = (
            "It got worse." if decision.status == "fail" else "The gate cannot decide, which is no pass."
        )
        raise AssertionError(
            plain("\n".join([verdict, "", decision_text(decision), *_worsened(decision, new)]))
        )
