"""One round of sabotage on a variant's dev cases.

The changed traces live only in this process. They reach no run, so nobody is asked to label them, and they
never count toward a judge's TPR or TNR.
"""

from collections.abc import Sequence

from ragaudit.config.params import Config, load_config
from ragaudit.core.errors import RagauditError, counted, suggest
from ragaudit.core.records import Case, Trace
from ragaudit.corpus.documents import load_corpus
from ragaudit.evaluators.panel import Panel
from ragaudit.experiments.pairing import labels_for
from ragaudit.experiments.results import judge_standings
from ragaudit.labels.settling import settle
from ragaudit.pipeline.starting_run import starting_run
from ragaudit.sabotage.breakages import BREAKAGES, is_free, run_broken, why_unbreakable
from ragaudit.sabotage.detection import Scored, detect
from ragaudit.sabotage.edits import EDITS, Material, edit_traces
from ragaudit.sabotage.matrix import BreakageResult, Matrix, basis
from ragaudit.storage.project import CORPUS_TEXT, Project
from ragaudit.systems.system import now


def _blank_rows(only: Sequence[str]) -> list[BreakageResult]:
    rows = {
        name: BreakageResult(name=name, description=each.description, target="system", outcome="not run")
        for name, each in BREAKAGES.items()
    } | {
        name: BreakageResult(
            name=name, description=each.description, target="traces", harmful=each.harmful, outcome="not run"
        )
        for name, each in EDITS.items()
    }
    for name in only:
        if name not in rows:
            raise RagauditError(f"There is no breakage '{name}'. {suggest(name, rows)}")
    return [row for name, row in rows.items() if not only or name in only]


def _what_is_judged(trace: Trace) -> object:
    return trace.answer, trace.error, [passage.text for passage in trace.retrieved or []]


def _break_system(
    project: Project, config: Config, variant: str, row: BreakageResult, cases: Sequence[Case], spend: bool
) -> list[Trace] | BreakageResult:
    """The broken system's traces, or the row with the reason that there are none."""
    settings, corpus = config.system(variant), load_corpus(project.root / CORPUS_TEXT)
    try:
        reason = why_unbreakable(project, settings, row.name, corpus)
        if not reason and not spend and not is_free(settings):
            reason = f"It would ask the system up to {counted(len(cases), 'question')}. Add --spend."
        if reason:
            return row.model_copy(update={"reason": reason})
        return run_broken(project, settings, row.name, cases, corpus)
    except RagauditError as error:
        return row.model_copy(update={"outcome": "error", "reason": str(error)})


def run_sabotage(
    project: Project,
    variant: str | None = None,
    *,
    only: Sequence[str] = (),
    limit: int | None = None,
    spend: bool = False,
) -> Matrix:
    """Without `spend`, no model is called, and a live system is asked no question."""
    config, rows = load_config(project), {row.name: row for row in _blank_rows(only)}
    variant = variant or config.baseline
    run, cases, intact = starting_run(project, config, variant, limit, "break")
    panel = Panel.for_project(project, config, variant)
    if not any(case.history for case in cases):
        if "no_history" in only:
            raise RagauditError("None of these cases is a follow-up, so there is no history to drop.")
        rows.pop("no_history", None)
    material = Material(list(intact.values()), panel.refusal)

    changed: dict[str, list[Trace]] = {}
    for name, row in rows.items():
        if row.target == "traces":
            if edited := edit_traces(name, material):
                changed[name] = edited
            else:
                rows[name] = row.model_copy(update={"reason": "No trace has anything to change in this way."})
        elif isinstance(broken := _break_system(project, config, variant, row, cases, spend), BreakageResult):
            rows[name] = broken
        else:
            changed[name] = [
                t for t in broken if _what_is_judged(t) != _what_is_judged(intact[str(t.case_id)])
            ]

    everything = [*intact.values(), *(trace for traces in changed.values() for trace in traces)]
    estimates = panel.estimate([everything])
    if any(each.calls for each in estimates) and not spend:
        raise RagauditError(
            f"Judging the changed traces takes {' and '.join(map(str, estimates))}. No call was made. "
            "Add --spend to go ahead, and --cases or --only to make it less."
        )
    panel.announce(estimates)
    # Answers given alone only name a failure, and judging them is in no estimate.
    everything = [trace.model_copy(update={"alone": None}) for trace in everything]
    scored = map(Scored, everything, settle(panel.score(everything), labels_for(run)))
    before = {case_id: next(scored) for case_id in intact}
    for name, traces in changed.items():
        rows[name] = detect(rows[name], before, [next(scored) for _ in traces], config.gate)
    return Matrix(
        measured_at=now(),
        variant=variant,
        cases=len(cases),
        measured_on=basis(run, config.gate),
        run_id=run.manifest.run_id,
        judges=list(run.judges),
        footing=" ".join(judge_standings([run])),
        spend=panel.spend,
        rows=list(rows.values()),
    )
