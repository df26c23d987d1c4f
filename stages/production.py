"""Read the production logs that are new, and judge a sample of each day that has changed."""

from pathlib import Path

from ragaudit.config.params import Config, load_config
from ragaudit.core.errors import counted
from ragaudit.core.files import Json
from ragaudit.core.terminal import plain
from ragaudit.production.pending import is_behind
from ragaudit.storage.project import Project


def pin(project: Project, config: Config) -> Json:
    """Each machine has its own logs, so they are in no file that goes into git."""
    return {}


def ask_again(project: Project, config: Config) -> bool:
    return is_behind(project, config)


def main(project: Project) -> None:
    config = load_config(project)
    for path in config.production.logs:
        if not (project.home / Path(path).expanduser()).exists():
            print(plain(f"production.logs: {path} is not on this machine."))
    if is_behind(project, config):
        from ragaudit.production.opening import update

        added, judged = update(project, config)
        print(
            plain(
                "\n".join(
                    [f"Production: {counted(added.added, 'new trace')}, {judged:,} judged.", *added.notes]
                )
            )
        )
        _prepare_page(project, config)


def _prepare_page(project: Project, config: Config) -> None:
    from ragaudit.production.opening import project_logs
    from ragaudit.production.store import read_columns

    logs = project_logs(project, config)
    # The page summarises a few traces in a moment, and loading the embedder would slow every run.
    if len(read_columns(logs.folder.parts(), ["id"])) > 2000:
        from ragaudit.production.summary import project_summary
        from ragaudit.views.production import headline

        print(plain(headline(project_summary(logs, project))))
