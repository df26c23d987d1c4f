"""Checking the workspace's results against a reference."""

from dataclasses import asdict, dataclass, field

from ragaudit.config.params import PARAMS, load_config
from ragaudit.config.parsing import parse_yaml
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.text import decode
from ragaudit.experiments.comparison import parameter_differences
from ragaudit.experiments.history import find_experiment
from ragaudit.experiments.pairing import incomparable_judges, scores_of
from ragaudit.experiments.regression import Check, Status, check_scores, overall
from ragaudit.experiments.results import WORKSPACE, Run, workspace
from ragaudit.pipeline.freshness import require_fresh
from ragaudit.storage.project import Project

EXIT_STATUS: dict[Status, int] = {"pass": 0, "fail": 1, "undecided": 2}


@dataclass(frozen=True, kw_only=True)
class Decision:
    reference: str
    candidate: str
    checks: list[Check]
    # Each judge that is not validated, with its standing.
    unvalidated: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def status(self) -> Status:
        return overall(self.checks)

    def to_json(self) -> Json:
        return {"status": self.status, **asdict(self)}


def _gate_section(run: Run) -> object:
    return parse_yaml(decode(run.experiment.read(PARAMS) or b""), f"{PARAMS} in {run.name}").get("gate") or {}


def _decide(project: Project, against: str, variant: str | None) -> Decision:
    config = load_config(project)
    variant = variant or config.baseline
    notes = require_fresh(project, config, variant)
    revision, _, other = against.partition(":")
    before, after = find_experiment(project, revision).run(other or variant), workspace(project).run(variant)
    if before.name == after.name:
        raise RagauditError(f"{after.name} cannot be its own reference. Name a revision, such as HEAD.")
    unlike = incomparable_judges(before, after)
    checks = check_scores(
        scores_of(before),
        scores_of(after),
        config.gate,
        {name: reason for name, reason in unlike.items() if name in before.judges},
        after.manifest.cases_without_trace,
    )
    if new := [name for name in unlike if name not in before.judges]:
        notes.append(f"New judges, with nothing to compare against: {', '.join(new)}.")
    if changed := parameter_differences([before, after]):
        notes.append(f"Changed since the reference: {', '.join(changed)}.")
    if _gate_section(before) != _gate_section(after):
        notes.append(f"The gate's own settings in {PARAMS} changed. The new ones were used.")
    return Decision(
        reference=before.name,
        candidate=after.name,
        checks=checks,
        unvalidated={name: after.measured_by(name) for name in after.judges if not after.is_validated(name)},
        notes=notes,
    )


def run_gate(project: Project, against: str, variant: str | None = None) -> Decision:
    """Whatever stops the comparison becomes an undecided check, so that CI still gets its reports."""
    try:
        return _decide(project, against, variant)
    except RagauditError as error:
        check = Check(name="Results", status="undecided", sentence=str(error))
        return Decision(reference=against, candidate=WORKSPACE, checks=[check])
