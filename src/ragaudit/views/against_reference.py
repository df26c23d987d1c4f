"""Many runs against one reference, each in a few figures. They are stored, as there can be hundreds."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Self

from ragaudit import __version__
from ragaudit.core.bundle import code_digest
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest, json_bytes
from ragaudit.core.records import Score
from ragaudit.core.stored import Record
from ragaudit.evaluators.metrics import Metric, StoredMetric, measure_metric
from ragaudit.experiments.comparison import Comparison, Finding, compare_runs
from ragaudit.experiments.pairing import scores_of
from ragaudit.experiments.results import Run
from ragaudit.experiments.usage import Usage
from ragaudit.labels.settling import PeopleLabels
from ragaudit.storage.store import Store
from ragaudit.views.comparison import comparison_tone, comparison_words
from ragaudit.views.markup import Tone


class Summary(Record):
    """The finding on the primary metric, the other metrics that moved, and what all its answers took."""

    finding: Finding
    words: str
    tone: Tone
    # The change with its interval, or why there is none.
    change: str
    # The middle of that interval, to sort by.
    size: float = 0
    worse: list[str] = []
    better: list[str] = []
    # Of the two runs' cases, those that only one has as they are.
    unshared: int = 0
    # The primary metric on all of the run's cases, with people's labels.
    quality: StoredMetric
    usage: Usage

    @property
    def middle(self) -> float | None:
        """The rate, or the middle of the range that undecided verdicts leave."""
        return (self.quality.k + self.quality.undecided / 2) / self.quality.n if self.quality.n else None

    @classmethod
    def of(cls, comparison: Comparison, scores: Sequence[Score]) -> Self:
        primary, cases = comparison.metrics[comparison.primary], comparison.cases
        others = [each for each in comparison.metrics.values() if each is not primary]
        change = primary.difference
        return cls(
            finding=primary.finding,
            words=comparison_words(comparison),
            tone=comparison_tone(comparison),
            change=str(change) if change else primary.reason,
            size=(change.low + change.high) / 2 if change else 0,
            worse=[each.metric for each in others if each.finding == "worse"],
            better=[each.metric for each in others if each.finding == "better"],
            unshared=len(cases.removed) + len(cases.added) + len(cases.edited),
            quality=measure_metric(scores, comparison.primary),
            usage=Usage.of(scores),
        )

    @classmethod
    def failed(cls, why: str) -> Self:
        return cls(
            finding="not comparable",
            words=why,
            change=why,
            tone="warn",
            quality=Metric(None),
            usage=Usage.of([]),
        )


_parse = lru_cache(maxsize=2000)(Summary.parse)


class Summaries:
    def __init__(self, reference: Run, primary: str, labels: PeopleLabels) -> None:
        self._reference, self._primary, self._labels = reference, primary, labels
        self._prefix = digest([reference.id, primary, labels, code_digest(), __version__])[:24]

    def _store(self) -> Store:
        return Store(self._reference.experiment.project.local, "comparisons")

    def _key(self, run: Run) -> str:
        """A rerun keeps its id, and has timings of its own."""
        return f"{self._prefix}{run.id}{run.scoring.traces_md5}"

    def known(self, runs: Iterable[Run]) -> dict[str, Summary]:
        """By id, those that have been worked out."""
        ids = {self._key(run): run.id for run in runs}
        with self._store() as store:
            found = store.get_many(ids)
        return {ids[key]: _parse(each, store.path) for key, each in found.items()}

    def work_out(self, run: Run) -> Summary:
        try:
            comparison = compare_runs(self._reference, run, self._primary, self._labels)
            summary = Summary.of(comparison, scores_of(run, self._labels))
        except RagauditError as error:  # One run with no scores must not cost the others their verdicts.
            summary = Summary.failed(str(error))
        # A name such as workspace:baseline will come to mean another run.
        texts = {
            field: text.replace(run.name, "this run").replace(self._reference.name, "the reference")
            for field, text in (("words", summary.words), ("change", summary.change))
        }
        summary = summary.model_copy(update=texts)
        with self._store() as store:
            store.put(self._key(run), json_bytes(summary.to_json()))
        return summary

    def of(self, run: Run) -> Summary:
        return self.known([run]).get(run.id) or self.work_out(run)
