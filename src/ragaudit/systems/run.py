"""A run: one configuration over a set of cases, leaving a trace for each and a manifest."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ragaudit.config.systems import SystemSettings
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import Json
from ragaudit.core.records import Case, Trace
from ragaudit.corpus.documents import Corpus
from ragaudit.storage.git import ask_git
from ragaudit.storage.project import Project
from ragaudit.systems.kinds import make_system
from ragaudit.systems.manifest import Manifest, TimeRange, provenance
from ragaudit.systems.reach import require_effect
from ragaudit.systems.system import now, sample_cases


@dataclass(frozen=True)
class Answers:
    traces: list[Trace]
    manifest: Manifest

    def __str__(self) -> str:
        manifest = self.manifest
        parts = [counted(manifest.traces, "trace")]
        if manifest.errors:
            parts.append(f"{manifest.errors:,} of them errors")
        if manifest.cases_without_trace:
            parts.append(
                f"none for {manifest.cases_without_trace:,} of the {counted(manifest.cases, 'case')}"
            )
        if manifest.config["limit"] == manifest.cases:
            parts.append(f"limited to {counted(manifest.cases, 'case')}")
        return ", ".join(parts) + "."


def _require_few_errors(traces: Sequence[Trace], settings: SystemSettings, name: str) -> None:
    traces = [*traces, *(trace.alone for trace in traces if trace.alone)]
    failed = [trace for trace in traces if trace.error]
    if len(failed) > settings.max_error_rate * len(traces):
        raise RagauditError(
            f"{name}: the system failed on {len(failed):,} of {counted(len(traces), 'question')}. "
            f"The first was {failed[0].case_id}: {failed[0].error}\n"
            f"{settings.what_is_kept()} To score failures as system errors instead, raise "
            "system.max_error_rate in params.yaml."
        )


def run_cases(
    project: Project,
    settings: SystemSettings,
    cases: Sequence[Case],
    corpus: Corpus,
    name: str,
    *,
    pinned: Json | None = None,
    overridden: Sequence[SystemSettings] = (),
    heldout: Collection[str] | None = None,
) -> Answers:
    """Run `cases`. `pinned` is the identity that the system must still have.

    `overridden` are the settings that these came from. Given the clusters that are `heldout`, the other
    recorded traces that belong to no case are added.
    """
    started = now()
    system = make_system(project, settings)
    identity = system.identify()
    if pinned is not None and identity != pinned:
        changed = ", ".join(key for key in identity | pinned if identity.get(key) != pinned.get(key))
        raise RagauditError(
            f"{name}: the system changed ({changed}) after its pins were read. Run `dvc repro` again. "
            "If that goes on, its version holds a time or a counter: pick a steady part with version.path."
        )
    require_effect(system, name, overridden)
    chosen = sample_cases(cases, settings.limit)
    run_id = f"{started.replace('+00:00', 'Z')}-{name}"
    traces = system.run(chosen, corpus, identity, run_id)
    _require_few_errors(traces, settings, name)
    unanswered = {case.id for case in chosen} - {trace.case_id for trace in traces}
    if heldout is not None:
        traces += system.production_traces(cases, corpus, heldout, run_id)[: settings.limit]
    if cases and not traces:
        raise RagauditError(
            f"{name}: no recorded trace asks the question of any of these cases. Record them."
        )
    answered = [trace for trace in traces if not trace.error]
    times = sorted(trace.answered_at for trace in answered if trace.answered_at)
    tokens = [trace.tokens for trace in answered if trace.tokens is not None]
    costs = [trace.cost_usd for trace in answered if trace.cost_usd is not None]
    manifest = Manifest(
        **dict(provenance(settings, system.components(identity), cases, corpus)),
        files=system.files_read(),
        run_id=run_id,
        variant=name,
        started_at=started,
        git_commit=ask_git(project.root, "rev-parse", "HEAD"),
        cases=len(chosen),
        cases_without_trace=len(unanswered),
        traces=len(traces),
        errors=len(traces) - len(answered),
        answered_at=TimeRange(oldest=times[0], newest=times[-1]) if times else None,
        tokens=sum(tokens) if len(tokens) == len(answered) else None,
        cost_usd=round(sum(costs), 6) if len(costs) == len(answered) else None,
    )
    return Answers(traces, manifest)
