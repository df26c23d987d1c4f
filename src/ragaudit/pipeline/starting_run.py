"""The run that a diagnosis or a round of sabotage starts from."""

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case, Trace
from ragaudit.experiments.results import Run, workspace
from ragaudit.pipeline.staleness import require_fresh
from ragaudit.storage.project import CORPUS_TEXT, DEV, Project
from ragaudit.systems.system import sample_cases


def starting_run(
    project: Project, config: Config, variant: str, limit: int | None, purpose: str
) -> tuple[Run, list[Case], dict[str, Trace]]:
    """With the dev cases that it answered, and the first answer to each."""
    require_fresh(project, config, variant, must_know=False)
    import_shared_replies(project)
    run = workspace(project).run(variant)
    if (traces := run.traces()) is None or not (project.root / CORPUS_TEXT).exists():
        raise RagauditError("The run's traces are not on this machine. Run `dvc pull` or `dvc repro`.")
    first = {each.case_id: each for each in reversed(traces.values()) if not each.error}
    if not (dev := [case for case in Case.load_lines(project.root / DEV) if case.id in first]):
        raise RagauditError(
            f"{run.name} has no answer to a dev case, so there is nothing to {purpose}. Add cases."
        )
    cases = list(sample_cases(dev, limit))
    return run, cases, {case.id: first[case.id] for case in cases}
