"""Reading results from the workspace, commits and DVC experiments.

Git and the DVC cache are read directly: that is far quicker than DVC's API, takes no lock, and is safe
from several threads.
"""

import hashlib
import io
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

import orjson

from ragaudit.config.parsing import parse_yaml
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json, digest, parse_record
from ragaudit.core.records import Score, Trace, TraceId
from ragaudit.core.text import decode
from ragaudit.evaluators.metrics import Metric
from ragaudit.evaluators.protocol import JudgePin, measured_by
from ragaudit.experiments.scoring import Scoring
from ragaudit.labels.standing import JudgeRecord, Validation
from ragaudit.storage.dvc_cache import from_remote, in_cache
from ragaudit.storage.git import list_files, read_objects
from ragaudit.storage.project import (
    METRICS,
    VALIDATION,
    Project,
    metrics_file,
    scores_file,
    scoring_file,
    traces_file,
)
from ragaudit.systems.manifest import Manifest

WORKSPACE = "workspace"


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """One state of the project with results: the workspace, a commit or a `dvc exp` experiment."""

    project: Project
    name: str
    kind: Literal["workspace", "commit", "experiment"]
    sha: str | None = None
    time: datetime | None = None
    subject: str = ""
    # Small files that were fetched together with other experiments'.
    _fetched: dict[str, bytes | None] = field(default_factory=dict, compare=False, repr=False)
    _listed: dict[str, list[str]] = field(default_factory=dict, compare=False, repr=False)

    def read(self, path: str) -> bytes | None:
        if path in self._fetched:
            return self._fetched[path]
        if self.sha:
            return read_objects(self.project.root, [(self.sha, path)])[0]
        try:
            return (self.project.root / path).read_bytes()
        except FileNotFoundError:  # DVC removes a stage's outputs while the stage runs
            return None

    def read_json(self, path: str) -> Json | None:
        content = self.read(path)
        return None if content is None else parse_record(content, f"{path} in {self.name}")

    @cached_property
    def variants(self) -> list[str]:
        """The baseline comes first: the variant of that name, or else the first in params.yaml."""
        if self.sha:
            list_variants(self.project.root, [self])
        names = (
            self._listed[METRICS]
            if self.sha
            else [p.stem for p in (self.project.root / METRICS).glob("*.json")]
        )
        baseline = "baseline" if "baseline" in names or len(names) < 2 else self._first_variant()
        return sorted(names, key=lambda name: (name != baseline, name))

    def _first_variant(self) -> str | None:
        try:
            variants = parse_yaml(decode(self.read("params.yaml") or b""), "params.yaml").get("variants")
        except RagauditError:
            return None  # Results stay readable while params.yaml is half edited.
        return next(iter(variants), None) if isinstance(variants, dict) else None

    @cached_property
    def runs(self) -> dict[str, "Run"]:
        found = {}
        for variant in self.variants:
            metrics, scoring = self.read_json(metrics_file(variant)), self.read(scoring_file(variant))
            if metrics and scoring:
                measured = {name: Metric.from_json(stored) for name, stored in metrics.items()}
                found[variant] = Run(
                    self, variant, measured, Scoring.parse(scoring, f"{scoring_file(variant)} in {self.name}")
                )
        return found

    @cached_property
    def validation(self) -> Validation:
        content = self.read(VALIDATION)
        return Validation.parse(content, f"{VALIDATION} in {self.name}") if content else Validation()

    def standing(self, judge: str, pin: JudgePin) -> str:
        return measured_by(judge, {judge: pin}, {judge: self.validation.standing(judge, pin)})

    def run(self, variant: str) -> "Run":
        if not self.runs:
            raise RagauditError(
                f"{self.name} holds no results. Run `dvc repro`, and commit dvc.lock and results/."
            )
        if variant not in self.runs:
            raise RagauditError(f"{self.name} has no results for '{variant}'. {suggest(variant, self.runs)}")
        return self.runs[variant]


