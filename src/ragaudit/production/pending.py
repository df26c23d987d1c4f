"""Whether the pipeline has anything to do about logs. Every `dvc repro` asks, so this reads none."""

from pathlib import Path

from ragaudit.config.params import Config
from ragaudit.core.bundle import code_digest
from ragaudit.core.files import digest
from ragaudit.evaluators.panel import Panel
from ragaudit.production.files import log_files
from ragaudit.production.state import Folder, file_stamp
from ragaudit.storage.project import Project


def new_files(project: Project, config: Config) -> list[Path]:
    """Of `production.logs`. A teammate's clone, or CI, may well have none of them."""
    paths = (project.home / Path(each).expanduser() for each in config.production.logs)
    files = log_files(path for path in paths if path.exists())
    folder = Folder.of(project)
    read = {name: each.stamp for name, each in folder.state().files.items()}
    return [file for file in files if read.get(folder.name_of(file)) != file_stamp(file, config.production)]


def update_stamp(project: Project, config: Config) -> str:
    panel = Panel.for_project(project, config)
    judges = {name: pin.fingerprint for name, pin in panel.pins().items()}
    settings = [config.production.model_dump(), config.judge.model_dump(mode="json"), panel.refusal]
    return digest([Folder.of(project).stamp(), judges, settings, code_digest()])[:16]


def is_behind(project: Project, config: Config) -> bool:
    """An experiment that runs in a copy leaves the logs alone."""
    if project.root != project.home:
        return False
    folder = Folder.of(project)
    changed = folder.parts() and folder.state().updated != update_stamp(project, config)
    return bool(changed or new_files(project, config))
