"""Checking the workspace's results against a reference."""

from dataclasses import replace
from pathlib import Path

from ragaudit.config.params import PARAMS, load_config
from ragaudit.config.parsing import parse_yaml
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Trace, TraceId
from ragaudit.core.text import decode_utf8
from ragaudit.experiments.comparison import parameter_differences
from ragaudit.experiments.history import find_experiment
from ragaudit.experiments.pairing import labels_for
from ragaudit.experiments.results import WORKSPACE, Run, workspace
from ragaudit.gate.check import Check
from ragaudit.gate.decision import Decision, decide
from ragaudit.pipeline.staleness import require_fresh
from ragaudit.storage.project import Project


def _gate_section(run: Run) -> object:
    where = f"{PARAMS} in {run.name}"
    return parse_yaml(decode_utf8(run.experiment.read(PARAMS) or b"", where), where).get("gate") or {}


def _write_sheet(project: Project, path: Path, decision: Decision, before: Run, after: Run) -> str:
    from ragaudit.labels.sheets import write_sheet

    traces: dict[str, list[Trace]] = {}
    for answer in decision.to_label:
        run = before if answer.run == "reference" else after
        if (trace := run.trace(TraceId(answer.case_id, answer.repeat))) is None:
            return (
                f"No sheet was written: the answers of {run.name} are not on this machine. "
                "Run `dvc pull`, or run the gate where they were made."
            )
        traces.setdefault(answer.judge, []).append(trace)
    if not write_sheet(project, path, traces):
        return "No sheet was written: no label would change this decision."
    return (
        f"They are in {path}. Fill in its label column, run `ragaudit import {path}`, and run the gate again."
    )


def _decide(project: Project, against: str, variant: str | None, sheet: Path | None) -> Decision:
    config = load_config(project)
    variant = variant or config.baseline
    notes = require_fresh(project, config, variant)
    revision, _, other = against.partition(":")
    before, after = find_experiment(project, revision).run(other or variant), workspace(project).run(variant)
    if before.name == after.name:
        raise RagauditError(f"{after.name} cannot be its own reference. Name a revision, such as HEAD.")
    decision = decide(before, after, config.gate, labels_for(before, after))
    if sheet:
        notes.insert(0, _write_sheet(project, sheet, decision, before, after))
    elif decision.to_label:
        notes.insert(0, "Add `--to-label FILE.csv` or `FILE.xlsx` to get them as a sheet.")
    notes += decision.notes
    if changed := parameter_differences([before, after]):
        notes.append(f"Changed since the reference: {', '.join(changed)}.")
    if _gate_section(before) != _gate_section(after):
        notes.append(f"The gate's own settings in {PARAMS} changed. The new ones were used.")
    return replace(decision, notes=notes, left_out=after.scoring.left_out)


def run_gate(
    project: Project, against: str, variant: str | None = None, sheet: Path | None = None
) -> Decision:
    """Whatever stops the comparison becomes an undecided check, so that CI still gets its reports."""
    try:
        return _decide(project, against, variant, sheet)
    except RagauditError as error:
        check = Check(name="Results", status="undecided", sentence=str(error))
        return Decision(reference=against, candidate=WORKSPACE, checks=[check])