@dataclass(frozen=True, eq=False)
class Run:
    """One variant's scored run in one experiment."""

    experiment: Experiment
    variant: str
    metrics: dict[str, Metric]
    scoring: Scoring

    @property
    def name(self) -> str:
        return f"{self.experiment.name}:{self.variant}"

    @property
    def manifest(self) -> Manifest:
        return self.scoring.manifest

    @property
    def judges(self) -> dict[str, JudgePin]:
        return self.scoring.judges

    @property
    def model_versions(self) -> dict[str, str]:
        return self.scoring.model_versions

    @property
    def cases_without_trace(self) -> int:
        return self.manifest.cases_without_trace

    @property
    def scores(self) -> list[Score]:
        """Empty while DVC is writing them anew."""
        return _parse_scores(self._scores_content, f"{scores_file(self.variant)} in {self.experiment.name}")

    @cached_property
    def _scores_content(self) -> bytes:
        return self.experiment.read(scores_file(self.variant)) or b""

    def fingerprint(self) -> str:
        """Changes with anything that is known of the run."""
        return digest(
            [
                self.name,
                self.scoring.to_json(),
                self.experiment.validation.to_json(),
                zlib.crc32(self._scores_content),
            ]
        )

    def validation(self, judge: str) -> JudgeRecord | None:
        """What is known of the exact judge that scored this run."""
        return self.experiment.validation.of(judge, self.judges[judge])

    def is_validated(self, judge: str) -> bool:
        return bool((known := self.validation(judge)) and known.validated)

    @property
    def standings(self) -> dict[str, str]:
        return {name: self.experiment.validation.standing(name, pin) for name, pin in self.judges.items()}

    def measured_by(self, metric: str) -> str:
        return measured_by(metric, self.judges, self.standings)

    def traces(self) -> dict[TraceId, Trace] | None:
        """None when neither the DVC cache nor its remote has them."""
        lines = self._trace_lines()
        return None if lines is None else _parse_traces(lines, self.name)

    def trace(self, wanted: TraceId) -> Trace | None:
        """One of `traces()`, without parsing the rest."""
        lines = self._trace_lines()
        return None if lines is None else Trace.parse(_lines_by_id(lines)[wanted], self.name)

    def _trace_lines(self) -> tuple[bytes, ...] | None:
        project, md5, sha = self.experiment.project, self.scoring.traces_md5, self.experiment.sha
        if md5 is None:
            return None
        for path in (in_cache(project, md5), project.root / traces_file(self.variant)):
            with suppress(FileNotFoundError):
                return _read_lines(path, md5)
        content = from_remote(project, traces_file(self.variant), sha) if sha else None
        return None if content is None else tuple(content.splitlines())


@lru_cache(maxsize=12)
def _parse_scores(content: bytes, where: str) -> list[Score]:
    return list(Score.parse_lines(io.BytesIO(content), where))


@lru_cache(maxsize=4)
def _parse_traces(lines: tuple[bytes, ...], run: str) -> dict[TraceId, Trace]:
    return {trace.id: trace for trace in Trace.parse_lines(lines, f"The traces of {run}")}


@lru_cache(maxsize=4)
def _lines_by_id(lines: tuple[bytes, ...]) -> dict[TraceId, bytes]:
    fields = map(orjson.loads, lines)
    return {TraceId(each["case_id"], each["repeat"]): line for each, line in zip(fields, lines, strict=True)}


@lru_cache(maxsize=4)
def _read_lines(path: Path, md5: str) -> tuple[bytes, ...]:
    content = path.read_bytes()
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != md5:
        raise FileNotFoundError(path)  # it holds another run's traces
    return tuple(content.splitlines())


def list_variants(root: Path, stored: Iterable[Experiment]) -> None:
    if unlisted := [each for each in stored if METRICS not in each._listed]:
        files = list_files(root, [str(each.sha) for each in unlisted], METRICS)
        for each in unlisted:
            names = files[str(each.sha)]
            each._listed[METRICS] = [name.removesuffix(".json") for name in names if name.endswith(".json")]


def prefetch(root: Path, wanted: Iterable[tuple[Experiment, str]]) -> None:
    pairs = [(experiment, path) for experiment, path in wanted if path not in experiment._fetched]
    if pairs:
        contents = read_objects(root, [(str(experiment.sha), path) for experiment, path in pairs])
        for (experiment, path), content in zip(pairs, contents, strict=True):
            experiment._fetched[path] = content


def workspace(project: Project) -> Experiment:
    return Experiment(project=project, name=WORKSPACE, kind="workspace")


def judge_standings(runs: Sequence[Run]) -> list[str]:
    """A sentence for each group of judges that stand alike."""
    groups: dict[str, dict[str, None]] = {}
    for run in runs:
        for judge in run.judges:
            groups.setdefault(run.measured_by(judge), {})[judge] = None
    return [
        f"Judge{'s' * (len(judges) > 1)} {', '.join(judges)}: {standing}."
        for standing, judges in groups.items()
    ]
