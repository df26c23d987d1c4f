"""The two ways to the logs: files as they are, or what a project keeps of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ragaudit.config.params import Config
from ragaudit.config.production import ProductionSettings
from ragaudit.core.errors import RagauditError, some_of
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.models.budget import Budget, project_budget
from ragaudit.models.estimate import CostEstimate
from ragaudit.production.judging import estimate_samples, has_errors, judge_samples, production_panel
from ragaudit.production.pending import new_files, update_stamp
from ragaudit.production.state import Folder, LogsState
from ragaudit.production.store import Added, Logs
from ragaudit.storage.project import Project
from ragaudit.tables.source import Source


def project_logs(project: Project, config: Config) -> Logs:
    """As the last import or `dvc repro` left them. There may be none."""
    refusal = config.system(config.baseline).generation.refusal_response
    return Logs(Folder.of(project), config.production, refusal, heldout_questions(project))


def _logs_and_judges(project: Project, config: Config) -> tuple[Logs, Panel, Budget]:
    logs, budget = project_logs(project, config), project_budget(project, config.judge)
    panel = production_panel(load_judges(project), config.judge, logs.folder.replies, logs.refusal, budget)
    return logs, panel, budget


def _read_new(project: Project, config: Config, logs: Logs) -> Added:
    logs.check_again()
    return logs.add(new) if (new := new_files(project, config)) else Added()


def estimate_update(project: Project, config: Config) -> list[CostEstimate]:
    """What `update` would ask of each model. To know that, it reads the new files."""
    logs, panel, budget = _logs_and_judges(project, config)
    if not panel.asks_model:
        return []
    with logs.changing():
        _read_new(project, config, logs)
        return estimate_samples(logs, panel, budget)


def update(project: Project, config: Config) -> tuple[Added, int]:
    """Reads the files that are new, and judges the days that have changed. Also how many traces it judged."""
    logs, panel, budget = _logs_and_judges(project, config)
    with logs.changing():
        added = _read_new(project, config, logs)
        judged = judge_samples(logs, panel, budget)
        state = logs.folder.state()
        state.updated = None if has_errors(logs) else update_stamp(project, config)
        logs.folder.save(state)
    return added, judged


@contextmanager
def read_logs(
    paths: Sequence[Path], panel: Panel, settings: ProductionSettings, project: Project | None = None
) -> Iterator[tuple[Logs, Added]]:
    """Read, checked and judged by those of the panel's judges that need no reference.

    Nothing is kept afterwards but a model's replies, in the project or in the panel's cache.
    """
    with TemporaryDirectory(prefix="ragaudit-logs-") as folder:
        logs = Logs(
            Folder(Path(folder)), settings, panel.refusal, heldout_questions(project) if project else ()
        )
        if project:
            logs.folder.save(LogsState(forgotten=Folder.of(project).state().forgotten))
        added = logs.add(paths, Source(Path(), settings.columns, settings.sheet))
        if not added.added:
            raise RagauditError(f"There are no traces in {some_of(paths)}. Check the path.")
        if project and panel.asks_model:
            Folder.of(project).make()
        replies, budget = Folder.of(project).replies if project else panel.local, Budget(panel.settings)
        judge_samples(
            logs, production_panel(panel.judges, panel.settings, replies, logs.refusal, budget), budget
        )
        yield logs, added
