"""The result of `ragaudit.evaluate`, and of `ragaudit.load`."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.records import Score, Trace
from ragaudit.core.stored import Record
from ragaudit.core.terminal import plain
from ragaudit.evaluators.metrics import NO_FAILURE, Metric, overall_result
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.protocol import JudgePin, measured_by
from ragaudit.evaluators.retrieval_metrics import AtK, by_k
from ragaudit.evaluators.totals import Totals
from ragaudit.models.spend import Spend
from ragaudit.storage.project import Project
from ragaudit.views.findings import Ways
from ragaudit.views.scored import ScoredSummary

if TYPE_CHECKING:
    from pandas import DataFrame


class Failure(NamedTuple):
    """A failing trace, at the first step that went wrong. `trace` is None if it was not kept."""

    case_id: str
    question: str
    mode: str
    reason: str
    trace: Trace | None

    def __repr__(self) -> str:
        return plain(f"<{self.mode} in {self.case_id}, {self.question!r}: {self.reason}>")


class ScoredTrace(Record):
    score: Score
    trace: Trace | None = None


class Evaluation(Record):
    """Scored traces. `metrics` has each rate with its counts and 95% interval."""

    name: str
    judges: dict[str, JudgePin]
    model_versions: dict[str, str]
    # By judge, whether it is validated and if not why.
    standings: dict[str, str]
    spend: Spend
    cases_without_trace: int = 0
    notes: list[str] = []
    rows: list[ScoredTrace]

    @classmethod
    def of(
        cls,
        name: str,
        traces: Sequence[Trace],
        scores: Sequence[Score],
        panel: Panel,
        project: Project | None,
        notes: list[str],
    ) -> Self:
        from ragaudit.pipeline.panels import standings

        pins = panel.pins()
        return cls(
            name=name,
            judges=pins,
            model_versions=panel.model_versions,
            standings=standings(project, pins),
            spend=panel.spend,
            notes=notes,
            rows=[ScoredTrace(score=score, trace=trace) for score, trace in zip(scores, traces, strict=True)],
        )

    @property
    def scores(self) -> list[Score]:
        return [row.score for row in self.rows]

    @cached_property
    def _summary(self) -> ScoredSummary:
        ways = Ways("model=...", "in a project, on its Labelling page")
        return ScoredSummary(
            Totals.of(self.scores),
            self.judges,
            self.standings,
            self.spend,
            ways,
            self.cases_without_trace,
            self.notes,
        )

    @property
    def metrics(self) -> dict[str, Metric]:
        return self._summary.metrics

    @property
    def failures(self) -> list[Failure]:
        from ragaudit.evaluators.failures import why_it_failed

        return [
            Failure(row.score.case_id, row.score.question, mode, why_it_failed(row.score), row.trace)
            for row in self.rows
            if (mode := row.score.failure)
        ]

    def is_validated(self, judge: str) -> bool:
        from ragaudit.labels.standing import VALIDATED

        return self.standings[judge] == VALIDATED

    def measured_by(self, metric: str) -> str:
        return measured_by(metric, self.judges, self.standings)

    def to_pandas(self) -> "DataFrame":
        """A row for each trace. `no_failure` and each judge hold pass, fail, undecided, skip or error."""
        import pandas

        return pandas.DataFrame(map(_flat, self.rows))

    def by_k(self, cutoffs: Iterable[int] = ()) -> "DataFrame":
        """The retrieval metrics of the top k passages, a row for each k."""
        import pandas

        rows = by_k(((score.case_id, score.retrieval) for score in self.scores), cutoffs)
        return pandas.DataFrame(map(dict, rows), columns=list(AtK.model_fields)).set_index("k")

    def save(self, path: str | os.PathLike[str], *, traces: bool = True) -> None:
        """As one JSON file. Without `traces` it is small, and still serves as a baseline."""
        rows = self.rows if traces else [ScoredTrace(score=row.score) for row in self.rows]
        Record.save(self.model_copy(update={"rows": rows}), Path(path).expanduser())

    def __repr__(self) -> str:
        return str(self._summary)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return self._summary.html()


def _flat(row: ScoredTrace) -> Json:
    score, trace = row.score, row.trace
    flat: Json = {"case_id": score.case_id, "repeat": score.repeat, "question": score.question}
    flat["answer"] = trace and trace.answer
    flat["expected_answer"] = trace and trace.expected_answer
    flat["retrieved"] = (
        [each.text for each in trace.retrieved] if trace and trace.retrieved is not None else None
    )
    flat[NO_FAILURE] = overall_result(score)
    flat["failure"] = score.failure
    for name, verdict in score.verdicts.items():
        flat |= {name: verdict.result, f"{name}_reason": verdict.reason}
    flat |= {
        name: score.retrieval and getattr(score.retrieval, name)
        for name in ("hit", "recall", "reciprocal_rank", "precision", "ndcg")
    }
    flat |= score.model_dump(include={"answerable", "declined", "error", "latency_s", "tokens", "cost_usd"})
    return flat | {f"dimensions.{name}": value for name, value in score.dimensions.items()}


def _from_project(project: Project, name: str) -> Evaluation:
    from ragaudit.experiments.pairing import find_run, scores_of
    from ragaudit.pipeline.staleness import staleness
    from ragaudit.views.summary import corrected_by_people

    run = find_run(project, name)
    if run.experiment.kind == "workspace" and (stale := staleness(run.experiment)):
        raise RagauditError(
            f"{run.name} is out of date. {stale} Run `dvc repro`, or load a commit such as HEAD."
        )
    traces, by_people = run.traces() or {}, corrected_by_people([run])[run]
    return Evaluation(
        name=run.name,
        judges=run.judges,
        model_versions=run.model_versions,
        standings=run.standings,
        spend=run.scoring.spend,
        cases_without_trace=run.cases_without_trace,
        notes=[f"{judge}. {each}" for judge, each in by_people.items()],
        rows=[ScoredTrace(score=score, trace=traces.get(score.id)) for score in scores_of(run)],
    )


def load(source: str | os.PathLike[str]) -> Evaluation:
    """A file that `save` wrote, or a run of the project around us, such as "main:baseline"."""
    path = Path(source).expanduser()
    if path.is_file():
        try:
            return Evaluation.load(path).model_copy(update={"name": str(source)})
        except RagauditError as error:
            raise RagauditError(f"{path} cannot be read as a saved evaluation. {error}") from None
    if not (isinstance(source, str) and not source.endswith(".json") and (project := Project.nearest())):
        raise RagauditError(
            f"{path} does not exist. Give a file that `save` wrote or, in a project, a run's name."
        )
    return _from_project(project, source)
