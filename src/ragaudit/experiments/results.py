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
from zipfile import BadZipFile, ZipFile

import orjson

from ragaudit.config.params import baseline_among
from ragaudit.config.parsing import parse_yaml
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import digest, parse_record
from ragaudit.core.records import Score, Trace, TraceId
from ragaudit.core.text import decode
from ragaudit.dataset.counts import DatasetChecks
from ragaudit.evaluators.metrics import Metric
from ragaudit.evaluators.protocol import JudgePin, measured_by
from ragaudit.experiments.scoring import Scoring
from ragaudit.labels.standing import JudgeRecord, Validation
from ragaudit.storage.dvc_cache import from_remote, in_cache
from ragaudit.storage.git import blob_id, list_files, read_objects
from ragaudit.storage.project import (
    CHECKS,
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
ID_LENGTH = 10


def archive_path(project: Project, run_id: str) -> Path:
    """The copy of a run that this machine keeps, with its files under their names in the project."""
    return project.kept_runs / f"{run_id}.zip"


def from_archive(project: Project, run_id: str, path: str) -> bytes | None:
    try:
        with ZipFile(archive_path(project, run_id)) as archive:
            return archive.read(path)
    except (FileNotFoundError, KeyError, BadZipFile, zlib.error):
        return None


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """One state of the project with results: the workspace, a commit or a `dvc exp` experiment.

    One that was only kept on this machine holds a single run, and has that run's id as its name.
    """

    project: Project
    name: str
    kind: Literal["workspace", "commit", "experiment", "kept"]
    sha: str | None = None
    time: datetime | None = None
    subject: str = ""
    # The commit on which an experiment was run.
    base: str | None = None
    # Small files that were fetched together with other experiments'.
    _fetched: dict[str, bytes | None] = field(default_factory=dict, compare=False, repr=False)
    _listed: dict[str, list[str]] = field(default_factory=dict, compare=False, repr=False)

    def read(self, path: str) -> bytes | None:
        if path in self._fetched:
            return self._fetched[path]
        if self.sha:
            return read_objects(self.project.root, [(self.sha, path)])[0]
        # A kept run goes with what is known today of the judges that scored it.
        if self.kind == "kept" and path != VALIDATION:
            return from_archive(self.project, self.name, path)
        try:
            return (self.project.root / path).read_bytes()
        except FileNotFoundError:  # DVC removes a stage's outputs while the stage runs
            return None

    @cached_property
    def variants(self) -> list[str]:
        """The baseline comes first: the variant of that name, or else the first in params.yaml."""
        if self.sha:
            list_variants(self.project.root, [self])
        names = (
            self._listed[METRICS]
            if self.kind != "workspace"
            else [p.stem for p in (self.project.root / METRICS).glob("*.json")]
        )
        baseline = "baseline" if "baseline" in names or len(names) < 2 else self.first_variant()
        return sorted(names, key=lambda name: (name != baseline, name))

    def first_variant(self) -> str | None:
        """The baseline by params.yaml, whether or not it has results."""
        try:
            variants = parse_yaml(decode(self.read("params.yaml") or b""), "params.yaml").get("variants")
        except RagauditError:
            return None  # Results stay readable while params.yaml is half edited.
        return baseline_among(variants) if variants and isinstance(variants, dict) else None

    def run_of(self, variant: str) -> "Run | None":
        metrics, scoring = self.read(metrics_file(variant)), self.read(scoring_file(variant))
        if metrics is None or not scoring:
            return None
        stored = parse_record(metrics, f"{metrics_file(variant)} in {self.name}")
        measured = {name: Metric.from_json(each) for name, each in stored.items()}
        where = f"{scoring_file(variant)} in {self.name}"
        return Run(self, variant, measured, Scoring.parse(scoring, where))

    @cached_property
    def runs(self) -> dict[str, "Run"]:
        return {variant: run for variant in self.variants if (run := self.run_of(variant))}

    @cached_property
    def validation(self) -> Validation:
        content = self.read(VALIDATION)
        return Validation.parse(content, f"{VALIDATION} in {self.name}") if content else Validation()

    @property
    def checks(self) -> DatasetChecks | None:
        content = self.read(CHECKS)
        return None if content is None else DatasetChecks.parse(content, f"{CHECKS} in {self.name}")

    def standing(self, judge: str, pin: JudgePin) -> str:
        return measured_by(judge, {judge: pin}, {judge: self.validation.standing(judge, pin)})

    def run(self, variant: str) -> "Run":
        if not self.runs:
            raise RagauditError(
                f"{self.name} holds no results. Run `dvc repro`"
                + (" with its settings, and commit dvc.lock and results/." if self.sha else ".")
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

    @cached_property
    def id(self) -> str:
        """The same wherever the run is found, and for a rerun that changed nothing but its timings."""
        if self.experiment.kind == "kept":
            return self.experiment.name
        scores = self.scoring.scores_digest or blob_id(self._scores_content)
        ran = self.manifest.model_dump(include={"config", "components", "corpus_sha256", "dataset_sha256"})
        judges = {name: pin.fingerprint for name, pin in self.judges.items()}
        return digest([self.variant, ran, judges, self.model_versions, scores])[:ID_LENGTH]

    @property
    def conditions(self) -> list[object]:
        """What was run and who judged it. What was learnt from this run holds while these are the same."""
        ran = self.manifest
        judges = {name: pin.fingerprint for name, pin in self.judges.items()}
        return [[ran.config_hash, ran.components, ran.dataset_sha256, ran.corpus_sha256], judges]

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

    @property
    def _scores_content(self) -> bytes:
        """The workspace's are held, since its file may change. Others' are not: there can be hundreds."""
        if self.experiment.kind != "workspace":
            return _stored_scores(self)
        fetched, path = self.experiment._fetched, scores_file(self.variant)
        return fetched.setdefault(path, self.experiment.read(path) or b"") or b""

    def fingerprint(self) -> str:
        """Changes with anything that is known of the run."""
        return digest([self.name, self.id, self.scoring.to_json(), self.experiment.validation.to_json()])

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
        """None when they are not on this machine, nor on DVC's remote."""
        lines = self.trace_lines()
        return None if lines is None else _parse_traces(lines, self.name)

    def trace(self, wanted: TraceId) -> Trace | None:
        """One of `traces()`, without parsing the rest."""
        lines = self.trace_lines()
        return None if lines is None else Trace.parse(_lines_by_id(lines)[wanted], self.name)

    def trace_lines(self, *, remote: bool = True) -> tuple[bytes, ...] | None:
        project, md5, sha = self.experiment.project, self.scoring.traces_md5, self.experiment.sha
        if md5 is None:
            return None
        for path in (in_cache(project, md5), project.root / traces_file(self.variant)):
            with suppress(FileNotFoundError):
                return _read_lines(path, md5)
        with suppress(FileNotFoundError):
            return _kept_lines(project, self.id, self.variant)
        content = from_remote(project, traces_file(self.variant), sha) if sha and remote else None
        return None if content is None else tuple(content.splitlines())


@lru_cache(maxsize=12)
def _stored_scores(run: Run) -> bytes:
    return run.experiment.read(scores_file(run.variant)) or b""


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


@lru_cache(maxsize=4)
def _kept_lines(project: Project, run_id: str, variant: str) -> tuple[bytes, ...]:
    if (content := from_archive(project, run_id, traces_file(variant))) is None:
        raise FileNotFoundError(run_id)  # not remembered, as None would be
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


def kept_experiment(project: Project, run_id: str, variant: str) -> Experiment:
    return Experiment(project=project, name=run_id, kind="kept", _listed={METRICS: [variant]})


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
